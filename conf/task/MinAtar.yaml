# Every game of MinAtar, such as MinAtar/Breakout-v1.
env: gym
net: { name: board, activation: relu }
