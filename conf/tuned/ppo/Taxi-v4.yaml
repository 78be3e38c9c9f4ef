steps: 300032
algo: { entropy_weight: 0.01, epochs: 4, lr: 0.003, lr_end: 0 }
env: gym
net: { activation: relu }
