# What rlrun tune searches for algo=tdc, when it is given no ranges.
sweep:
  algo.lr: tag(log, interval(1e-4, 0.3))
  algo.correction_lr: tag(log, interval(1e-4, 0.3))
