# What rlrun tune searches for algo=cacla, when it is given no ranges.
sweep:
  algo.lr: tag(log, interval(0.01, 1))
  algo.critic_lr: tag(log, interval(0.003, 1))
  algo.noise: interval(0.1, 1)
  algo.gamma: 0.95, 0.99, 0.999
  algo.lam: interval(0, 0.99)
