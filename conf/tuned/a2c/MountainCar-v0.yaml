steps: 998400
algo:
  gamma: 0.99
  lam: 0.8
  lr: 0.005
  lr_end: 5.0e-05
  optimizer: rmsprop
  rollout: 20
env:
  num_envs: 8
normalize:
  reward: false
