# Tuned on Breakout.
steps: 1000000
algo:
  batch_size: 32
  epsilon_end: 0.05
  epsilon_fraction: 0.1
  learning_starts: 5000
  lr: 0.0005
  target_every: 1000
  train_every: 8
env: { num_envs: 8 }
