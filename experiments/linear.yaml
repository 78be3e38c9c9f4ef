# Every tabular and linear method with its defaults, beside what a random policy or no learning scores.
tuned: none
eval: { every: 0 }
record: { trajectories: none }
sweep:
  seed: range(10)
variants:
  control: algo=q_learning,sarsa,expected_sarsa,q_sigma,greedy_gq,pal task=CliffWalking-v1,MountainCar-v0
  gradient: algo=reinforce,actor_critic,nac task=CartPole-v1
  continuous: algo=actor_critic,nac,cacla task=Pendulum-v1
  prediction: algo=mc,td,gtd2,tdc,lstd,recursive_lstd,ilstd,lspe task=RandomWalk
  preset: algo=sarsa task=MountainCar-v0 tuned=sarsa/MountainCar-v0 eval.env=gym
  random: algo=random task=CliffWalking-v1,MountainCar-v0,CartPole-v1,Pendulum-v1
  unlearned: algo=td algo.lr=0 task=RandomWalk
