"""The policies whose values are predicted: fixed chances, or the actions of another agent, the *adviser*."""

import functools
from collections.abc import Callable

import numpy as np

from rlrun.algos.agent import Agent, Weights
from rlrun.algos.linear.chances import draw, mix
from rlrun.algos.linear.learner import Chooser, Kit
from rlrun.jit import Array, compiled, fill, kernel, zeros


@compiled
class Fixed(Chooser):
    """Follows the behaviour, and notes ρ. Chances are shared out anew among the legal actions."""

    policy: Array
    behavior: Array  # The policy's own array, if it is the same.
    epsilon: float
    advised: bool
    advice: Array
    wanted: Array
    chances: Array

    def __init__(self, kit: Kit, policy: Array | None, behavior: Array | None, epsilon: float) -> None:
        """With no `policy`, it is the action that the adviser has left in the batch."""
        self.path, self.random, self.looks_ahead, self.epsilon = kit.path, kit.random, False, epsilon
        self.wanted, self.chances, one_hot = (zeros(kit.path.legal.shape[1], np.float64) for _ in range(3))
        self.advised, self.advice = policy is None, kit.batch.action
        self.policy = one_hot if policy is None else policy
        self.behavior = self.policy if behavior is None else behavior

    @kernel
    def explore(self, row: int) -> None:
        path, legal = self.path, self.path.legal[row]
        if self.advised:
            fill(self.policy, 0.0)
            self.policy[self.advice[row // path.depth, 0]] = 1
        mix(self.policy, 0.0, legal, self.wanted)
        mix(self.behavior, self.epsilon, legal, self.chances)
        action = path.action[row] = draw(self.chances, legal, self.random)
        path.ratio[row] = self.wanted[action] / self.chances[action]

    def exploit(self, row: int) -> None:
        self.explore(row)

    def export(self) -> Weights:
        return {} if self.advised else {"chances": self.policy.copy()}


@compiled
class Obedient(Chooser):
    """Leaves the adviser's actions as they are, of whatever kind."""

    def __init__(self, kit: Kit) -> None:
        self.path, self.random, self.looks_ahead = kit.path, kit.random, False

    def explore(self, row: int) -> None:
        pass

    def exploit(self, row: int) -> None:
        pass

    def emit(self, row: int, action: Array) -> None:
        pass


@compiled
class Advised(Agent):
    """A learner that acts after its adviser."""

    adviser: Agent
    learner: Agent

    def __init__(self, adviser: Agent, learner: Agent) -> None:
        self.adviser, self.learner = adviser, learner

    @kernel
    def act(self) -> None:
        self.adviser.act()
        self.learner.act()

    @kernel
    def observe(self) -> None:
        self.learner.observe()

    def wants_update(self) -> bool:
        return self.learner.wants_update()

    def update(self) -> bool:
        return self.learner.update()

    def weights(self) -> Weights:
        return self.learner.weights()

    def metrics(self) -> dict[str, float]:
        return self.learner.metrics()


class Appraised(Agent):
    """Acts as the adviser does, and estimates by the values that were learned of it. Those need no adviser."""

    def __init__(self, make_adviser: Callable[[], Agent], appraiser: Agent) -> None:
        self.make_adviser, self.appraiser = make_adviser, appraiser

    @functools.cached_property
    def adviser(self) -> Agent:
        return self.make_adviser()

    def act(self) -> None:
        self.adviser.act()

    def observe(self) -> None:
        pass

    def wants_update(self) -> bool:
        return False

    def estimate(self) -> Array | None:
        return self.appraiser.estimate()
