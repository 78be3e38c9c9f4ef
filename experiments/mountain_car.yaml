# Sutton and Barto's figure 10.2. Then: rlrun report DIR --x episode --y mean:episode_length --ylim 100:1000
tuned: none
task: MountainCar-v0
env: { max_steps: 0 }
algo: { name: sarsa, exploration: greedy, gamma: 1.0 }
basis: { name: tiles, tilings: 8, tiles: 8 }
steps: 1e6
stop: { episodes: 500 }
eval: { episodes: 10, every: 0, max_steps: 1000 }
record: { trajectories: none, metrics_every: 10000 }
sweep:
  algo.lr: 0.1, 0.2, 0.5
  seed: range(30)
