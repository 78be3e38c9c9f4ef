# Cloning and GAIL from 20 episodes of an expert. First record those, for each of the three tasks:
#   rlrun train algo=ppo task=TASK seed=100 output=experts/TASK
#   rlrun eval experts/TASK --episodes 20 --record shown/TASK
eval: { every: 0 }
record: { trajectories: none }
tuned: none
sweep:
  seed: range(10) # The settings were chosen on seeds from 1,000 up.
variants:
  random: algo=random steps=1 task=CartPole-v1,Acrobot-v1,Pendulum-v1
  bc CartPole: algo=bc task=CartPole-v1 demos=shown/CartPole-v1
  bc Acrobot: algo=bc task=Acrobot-v1 demos=shown/Acrobot-v1
  gail Acrobot: >-
    algo=ppo task=Acrobot-v1 demos=shown/Acrobot-v1 reward.gail=1 reward.task=0
    steps=3e5 algo.epochs=4 algo.lr_end=0 algo.gamma=0.95
  gail Pendulum: >-
    algo=ppo task=Pendulum-v1 demos=shown/Pendulum-v1 reward.gail=1 reward.task=0
    steps=3e5 algo.epochs=4 algo.lr_end=0 algo.gamma=0.95
