"""What the settings of the methods that learn a policy share."""

from dataclasses import dataclass
from typing import Literal

from rlrun.algos.agent import Supplies
from rlrun.algos.continuous import is_bounded
from rlrun.algos.linear.learner import Kit
from rlrun.algos.linear.policies import Beta, Gaussian, Policy, Softmax
from rlrun.algos.linear.settings import SteppedSettings
from rlrun.contract import Spaces
from rlrun.errors import BadInput
from rlrun.linear.features import Linear
from rlrun.settings import setting


@dataclass
class ActorSettings(SteppedSettings):
    lr: float = setting(0.01, "The policy's learning rate at the start.", least=0)
    critic_lr: float = setting(0.2, "The learning rate of the values.", least=0)
    noise: float = setting(0.5, "A Gaussian policy's first deviation, where the bounds are −1 and 1.", above=0)

    def policy_outputs(self, spaces: Spaces) -> int:
        return int(spaces.action.counts.sum()) or 2 * spaces.action.size

    def outputs(self, spaces: Spaces) -> int:
        return self.value_outputs(spaces) + self.policy_outputs(spaces)

    def chooser(self, kit: Kit) -> Policy:
        return self.policy(kit, kit.function(self.policy_outputs(kit.batch.spaces)))

    def policy(self, kit: Kit, preferences: Linear) -> Policy:
        return Gaussian(kit, preferences, self.noise)


@dataclass
class GradientSettings(ActorSettings):
    actions = "discrete", "continuous"

    distribution: Literal["auto", "softmax", "gaussian", "beta"] = setting(
        "auto", "Of the policy. auto is softmax for discrete actions, and otherwise gaussian."
    )

    def _distribution(self, spaces: Spaces) -> str:
        usual = "softmax" if spaces.action.kind == "discrete" else "gaussian"
        return usual if self.distribution == "auto" else self.distribution

    def check(self, supplies: Supplies) -> None:
        super().check(supplies)
        kind, chosen = supplies.batch.spaces.action.kind, self._distribution(supplies.batch.spaces)
        if (chosen == "softmax") != (kind == "discrete"):
            raise BadInput(f"algo.distribution={chosen} cannot take this task's {kind} actions. Leave it out.")
        if chosen == "beta" and not is_bounded(supplies.batch.spaces.action).all():
            raise BadInput("algo.distribution=beta needs actions with finite bounds. Use gaussian.")
        if chosen != "gaussian" and self.noise != ActorSettings.noise:
            raise BadInput(f"algo.noise has no effect on a {chosen} policy. Leave it out.")

    def policy(self, kit: Kit, preferences: Linear) -> Policy:
        if (chosen := self._distribution(kit.batch.spaces)) == "gaussian":
            return super().policy(kit, preferences)
        return (Softmax if chosen == "softmax" else Beta)(kit, preferences)
