steps: 200000
algo:
  entropy_weight: 0.01
  gamma: 0.999
  lr: 0.0015
  lr_end: 0.0003
  normalize_advantages: true
  rollout: 5
env:
  name: gym
  num_envs: 4
net:
  activation: relu
  hidden: [128, 128]
  layer_norm: true
normalize:
  reward: false
