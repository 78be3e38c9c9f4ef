steps: 50176
algo: { lr_end: 0 }
