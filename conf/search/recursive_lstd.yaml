# What rlrun tune searches for algo=recursive_lstd, when it is given no ranges.
sweep:
  algo.lam: interval(0, 0.99)
  algo.regularization: tag(log, interval(1e-4, 10))
