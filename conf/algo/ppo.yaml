# @package _global_
algo: { name: ppo }
env: { num_envs: 8 }
net: { activation: tanh }
normalize: { reward: true }
