# What rlrun tune searches for algo=td3, when it is given no ranges.
sweep:
  algo.lr: tag(log, interval(1e-4, 1e-2))
  algo.gamma: 0.95, 0.98, 0.99, 0.995, 0.999
  algo.tau: tag(log, interval(0.002, 0.05))
  algo.n_step: 1, 3
  algo.batch_size: 64, 128, 256
  net.hidden: choice([64, 64], [128, 128])
  algo.noise: interval(0.05, 0.5)
  algo.noise_correlation: 0, 0.9
