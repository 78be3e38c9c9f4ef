"""The built-in tasks, by the ids that Gymnasium gives them."""

from rlrun.envs.task import Task
from rlrun.envs.tasks.acrobot import Acrobot
from rlrun.envs.tasks.cartpole import CartPole
from rlrun.envs.tasks.mountain_car import MountainCar
from rlrun.envs.tasks.mountain_car_continuous import MountainCarContinuous
from rlrun.envs.tasks.pendulum import Pendulum

TASKS: dict[str, type[Task]] = {
    "Acrobot-v1": Acrobot,
    "CartPole-v1": CartPole,
    "MountainCar-v0": MountainCar,
    "MountainCarContinuous-v0": MountainCarContinuous,
    "Pendulum-v1": Pendulum,
}
