"""`algo=nac`."""

from dataclasses import dataclass

from rlrun.algos.linear.critic import CriticRule, CriticSettings
from rlrun.algos.linear.gradient import GradientSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.policies import Policy
from rlrun.jit import Array, Saved, compiled, kernel
from rlrun.linear.features import Features, Linear, inner
from rlrun.settings import redefault, setting


@dataclass
class Settings(CriticSettings, GradientSettings):
    """Natural actor-critic: the policy follows the weights of a fit to the advantages."""

    lr: float = redefault(GradientSettings, "lr", 1e-4)
    lam: float = redefault(CriticSettings, "lam", 0.7)
    advantage_lr: float = setting(0.1, "β, the learning rate of that fit.", least=0)

    def chooser(self, kit: Kit) -> Policy:
        return self.policy(kit, Drifting(kit.sensor.features, self.policy_outputs(kit.batch.spaces)))

    def rule(self, kit: Kit, chooser: Policy) -> Rule:
        return NaturalActorCritic(kit, self, chooser)


@compiled
class Drifting(Linear):
    """θ = weights + travelled × direction, so that θ ← θ + α direction changes one number, and not the whole table."""

    direction: Linear
    travelled: Saved[float]

    def __init__(self, features: Features, outputs: int) -> None:
        super().__init__(features, outputs)
        self.direction, self.travelled = Linear(features, outputs), 0.0

    def value(self, row: int, output: int) -> float:
        return self.features.dot(row, self.weights[output]) + self.travelled * self.direction.value(row, output)

    def steer(self, row: int, output: int, amount: float) -> None:
        """Add to the direction, and leave θ where it is."""
        self.direction.add(row, output, amount)
        self.add(row, output, -self.travelled * amount)

    def export(self) -> Array:
        return self.weights + self.travelled * self.direction.weights


@compiled
class NaturalActorCritic(CriticRule):
    """With ψ = ∇ log π(A | S): u ← u + β (δ − u · ψ) ψ, and θ ← θ + α u (Bhatnagar et al., 2009, algorithm 3)."""

    preferences: Drifting
    advantage_lr: float
    norm: float

    def __init__(self, kit: Kit, settings: Settings, policy: Policy) -> None:
        super().__init__(kit, settings, policy)
        assert isinstance(policy.preferences, Drifting)
        self.preferences, self.advantage_lr, self.norm = policy.preferences, settings.advantage_lr, kit.norm

    @kernel
    def learn(self) -> None:
        now, slopes, preferences = self.path.now, self.policy.slopes, self.preferences
        miss = self.td.update_state(self.critic_lr)
        self.policy.differentiate(now)
        for i in range(len(slopes)):
            miss -= slopes[i] * preferences.direction.value(now, i)
        lr = min(self.advantage_lr, 1 / inner(slopes, slopes)) / self.norm  # A rare action's ψ would overshoot.
        for i in range(len(slopes)):
            preferences.steer(now, i, lr * miss * slopes[i])
        preferences.travelled += self.path.rate
