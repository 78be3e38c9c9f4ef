steps: 98304
algo:
  batch_size: 128
  gamma: 0.98
  lr: 0.001
  lr_end: 2.0e-05
  noise: 1
  rollout: 256
env:
  num_envs: 16
net:
  activation: relu
normalize:
  obs: false
