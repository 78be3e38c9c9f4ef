steps: 499712
algo: { gamma: 0.98, lam: 0.92, lr: 0.0005, lr_end: 0, noise: 0.4, rollout: 256 }
env: gym
net: { activation: relu, hidden: [128, 128] }
