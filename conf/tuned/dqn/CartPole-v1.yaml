steps: 50000
algo:
  batch_size: 128
  double: false
  dueling: true
  epsilon_end: 0.01
  epsilon_fraction: 0.2
  gamma: 0.99
  loss: huber
  lr: 0.002
  lr_end: 2.0e-05
  n_step: 5
  target_every: 250
  train_every: 4
net:
  hidden: [32, 32]
  layer_norm: true
normalize:
  obs: true
replay:
  capacity: 50000
  name: prioritized
