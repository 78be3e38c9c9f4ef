steps: 120000
algo:
  batch_size: 128
  double: false
  dueling: false
  epsilon_end: 0.01
  epsilon_fraction: 0.05
  gamma: 0.995
  kappa: 3.0
  lr: 0.002
  lr_end: 2.0e-05
  n_step: 5
  quantiles: 10
  target_every: 250
  train_every: 4
net:
  hidden: [64, 64]
  layer_norm: true
normalize:
  obs: true
replay:
  capacity: 50000
  name: uniform
