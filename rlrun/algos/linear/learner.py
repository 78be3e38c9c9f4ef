"""The one learner and the one greedy actor of the linear methods, and what each method gives them."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from rlrun.algos.agent import Agent, Supplies, Weights
from rlrun.algos.linear.path import Path
from rlrun.contract import Batch
from rlrun.jit import Array, Random, Saved, compiled, derive_seed, kernel, zeros
from rlrun.jit.schedule import Schedule
from rlrun.linear.basis import Basis
from rlrun.linear.features import Linear
from rlrun.linear.sensor import Sensor
from rlrun.linear.traces import Traces, traces_for


class Kit:
    """What a method's parts are built from."""

    def __init__(self, supplies: Supplies, basis: Basis, depth: int, outputs: int) -> None:
        self.supplies, self.batch, self.basis = supplies, supplies.batch, basis
        self.path = Path(self.batch.spaces, self.batch.size, depth)
        self.sensor, self.norm = Sensor(basis, self.batch, self.batch.size * depth), basis.norm()
        self.random = Random(derive_seed(supplies.seed, "exploration"))
        self.values = self.function(outputs)  # Of each action, or of the state alone.

    def function(self, outputs: int) -> Linear:
        return Linear(self.sensor.features, outputs)

    def traces(self, outputs: int, lam: float) -> Traces:
        return traces_for(self.sensor.features, self.batch.size, outputs, lasting=lam > 0)


class Chooser(ABC):
    """A policy. It writes its actions in the path."""

    path: Path
    random: Random
    looks_ahead: bool
    """Whether the rule needs the next action, which is then chosen before the update."""

    @abstractmethod
    def explore(self, row: int) -> None: ...

    @abstractmethod
    def exploit(self, row: int) -> None: ...

    def emit(self, row: int, action: Array) -> None:
        action[0] = self.path.action[row]

    def finish(self) -> None:
        """Once every action of the batch is written."""

    def export(self) -> Weights:
        return {}

    def load(self, weights: Weights) -> None:
        pass

    def metrics(self, step: int) -> dict[str, float]:
        return {}


class Rule(ABC):
    path: Path
    values: Linear

    def begin(self, env: int) -> None:
        """An episode starts."""

    @abstractmethod
    def learn(self) -> None:
        """From the path's transition."""

    def export(self) -> Array:
        """The weights of the values."""
        return self.values.export()

    def scores(self) -> dict[str, float]:
        return {}


@compiled
class LinearLearner(Agent):
    """Learns from each transition as it comes. With several environments they take turns, and share the weights."""

    batch: Batch
    sensor: Sensor
    path: Path
    chooser: Chooser
    rule: Rule
    gamma: float
    lr: Schedule
    per_norm: float
    goes_on: Saved[Array]  # Whether an environment's newest row is the state that it will ask about.
    updates: Saved[int]

    def __init__(
        self, kit: Kit, chooser: Chooser, rule: Rule, gamma: float, lr: Schedule,
        logged: Callable[[Weights], dict[str, float]] | None,
    ) -> None:  # fmt: skip
        self.batch, self.sensor, self.path, self.basis = kit.batch, kit.sensor, kit.path, kit.basis
        self.chooser, self.rule, self.gamma, self.lr, self.per_norm = chooser, rule, gamma, lr, 1 / kit.norm
        self.goes_on, self.updates, self.logged = zeros(kit.batch.size, bool), 0, logged

    @kernel
    def act(self) -> None:
        batch, path, chooser = self.batch, self.path, self.chooser
        for env in range(batch.size):
            if batch.asks[env]:
                row, begins = path.newest[env], batch.t[env] == 0 or not self.goes_on[env]
                if begins:
                    self.sensor.see(env, False, row)
                    path.allow(row, batch.legal[env])
                    self.rule.begin(env)
                if begins or not chooser.looks_ahead:
                    chooser.explore(row)
                chooser.emit(row, batch.action[env])
                self.goes_on[env] = False
        chooser.finish()

    @kernel
    def observe(self) -> None:
        batch, path = self.batch, self.path
        path.step, path.rate = batch.steps, self.lr.at(batch.steps)
        path.lr = path.rate * self.per_norm
        for env in range(batch.size):
            if batch.completes[env]:
                path.advance(env)
                final = batch.ends(env)
                self.sensor.see(env, final, path.following)
                path.allow(path.following, batch.final_legal[env] if final else batch.legal[env])
                path.reward[path.now], path.ends = batch.taught_reward(env), final | batch.life_lost[env]
                path.discount = 0.0 if batch.terminated[env] | batch.life_lost[env] else self.gamma
                if self.chooser.looks_ahead:
                    self.chooser.explore(path.following)
                self.rule.learn()
                self.goes_on[env] = not path.ends
                self.updates += 1

    def wants_update(self) -> bool:
        """It has learned already, so an update is only its way to say that it has diverged."""
        return self.path.diverged

    def update(self) -> bool:
        return False

    def weights(self) -> Weights:
        basis = {"basis.low": self.basis.low, "basis.high": self.basis.high, "basis.table": self.basis.table}
        kept = {name: array.copy() for name, array in basis.items() if array is not None}
        scores = {name: np.array(score) for name, score in self.rule.scores().items()}
        return {"values": self.rule.export(), **self.chooser.export(), **kept, **scores}

    def load(self, weights: Weights) -> None:
        self.rule.values.weights[:] = weights["values"]
        self.chooser.load(weights)

    def metrics(self) -> dict[str, float]:
        step = self.batch.steps
        row = {"updates": self.updates, "lr": self.lr.at(step), **self.chooser.metrics(step)}
        return row | self.path.errors.drain() | (self.logged(self.weights()) if self.logged else {})


@compiled
class LinearActor(Agent):
    batch: Batch
    sensor: Sensor
    path: Path
    chooser: Chooser
    values: Linear
    estimates: Array

    def __init__(self, kit: Kit, chooser: Chooser) -> None:
        self.batch, self.sensor, self.path, self.chooser = kit.batch, kit.sensor, kit.path, chooser
        self.values, self.estimates = kit.values, zeros(kit.batch.size, np.float64)

    @kernel
    def act(self) -> None:
        batch, path, chooser = self.batch, self.path, self.chooser
        for env in range(batch.size):
            if batch.asks[env]:
                self.sensor.see(env, False, env)
                path.allow(env, batch.legal[env])
                chooser.random.restart(batch.episode_seed[env], 1 + batch.t[env])  # A fixed policy may draw.
                chooser.exploit(env)
                chooser.emit(env, batch.action[env])
                self.estimates[env] = self.values.value(env, min(path.action[env], len(self.values.weights) - 1))
        chooser.finish()

    def estimate(self) -> Array:
        self.act()
        return self.estimates
