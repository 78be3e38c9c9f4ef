# The published settings (Schulman et al., 2017), not tuned here.
steps: 10000384
algo: { batch_size: 256, clip: 0.1, entropy_weight: 0.01, epochs: 3, lr: 0.00025, lr_end: 0, rollout: 128, shared: true }
normalize: { reward: false }
