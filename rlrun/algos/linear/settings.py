"""What the settings of the linear methods share: their checks, their needs, and how they become a learner."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, ClassVar

import numpy as np

from rlrun.algos.agent import Agent, AlgorithmSettings, Need, Supplies, Weights
from rlrun.algos.linear.learner import Chooser, Kit, LinearActor, LinearLearner, Rule
from rlrun.algos.linear.path import Path
from rlrun.contract import Spaces
from rlrun.contract.knowledge import Knowledge
from rlrun.errors import BadInput
from rlrun.jit.schedule import Schedule
from rlrun.linear.basis import Basis
from rlrun.settings import setting

MOST_WEIGHTS = 2**32 - 1
MOST_LOGGED = 256
LEARNED = "values", "preferences"


@dataclass
class LinearSettings(AlgorithmSettings):
    uses = ("basis",)
    matrices: ClassVar[int] = 0
    """Of features by features, that it holds at once."""
    history_keys: ClassVar[str] = "env.num_envs"
    """The settings to lower for fewer remembered states."""

    gamma: float = setting(0.99, "The discount.", least=0, most=1)
    log_weights: bool = setting(False, f"Put each weight in the metrics, as weight_1 and so on, up to {MOST_LOGGED}.")

    @abstractmethod
    def chooser(self, kit: Kit) -> Chooser: ...

    @abstractmethod
    def rule(self, kit: Kit, chooser: Any) -> Rule: ...

    def value_outputs(self, spaces: Spaces) -> int:
        return 1

    def outputs(self, spaces: Spaces) -> int:
        """Of the values and the policy together."""
        return self.value_outputs(spaces)

    def depth(self, supplies: Supplies) -> int:
        """The states of each environment that it looks at in one update."""
        return 2

    def schedule(self, horizon: int) -> Schedule:
        return Schedule(math.nan, math.nan, 0)

    def basis(self, supplies: Supplies) -> Basis:
        return supplies.basis.on(supplies.batch.spaces, supplies.knowledge)

    def check(self, supplies: Supplies) -> None:
        basis = self.basis(supplies)
        count = basis.size * self.outputs(supplies.batch.spaces)
        if count > MOST_WEIGHTS:
            raise BadInput(
                f"The basis has {Decimal(basis.size):.3g} features, whose weights would take "
                f"{Decimal(count) / 2**27:.3g} GiB. Lower {basis.keys}."
            )
        if self.log_weights and count > MOST_LOGGED:
            raise BadInput(f"algo.log_weights takes up to {MOST_LOGGED} weights, and this run has {count:,}.")
        first = supplies.knowledge.weights
        if basis.table is not None and first is not None and np.shape(first) != (basis.size,):
            raise BadInput(f"The task's weights must be one for each of its {basis.size} features.")

    def needs(self, supplies: Supplies, steps: int) -> list[Need]:
        basis, spaces, envs = self.basis(supplies), supplies.batch.spaces, supplies.batch.size
        weights, depth = basis.size * self.outputs(spaces), self.depth(supplies)
        row_bytes = basis.row_bytes + Path.row_bytes(spaces)
        trace_bytes = 0 if not hasattr(self, "lam") else 8 if not basis.active else 16 if self.lam else 4
        return [
            # The weights, a second set in some methods, the last and best policies, and copies of those.
            Need(basis.keys, 6 * 8 * weights + 8 * len(basis.low) * basis.size * (not basis.active), saved=0.7),
            Need(f"{basis.keys} (this algo keeps {basis.size:,}² numbers)", self.matrices * 8 * basis.size**2, 0.7),
            Need(f"env.num_envs or {basis.keys}", envs * weights * trace_bytes, saved=0.75),
            Need(f"{self.history_keys} or {basis.keys}", envs * depth * row_bytes, saved=1),
        ]

    def kit(self, supplies: Supplies) -> Kit:
        """With the weights that learning starts from."""
        kit = Kit(supplies, self.basis(supplies), self.depth(supplies), self.value_outputs(supplies.batch.spaces))
        if kit.basis.table is not None and supplies.knowledge.weights is not None:
            kit.values.weights[:] = supplies.knowledge.weights
        return kit

    def learner(self, supplies: Supplies) -> Agent:
        kit = self.kit(supplies)
        chooser, lr = self.chooser(kit), self.schedule(supplies.horizon)
        return LinearLearner(kit, chooser, self.rule(kit, chooser), self.gamma, lr, self.logged(supplies))

    def logged(self, supplies: Supplies) -> Callable[[Weights], dict[str, float]] | None:
        """Metrics that are worked out from the weights."""
        return _each_weight if self.log_weights else None

    def actor(self, supplies: Supplies, weights: Weights) -> Agent:
        spaces = supplies.batch.spaces
        stated = Knowledge(weights["basis.low"], weights["basis.high"], features=weights.get("basis.table"))
        basis = replace(supplies.basis.on(spaces, stated), low=np.array(stated.low), high=np.array(stated.high))
        kit = Kit(replace(supplies, knowledge=stated), basis, 1, self.value_outputs(spaces))
        kit.values.weights[:] = weights["values"].reshape(kit.values.weights.shape)
        return LinearActor(kit, self.acting(kit, weights))

    def acting(self, kit: Kit, weights: Weights) -> Chooser:
        chooser = self.chooser(kit)
        chooser.load(weights)
        return chooser


def _each_weight(weights: Weights) -> dict[str, float]:
    flat = np.concatenate([weights[name].ravel() for name in LEARNED if name in weights])
    return {f"weight_{number}": weight for number, weight in enumerate(flat.tolist(), 1)}


@dataclass
class SteppedSettings(LinearSettings):
    """Of a method with a learning rate."""

    lr: float = setting(0.1, "The learning rate at the start. At 1, a step can undo a whole error.", least=0)
    lr_end: float | None = setting(None, "The learning rate at the end. null keeps it constant.", least=0)
    initial_value: float = setting(0.0, "Of every state, before any learning. A high one drives exploration.")

    def schedule(self, horizon: int) -> Schedule:
        return Schedule.between(self.lr, self.lr_end, horizon)

    def check(self, supplies: Supplies) -> None:
        super().check(supplies)
        if self.initial_value and self.basis(supplies).table is not None:
            raise BadInput("algo.initial_value has no effect on a task's own features. Leave it out, or name a basis.")

    def check_start(self, supplies: Supplies, weights: Weights) -> None:
        """Whether it can go on from another run's weights."""
        basis, spaces = self.basis(supplies), supplies.batch.spaces
        if not all(np.array_equal(getattr(basis, end), weights[f"basis.{end}"]) for end in ("low", "high")):
            raise BadInput("its basis spans other bounds. Give basis.low and basis.high as it had them.")
        values = self.value_outputs(spaces)
        for name, outputs in zip(LEARNED, (values, self.outputs(spaces) - values), strict=True):
            if outputs and np.shape(weights.get(name, ())) != (outputs, basis.size):
                raise BadInput(f"it has no {name} of the shape {[outputs, basis.size]}, which this algo learns.")
        if self.initial_value:
            raise BadInput("algo.initial_value would have no effect. Give it as 0.")

    def kit(self, supplies: Supplies) -> Kit:
        kit = super().kit(supplies)
        if self.initial_value:
            which, weight = kit.basis.constant
            kit.values.weights[:, which] = self.initial_value * weight
        return kit
