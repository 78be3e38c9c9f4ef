steps: 600064
opening: 5
algo: { entropy_weight: 0.1, epochs: 2, lr: 0.002, lr_end: 0, rollout: 32, shared: true }
env: { num_envs: 64 }
net: { activation: relu, hidden: [128, 128] }
normalize: { obs: false, reward: false }
