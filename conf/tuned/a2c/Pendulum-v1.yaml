steps: 999424
algo:
  entropy_weight: 0.002
  gamma: 0.95
  lam: 0.9
  lr: 0.001
  lr_end: 5.0e-05
  noise: 1.0
  rollout: 8
