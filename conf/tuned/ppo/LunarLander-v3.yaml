steps: 499712
algo:
  entropy_weight: 0.005
  epochs: 10
  gamma: 0.995
  lam: 0.97
  lr: 0.001
  lr_end: 1.0e-05
  rollout: 256
env:
  name: gym
  num_envs: 8
