steps: 600000
opening: 3
algo: { double: false, epsilon_end: 0.3, gamma: 0.9, lr_end: 0, n_step: 1, target_every: 1000, train_every: 16 }
env: { num_envs: 16 }
net: { hidden: [128, 128] }
