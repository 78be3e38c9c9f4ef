steps: 99328
algo: { lr_end: 0 }
net: { memory: lstm }
