# What rlrun tune searches for algo=qrdqn, when it is given no ranges.
sweep:
  algo.lr: tag(log, interval(1e-4, 1e-2))
  algo.gamma: 0.95, 0.98, 0.99, 0.995, 0.999
  algo.n_step: 1, 3, 5
  algo.batch_size: 32, 64, 128
  algo.target_every: tag(log, interval(50, 2000))
  algo.epsilon_end: tag(log, interval(0.005, 0.2))
  algo.epsilon_fraction: interval(0.05, 0.5)
  net.hidden: choice([64, 64], [128, 128])
  net.layer_norm: false, true
