"""`algo=sac`: soft actor-critic (Haarnoja et al., 2018), and its discrete form (Christodoulou, 2019)."""

import math
from dataclasses import dataclass
from typing import cast

from rlrun.algos.actor_q import ActorQ, ActorQSettings, SoftmaxActor, SquashedActor, put_actions, uniform_from_normal
from rlrun.algos.agent import Agent, Supplies
from rlrun.algos.choices import random_choice
from rlrun.algos.continuous import Noise
from rlrun.algos.critics import Critics
from rlrun.algos.policy_heads import look
from rlrun.algos.tally import Tally
from rlrun.jit import Array, Random, compiled, derive_seed, f32, kernel, zeros
from rlrun.jit.maths import exp, total
from rlrun.nets.distributions import Categorical, SquashedGaussian
from rlrun.nets.network import Feed, Network
from rlrun.nets.optimizers import Optimizer
from rlrun.nets.parameters import Block, Parameters
from rlrun.settings import setting

DISCRETE_ENTROPY_SHARE = 0.3


@dataclass
class Settings(ActorQSettings):
    """A stochastic actor that seeks both return and entropy, with a learned temperature."""

    actions = ("continuous", "discrete")
    outputs_an_action = 2

    temperature: float = setting(0.2, "The worth of a unit of entropy, at the start.", above=0)
    learn_temperature: bool = setting(True, "Steer the temperature so that the entropy meets its target.")
    target_entropy: float | None = setting(
        None,
        "null is -1 for each continuous action, or 0.3 of the most that the legal discrete ones allow.",
        only_if=("algo.learn_temperature is true", lambda config: config.algo.learn_temperature),
    )

    def learner(self, supplies: Supplies) -> Agent:
        return (ContinuousSAC if supplies.batch.spaces.action.kind == "continuous" else DiscreteSAC)(self, supplies)


class SAC(ActorQ):
    """The critics learn r + discount * E[min Q_target - temperature * log pi], and the actor climbs that of Q."""

    next_actor: Network
    log_temperature: Parameters
    temperature_optimizer: Optimizer
    learns_temperature: bool
    target_entropy: float  # NaN for the default.
    tally: Tally

    def __init__(self, settings: Settings, supplies: Supplies) -> None:
        super().__init__(settings, supplies)
        self.next_actor = Network(settings.shapes(supplies)[0], self.actor.parameters, Feed(self.replay.drawn.next_obs))
        self.log_temperature = Parameters({"log": Block(1, 1, centre=math.log(settings.temperature))})
        self.log_temperature.initialize(0)
        self.temperature_optimizer = Optimizer(settings, self.log_temperature, supplies.horizon)
        self.learns_temperature = settings.learn_temperature
        self.target_entropy = math.nan if settings.target_entropy is None else settings.target_entropy
        self.tally = Tally("loss", "grad_norm", "q", "entropy", "temperature")

    def set_targets(self, temperature: float) -> None:
        raise NotImplementedError

    def differentiate_actor(self, temperature: float) -> tuple[float, float]:
        """Returns the means of the critics' value and of the entropy."""
        raise NotImplementedError

    def default_entropy(self) -> float:
        raise NotImplementedError

    @kernel
    def update(self) -> bool:
        step = self.cadence.due_at
        self.follower.follow(self.cadence.target_share(self.tau))
        self.replay.draw()
        temperature = exp(self.log_temperature.values[0])
        self.set_targets(temperature)
        loss, norm = self.fit_critics()

        value, entropy = self.differentiate_actor(temperature)
        self.actor.backward()
        actor_norm = self.actor_optimizer.step(step)
        if self.learns_temperature:
            wanted = self.default_entropy() if math.isnan(self.target_entropy) else self.target_entropy
            self.log_temperature.gradient[0] = entropy - wanted
            self.temperature_optimizer.step(step)
        self.cadence.count_update()
        self.tally.add((loss, norm, value, entropy, temperature * 1.0))
        return math.isfinite(loss + norm + actor_norm)

    def metrics(self) -> dict[str, float]:
        return self.critic_optimizer.metrics(self.batch.steps) | self.tally.drain()


@compiled
class ContinuousSAC(SAC):
    acting: SquashedActor
    acting_policy: SquashedGaussian
    noise: Noise
    policy: SquashedGaussian
    random: Random
    by_action: Array

    def __init__(self, settings: Settings, supplies: Supplies) -> None:
        super().__init__(settings, supplies)
        self.acting = cast(
            SquashedActor, settings.greedy(supplies, self.actor.parameters, self.critics.first.parameters)
        )
        self.noise = Noise(self.batch, settings.noise_correlation, derive_seed(supplies.seed, "exploration"))
        self.acting_policy, self.policy = (
            SquashedGaussian(*self.acting.chosen.shape),
            SquashedGaussian(*self.taken.shape),
        )
        self.random, self.by_action = Random(derive_seed(supplies.seed, "updates")), zeros(self.taken.shape)

    @kernel
    def act(self) -> None:
        batch, policy = self.batch, self.acting_policy
        for env in range(batch.size):
            if batch.asks[env]:
                self.noise.advance(env)
                noise = self.noise.values[env]
                for i in range(len(noise)):
                    policy.noise[i, env], policy.action[i, env] = noise[i], uniform_from_normal(noise[i])
        if not self.warms_up():
            look(batch, self.acting.encoder, self.acting.actor)
            policy.sample(self.acting.actor.outputs)
        put_actions(batch, policy.action)
        self.replay.ring.note_actions()
        self.acting.units.to_task()

    def _sample(self, actor: Network) -> None:
        actor.forward(len(actor.inputs))
        for i in range(len(self.policy.noise)):
            self.random.fill_normal(self.policy.noise[i])
        self.policy.sample(actor.outputs)

    def set_targets(self, temperature: float) -> None:
        sample = self.replay.drawn
        self._sample(self.next_actor)
        self.target.evaluate(sample.next_obs, self.policy.action)
        for row in range(len(sample.rows)):
            soft_value = self.target.lower(row, 0) - temperature * self.policy.log_prob[row]
            self.critics.targets[row] = sample.reward[row] + sample.discount[row] * soft_value

    def differentiate_actor(self, temperature: float) -> tuple[float, float]:
        rows = len(self.actor.inputs)
        self._sample(self.actor)
        self.critics.evaluate(self.actor.inputs, self.policy.action)
        value = self.critics.climb(self.by_action)
        self.policy.differentiate(self.by_action, temperature / f32(rows), self.actor.output_gradient)
        return value * 1.0, -total(self.policy.log_prob) / rows

    def default_entropy(self) -> float:
        return -1.0 * len(self.taken)


@compiled
class DiscreteSAC(SAC):
    """Expectations over actions are sums, so nothing is sampled in an update."""

    acting: SoftmaxActor
    policy: Categorical

    def __init__(self, settings: Settings, supplies: Supplies) -> None:
        super().__init__(settings, supplies)
        self.acting = cast(
            SoftmaxActor, settings.greedy(supplies, self.actor.parameters, self.critics.first.parameters)
        )
        self.policy = Categorical(self.batch.spaces.action.counts, settings.batch_size)

    @kernel
    def act(self) -> None:
        batch, head = self.batch, self.acting.head
        look(batch, self.acting.encoder, self.acting.actor)
        head.distribution.prepare(self.acting.actor.outputs, batch.legal, batch.size)
        for env in range(batch.size):
            if batch.asks[env] and self.warms_up():
                batch.action[env, 0] = random_choice(head.random, len(self.policy.p), batch.legal[env])
            elif batch.asks[env]:
                head.explore(env, env)
        self.replay.ring.note_actions()

    def _prepare(self, actor: Network, legal: Array) -> None:
        actor.forward(len(actor.inputs))
        self.policy.prepare(actor.outputs, legal, len(actor.inputs))

    def _expected(self, critics: Critics, row: int) -> float:
        value = f32(0)
        for action in range(len(self.policy.p)):
            value += self.policy.p[action, row] * critics.lower(row, action)
        return value

    def set_targets(self, temperature: float) -> None:
        sample = self.replay.drawn
        self._prepare(self.next_actor, sample.next_legal)
        self.target.evaluate(sample.next_obs, self.taken)
        for row in range(len(sample.rows)):
            soft_value = self._expected(self.target, row) + temperature * self.policy.entropy[row]
            self.critics.targets[row] = sample.reward[row] + sample.discount[row] * soft_value
            self.critics.columns[row] = sample.action[row, 0]

    def differentiate_actor(self, temperature: float) -> tuple[float, float]:
        policy, rows, values = self.policy, len(self.actor.inputs), f32(0)
        self._prepare(self.actor, self.replay.drawn.legal)
        self.critics.evaluate(self.actor.inputs, self.taken)
        for row in range(rows):
            value = self._expected(self.critics, row)
            values += value
            for action in range(len(policy.p)):
                surprise = policy.log_p[action, row] + policy.entropy[row]
                cost = temperature * surprise - (self.critics.lower(row, action) - value)
                self.actor.output_gradient[row, action] = policy.p[action, row] * cost / f32(rows)
        return values / rows, total(policy.entropy) / rows

    def default_entropy(self) -> float:
        legal, most = self.replay.drawn.legal, 0.0
        if legal.shape[1] == 0:
            return DISCRETE_ENTROPY_SHARE * math.log(len(self.policy.p))
        for row in range(len(legal)):
            most += math.log(total(legal[row]))
        return DISCRETE_ENTROPY_SHARE * most / len(legal)
