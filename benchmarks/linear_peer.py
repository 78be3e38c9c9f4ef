"""Prints MushroomRL's steps a second: python -m benchmarks.linear_peer tiles|fourier"""

import math
import sys
import time

import numpy as np
from mushroom_rl.algorithms.value import SARSALambdaContinuous
from mushroom_rl.approximators.parametric import LinearApproximator
from mushroom_rl.core import Core, Environment, MDPInfo
from mushroom_rl.features import Features
from mushroom_rl.features.basis import FourierBasis
from mushroom_rl.features.tiles import Tiles
from mushroom_rl.policy import EpsGreedy
from mushroom_rl.utils import spaces
from mushroom_rl.utils.parameters import Parameter

from benchmarks.linear_work import EPSILON, GAMMA, HIGH, LAM, LOW, LR, ORDER, PYTHON_STEPS, TILES, TILINGS, TIME_LIMIT


class MountainCar(Environment):
    """In plain floats, so that the peer does not pay for Gymnasium's wrappers."""

    def __init__(self) -> None:
        super().__init__(MDPInfo(spaces.Box(np.array(LOW), np.array(HIGH)), spaces.Discrete(3), GAMMA, TIME_LIMIT))

    def reset(self, state: object = None) -> np.ndarray:
        self.position, self.speed = np.random.uniform(-0.6, -0.4), 0.0
        return np.array([self.position, self.speed])

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, dict]:
        speed = self.speed + 0.001 * (int(action[0]) - 1) - 0.0025 * math.cos(3 * self.position)
        speed = min(max(speed, LOW[1]), HIGH[1])
        self.position = min(max(self.position + speed, LOW[0]), HIGH[0])
        self.speed = 0.0 if self.position == LOW[0] and speed < 0 else speed
        return np.array([self.position, self.speed]), -1.0, self.position >= 0.5, {}


def rate(basis: str) -> float:
    task, low, high = MountainCar(), np.array(LOW), np.array(HIGH)
    if basis == "tiles":
        features, norm = Features(tilings=Tiles.generate(TILINGS, [TILES + 1] * 2, low, high)), TILINGS
    else:
        features, norm = Features(basis_list=FourierBasis.generate(low, high, ORDER)), (ORDER + 1) ** 2
    agent = SARSALambdaContinuous(
        task.info, EpsGreedy(Parameter(EPSILON)), LinearApproximator, Parameter(LR / norm), LAM, features,
        {"input_shape": (features.size,), "output_shape": (3,), "n_actions": 3},
    )  # fmt: skip
    began = time.perf_counter()
    Core(agent, task).learn(n_steps=PYTHON_STEPS, n_steps_per_fit=1, quiet=True)
    return PYTHON_STEPS / (time.perf_counter() - began)


if __name__ == "__main__":
    print(rate(sys.argv[1]))
