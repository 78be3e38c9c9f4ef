"""Decides what a run adds to its learner, and adds it."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

from rlrun.algos.agent import Agent, AlgorithmSettings, LearnerSettings, Need, Supplies, Wrapper
from rlrun.algos.cloning import Cloning
from rlrun.algos.off_policy import OffPolicySettings
from rlrun.algos.on_policy import OnPolicySettings
from rlrun.contract import Batch, Encoder
from rlrun.errors import BadInput
from rlrun.jit import Array, Random, compiled, derive_seed, kernel
from rlrun.teaching.prefill import Prefill
from rlrun.teaching.rewards import ROLLOUT_ROWS, MixedRollout, Mixer, MixingSampler
from rlrun.teaching.settings import ImitationSettings, RewardSettings
from rlrun.teaching.signal import FEATURES, for_signals

AUTO_CLONING, CLONING_ROWS = 0.5, 128


class Extra(Protocol):
    def before_update(self, step: int) -> None: ...

    def metrics(self) -> dict[str, float]: ...


@compiled
@dataclass
class FadingCloning:
    """A gradient step of its own after each of the learner's, whose rate falls to 0."""

    cloning: Cloning
    until: int

    def after_update(self, step: int) -> bool:
        return step >= self.until or self.cloning.update(step)

    def metrics(self) -> dict[str, float]:
        return self.cloning.tally.drain()


@compiled
@dataclass
class Taught(Wrapper):
    batch: Batch
    learner: Agent
    mixing: tuple[Extra, ...]
    cloning: tuple[FadingCloning, ...]

    @kernel
    def update(self) -> bool:
        for index in range(len(self.mixing)):
            self.mixing[index].before_update(self.batch.steps)
        finite = self.learner.update()
        for index in range(len(self.cloning)):
            finite &= bool(self.cloning[index].after_update(self.batch.steps))
        return finite

    def metrics(self) -> dict[str, float]:
        rows = [each.metrics() for each in (self.learner, *self.mixing, *self.cloning)]  # type: ignore[attr-defined]
        return {name: value for row in rows for name, value in row.items()}


@kernel
def _prime(encoder: Encoder, obs: Array) -> None:
    for row in range(len(obs)):
        encoder.learn(obs[row])
    encoder.rescale()


class Teacher:
    def __init__(
        self, algo: AlgorithmSettings, imitation: ImitationSettings, reward: RewardSettings, demos: bool
    ) -> None:
        self.algo, self.imitation, self.reward, self.demos = algo, imitation, reward, demos
        self.prefills = demos and imitation.prefill and algo.takes_prefill
        self.uses_demos = bool(self.prefills or reward.gail or algo.imitates)
        asked = AUTO_CLONING * (not self.uses_demos) if imitation.cloning == "auto" else imitation.cloning
        self.cloning = asked if demos and algo.clones else 0.0

    def check(self, supplies: Supplies) -> None:
        demos = supplies.demos
        if self.reward.gail and not demos:
            raise BadInput("reward.gail needs demos=PATH.")
        if demos and self.prefills and len(demos.obs) > supplies.replay.capacity:
            raise BadInput(f"demos has {len(demos.obs):,} steps. Raise replay.capacity, or lower imitation.best.")

    def needs(self, supplies: Supplies) -> list[Need]:
        shape = for_signals(self.reward, supplies).shape(FEATURES)
        rows = getattr(self.algo, "batch_size", 0) if isinstance(self.algo, OffPolicySettings) else ROLLOUT_ROWS
        each = 8 * shape.parameter_bytes + 4 * rows * shape.row_bytes
        return [Need("reward.hidden", len(self.reward.strengths) * each, saved=0.3)]

    def teach(self, learner: Any, supplies: Supplies, fresh_statistics: bool) -> Agent:
        if supplies.demos and fresh_statistics and supplies.encoder.drifts:
            _prime(supplies.encoder, supplies.demos.obs)
        mixing = (self._mixing(learner, supplies),) if self.reward.strengths else ()
        cloning = (self._cloning(learner, supplies),) if self.cloning else ()
        if supplies.demos and self.prefills:
            Prefill(learner.replay, supplies.demos).run()
        return Taught(supplies.batch, learner, mixing, cloning) if mixing or cloning else learner

    def _mixing(self, learner: Any, supplies: Supplies) -> Extra:
        if isinstance(self.algo, OnPolicySettings):
            mixer = Mixer(self.reward, supplies, learner.rollout.ring, min(ROLLOUT_ROWS, learner.rollout.plan.size))
            return MixedRollout(learner.rollout, mixer, Random(derive_seed(supplies.seed, "signals")))
        store, sequence = learner.replay, getattr(learner.replay, "sequence", 0)
        mixer = Mixer(self.reward, supplies, store.ring, len(getattr(store, "picks", store.drawn).rows))
        store.sampler = MixingSampler(store.sampler, mixer, 0 if sequence else store.n_step, sequence)
        return store.sampler

    def _cloning(self, learner: Any, supplies: Supplies) -> FadingCloning:
        assert isinstance(self.algo, LearnerSettings)
        rule = replace(self.algo, lr=self.cloning * self.algo.lr, lr_end=0.0)
        until = max(1, round(self.imitation.fade * supplies.horizon))
        return FadingCloning(Cloning(self.algo, supplies, learner.actor_parameters(), rule, until, CLONING_ROWS), until)
