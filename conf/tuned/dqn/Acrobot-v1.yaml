steps: 100000
algo:
  batch_size: 128
  double: false
  dueling: true
  epsilon_end: 0.01
  epsilon_fraction: 0.2
  gamma: 0.99
  loss: huber
  lr: 0.002
  lr_end: 0.0002
  n_step: 5
  target_every: 128
  train_every: 4
net:
  hidden: [64, 64]
  layer_norm: true
normalize:
  obs: true
replay:
  capacity: 120000
  name: prioritized
