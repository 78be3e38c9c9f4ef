# What rlrun tune searches for algo=ppo, when it is given no ranges.
sweep:
  algo.lr: tag(log, interval(1e-4, 1e-2))
  algo.gamma: 0.95, 0.98, 0.99, 0.995, 0.999
  algo.lam: interval(0.8, 1)
  algo.rollout: 32, 128, 256
  algo.epochs: 4, 10
  algo.batch_size: 64, 128, 256
  algo.clip: interval(0.1, 0.4)
  algo.entropy_weight: 0, 0.001, 0.01
  net.activation: tanh, relu
