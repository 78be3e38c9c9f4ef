steps: 999424
algo:
  batch_size: 128
  epochs: 4
  lam: 0.98
  lr: 0.001
  lr_end: 1.0e-05
  rollout: 16
env:
  num_envs: 16
