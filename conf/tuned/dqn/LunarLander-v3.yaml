steps: 100000
algo:
  epsilon_fraction: 0.3
  gamma: 0.995
  lr: 0.0005
  lr_end: 1.0e-05
  n_step: 5
  train_every: 1
env:
  name: gym
  num_envs: 8
net:
  hidden: [128, 128]
  layer_norm: true
