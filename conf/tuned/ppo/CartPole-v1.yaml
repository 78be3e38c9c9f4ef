steps: 99328
algo:
  lr: 0.001
  lr_end: 1.0e-05
