# @package _global_
algo: { name: pqn }
env: { num_envs: 16 }
net: { layer_norm: true }
