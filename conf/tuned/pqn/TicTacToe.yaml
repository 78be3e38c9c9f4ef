steps: 1501184
opening: 2
algo: { batch_size: 128, epochs: 2, epsilon_end: 0.4, gamma: 0.8, lam: 0, lr: 0.002, lr_end: 0 }
env: { num_envs: 64 }
net: { hidden: [128, 128], layer_norm: false }
