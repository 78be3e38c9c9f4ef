steps: 51200
opening: 4
algo: { n_step: 1, train_every: 4 }
