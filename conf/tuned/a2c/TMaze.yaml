steps: 300032
algo: { entropy_weight: 0.03, lr: 0.005, lr_end: 0, rollout: 16 }
net: { hidden: [32, 32], memory: gru, memory_size: 32 }
