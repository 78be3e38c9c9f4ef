# One length of pole against sampled lengths. Then try one that neither saw: rlrun eval RUN env.params.length=3.5
task: CartPole-v1
algo: ppo
eval: { every: 0 }
record: { trajectories: none }
sweep:
  seed: range(10) # The range was chosen on seeds from 1,000 up.
variants:
  single: env.params.length=0.5
  sampled:
    env: { params: { length: { uniform: [0.25, 2.0] } } }
