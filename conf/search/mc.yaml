# What rlrun tune searches for algo=mc, when it is given no ranges.
sweep:
  algo.lr: tag(log, interval(1e-4, 0.3))
