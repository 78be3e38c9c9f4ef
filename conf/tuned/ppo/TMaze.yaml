steps: 100352
algo: { entropy_weight: 0.05, epochs: 4, lr: 0.003, lr_end: 0 }
net: { hidden: [32, 32], memory: gru, memory_size: 32 }
