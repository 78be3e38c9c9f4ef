steps: 1500160
opening: 5
algo: { entropy_weight: 0.1, lr: 0.003, lr_end: 0, shared: true }
env: { num_envs: 32 }
net: { activation: relu, hidden: [128, 128] }
normalize: { reward: false }
