steps: 100032
opening: 4
algo: { entropy_weight: 0.05 }
net: { activation: relu }
normalize: { reward: false }
