steps: 20000768
opening: 12
algo: { batch_size: 512, entropy_weight: 0.1, epochs: 1, gamma: 0.95, lam: 0.7, lr: 0.003, lr_end: 0, rollout: 16, shared: true }
env: { num_envs: 256 }
net: { activation: relu, hidden: [256, 128] }
normalize: { reward: false }
