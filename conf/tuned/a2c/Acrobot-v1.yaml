steps: 499712
algo:
  lr: 0.002
  lr_end: 2.0e-05
env:
  num_envs: 16
