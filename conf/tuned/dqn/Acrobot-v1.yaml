steps: 100000
algo:
  double: false
  dueling: true
  epsilon_end: 0.02
  epsilon_fraction: 0.1
  gamma: 0.97
  loss: huber
  lr: 0.003
  lr_end: 0.00015
  n_step: 3
  target_every: 128
  train_every: 1
net:
  hidden: [64, 64, 64]
  layer_norm: true
replay:
  name: prioritized
