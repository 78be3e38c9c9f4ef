# What rlrun tune searches for algo=pal, when it is given no ranges.
sweep:
  algo.lr: tag(log, interval(0.01, 1))
  algo.epsilon: interval(0, 0.3)
  algo.gamma: 0.95, 0.99, 0.999
  algo.gap: interval(0, 0.9)
