steps: 20000
algo:
  batch_size: 64
  gamma: 0.98
  lr: 0.002
  lr_end: 0.0001
  tau: 0.01
