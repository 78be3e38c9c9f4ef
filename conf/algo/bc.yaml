# @package _global_
algo: { name: bc }
net: { activation: tanh }
steps: 20000
