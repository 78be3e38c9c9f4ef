steps: 100000
algo:
  batch_size: 64
  double: false
  dueling: false
  epsilon_end: 0.02
  epsilon_fraction: 0.1
  gamma: 0.97
  kappa: 1.0
  lr: 0.003
  lr_end: 0.00015
  n_step: 3
  quantiles: 5
  target_every: 128
  train_every: 1
net:
  hidden: [64, 64, 64]
  layer_norm: true
normalize:
  obs: true
replay:
  capacity: 100000
  name: prioritized
