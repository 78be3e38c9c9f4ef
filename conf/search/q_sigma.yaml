# What rlrun tune searches for algo=q_sigma, when it is given no ranges.
sweep:
  algo.lr: tag(log, interval(0.01, 1))
  algo.epsilon: interval(0, 0.3)
  algo.gamma: 0.95, 0.99, 0.999
  algo.n_step: 1, 2, 3, 5, 10
  algo.sigma: interval(0, 1)
