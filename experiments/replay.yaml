# Uniform against prioritized replay, for DQN on two tasks. About a minute on two cores.
tuned: none
algo: { name: dqn, train_every: 4 }
steps: 1e5
eval: { every: 2500 }
record: { trajectories: none }
sweep:
  task: CartPole-v1, Acrobot-v1
  seed: range(20)
variants:
  uniform: replay=uniform
  prioritized: replay=prioritized
