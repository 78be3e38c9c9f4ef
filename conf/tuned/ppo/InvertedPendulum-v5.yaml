steps: 60416
algo: { lr_end: 0 }
env: gym
