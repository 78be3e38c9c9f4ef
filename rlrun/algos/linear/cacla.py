"""`algo=cacla`."""

from dataclasses import dataclass

from rlrun.algos.linear.critic import CriticRule, CriticSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.policies import Policy
from rlrun.jit import compiled, kernel
from rlrun.settings import redefault


@dataclass
class Settings(CriticSettings):
    """The continuous actor-critic learning automaton, which moves toward actions that did better than expected."""

    actions = ("continuous",)

    lr: float = redefault(CriticSettings, "lr", 0.2)
    lam: float = redefault(CriticSettings, "lam", 0.7)

    def rule(self, kit: Kit, chooser: Policy) -> Rule:
        return Cacla(kit, self, chooser)


@compiled
class Cacla(CriticRule):
    """If δ > 0: θ ← θ + α (A − θ · x) x, for the mean. The deviation stays (van Hasselt and Wiering, 2007)."""

    @kernel
    def learn(self) -> None:
        path, preferences = self.path, self.policy.preferences
        if self.td.update_state(self.critic_lr) > 0:
            for axis in range(path.controls.shape[1]):
                miss = path.controls[path.now, axis] - preferences.value(path.now, 2 * axis)
                preferences.add(path.now, 2 * axis, path.lr * miss)
