steps: 50176
opening: 4
algo: { entropy_weight: 0.05, epochs: 4, rollout: 64 }
net: { activation: relu }
normalize: { reward: false }
