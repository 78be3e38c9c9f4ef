"""The built-in tasks, by Gymnasium's ids where it has them."""

from rlrun.envs.task import Task
from rlrun.envs.tasks.acrobot import Acrobot
from rlrun.envs.tasks.baird import Baird
from rlrun.envs.tasks.cartpole import CartPole, CartPoleNoVel
from rlrun.envs.tasks.catch import Catch
from rlrun.envs.tasks.cliff_walking import CliffWalking
from rlrun.envs.tasks.detour import Detour
from rlrun.envs.tasks.frozen_lake import FrozenLake
from rlrun.envs.tasks.hiv_treatment import HIVTreatment
from rlrun.envs.tasks.mountain_car import MountainCar
from rlrun.envs.tasks.mountain_car_continuous import MountainCarContinuous
from rlrun.envs.tasks.pendulum import Pendulum
from rlrun.envs.tasks.random_walk import RandomWalk
from rlrun.envs.tasks.roulette import Roulette
from rlrun.envs.tasks.t_maze import TMaze

TASKS: dict[str, type[Task]] = {
    "Acrobot-v1": Acrobot,
    "Baird": Baird,
    "CartPole-v1": CartPole,
    "CartPoleNoVel-v1": CartPoleNoVel,
    "Catch": Catch,
    "CliffWalking-v1": CliffWalking,
    "Detour": Detour,
    "FrozenLake-v1": FrozenLake,
    "HIVTreatment": HIVTreatment,
    "MountainCar-v0": MountainCar,
    "MountainCarContinuous-v0": MountainCarContinuous,
    "Pendulum-v1": Pendulum,
    "RandomWalk": RandomWalk,
    "Roulette": Roulette,
    "TMaze": TMaze,
}
