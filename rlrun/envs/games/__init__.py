"""The built-in games."""

from rlrun.envs.games.connect_four import ConnectFour
from rlrun.envs.games.nim import Nim
from rlrun.envs.games.tic_tac_toe import TicTacToe
from rlrun.envs.task import Task

GAMES: dict[str, type[Task]] = {"ConnectFour": ConnectFour, "Nim": Nim, "TicTacToe": TicTacToe}
