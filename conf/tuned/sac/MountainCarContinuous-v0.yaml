steps: 50000
algo:
  batch_size: 128
  gamma: 0.999
  learning_starts: 5000
  lr: 0.001
  lr_end: 5.0e-05
  n_step: 5
  noise_correlation: 0.95
  tau: 0.01
  train_every: 4
