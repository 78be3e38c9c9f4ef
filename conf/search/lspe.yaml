# What rlrun tune searches for algo=lspe, when it is given no ranges.
sweep:
  algo.lr: tag(log, interval(0.01, 1))
  algo.lam: interval(0, 0.99)
  algo.regularization: tag(log, interval(1e-4, 10))
