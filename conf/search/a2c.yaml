# What rlrun tune searches for algo=a2c, when it is given no ranges.
sweep:
  algo.lr: tag(log, interval(1e-4, 1e-2))
  algo.gamma: 0.95, 0.98, 0.99, 0.995, 0.999
  algo.lam: interval(0.8, 1)
  algo.rollout: 5, 8, 20
  algo.optimizer: adam, rmsprop
  algo.entropy_weight: 0, 0.001, 0.01
  algo.normalize_advantages: false, true
  net.activation: tanh, relu
