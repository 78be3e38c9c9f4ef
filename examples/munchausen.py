"""Munchausen DQN (Vieillard, Pietquin and Geist, 2020): rlrun train algo=examples/munchausen.py:Munchausen"""

import math

from rlrun import algorithms as rl


@rl.dataclass
class Munchausen(rl.OffPolicySettings, rl.QSettings):
    """Soft Q-learning, with the log-probability of each action added to its reward."""

    temperature: float = rl.setting(0.03, "Of the softmax policy that the values imply.", above=0)
    bonus: float = rl.setting(0.9, "The weight of the log-probability in the reward.", least=0, most=1)
    floor: float = rl.setting(-1.0, "The least that temperature × log-probability counts as.", most=0)
    lr_end: float | None = rl.redefault(rl.OffPolicySettings, "lr_end", 0.0)
    n_step: int = rl.redefault(rl.OffPolicySettings, "n_step", 3)
    train_every: int = rl.redefault(rl.OffPolicySettings, "train_every", 4)

    def learner(self, supplies):
        return Learner(self, supplies)


@rl.compiled
class Learner(rl.ReplayLearner):
    """Regresses Q(s, a) on r + bonus × max(Q'(s, a) − V'(s), floor) + γ V'(s'), where ' marks the target network."""

    explorer: rl.EpsilonGreedy
    q: rl.QFunction
    target_now: rl.QFunction
    target_next: rl.QFunction
    follower: rl.Follower
    optimizer: rl.Optimizer
    tally: rl.Tally
    tau: float
    temperature: float
    bonus: float
    floor: float

    def __init__(self, settings, supplies):
        online, lagging = settings.fresh_parameters(supplies), settings.fresh_parameters(supplies)
        self.batch, self.cadence = supplies.batch, rl.Cadence(settings)
        self.explorer = rl.EpsilonGreedy(settings, supplies, online)
        self.replay = settings.store(supplies, rl.Memory(supplies.batch))
        sample = self.replay.drawn
        self.q = settings.q_function(supplies, online, rl.Feed(sample.obs, sample.legal))
        self.target_now = settings.q_function(supplies, lagging, rl.Feed(sample.obs, sample.legal))
        self.target_next = settings.q_function(supplies, lagging, rl.Feed(sample.next_obs, sample.next_legal))
        self.follower, self.optimizer = rl.Follower(lagging, online), rl.Optimizer(settings, online, supplies.horizon)
        self.tally, self.tau = rl.Tally("loss"), settings.tau
        self.temperature, self.bonus, self.floor = settings.temperature, settings.bonus, settings.floor

    @rl.kernel
    def act(self):
        self.explorer.act()
        self.replay.ring.note_actions()

    def soft_value(self, q, row, legal):
        """V = temperature × log Σ exp(Q / temperature), over the legal actions."""
        top, total = q.values[row, q.best(row, legal)], 0.0
        for place in range(rl.places(legal, q.actions)):
            action = rl.action_at(legal, place)
            if action != rl.NONE:
                total += math.exp((q.values[row, action] - top) / self.temperature)
        return top + self.temperature * math.log(total)

    @rl.kernel
    def update(self):
        self.follower.follow(self.cadence.target_share(self.tau))
        self.replay.draw()
        sample, network = self.replay.drawn, self.q.network
        rows, loss = len(sample.rows), 0.0
        self.q.evaluate(rows)
        self.target_now.evaluate(rows)
        self.target_next.evaluate(rows)
        network.clear_output_gradient()
        for row in range(rows):
            action = sample.action[row, 0]
            gap = self.target_now.values[row, action] - self.soft_value(self.target_now, row, sample.legal[row])
            future = sample.discount[row] * self.soft_value(self.target_next, row, sample.next_legal[row])
            error = self.q.values[row, action] - (sample.reward[row] + self.bonus * max(gap, self.floor) + future)
            network.output_gradient[row, action], sample.error[row] = sample.weight[row] * error / rows, error
            loss += sample.weight[row] * error * error / (2 * rows)
        network.backward()
        norm = self.optimizer.step(self.cadence.due_at)
        self.replay.reprioritize()
        self.cadence.count_update()
        self.tally.add((loss,))
        return math.isfinite(loss + norm)

    def weights(self):
        return self.optimizer.parameters.export()

    def metrics(self):
        return self.optimizer.metrics(self.batch.steps) | self.explorer.metrics() | self.tally.drain()
