"""`reward.gail`: generative adversarial imitation (Ho and Ermon, 2016)."""

import math

import numpy as np

from rlrun.algos.agent import Supplies
from rlrun.algos.continuous import ActionUnits
from rlrun.jit import Array, Random, compiled, derive_seed, kernel
from rlrun.jit.maths import clip
from rlrun.jit.product import padded_rows
from rlrun.nets.network import Feed, Network
from rlrun.teaching.settings import RewardSettings
from rlrun.teaching.signal import Signal
from rlrun.teaching.steps import Steps

MOST_LOGIT = 10.0


@compiled
class Discriminator(Signal):
    """D(s, a, terminated) learns whether a step is a demonstration's. The reward is log D - log(1 - D).

    That is 0 for a perfect imitation. The paper's -log(1 - D) is always positive, and so pays for staying alive
    (Kostrikov et al., 2019).
    """

    network: Network  # The learner's steps, and then as many of the demonstrations'.
    shown: Steps
    obs: Array
    actions: Array
    terminated: Array
    random: Random

    def __init__(self, settings: RewardSettings, supplies: Supplies, steps: Steps) -> None:
        (rows, actions), demos = steps.action.shape, supplies.demos
        assert demos
        shape = supplies.shape(1, actions + 1, name="gail")
        super().__init__(settings, supplies, steps, [shape])
        self.network = Network(shape, self.optimizer.parameters, Feed(padded_rows(2 * rows, shape.inputs)))
        self.shown, self.random = Steps(supplies, 1, steps.limits), Random(derive_seed(supplies.seed, "gail"))
        self.obs, self.terminated = demos.obs, demos.terminated
        self.actions = ActionUnits(supplies.batch).from_task(demos.action)

    @kernel
    def score(self, rows: int) -> None:
        for i in range(rows):
            self.steps.join(self.network.inputs[i], i)
        self.network.forward(rows)
        for i in range(rows):
            self.rewards[i] = clip(np.float64(self.network.outputs[i, 0]), -MOST_LOGIT, MOST_LOGIT)

    @kernel
    def learn(self) -> float:
        network, rows, loss = self.network, len(self.rewards), 0.0
        for i in range(rows):
            row = self.random.below(len(self.obs))
            self.shown.put(0, self.obs[row], self.actions[row], self.terminated[row])
            self.shown.join(network.inputs[rows + i], 0)
            self.steps.join(network.inputs[i], i)
        network.forward(2 * rows)
        for i in range(2 * rows):
            logit, label = np.float64(network.outputs[i, 0]), i >= rows
            network.output_gradient[i, 0] = (0.5 + 0.5 * math.tanh(logit / 2) - label) / (2 * rows)
            loss += max(logit, 0) - logit * label + math.log1p(math.exp(-abs(logit)))
        network.backward()
        self.optimizer.step(0)
        return loss / (2 * rows)
