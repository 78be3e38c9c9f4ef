# Every tuned preset on ten seeds, scored in Gymnasium's own environments: the table of scores in the docs.
eval: { env: gym, every: 0 }
record: { trajectories: none }
sweep:
  seed: range(10) # The presets were tuned on seeds from 1,000 up.
variants:
  dqn: algo=dqn task=CartPole-v1,Acrobot-v1,MountainCar-v0,LunarLander-v3
  qrdqn: algo=qrdqn task=CartPole-v1,Acrobot-v1,MountainCar-v0
  a2c: algo=a2c task=CartPole-v1,Acrobot-v1,MountainCar-v0,Pendulum-v1,MountainCarContinuous-v0,LunarLander-v3
  ppo: algo=ppo task=CartPole-v1,Acrobot-v1,MountainCar-v0,Pendulum-v1,MountainCarContinuous-v0,LunarLander-v3
  sac: algo=sac task=Pendulum-v1,MountainCarContinuous-v0
  td3: algo=td3 task=Pendulum-v1,MountainCarContinuous-v0
