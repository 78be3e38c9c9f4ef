steps: 19456
algo:
  batch_size: 128
  epochs: 10
  gamma: 0.999
  lr: 0.001
  lr_end: 1.0e-05
  noise: 1.0
  noise_correlation: 0.9
  rollout: 1024
env:
  num_envs: 1
