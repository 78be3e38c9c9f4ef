steps: 999424
algo:
  epochs: 4
  lam: 0.94
  lr: 0.001
  lr_end: 1.0e-05
  rollout: 128
env:
  num_envs: 16
