"""The update that the methods with eligibility traces share."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.path import Path
from rlrun.jit import Array, Saved, compiled, kernel, zeros
from rlrun.linear.features import Linear
from rlrun.linear.traces import Traces
from rlrun.settings import setting


@dataclass
class TraceSettings:
    lam: float = setting(0.0, "λ, the decay of the traces. 0 is the one-step method.", least=0, most=1)
    trace: Literal["dutch", "accumulating", "replacing"] = setting(
        "dutch",
        "How a visit adds to a trace. dutch is the true online form.",
        only_if=("algo.lam is above 0", lambda config: config.algo.lam > 0),
    )


@compiled
class TDLambda:
    """Moves one output toward a target, and with it those that came before (Sutton and Barto, chapter 12).

    With δ = target − w · x, the trace first decays, z ← ργλ z, and then:

        accumulating   z ← z + ρ x                w ← w + α δ z
        replacing      z ← max(z, ρ x)            w ← w + α δ z
        Dutch          z ← z + ρ (1 − α z · x) x  w ← w + α (δ + d) z − α ρ d x

    where d is the change in w · x that this environment's last update made. If it took in the others' too, each would
    repeat the others' steps, and diverge.
    """

    path: Path
    values: Linear
    traces: Traces
    decay: float
    replacing: bool
    dutch: bool
    drifts: Saved[Array]  # Each environment's d. For a lone one, d less the w · x that is worked out anyway.

    def __init__(self, kit: Kit, settings: TraceSettings, gamma: float) -> None:
        self.path, self.values, self.traces = kit.path, kit.values, kit.traces(len(kit.values.weights), settings.lam)
        self.decay, self.drifts = gamma * settings.lam, zeros(kit.batch.size, np.float64)
        self.replacing, self.dutch = settings.trace == "replacing", settings.trace == "dutch" and self.decay > 0

    @kernel
    def forget(self, env: int) -> None:
        self.traces.clear(env)

    @kernel
    def update(self, output: int, target: float, next_output: int, next_value: float, lr: float) -> float:
        """The next update will move `next_output`, which is now at `next_value`. Returns δ."""
        path, values, traces = self.path, self.values, self.traces
        env, now, ratio = path.env, path.now, path.ratio[path.now]
        value = values.value(now, output)
        error, drift, alone = target - value, 0.0, len(self.drifts) == 1
        traces.decay(env, ratio * self.decay)
        if self.replacing:
            traces.replace(env, now, output, ratio)
        elif self.dutch:
            drift, self.drifts[env] = self.drifts[env] + alone * value, -next_value
            traces.add(env, now, output, ratio * (1 - lr * traces.dot(env, now, output)))
            values.add(now, output, -lr * ratio * drift)
        else:
            traces.add(env, now, output, ratio)
        traces.add_to(env, values.flat, lr * (error + drift))
        if self.dutch and not alone:
            self.drifts[env] += values.value(path.following, next_output)
        path.note(error)
        return error

    def update_state(self, lr: float) -> float:
        """For the values of states: δ = R + γ v(S') − v(S)."""
        path = self.path
        next_value = self.values.value(path.following, 0)
        return self.update(0, path.reward[path.now] + path.discount * next_value, 0, next_value, lr)


class TracedRule(Rule):
    td: TDLambda

    def __init__(self, kit: Kit, settings: TraceSettings, gamma: float) -> None:
        self.path, self.values, self.td = kit.path, kit.values, TDLambda(kit, settings, gamma)

    def begin(self, env: int) -> None:
        self.td.forget(env)
