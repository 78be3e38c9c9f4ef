# Written by rlrun, down to the line that says End.
task: CartPole-v1
seed: 0
steps: 300
schedule_steps: null
threads: 1
output: format-1-ppo
opponent: self
opening: 0
demos: null
init_from: null
listeners: []
tuned: none
experiment: null
variant: null
trial: null
algo:
  name: ppo
  lr: 0.003
  lr_end: 1.0e-05
  optimizer: adam
  momentum: null
  square_decay: null
  optimizer_eps: 1.0e-08
  max_grad_norm: 0.5
  noise: 0.5
  noise_correlation: 0.0
  gamma: 0.99
  rollout: 25
  lam: 0.95
  shared: false
  value_weight: 0.5
  entropy_weight: 0.0
  normalize_advantages: true
  epochs: 10
  batch_size: 256
  clip: 0.2
env:
  name: batched
  num_envs: 2
  max_steps: null
  params: {}
  max_faults: 0
pipeline:
  name: plain
  skip: 1
  max_pool: false
  crop: null
  resize: null
  grey: false
  pictures: null
  stack: 1
  scale: null
  clip_reward: false
net:
  name: mlp
  hidden:
  - 8
  activation: tanh
  layer_norm: false
  precision: float32
  embedding: 8
  memory: none
  memory_size: 64
  sequence: 16
trainer:
  name: sync
normalize:
  obs: true
  reward: true
imitation:
  best: 1.0
  cloning: auto
  fade: 0.5
  prefill: true
reward:
  task: 1.0
  gail: 0.0
  curiosity: 0.0
  rnd: 0.0
  lr: 0.0003
  hidden:
  - 64
  - 64
self_play:
  window: 10
  every: auto
  latest: 0.5
eval:
  episodes: 3
  every: 150
  periodic_episodes: 10
  max_steps: null
  env: null
  opponent: random
  opening: null
  lesson: final
record:
  tensorboard: false
  trajectories: auto
  metrics_every: 100
checkpoint:
  seconds: 60.0
stop:
  score: null
  episodes: null
# End.
