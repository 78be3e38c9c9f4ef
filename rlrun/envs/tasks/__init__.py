"""The built-in tasks, by Gymnasium's ids where it has them."""

from rlrun.envs.task import Task
from rlrun.envs.tasks.acrobot import Acrobot
from rlrun.envs.tasks.cartpole import CartPole, CartPoleNoVel
from rlrun.envs.tasks.catch import Catch
from rlrun.envs.tasks.mountain_car import MountainCar
from rlrun.envs.tasks.mountain_car_continuous import MountainCarContinuous
from rlrun.envs.tasks.pendulum import Pendulum
from rlrun.envs.tasks.t_maze import TMaze

TASKS: dict[str, type[Task]] = {
    "Acrobot-v1": Acrobot,
    "CartPole-v1": CartPole,
    "CartPoleNoVel-v1": CartPoleNoVel,
    "Catch": Catch,
    "MountainCar-v0": MountainCar,
    "MountainCarContinuous-v0": MountainCarContinuous,
    "Pendulum-v1": Pendulum,
    "TMaze": TMaze,
}
