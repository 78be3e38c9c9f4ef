"""`algo=pal`."""

import math
from dataclasses import dataclass

from rlrun.algos.linear.control import Behaviour, ControlRule, ControlSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.jit import compiled, kernel
from rlrun.settings import setting


@dataclass
class Settings(ControlSettings):
    """Persistent advantage learning: Q-learning that widens the gap between the best action and the others."""

    gap: float = setting(0.5, "The share of an action's shortfall that is taken off its target.", least=0, below=1)

    def rule(self, kit: Kit, chooser: Behaviour) -> Rule:
        return PAL(kit, chooser, self.gap)


@compiled
class PAL(ControlRule):
    """Q-learning's δ, less k min(V(S) − Q(S, A), V(S') − Q(S', A)), where V is max Q (Bellemare et al., 2016)."""

    gap: float

    def __init__(self, kit: Kit, behaviour: Behaviour, gap: float) -> None:
        super().__init__(kit, behaviour)
        self.gap = gap

    @kernel
    def learn(self) -> None:
        path, behaviour, action = self.path, self.behaviour, self.path.action[self.path.now]
        target = path.reward[path.now] + path.discount * behaviour.top()
        can_persist = path.discount > 0 and path.legal[path.following, action]
        next_shortfall = behaviour.top() - behaviour.q[action] if can_persist else math.inf
        behaviour.weigh(path.now)
        error = target - behaviour.q[action] - self.gap * min(behaviour.top() - behaviour.q[action], next_shortfall)
        self.values.add(path.now, action, path.lr * error)
        path.note(error)
