# A room that is too large to learn in, reached through smaller ones. A score of 1 is the goal, at the full size.
task: Detour
algo: { name: ppo, epochs: 4, entropy_weight: 0.03, lr_end: 0 }
steps: 1e6
eval: { every: 0, episodes: 1 } # Every episode starts alike.
record: { trajectories: none }
sweep:
  seed: range(10) # The settings were chosen on seeds from 1,000 up.
variants:
  alone: env.params.size=18
  curriculum:
    env:
      params:
        size:
          lessons:
            - { value: 6, reward: 0.9 }
            - { value: { uniform: [6, 12] }, reward: 0.9 }
            - { value: { uniform: [10, 18] }, reward: 0.9 }
            - { value: 18 }
