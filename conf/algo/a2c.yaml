# @package _global_
algo: { name: a2c }
env: { num_envs: 8 }
net: { activation: tanh }
normalize: { reward: true }
