# Sutton and Barto's example 6.6. Then: rlrun report DIR --x episode --y mean:episode_return --ylim=-100:0
tuned: none
task: CliffWalking-v1
algo: { lr: 0.5, epsilon: 0.1, gamma: 1.0 }
stop: { episodes: 500 }
eval: { episodes: 1, every: 0, max_steps: 100 }
record: { trajectories: none, metrics_every: 1000 }
sweep:
  algo: sarsa, q_learning
  seed: range(100)
