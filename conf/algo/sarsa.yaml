name: sarsa
