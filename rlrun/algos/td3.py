"""`algo=td3`: twin delayed deterministic policy gradient (Fujimoto et al., 2018)."""

import math
from dataclasses import dataclass
from typing import cast

from rlrun.algos.actor_q import ActorQ, ActorQSettings, SquashedActor, put_actions, squash, uniform_from_normal
from rlrun.algos.agent import Agent, Supplies
from rlrun.algos.continuous import Noise
from rlrun.algos.critics import Critics
from rlrun.algos.tally import Tally
from rlrun.jit import Array, Random, compiled, derive_seed, f32, kernel, zeros
from rlrun.jit.maths import clip
from rlrun.jit.product import transpose
from rlrun.nets.network import Feed, Network
from rlrun.nets.parameters import Follower
from rlrun.settings import redefault, setting


@dataclass
class Settings(ActorQSettings):
    """A deterministic actor that climbs its critic. DDPG is critics=1, policy_delay=1 and target_noise=0."""

    actions = ("continuous",)
    outputs_an_action = 1

    target_every: int = redefault(ActorQSettings, "target_every", 2)
    noise: float = setting(0.1, "The deviation of exploration, in half-widths of the bounds.", least=0)
    target_noise: float = setting(0.2, "The deviation of the noise on a target's action.", least=0)
    target_noise_clip: float = setting(
        0.5,
        "The most that this noise can be.",
        least=0,
        only_if=("algo.target_noise is above 0", lambda algo: algo.target_noise > 0),
    )
    policy_delay: int = setting(2, "Updates of the critics for each of the actor.", least=1)

    def learner(self, supplies: Supplies) -> Agent:
        return TD3(self, supplies)


@compiled
class TD3(ActorQ):
    acting: SquashedActor
    noise: Noise
    noise_scale: float
    target_actor: Network
    actor_follower: Follower
    judge: Critics  # The first critic alone.
    random: Random
    target_noise: float
    target_noise_clip: float
    policy_delay: int
    chosen: Array
    jitter: Array
    by_action: Array
    critic_tally: Tally
    actor_tally: Tally

    def __init__(self, settings: Settings, supplies: Supplies) -> None:
        super().__init__(settings, supplies)
        (actor_shape, first_critic, *_), critic = settings.shapes(supplies), self.critics.first.parameters
        self.acting = cast(SquashedActor, settings.greedy(supplies, self.actor.parameters, critic))
        self.noise = Noise(self.batch, settings.noise_correlation, derive_seed(supplies.seed, "exploration"))
        self.target_actor = Network(
            actor_shape, settings.fresh_parameters(supplies, [actor_shape]), Feed(self.replay.drawn.next_obs)
        )
        self.actor_follower = Follower(self.target_actor.parameters, self.actor.parameters)
        self.judge = Critics([first_critic], critic, settings.batch_size, supplies.encoder.width)
        self.random, self.noise_scale = Random(derive_seed(supplies.seed, "updates")), settings.noise
        self.target_noise, self.target_noise_clip = settings.target_noise, settings.target_noise_clip
        self.policy_delay, self.jitter = settings.policy_delay, zeros(settings.batch_size)
        self.chosen, self.by_action = zeros(self.taken.shape), zeros(self.taken.shape)
        self.critic_tally, self.actor_tally = Tally("loss", "grad_norm"), Tally("q")

    @kernel
    def act(self) -> None:
        self.acting.choose()
        chosen = self.acting.chosen
        for env in range(self.batch.size):
            if self.batch.asks[env]:
                self.noise.advance(env)
                noise = self.noise.values[env]
                for i in range(len(noise)):
                    explored = clip(chosen[i, env] + self.noise_scale * noise[i], -1.0, 1.0)
                    chosen[i, env] = uniform_from_normal(noise[i]) if self.warms_up() else explored
        put_actions(self.batch, chosen)
        self.replay.ring.note_actions()
        self.acting.units.to_task()

    @kernel
    def update(self) -> bool:
        share = self.cadence.target_share(self.tau)
        self.follower.follow(share)
        self.actor_follower.follow(share)
        self.replay.draw()
        self._set_targets()
        loss, norm = self.fit_critics()
        self.critic_tally.add((loss, norm))
        if self.critic_optimizer.count % self.policy_delay == 0:
            norm += self._improve_actor()
        self.cadence.count_update()
        return math.isfinite(loss + norm)

    def _set_targets(self) -> None:
        """r + discount * min Q_target(s', a'), where a' is the target actor's action plus a little noise."""
        sample, (size, rows) = self.replay.drawn, self.chosen.shape
        deviation, limit = f32(self.target_noise), f32(self.target_noise_clip)
        self.target_actor.forward(rows)
        squash(self.chosen, self.target_actor.outputs)
        for i in range(size):
            self.random.fill_normal(self.jitter)
            for row in range(rows):
                smoothed = self.chosen[i, row] + clip(deviation * self.jitter[row], -limit, limit)
                self.chosen[i, row] = clip(smoothed, f32(-1), f32(1))
        self.target.evaluate(sample.next_obs, self.chosen)
        for row in range(rows):
            self.critics.targets[row] = sample.reward[row] + sample.discount[row] * self.target.lower(row, 0)

    def _improve_actor(self) -> float:
        actor, (size, rows) = self.actor, self.chosen.shape
        actor.forward(rows)
        squash(self.chosen, actor.outputs)
        self.judge.evaluate(actor.inputs, self.chosen)
        self.actor_tally.add((self.judge.climb(self.by_action),))
        for i in range(size):
            for row in range(rows):
                self.by_action[i, row] *= f32(1) - self.chosen[i, row] * self.chosen[i, row]
        transpose(actor.output_gradient, 0, self.by_action, 0, rows)
        actor.backward()
        return self.actor_optimizer.step(self.cadence.due_at)

    def metrics(self) -> dict[str, float]:
        return self.critic_optimizer.metrics(self.batch.steps) | self.critic_tally.drain() | self.actor_tally.drain()
