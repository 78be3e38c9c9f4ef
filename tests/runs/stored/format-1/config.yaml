task: CartPole-v1
seed: 0
steps: 300
schedule_steps: null
threads: auto
output: format-1
listeners: []
tuned: none
experiment: null
algo:
  name: dqn
  lr: 0.001
  lr_end: 2.0e-05
  optimizer: adam
  momentum: null
  square_decay: null
  optimizer_eps: 1.0e-08
  max_grad_norm: 10.0
  gamma: 0.99
  dueling: false
  epsilon: 1.0
  epsilon_end: 0.05
  epsilon_fraction: 0.2
  n_step: 3
  batch_size: 8
  learning_starts: 100
  train_every: 2
  updates: 1
  target_every: 250
  tau: 1.0
  double: true
  loss: mse
env:
  name: batched
  num_envs: 1
  max_steps: null
  params: {}
net:
  name: mlp
  hidden:
  - 8
  activation: relu
  layer_norm: false
replay:
  name: prioritized
  capacity: 200
  alpha: 0.6
  beta: 0.4
  beta_end: null
normalize:
  obs: true
  reward: false
eval:
  episodes: 3
  every: 100
  periodic_episodes: 10
  max_steps: null
record:
  tensorboard: false
  trajectories: auto
  metrics_every: 100
checkpoint:
  seconds: 60.0
stop:
  score: null
