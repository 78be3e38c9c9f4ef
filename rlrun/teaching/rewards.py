"""Mixes the reward signals into a store's rewards, just before those are read, so that none is stale."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlrun.algos.agent import Supplies
from rlrun.algos.continuous import ActionUnits
from rlrun.jit import Array, Random, Saved, compiled, copy, kernel, zeros
from rlrun.replay.ring import Ring
from rlrun.replay.rollout import Rollout
from rlrun.replay.store import Picks, Sampler
from rlrun.teaching.curiosity import Curiosity
from rlrun.teaching.gail import Discriminator
from rlrun.teaching.rnd import Distillation
from rlrun.teaching.settings import RewardSettings
from rlrun.teaching.signal import Signal, for_signals
from rlrun.teaching.steps import Steps

KINDS: dict[str, Any] = {"gail": Discriminator, "curiosity": Curiosity, "rnd": Distillation}
ROLLOUT_ROWS = 128
"""In a signal's gradient step, or the whole rollout if that is less."""


@compiled
class Weighted:
    """A signal, its strength, and the sums for its metrics."""

    signal: Signal
    strength: float
    sums: Saved[Array]  # Of rewards and their count, and of losses and theirs.

    def __init__(self, signal: Signal, strength: float) -> None:
        self.signal, self.strength, self.sums = signal, strength, zeros(4, np.float64)

    def add_to(self, totals: Array) -> None:
        self.signal.score(len(totals))
        for i in range(len(totals)):
            totals[i] += self.strength * self.signal.rewards[i]
            self.sums[0] += self.strength * self.signal.rewards[i]
        self.sums[1] += len(totals)

    def learn(self) -> None:
        self.sums[2] += self.signal.learn()
        self.sums[3] += 1


@compiled
class Mixer:
    """Signals are in the units that the learner sees, so `normalize.reward` scales only the task's reward."""

    ring: Ring
    steps: Steps
    signals: tuple[Weighted, ...]
    task_strength: float
    task_rewards: Saved[Array]
    task_sums: Saved[Array]
    reward_scale: Array
    rows: Array
    totals: Array

    def __init__(self, settings: RewardSettings, supplies: Supplies, ring: Ring, rows: int) -> None:
        supplies, units = for_signals(settings, supplies), ActionUnits(supplies.batch)
        limits = units.from_task(np.array([units.low, units.high]))
        self.ring, self.steps, self.names = ring, Steps(supplies, rows, limits.astype(np.float32)), settings.strengths
        self.signals = tuple(Weighted(KINDS[name](settings, supplies, self.steps), w) for name, w in self.names.items())
        self.task_strength, self.reward_scale = settings.task, supplies.reward_scale
        self.task_rewards, self.task_sums = zeros(ring.capacity), zeros(2, np.float64)
        self.rows, self.totals = zeros(rows, np.int64), zeros(rows, np.float64)

    @property
    def rows_in_use(self) -> dict[str, int]:
        return {"task_rewards": self.ring.size()}

    @kernel
    def relabel(self, count: int) -> None:
        """Of the first `rows`."""
        rows, totals, scale = self.rows[:count], self.totals[:count], self.reward_scale[0]
        self.steps.load(self.ring, rows)
        for i in range(count):
            totals[i] = self.task_strength * scale * self.task_rewards[rows[i]]
            self.task_sums[0] += totals[i]
        self.task_sums[1] += count
        for index in range(len(self.signals)):
            self.signals[index].add_to(totals)
        for i in range(count):
            self.ring.reward[rows[i]] = totals[i] / scale

    @kernel
    def learn(self) -> None:
        """From the rows that `steps` holds."""
        for index in range(len(self.signals)):
            self.signals[index].learn()

    def metrics(self) -> dict[str, float]:
        sums = {"reward_task": self.task_sums}
        for name, each in zip(self.names, self.signals, strict=True):
            sums |= {f"reward_{name}": each.sums[:2], f"{name}_loss": each.sums[2:]}
        means = {name: float(total / (count or np.nan)) for name, (total, count) in sums.items()}
        for pair in sums.values():
            pair[:] = 0
        return means


@compiled
@dataclass
class MixedRollout:
    """Rewards a full rollout, and then shows the signals as many rows of it."""

    rollout: Rollout
    mixer: Mixer
    random: Random

    @kernel
    def before_update(self, step: int) -> None:
        mixer, size, rows = self.mixer, self.rollout.ring.added, self.mixer.rows
        if not self.rollout.is_fresh():
            return
        for row in range(size):
            mixer.task_rewards[row] = mixer.ring.reward[row]
        for first in range(0, size, len(rows)):
            for i in range(len(rows)):
                rows[i] = first + i
            mixer.relabel(min(len(rows), size - first))
        for _ in range(0, size, len(rows)):
            for i in range(len(rows)):
                rows[i] = self.random.below(size)
            mixer.steps.load(mixer.ring, rows)
            mixer.learn()

    def metrics(self) -> dict[str, float]:
        return self.mixer.metrics()


@compiled
@dataclass
class MixingSampler:
    """Stands in for a store's sampler. It rewards each row that the picks' returns will span."""

    sampler: Sampler
    mixer: Mixer
    n_step: int
    earlier: int  # The rows before a pick that its sequence reaches.

    def admit(self, row: int) -> None:
        self.mixer.task_rewards[row] = self.mixer.ring.reward[row]
        self.sampler.admit(row)

    @kernel
    def draw(self, picks: Picks, filled: int, step: int) -> None:
        self.sampler.draw(picks, filled, step)
        mixer, rows, count = self.mixer, self.mixer.rows, len(picks.rows)
        copy(rows, picks.rows)
        for reach in range(self.n_step + self.earlier):
            mixer.relabel(count)
            if reach == 0:
                mixer.learn()
            alive = 0
            for i in range(count):
                rows[alive] = mixer.ring.before(rows[i]) if self.earlier else mixer.ring.link[rows[i]]
                alive += rows[alive] >= 0
            count = alive
            if count == 0:
                break

    def reprioritize(self, picks: Picks) -> None:
        self.sampler.reprioritize(picks)

    def before_update(self, step: int) -> None:
        pass

    def metrics(self) -> dict[str, float]:
        return self.mixer.metrics()
