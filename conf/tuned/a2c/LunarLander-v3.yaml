steps: 200000
algo:
  gamma: 0.999
  lam: 0.8
  lr: 0.0018
  lr_end: 0.00054
  optimizer: rmsprop
  rollout: 5
env:
  name: gym
  num_envs: 4
net:
  activation: relu
  hidden: [128, 128]
  layer_norm: true
