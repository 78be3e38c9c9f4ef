# What rlrun tune searches for algo=td, when it is given no ranges.
sweep:
  algo.lr: tag(log, interval(1e-4, 1))
  algo.lam: interval(0, 0.99)
