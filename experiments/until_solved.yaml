# Stop as soon as an evaluation of 100 episodes finds CartPole solved.
task: CartPole-v1
eval:
  every: 1000
  periodic_episodes: 100
stop:
  score: 475
