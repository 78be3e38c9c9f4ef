# The usual settings with Adam, not tuned here. The store takes 7.1 GB.
steps: 10000000
algo:
  batch_size: 32
  epsilon_end: 0.01
  epsilon_fraction: 0.1
  learning_starts: 20000
  loss: huber
  lr: 0.0001
  lr_end: null
  target_every: 8000
  train_every: 4
replay: { capacity: 1000000 }
