steps: 99840
algo:
  lr: 0.001
  lr_end: 1.0e-05
  noise: 1.0
  noise_correlation: 0.9
  rollout: 64
env:
  num_envs: 4
