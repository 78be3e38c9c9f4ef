steps: 999424
algo:
  entropy_weight: 0.01
  gamma: 0.995
  lam: 0.97
  lr: 0.004
  lr_end: 0.0002
  normalize_advantages: true
  rollout: 32
env:
  num_envs: 16
