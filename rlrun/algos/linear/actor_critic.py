"""`algo=actor_critic`."""

from dataclasses import dataclass
from typing import Literal

from rlrun.algos.agent import Supplies
from rlrun.algos.linear.critic import CriticRule, CriticSettings
from rlrun.algos.linear.gradient import GradientSettings
from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.policies import Policy, Softmax
from rlrun.contract import Spaces
from rlrun.errors import BadInput
from rlrun.jit import compiled, kernel
from rlrun.linear.traces import Traces
from rlrun.settings import redefault, setting


@dataclass
class Settings(CriticSettings, GradientSettings):
    """A policy gradient with a TD(λ) critic, of states or of actions."""

    lam: float = redefault(CriticSettings, "lam", 0.7)
    critic: Literal["td", "q"] = setting("td", "td learns the values of states, and q those of discrete actions.")

    def value_outputs(self, spaces: Spaces) -> int:
        return self.policy_outputs(spaces) if self.critic == "q" else 1

    def check(self, supplies: Supplies) -> None:
        if self.critic == "q" and supplies.batch.spaces.action.kind != "discrete":
            raise BadInput("algo.critic=q needs discrete actions. Use algo.critic=td.")
        super().check(supplies)

    def rule(self, kit: Kit, chooser: Policy) -> Rule:
        chooser.looks_ahead = self.critic == "q"
        return (QActorCritic if self.critic == "q" else ActorCritic)(kit, self, chooser)


@compiled
class ActorCritic(CriticRule):
    """z ← γλ z + ∇ log π(A | S), and θ ← θ + α δ z (Sutton and Barto, section 13.5)."""

    traces: Traces

    def __init__(self, kit: Kit, settings: Settings, policy: Policy) -> None:
        super().__init__(kit, settings, policy)
        self.traces = kit.traces(len(policy.slopes), settings.lam)

    def begin(self, env: int) -> None:
        self.td.forget(env)
        self.traces.clear(env)

    @kernel
    def learn(self) -> None:
        path, policy = self.path, self.policy
        error = self.td.update_state(self.critic_lr)
        policy.differentiate(path.now)
        self.traces.decay(path.env, self.td.decay)
        for i in range(len(policy.slopes)):
            self.traces.add(path.env, path.now, i, policy.slopes[i])
        self.traces.add_to(path.env, policy.preferences.flat, path.lr * error)


@compiled
class QActorCritic(CriticRule):
    """SARSA(λ) learns Q, and θ ← θ + α (Q(S, A) − Σ π(a | S) Q(S, a)) ∇ log π(A | S) (Sutton et al., 2000)."""

    policy: Softmax

    @kernel
    def learn(self) -> None:
        path, now = self.path, self.path.now
        next_action = path.action[path.following]
        next_value = self.values.value(path.following, next_action)
        target = path.reward[now] + path.discount * next_value
        self.td.update(path.action[now], target, next_action, next_value, self.critic_lr)
        self.policy.assess(now)
        advantage = self.values.value(now, path.action[now])
        for action in range(len(self.policy.chances)):
            advantage -= self.policy.chances[action] * self.values.value(now, action)
        self.policy.ascend(now, path.lr * advantage)
