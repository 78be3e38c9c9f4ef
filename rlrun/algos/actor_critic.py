"""A stochastic actor and a critic of states, learned from rollouts. This is `ppo`, and `a2c` is a case of it."""

import math
from dataclasses import dataclass

import numpy as np

from rlrun.algos.actor import Actor, ActorSettings, Networks
from rlrun.algos.agent import Supplies, Weights
from rlrun.algos.on_policy import OnPolicySettings, RolloutLearner
from rlrun.algos.tally import Tally
from rlrun.jit import Array, Saved, compiled, copy, f32, kernel, zeros
from rlrun.jit.maths import dot, exp, total
from rlrun.nets.distributions import Distribution, Gaussian, categorical
from rlrun.nets.network import Feed
from rlrun.nets.optimizers import Optimizer
from rlrun.nets.parameters import Parameters
from rlrun.nets.shape import Shape
from rlrun.settings import redefault, setting


@dataclass
class ActorCriticSettings(OnPolicySettings, ActorSettings):
    clones = has_critic = takes_memory = True

    max_grad_norm: float | None = redefault(OnPolicySettings, "max_grad_norm", 0.5)
    shared: bool = setting(False, "The actor and the critic share their hidden layers.")
    value_weight: float = setting(0.5, "The weight of the critic's mean squared error in the loss.", least=0)
    entropy_weight: float = setting(0.0, "The weight of the policy's entropy, as a bonus.", least=0)
    normalize_advantages: bool = setting(True, "Give each minibatch's advantages mean 0 and deviation 1.")

    def shapes(self, supplies: Supplies) -> list[Shape]:
        """The actor first and the critic last. If they are one, the value is its last output."""
        actor = self.actor_shape(supplies, self.shared)
        return [actor] if self.shared else [actor, supplies.shape(1, name="critic", memory_column=actor.memory_width)]


@compiled
class ActorCritic(RolloutLearner):
    """Minimises -min(r A, clip(r, 1 - c, 1 + c) A) + value_weight (V - G)^2 - entropy_weight H, over minibatches.

    r is the ratio of an action's probability to what it was in the rollout, G is the return, and A = G - V then.
    """

    acting: Actor
    networks: Networks
    distribution: Distribution
    optimizer: Optimizer
    clip: float
    value_weight: float
    entropy_weight: float
    normalizes_advantages: bool
    rescores: bool
    taken: Array
    advantages: Array
    log_ratios: Array
    slopes: Array
    explained_variance: Saved[float]
    tally: Tally

    def __init__(self, settings: ActorCriticSettings, supplies: Supplies, clip: float) -> None:
        parameters, space = settings.fresh_parameters(supplies), supplies.batch.spaces.action
        self.batch, self.acting = supplies.batch, settings.acting(supplies, parameters)
        self.rollout = settings.store(supplies, self.acting.remembers())
        rows, drawn = self.rollout.plan.batch_size, self.rollout.drawn
        self.taken = np.zeros_like(self.batch.action)
        self.networks = settings.networks(supplies, parameters, Feed(drawn.obs, drawn.legal, drawn.history))
        self.distribution = (
            Gaussian(parameters, rows) if space.kind == "continuous" else categorical(space.counts, drawn.legal)
        )
        self.optimizer = Optimizer(settings, parameters, supplies.horizon)
        self.clip, self.value_weight, self.entropy_weight = clip, settings.value_weight, settings.entropy_weight
        self.normalizes_advantages = settings.normalize_advantages
        # r must start at 1, even if the actions were taken under older statistics or in another precision.
        self.rescores = supplies.encoder.drifts or self.networks.both.copies_weights
        self.advantages, self.log_ratios, self.slopes = (zeros(rows) for _ in range(3))
        self.explained_variance = math.nan
        self.tally = Tally("loss", "policy_loss", "value_loss", "entropy", "kl", "clip_fraction", "grad_norm")

    @kernel
    def act(self) -> None:
        head, envs, rows = self.acting.head, self.acting.lookout.envs, self.acting.explore()
        for row in range(rows):
            copy(self.taken[row], self.batch.action[envs[row]])
        head.distribution.score(self.taken, rows)
        for row in range(rows):
            self.rollout.open_log_prob[envs[row]] = head.distribution.log_prob[row]
        self.rollout.ring.note_actions()
        head.to_task()

    @kernel
    def update(self) -> bool:
        if self.rollout.is_fresh():
            self._assess()
        rows, networks = self.rollout.draw(), self.networks
        networks.both.forward(rows)
        self._score(rows)
        if rows < len(self.slopes):
            networks.actor.clear_output_gradient()
            networks.critic.clear_output_gradient()

        self._load_advantages(rows)
        policy_loss, kl, clip_fraction = self._differentiate_policy(rows)
        value_loss = self._differentiate_value(rows)
        entropy = total(self.distribution.entropy[:rows]) / rows
        networks.both.backward()
        norm = self.optimizer.step(self.batch.steps)
        loss = policy_loss + self.value_weight * value_loss - self.entropy_weight * entropy
        self.tally.add((loss, policy_loss, value_loss, entropy, kl, clip_fraction, norm))
        return math.isfinite(loss + norm)

    @kernel
    def _score(self, rows: int) -> None:
        self.distribution.prepare(self.networks.actor.outputs, self.rollout.drawn.legal, rows)
        self.distribution.score(self.rollout.drawn.action, rows)

    def _assess(self) -> None:
        """Value the whole rollout at once, which is quicker than step by step."""
        rollout, critic, size = self.rollout, self.networks.critic, self.rollout.ring.added
        for first in range(0, rollout.states(), rollout.plan.batch_size):
            rows = rollout.load_states(first)
            if self.rescores:
                self.networks.both.forward(rows)
            else:
                critic.forward(rows)
            for i in range(rows):
                rollout.values[first + i] = critic.outputs[i, self.networks.value_column]
            if self.rescores:
                self._score(rows)
                for i in range(min(rows, size - first)):
                    rollout.log_prob[first + i] = self.distribution.log_prob[i]
        rollout.estimate_returns()
        mean_return = total(rollout.returns[:size]) / size
        mean_error, spread, error = mean_return - total(rollout.values[:size]) / size, 0.0, 0.0
        for row in range(size):
            spread += (rollout.returns[row] - mean_return) ** 2
            error += (rollout.returns[row] - rollout.values[row] - mean_error) ** 2
        self.explained_variance = 1 - error / spread if spread else math.nan

    def _load_advantages(self, rows: int) -> None:
        rollout, advantages = self.rollout, self.advantages[:rows]
        for i in range(rows):
            row = rollout.drawn.rows[i]
            advantages[i] = rollout.returns[row] - rollout.values[row]
            self.log_ratios[i] = self.distribution.log_prob[i] - rollout.log_prob[row]
        if self.normalizes_advantages and rows > 1:
            mean = total(advantages) / f32(rows)
            for i in range(rows):
                advantages[i] -= mean
            scale = f32(1 / (math.sqrt(dot(advantages, advantages) / (rows - 1)) + 1e-8))
            for i in range(rows):
                advantages[i] *= scale

    def _differentiate_policy(self, rows: int) -> tuple[float, float, float]:
        clip, per_row, ratios = f32(self.clip), f32(1 / rows), self.slopes
        for i in range(rows):
            ratios[i] = exp(self.log_ratios[i])
        gain, kl, clipped = f32(0), f32(0), 0
        for i in range(rows):
            ratio, advantage = ratios[i], self.advantages[i]
            ceiling = advantage + clip * abs(advantage)
            held = ratio * advantage > ceiling
            gain += ceiling if held else ratio * advantage
            kl += ratio - f32(1) - self.log_ratios[i]
            clipped += abs(ratio - f32(1)) > clip
            self.slopes[i] = -ratio * advantage * per_row * f32(not held)
        actions, gradient = self.rollout.drawn.action, self.networks.actor.output_gradient
        self.distribution.differentiate(actions, self.slopes, f32(-self.entropy_weight) * per_row, gradient, rows)
        return -gain / rows, kl / rows, clipped / rows

    def _differentiate_value(self, rows: int) -> float:
        critic, column = self.networks.critic, self.networks.value_column
        loss, scale = f32(0), f32(2 * self.value_weight / rows)
        for i in range(rows):
            error = critic.outputs[i, column] - self.rollout.returns[self.rollout.drawn.rows[i]]
            critic.output_gradient[i, column] = scale * error
            loss += error * error
        return loss / rows

    def actor_parameters(self) -> Parameters:
        return self.optimizer.parameters

    def weights(self) -> Weights:
        return self.optimizer.parameters.export()

    def metrics(self) -> dict[str, float]:
        own = self.tally.drain() | {"explained_variance": self.explained_variance}
        return self.optimizer.metrics(self.batch.steps) | own
