# Sutton and Barto's figures 11.2 and 11.5. Then: rlrun report DIR --y 'weight_*'
task: Baird
algo: { gamma: 0.99, log_weights: true }
steps: 1000
record: { trajectories: none, metrics_every: 10 }
sweep:
  seed: range(10)
variants:
  td: algo=td algo.lr=0.01
  tdc: algo=tdc algo.lr=0.005 algo.correction_lr=0.05
  gtd2: algo=gtd2 algo.lr=0.005 algo.correction_lr=0.05
