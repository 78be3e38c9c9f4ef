# Leaves out each part of DQN's preset for Acrobot in turn. About a minute on two cores.
algo: dqn
task: Acrobot-v1
steps: 1.5e4
eval: { every: 1000 }
record: { trajectories: none }
sweep:
  seed: range(10)
variants:
  full: {}
  one step: { algo.n_step: 1 }
  no dueling: { algo.dueling: false }
  no layer norm: { net.layer_norm: false }
  uniform replay: { replay: uniform }
  raw observations: { normalize.obs: false }
