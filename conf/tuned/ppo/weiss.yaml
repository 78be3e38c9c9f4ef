steps: 12001280
algo: { batch_size: 512, entropy_weight: 0.01, epochs: 1, gamma: 1.0, lr_end: 0, rollout: 64, shared: true }
env:
  num_envs: 128
  # An observation does not show which cards are marked for a mulligan, so a greedy policy could mark one for ever.
  params: { no_progress_penalty: 0.02 }
net: { activation: relu, hidden: [128, 128] }
normalize: { reward: false }
