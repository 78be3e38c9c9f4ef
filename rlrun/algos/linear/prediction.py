"""What the settings of the methods that predict a fixed policy's values share."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlrun.algos.agent import Agent, Supplies, Weights
from rlrun.algos.linear.fixed import Advised, Appraised, Fixed, Obedient
from rlrun.algos.linear.gauge import Gauge, Gauged, Truth, batch_of
from rlrun.algos.linear.learner import Chooser, Kit, Rule
from rlrun.algos.linear.settings import LinearSettings, SteppedSettings
from rlrun.algos.random import RandomAgent
from rlrun.contract import Batch
from rlrun.errors import BadInput
from rlrun.jit import Array, is_part
from rlrun.settings import redefault, setting

POLICY = "algo.policy"
TRIES = 16
"""Episode seeds on which another run must act alike, for its policy to count as a table of actions."""


@dataclass
class PredictionSettings(LinearSettings):
    policy: list[float] | str = setting(
        "auto",
        "The one to predict: uniform, each action's chance, or a run's directory. auto is the task's, or uniform.",
        least=0,
    )
    behavior: list[float] | Literal["auto", "policy", "uniform"] = setting(
        "auto", "The one to follow, with importance ratios if it differs. auto is the task's, or the policy.", least=0
    )
    epsilon: float = setting(0.0, "The chance that the behaviour takes a random action instead.", least=0, most=1)

    @abstractmethod
    def predictor(self, kit: Kit) -> Rule: ...

    def rule(self, kit: Kit, chooser: Chooser) -> Rule:
        return self.predictor(kit)

    def runs(self) -> dict[str, str]:
        return {POLICY: self.policy} if isinstance(self.policy, str) and self.policy not in ("auto", "uniform") else {}

    def _is_advised(self, supplies: Supplies) -> bool:
        return bool(self.runs()) or supplies.batch.spaces.action.kind != "discrete"

    def _adviser(self, supplies: Supplies, batch: Batch) -> Agent:
        return supplies.others[POLICY](batch) if self.runs() else RandomAgent(batch)

    def _chances(self, supplies: Supplies) -> tuple[Array | None, Array | None]:
        """Of the policy, unless it is an adviser's, and of the behaviour, unless it is the policy."""
        action, knowledge = supplies.batch.spaces.action, supplies.knowledge
        if action.kind != "discrete":
            if self.epsilon or isinstance(self.policy, list) or self.behavior not in ("auto", "policy"):
                raise BadInput(f"Chances, algo.behavior and algo.epsilon need discrete actions, not {action.kind}.")
            return None, None
        count = int(action.counts[0])
        policy = (knowledge.policy or "uniform") if self.policy == "auto" else self.policy
        behavior = (knowledge.behavior or "policy") if self.behavior == "auto" else self.behavior
        return (
            None if self.runs() else _checked(POLICY, policy, count),
            None if behavior == "policy" else _checked("algo.behavior", behavior, count),
        )

    def check(self, supplies: Supplies) -> None:
        super().check(supplies)
        policy, behavior = self._chances(supplies)
        if behavior is not None and not self.epsilon and not behavior[... if policy is None else policy > 0].all():
            raise BadInput("algo.behavior must give a chance to each action that algo.policy can take.")
        if self.runs() and not is_part(self._adviser(supplies, Batch(supplies.batch.spaces, 1))):
            raise BadInput(f"{POLICY}={self.policy} did not learn a policy of its own. Name a run that did.")

    def chooser(self, kit: Kit) -> Chooser:
        if kit.batch.spaces.action.kind != "discrete":
            return Obedient(kit)
        return Fixed(kit, *self._chances(kit.supplies), self.epsilon)

    def learner(self, supplies: Supplies) -> Agent:
        learner = super().learner(supplies)
        return Advised(self._adviser(supplies, supplies.batch), learner) if self._is_advised(supplies) else learner

    def acting(self, kit: Kit, weights: Weights) -> Chooser:
        if "chances" not in weights:
            return Obedient(kit)
        return Fixed(kit, np.array(weights["chances"], np.float64).reshape(kit.path.legal.shape[1]), None, 0.0)

    def actor(self, supplies: Supplies, weights: Weights) -> Agent:
        actor = super().actor(supplies, weights)
        if not self._is_advised(supplies):
            return actor
        return Appraised(lambda: self._adviser(supplies, supplies.batch), actor)

    def truth(self, supplies: Supplies) -> Truth | None:
        model, spaces = supplies.knowledge.model, supplies.batch.spaces
        if model is None or spaces.masked:
            return None
        shape = model.chances.shape[:2]
        if not spaces.obs.kind == spaces.action.kind == "discrete" or shape != (
            *spaces.obs.fields[0].space.counts,
            *spaces.action.counts,
        ):
            raise BadInput("The task's model must have a state for each discrete observation, and each of its actions.")
        chances, behavior = self._chances(supplies)
        policy = self._table(supplies, shape) if chances is None else np.broadcast_to(chances, shape)
        if policy is None:
            return None
        states = model.visited(np.broadcast_to((policy if behavior is None else behavior) + self.epsilon, shape))
        if (values := model.values(policy, self.gamma, states)) is None:
            raise BadInput("The policy can go on for ever, so it has values only with algo.gamma below 1.")
        return Truth(states, values)

    def _table(self, supplies: Supplies, shape: tuple[int, ...]) -> Array | None:
        """The other run's policy, if the state alone decides its action."""
        batch = batch_of(supplies.batch.spaces, np.tile(np.arange(shape[0]), TRIES))
        batch.episode_seed[:], adviser = np.arange(batch.size), self._adviser(supplies, batch)
        adviser.act()
        actions, memory = batch.action.reshape(TRIES, -1), adviser.remembers()
        return None if (memory and memory.width) or (actions != actions[0]).any() else np.eye(shape[1])[actions[0]]

    def gauge(self, supplies: Supplies) -> Callable[[], Gauge] | None:
        """It is built when it is first needed, since that compiles."""
        if (truth := self.truth(supplies)) is None:
            return None
        return functools.cache(lambda: Gauge(truth, self.basis(supplies), supplies.batch.spaces))

    def value_error(self, supplies: Supplies) -> Callable[[Weights], float] | None:
        if (gauge := self.gauge(supplies)) is None:
            return None
        return lambda weights: float(weights.get("mean_value_error", gauge().error(weights["values"].ravel())))

    def logged(self, supplies: Supplies) -> Callable[[Weights], dict[str, float]] | None:
        gauge, others = self.gauge(supplies), super().logged(supplies)
        if gauge is None:
            return others
        return lambda weights: (
            {"value_error": gauge().error(weights["values"].ravel())} | (others(weights) if others else {})
        )


def _checked(key: str, chances: Sequence[float] | str, count: int) -> Array:
    shares = np.full(count, 1 / count) if chances == "uniform" else np.array(chances, np.float64)
    if len(shares) != count or abs(shares.sum() - 1) > 1e-3:
        raise BadInput(f"{key} must be {count} chances that add up to 1, one for each action.")
    return shares / shares.sum()


@dataclass
class SteppedPredictionSettings(PredictionSettings, SteppedSettings):
    lr: float = redefault(SteppedSettings, "lr", 0.01)
    score: Literal["last", "mean"] = setting(
        "last", "The value error that is the score: the last, or its mean over the ends of all episodes."
    )

    def check(self, supplies: Supplies) -> None:
        super().check(supplies)
        if self.score == "mean" and self.truth(supplies) is None:
            raise BadInput("algo.score has an effect only where the true values are known. Leave it out.")

    def rule(self, kit: Kit, chooser: Chooser) -> Rule:
        gauge = self.gauge(kit.supplies) if self.score == "mean" else None
        return Gauged(self.predictor(kit), gauge()) if gauge else self.predictor(kit)
