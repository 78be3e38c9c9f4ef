# A goal that chance does not reach, with and without a bonus for novelty. A score of 1 is the goal.
task: Detour
algo: { name: ppo, epochs: 4, gamma: 0.97, entropy_weight: 0.01, lr_end: 0 }
steps: 1.5e6
eval: { every: 0, episodes: 1 } # Every episode starts alike.
record: { trajectories: none }
sweep:
  seed: range(10) # The settings were chosen on seeds from 1,000 up.
variants:
  alone: reward.task=1
  rnd: reward.rnd=0.02
  curiosity: reward.curiosity=0.005
