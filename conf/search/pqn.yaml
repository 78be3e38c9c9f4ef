# What rlrun tune searches for algo=pqn, when it is given no ranges.
sweep:
  algo.lr: tag(log, interval(1e-4, 1e-2))
  algo.gamma: 0.95, 0.98, 0.99, 0.995, 0.999
  algo.lam: interval(0.3, 0.95)
  algo.rollout: 16, 32, 64
  algo.epochs: 2, 4, 8
  algo.epsilon_end: tag(log, interval(0.005, 0.2))
  algo.epsilon_fraction: interval(0.05, 0.5)
