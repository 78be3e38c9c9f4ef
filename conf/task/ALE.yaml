# Every game of the Arcade Learning Environment, such as ALE/Pong-v5.
env: gym
pipeline: atari
net: { name: nature_cnn, activation: relu }
