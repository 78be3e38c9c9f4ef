"""The sections `imitation` and `reward`."""

from dataclasses import dataclass
from typing import Literal

from rlrun.settings import setting

SIGNALS = "gail", "curiosity", "rnd"
WITH_SIGNALS = "reward.gail, curiosity or rnd is above 0", lambda config: bool(config.reward.strengths)
WITH_STORE = "algo learns from rollouts or replay", lambda config: config.algo.takes_signals
WITH_DEMOS = "demos is given", lambda config: config.demos is not None
WITH_ACTOR = (
    "algo has an actor that also learns from rewards (ppo, a2c, sac or td3), and demos is given",
    lambda config: config.demos is not None and (config.algo.clones or not config.imitation.cloning),
)
WITH_CLONING = "imitation.cloning comes to more than 0", lambda config: config.teacher.cloning > 0
WITH_REPLAY = (
    "algo has a replay store, and demos is given",
    lambda config: config.demos is not None and config.algo.takes_prefill,
)


@dataclass
class ImitationSettings:
    best: float = setting(
        1.0, "The share of the episodes to keep, by their return.", above=0, most=1, only_if=WITH_DEMOS
    )
    cloning: float | Literal["auto"] = setting(
        "auto",
        "The strength of an actor's cloning loss, as a share of algo.lr. auto is 0.5 if nothing else uses the demos.",
        least=0,
        only_if=WITH_ACTOR,
    )
    fade: float = setting(0.5, "The share of the run over which that falls to 0.", above=0, only_if=WITH_CLONING)
    prefill: bool = setting(True, "A replay store begins with the demonstrations.", only_if=WITH_REPLAY)


@dataclass
class RewardSettings:
    task: float = setting(1.0, "The strength of the task's own reward in learning.", least=0, only_if=WITH_SIGNALS)
    gail: float = setting(0.0, "That of the reward for looking like `demos`.", least=0, only_if=WITH_STORE)
    curiosity: float = setting(
        0.0, "That of the reward for a step whose outcome was not foreseen.", least=0, only_if=WITH_STORE
    )
    rnd: float = setting(0.0, "That of the reward for reaching an unfamiliar observation.", least=0, only_if=WITH_STORE)
    lr: float = setting(3e-4, "The learning rate of their networks.", least=0, only_if=WITH_SIGNALS)
    hidden: list[int] = setting([64, 64], "Their hidden layers.", least=1, most=2**14, only_if=WITH_SIGNALS)

    @property
    def strengths(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in SIGNALS if getattr(self, name)}
