# The presets for pixels, memory and other people's tasks, on three seeds. It needs the minatar and mujoco extras.
eval: { every: 0 }
record: { trajectories: none }
sweep:
  seed: range(3) # The presets were tuned on seeds from 1,000 up.
variants:
  dqn: algo=dqn task=Catch,MinAtar/Breakout-v1
  a2c: algo=a2c task=TMaze
  ppo: algo=ppo task=Catch,TMaze,CartPoleNoVel-v1,Taxi-v4,InvertedPendulum-v5,HalfCheetah-v5
  ppo without memory: algo=ppo net.memory=none task=TMaze,CartPoleNoVel-v1
