steps: 999424
algo:
  entropy_weight: 0.01
  epochs: 10
  gamma: 0.98
  lam: 0.9
  lr: 0.002
  lr_end: 2.0e-05
  rollout: 128
env:
  num_envs: 16
net:
  activation: relu
  layer_norm: true
