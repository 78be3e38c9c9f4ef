"""`algo=dqn`: deep Q-learning."""

import math
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from rlrun.algos.agent import Agent, Supplies, Weights
from rlrun.algos.off_policy import Cadence, OffPolicySettings, ReplayLearner
from rlrun.algos.q_function import EpsilonGreedy, QFunction, QSettings
from rlrun.algos.tally import Tally
from rlrun.contract.memory import Memory
from rlrun.jit import Array, compiled, f32, kernel, zeros
from rlrun.jit.maths import clip
from rlrun.nets.mlp import WITH_MEMORY
from rlrun.nets.network import Feed, Network
from rlrun.nets.optimizers import Optimizer
from rlrun.nets.parameters import Follower
from rlrun.replay.linked import LinkedRing
from rlrun.replay.sequences import SequenceReplay, slots_in_window
from rlrun.replay.store import Sample, Store
from rlrun.settings import redefault, setting


class Loss(Protocol):
    def differentiate(self, sample: Sample, q: Network, target: Network, next_actions: Array) -> float:
        """Write the mean loss's gradient for the actions taken, and `sample.error`. Returns that loss."""


@dataclass
class DeepQSettings(OffPolicySettings, QSettings):
    """What dqn and qrdqn share."""

    trainers = "sync", "threaded"
    takes_memory = True

    lr_end: float | None = redefault(OffPolicySettings, "lr_end", 2e-5)
    n_step: int = redefault(OffPolicySettings, "n_step", 3)
    train_every: int = redefault(OffPolicySettings, "train_every", 2)
    double: bool = setting(True, "The online network picks the next action, and the target network values it.")
    burn_in: int = setting(
        8,
        "Steps before a sequence, which bring its stored memory up to date.",
        least=0,
        most=10_000,
        only_if=WITH_MEMORY,
    )

    def windows(self, supplies: Supplies) -> int:
        return -(-self.batch_size // supplies.net.sequence)

    def rows(self, supplies: Supplies) -> int:
        if not supplies.net.remembers:
            return self.batch_size
        return self.windows(supplies) * slots_in_window(self.burn_in, supplies.net.sequence)

    def store(self, supplies: Supplies, memory: Memory) -> Store:
        if not supplies.net.remembers:
            return super().store(supplies, memory)
        ring, windows = LinkedRing(supplies.batch, supplies.replay.capacity, memory), self.windows(supplies)
        return SequenceReplay(
            ring, self.sampler(supplies, windows), supplies.encoder, windows,
            sequence=supplies.net.sequence, burn_in=self.burn_in,
            gamma=self.gamma, n_step=self.n_step, reward_scale=supplies.reward_scale,
        )  # fmt: skip


@dataclass
class Settings(DeepQSettings):
    """Deep Q-learning, with double, dueling and n-step options."""

    loss: Literal["mse", "huber"] = setting("mse", "Half the squared error, or Huber's loss, which is linear past 1.")

    def learner(self, supplies: Supplies) -> Agent:
        return DQN(self, supplies, TemporalDifference(np.float32(1 if self.loss == "huber" else math.inf)))


@compiled
@dataclass
class TemporalDifference:
    """The Huber loss of Q(s, a) - (r + discount * Q_target(s', a')), which is quadratic up to `limit`."""

    limit: np.float32

    def differentiate(self, sample: Sample, q: Network, target: Network, next_actions: Array) -> float:
        loss, limit, per_row = f32(0), f32(self.limit), f32(1 / len(sample.rows))
        for row in range(len(sample.rows)):
            action, weight = sample.action[row, 0], sample.weight[row] * per_row
            following = target.outputs[sample.next_rows[row], next_actions[row]]
            error = q.outputs[row, action] - sample.reward[row] - sample.discount[row] * following
            slope = clip(error, -limit, limit)
            q.output_gradient[row, action], sample.error[row] = weight * slope, error
            loss += weight * slope * (error - f32(0.5) * slope)
        return loss


@compiled
class DQN(ReplayLearner):
    """Deep Q-learning (Mnih et al., 2015), with double targets (van Hasselt et al., 2016) as an option."""

    q: QFunction
    target: QFunction
    follower: Follower
    chooser: QFunction  # Picks the action in the next state.
    chooses_apart: bool
    next_actions: Array
    loss: Loss
    optimizer: Optimizer
    tau: float
    explorer: EpsilonGreedy
    tally: Tally

    def __init__(self, settings: DeepQSettings, supplies: Supplies, loss: Loss) -> None:
        online, lagging = settings.fresh_parameters(supplies), settings.fresh_parameters(supplies)
        self.batch, self.loss, self.explorer = supplies.batch, loss, EpsilonGreedy(settings, supplies, online)
        self.replay = settings.store(supplies, self.explorer.greedy.remembers())
        sample = self.replay.drawn
        following = Feed(sample.next_obs, sample.next_legal, sample.history)
        self.q = settings.q_function(supplies, online, Feed(sample.obs, sample.legal, sample.history))
        self.target = settings.q_function(supplies, lagging, following)
        self.chooser = self.q if settings.double else self.target
        self.chooses_apart = settings.double and sample.next_obs is not sample.obs
        if self.chooses_apart:
            self.chooser = settings.q_function(supplies, online, following)
        self.next_actions = zeros(len(sample.rows), np.int64)
        self.optimizer, self.follower = Optimizer(settings, online, supplies.horizon), Follower(lagging, online)
        self.cadence, self.tau = Cadence(settings), settings.tau
        self.tally = Tally("loss", "q", "grad_norm")

    @kernel
    def act(self) -> None:
        self.explorer.act()
        self.replay.ring.note_actions()

    @kernel
    def update(self) -> bool:
        q, target = self.q.network, self.target.network
        self.follower.follow(self.cadence.target_share(self.tau))

        self.replay.draw()
        sample, rows = self.replay.drawn, len(self.next_actions)
        self.target.evaluate(rows)
        if self.chooses_apart:
            self.chooser.evaluate(rows)
        self.q.evaluate(rows)
        taken_value = f32(0)
        for row in range(rows):
            following = sample.next_rows[row]
            self.next_actions[row] = self.chooser.best(following, sample.next_legal[following])
            taken_value += self.q.values[row, sample.action[row, 0]]

        q.clear_output_gradient()
        loss = self.loss.differentiate(sample, q, target, self.next_actions)
        q.backward()
        norm = self.optimizer.step(self.cadence.due_at)
        self.replay.reprioritize()
        self.cadence.count_update()
        self.tally.add((np.float64(loss), taken_value / rows, norm))
        return math.isfinite(loss + norm)

    def weights(self) -> Weights:
        return self.q.network.parameters.export()

    def metrics(self) -> dict[str, float]:
        return self.optimizer.metrics(self.batch.steps) | self.explorer.metrics() | self.tally.drain()
