"""Q-learning from rollouts, with no replay store. This is `pqn` and `nstep_q`."""

import math
from dataclasses import dataclass

from rlrun.algos.agent import Supplies, Weights
from rlrun.algos.on_policy import OnPolicySettings, RolloutLearner
from rlrun.algos.q_function import EpsilonGreedy, QFunction, QSettings
from rlrun.algos.tally import Tally
from rlrun.jit import Saved, compiled, f32, kernel
from rlrun.nets.network import Feed
from rlrun.nets.optimizers import Optimizer
from rlrun.nets.parameters import Follower


@dataclass
class RolloutQSettings(OnPolicySettings, QSettings):
    takes_memory = True


@compiled
class RolloutQ(RolloutLearner):
    """Regresses Q(s, a) on the lambda-return, whose values come from a copy of the network."""

    explorer: EpsilonGreedy
    q: QFunction
    target: QFunction
    follower: Follower
    target_every: int
    target_copies: Saved[int]
    optimizer: Optimizer
    tally: Tally

    def __init__(self, settings: RolloutQSettings, supplies: Supplies, target_every: int) -> None:
        online, lagging = settings.fresh_parameters(supplies), settings.fresh_parameters(supplies)
        self.batch, self.explorer = supplies.batch, EpsilonGreedy(settings, supplies, online)
        self.rollout = settings.store(supplies, self.explorer.greedy.remembers())
        drawn = self.rollout.drawn
        self.q, self.target = (
            settings.q_function(supplies, each, Feed(drawn.obs, drawn.legal, drawn.history))
            for each in (online, lagging)
        )
        self.follower, self.target_every, self.target_copies = Follower(lagging, online), target_every, 0
        self.optimizer, self.tally = Optimizer(settings, online, supplies.horizon), Tally("loss", "q", "grad_norm")

    @kernel
    def act(self) -> None:
        self.explorer.act()
        self.rollout.ring.note_actions()

    @kernel
    def update(self) -> bool:
        rollout, q = self.rollout, self.q.network
        if rollout.is_fresh():
            self._assess()
        rows, loss, taken_value = rollout.draw(), f32(0), f32(0)
        q.forward(rows)
        q.clear_output_gradient()
        for i in range(rows):
            action = rollout.drawn.action[i, 0]
            error = q.outputs[i, action] - rollout.returns[rollout.drawn.rows[i]]
            q.output_gradient[i, action] = error / f32(rows)
            loss += f32(0.5) * error * error
            taken_value += q.outputs[i, action]
        q.backward()
        norm = self.optimizer.step(self.batch.steps)
        self.tally.add((loss / rows, taken_value / rows, norm))
        return math.isfinite(loss + norm)

    def _assess(self) -> None:
        rollout, target = self.rollout, self.target
        if self.batch.steps // self.target_every > self.target_copies:
            self.target_copies = self.batch.steps // self.target_every
            self.follower.follow(1.0)
        for first in range(0, rollout.states(), rollout.plan.batch_size):
            rows = rollout.load_states(first)
            target.evaluate(rows)
            for i in range(rows):
                rollout.values[first + i] = target.values[i, target.best(i, rollout.drawn.legal[i])]
        rollout.estimate_returns()

    def weights(self) -> Weights:
        return self.optimizer.parameters.export()

    def metrics(self) -> dict[str, float]:
        return self.optimizer.metrics(self.batch.steps) | self.explorer.metrics() | self.tally.drain()
