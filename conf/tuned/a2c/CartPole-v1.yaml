steps: 499712
algo:
  entropy_weight: 0.003
  lr: 0.002
  lr_end: 2.0e-05
  rollout: 32
net:
  activation: relu
