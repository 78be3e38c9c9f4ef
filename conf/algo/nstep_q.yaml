# @package _global_
algo: { name: nstep_q }
env: { num_envs: 8 }
net: { layer_norm: true }
