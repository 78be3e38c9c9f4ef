# PettingZoo's own TicTacToe.
env: pettingzoo
