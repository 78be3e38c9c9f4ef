steps: 300000
algo: { epsilon: 0.0, gamma: 1.0, lam: 0.9, lr: 0.1 }
