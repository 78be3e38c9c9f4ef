# Every preset for a game, from self-play alone. It needs the pettingzoo and weiss extras.
eval: { every: 0 }
record: { trajectories: none }
sweep:
  seed: range(3) # The presets were tuned on seeds from 1,000 up.
variants:
  small: algo=ppo,a2c,dqn,pqn task=Nim,TicTacToe
  large: algo=ppo task=ConnectFour,tictactoe_v3,weiss
