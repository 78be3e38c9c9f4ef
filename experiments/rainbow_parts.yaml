# Quantile regression with double, dueling, 3-step targets and prioritized replay, on Acrobot.
task: Acrobot-v1
algo:
  name: qrdqn
  double: true
  dueling: true
  n_step: 3
replay: prioritized
