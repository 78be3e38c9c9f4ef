"""`algo=dqn`: deep Q-learning."""

import math
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from rlrun.algos.agent import Agent, Need, Supplies, Weights
from rlrun.algos.choices import random_choice
from rlrun.algos.off_policy import Cadence, OffPolicySettings
from rlrun.algos.q_function import Greedy, QFunction
from rlrun.algos.tally import Tally
from rlrun.contract import Batch
from rlrun.jit import Array, Random, compiled, derive_seed, f32, kernel, zeros
from rlrun.jit.maths import clip
from rlrun.jit.schedule import Schedule
from rlrun.nets.mlp import Mlp
from rlrun.nets.network import Network
from rlrun.nets.optimizers import Optimizer
from rlrun.nets.parameters import Parameters
from rlrun.replay.store import Replay, Sample
from rlrun.settings import setting


class Loss(Protocol):
    def differentiate(self, sample: Sample, q: Network, target: Network, next_actions: Array) -> float:
        """Write the mean loss's gradient for the actions taken, and `sample.error`. Returns that loss."""


@dataclass
class DeepQSettings(OffPolicySettings):
    """What dqn and qrdqn share."""

    actions = ("discrete",)

    double: bool = setting(False, "The online network picks the next action, and the target network values it.")
    dueling: bool = setting(False, "Split the last hidden layer into a value stream and an advantage stream.")
    epsilon: float = setting(1.0, "The chance of a random action at the start.", least=0, most=1)
    epsilon_end: float = setting(0.05, "The same once it has fallen.", least=0, most=1)
    epsilon_fraction: float = setting(0.2, "The share of the run over which it falls.", least=0, most=1)

    @property
    def atoms(self) -> int:
        """Outputs for each action."""
        return 1

    def shape(self, supplies: Supplies) -> Mlp:
        outputs = int(supplies.batch.spaces.action.counts[0]) * self.atoms
        return Mlp(supplies.net, supplies.encoder.width, outputs, self.atoms if self.dueling else 0)

    def actor(self, supplies: Supplies, weights: Weights) -> Agent:
        shape = self.shape(supplies)
        parameters = Parameters(shape.blocks)
        parameters.load(weights)
        return Greedy(supplies.batch, supplies.encoder, shape, parameters)

    def needs(self, supplies: Supplies, steps: int) -> list[Need]:
        shape = self.shape(supplies)
        return [
            *super().needs(supplies, steps),
            # Online and target weights, two moments, and the last and best policies are saved. The rest are copies.
            Need("net.hidden", 10 * shape.parameter_bytes, saved=0.7),
            Need("algo.batch_size or net.hidden", 2 * self.batch_size * shape.row_bytes),
            Need("env.num_envs or net.hidden", supplies.batch.size * shape.row_bytes // 2),
        ]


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
            error = (
                q.outputs[row, action]
                - sample.reward[row]
                - sample.discount[row] * target.outputs[row, next_actions[row]]
            )
            slope = clip(error, -limit, limit)
            q.output_gradient[row, action], sample.error[row] = weight * slope, error
            loss += weight * slope * (error - f32(0.5) * slope)
        return loss


@compiled
class DQN(Agent):
    """Deep Q-learning (Mnih et al., 2015), with double targets (van Hasselt et al., 2016) as an option."""

    batch: Batch
    replay: Replay
    q: QFunction
    target: QFunction
    chooser: QFunction  # Picks the action in the next state.
    double: bool
    next_actions: Array
    loss: Loss
    optimizer: Optimizer
    cadence: Cadence
    tau: float
    greedy: Greedy
    exploits: Array
    epsilon: Schedule
    random: Random
    tally: Tally

    def __init__(self, settings: DeepQSettings, supplies: Supplies, loss: Loss) -> None:
        self.batch, self.replay, self.loss = supplies.batch, settings.store(supplies), loss
        shape, sample = settings.shape(supplies), self.replay.drawn
        online, lagging = Parameters(shape.blocks), Parameters(shape.blocks)
        online.initialize(derive_seed(supplies.seed, "weights"))
        lagging.load(online.named)
        self.greedy, self.exploits = Greedy(self.batch, supplies.encoder, shape, online), zeros(self.batch.size, bool)
        actions = self.greedy.q.actions
        self.q, self.target = (
            QFunction(shape, online, sample.obs, actions),
            QFunction(shape, lagging, sample.next_obs, actions),
        )
        self.double, self.next_actions = settings.double, zeros(settings.batch_size, np.int64)
        self.chooser = QFunction(shape, online, sample.next_obs, actions) if settings.double else self.target
        self.optimizer = Optimizer(settings, online, supplies.horizon)
        self.cadence, self.tau = Cadence(settings), settings.tau
        self.epsilon = Schedule(settings.epsilon, settings.epsilon_end, settings.epsilon_fraction * supplies.horizon)
        self.random = Random(derive_seed(supplies.seed, "exploration"))
        self.tally = Tally("loss", "q", "grad_norm")

    @kernel
    def act(self) -> None:
        batch, epsilon = self.batch, self.epsilon.at(self.batch.steps)
        for env in range(batch.size):
            self.exploits[env] = batch.asks[env] and self.random.random() >= epsilon
            if batch.asks[env] and not self.exploits[env]:
                batch.action[env, 0] = random_choice(self.random, self.q.actions, batch.legal[env])
        self.greedy.choose(self.exploits)
        self.replay.note_actions()

    @kernel
    def observe(self) -> None:
        self.replay.note_outcomes()

    @kernel
    def wants_update(self) -> bool:
        return self.batch.steps >= self.cadence.due_at

    @kernel
    def update(self) -> bool:
        q, target = self.q.network, self.target.network
        share = self.cadence.target_share(self.tau)
        if share:
            target.parameters.follow(q.parameters, share)

        self.replay.draw()
        sample, rows = self.replay.drawn, len(self.next_actions)
        self.target.evaluate(rows)
        if self.double:
            self.chooser.evaluate(rows)
        self.q.evaluate(rows)
        taken_value = f32(0)
        for row in range(rows):
            self.next_actions[row] = self.chooser.best(row, sample.next_legal[row])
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
        step = self.batch.steps
        schedules = {"lr": self.optimizer.lr.at(step), "epsilon": self.epsilon.at(step)}
        return {"updates": self.optimizer.count, **schedules, **self.tally.drain()}
