# How much PPO's learning rate matters, with few epochs and with many. About a minute on two cores.
tuned: none
algo: ppo
task: Acrobot-v1
steps: 5e4
record: { trajectories: none }
sweep:
  algo.lr: 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2
  algo.epochs: 2, 10
  seed: range(20)
