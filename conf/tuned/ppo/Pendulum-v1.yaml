steps: 99328
algo:
  batch_size: 128
  entropy_weight: 0.005
  epochs: 10
  gamma: 0.95
  lr: 0.002
  lr_end: 2.0e-05
  noise: 1.0
  rollout: 128
