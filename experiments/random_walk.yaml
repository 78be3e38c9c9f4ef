# Sutton and Barto's figure 12.8, in 1,000 runs. Then: rlrun report DIR --x algo.lr --ylim 0.2:0.55
task: RandomWalk
env: { params: { states: 19, left_reward: -1 } }
algo: { name: td, trace: dutch, score: mean }
stop: { episodes: 10 }
eval: { every: 0 }
record: { trajectories: none, metrics_every: 1000 }
sweep:
  algo.lam: 0, 0.4, 0.8, 0.9, 0.95
  algo.lr: 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 1
  seed: range(20)
