"""What the methods that learn the values of actions share."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlrun.algos.choices import best_choice
from rlrun.algos.linear.chances import draw, mix, softmax
from rlrun.algos.linear.learner import Chooser, Kit, Rule
from rlrun.algos.linear.settings import SteppedSettings
from rlrun.algos.linear.td_lambda import TracedRule, TraceSettings
from rlrun.contract import Spaces
from rlrun.jit import Array, compiled, kernel, zeros
from rlrun.jit.schedule import Schedule
from rlrun.linear.features import Linear
from rlrun.settings import setting

WITH_EPSILON = "algo.exploration is epsilon_greedy", lambda config: config.algo.exploration == "epsilon_greedy"


@dataclass
class ControlSettings(SteppedSettings):
    actions = ("discrete",)

    exploration: Literal["epsilon_greedy", "greedy", "softmax"] = setting(
        "epsilon_greedy", "How actions are chosen in training. Ties are broken at random."
    )
    epsilon: float = setting(0.1, "The chance of a random action at the start.", least=0, most=1, only_if=WITH_EPSILON)
    epsilon_end: float | None = setting(
        None, "The same once it has fallen. null keeps it constant.", least=0, most=1, only_if=WITH_EPSILON
    )
    epsilon_fraction: float = setting(
        1.0,
        "The share of the run over which it falls.",
        least=0,
        most=1,
        only_if=(
            "algo.epsilon_end is set",
            lambda config: config.algo.epsilon_end is not None and WITH_EPSILON[1](config),
        ),
    )
    temperature: float = setting(
        1.0,
        "The gap in value that makes an action e times as likely.",
        above=0,
        only_if=("algo.exploration is softmax", lambda config: config.algo.exploration == "softmax"),
    )

    def value_outputs(self, spaces: Spaces) -> int:
        return int(spaces.action.counts[0])

    def chooser(self, kit: Kit) -> Chooser:
        return Behaviour(kit, self)


@dataclass
class TracedControlSettings(TraceSettings, ControlSettings):
    pass


@compiled
class Behaviour(Chooser):
    """Greedy, ε-greedy or softmax in the values. Rules read what it found at the last state that it weighed."""

    values: Linear
    epsilon: Schedule
    temperature: float  # 0 unless it is softmax.
    q: Array
    best: int
    chances: Array

    def __init__(self, kit: Kit, settings: ControlSettings) -> None:
        self.path, self.random, self.values, self.looks_ahead = kit.path, kit.random, kit.values, True
        first, last = (settings.epsilon, settings.epsilon_end) if settings.exploration == "epsilon_greedy" else (0, 0)
        self.epsilon = Schedule.between(first, last, settings.epsilon_fraction * kit.supplies.horizon)
        self.temperature = settings.temperature * (settings.exploration == "softmax")
        self.q, self.chances = (zeros(len(kit.values.weights), np.float64) for _ in range(2))
        self.best = 0

    def weigh(self, row: int) -> None:
        q, legal = self.q, self.path.legal[row]
        for action in range(len(q)):
            q[action] = self.values.value(row, action) if legal[action] else 0.0
        self.best = best_choice(q, len(q), legal)

    @kernel
    def explore(self, row: int) -> None:
        self.weigh(row)
        path, q, chances, legal = self.path, self.q, self.chances, self.path.legal[row]
        if self.temperature:
            softmax(q, self.temperature, legal, chances)
        else:
            top = q[self.best]
            for action in range(len(q)):
                chances[action] = q[action] == top
            mix(chances, self.epsilon.at(path.step), legal, chances)
        path.action[row] = draw(chances, legal, self.random)

    @kernel
    def exploit(self, row: int) -> None:
        self.weigh(row)
        self.path.action[row] = self.best

    def top(self) -> float:
        return self.q[self.best]

    def taken(self) -> float:
        """Q(S', A')"""
        return self.q[self.path.action[self.path.following]]

    def expected(self) -> float:
        total = 0.0
        for action in range(len(self.q)):
            total += self.chances[action] * self.q[action]
        return total

    def metrics(self, step: int) -> dict[str, float]:
        return {"epsilon": math.nan if self.temperature else self.epsilon.at(step)}


class ControlRule(Rule):
    behaviour: Behaviour

    def __init__(self, kit: Kit, behaviour: Behaviour) -> None:
        self.path, self.values, self.behaviour = kit.path, kit.values, behaviour


class TracedControl(TracedRule):
    behaviour: Behaviour

    def __init__(self, kit: Kit, settings: TracedControlSettings, behaviour: Behaviour) -> None:
        super().__init__(kit, settings, settings.gamma)
        self.behaviour = behaviour

    def back_up(self, next_value: float) -> None:
        """Move Q(S, A) toward R + γ next_value."""
        path = self.path
        target = path.reward[path.now] + path.discount * next_value
        self.td.update(path.action[path.now], target, path.action[path.following], self.behaviour.taken(), path.lr)
