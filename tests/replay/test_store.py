from collections import defaultdict

import numpy as np
import pytest

from rlrun.contract import Batch, Space, Spaces
from rlrun.jit import load_state, saved_state
from rlrun.replay import prioritized, uniform
from rlrun.replay.ring import Ring
from rlrun.replay.store import Replay
from rlrun.stages.encoders import Plain

GAMMA = 0.5
SPACES = Spaces(Space.box([0], [30_000], np.int16), Space.discrete(3), masked=True)


def store(batch, settings, n_step=1, rows=32):
    return Replay(Ring(batch, settings.capacity), settings.sampler(rows, 0, 100), Plain(1), rows, GAMMA, n_step)


def mask_of(obs):
    return [obs % 2 == 0, obs % 3 == 0, True]


class Game:
    """Steps random rows of a batch, shows no observation twice, and keeps all that happened as plain lists."""

    def __init__(self, size, seed):
        self.batch, self.random, self.shown = Batch(SPACES, size, max_steps=6), np.random.default_rng(seed), 0
        self.episodes, self.history = defaultdict(list), []
        self.batch.begin_all()
        self.show(range(size))

    def show(self, rows):
        for row in rows:
            self.shown += 1
            self.batch.obs[row], self.batch.legal[row] = self.shown, mask_of(self.shown)

    def step(self, replay):
        batch, random = self.batch, self.random
        batch.asks[:] = random.random(batch.size) < np.linspace(1, 0.1, batch.size)
        batch.action[:, 0] = random.integers(3, size=batch.size)
        replay.ring.note_actions()
        for row in np.flatnonzero(batch.asks):
            obs = int(batch.obs[row, 0])
            batch.reward[row], batch.terminated[row], batch.truncated[row] = (
                random.integers(9),
                random.random() < 0.15,
                False,
            )
            self.show([row])
            episode = self.episodes[batch.episode[row]]
            episode.append((obs, batch.action[row, 0], batch.reward[row], batch.terminated[row], self.shown))
            self.history.append((obs, episode, len(episode) - 1))
        self.show(batch.starting[: batch.close_step()])
        replay.note_outcomes()


@pytest.mark.parametrize("kind", [uniform, prioritized])
@pytest.mark.parametrize("n_step", [1, 3, 5])
@pytest.mark.parametrize(("capacity", "size"), [(1, 1), (2, 5), (7, 1), (7, 3), (40, 4), (1000, 3)])
def test_draws_match_a_naive_twin_while_rows_advance_at_different_rates(kind, n_step, capacity, size):
    game = Game(size, seed=capacity + n_step)
    replay = store(game.batch, kind.Settings(capacity), n_step)
    for step in range(200):
        game.step(replay)
        if step % 50 == 9:  # The store goes on from a checkpoint.
            state, replay = saved_state({"": replay}), store(game.batch, kind.Settings(capacity), n_step)
            load_state({"": replay}, state)
        replay.draw()
        sample, kept = replay.drawn, {obs: episode[t : t + n_step] for obs, episode, t in game.history[-capacity:]}
        for i, obs in enumerate(sample.obs[:, 0].astype(int)):
            _, actions, rewards, terminated, following = zip(*kept[obs], strict=True)
            assert (sample.action[i, 0], sample.legal[i].tolist()) == (actions[0], mask_of(obs))
            assert sample.reward[i] == sum(reward * GAMMA**k for k, reward in enumerate(rewards))
            assert sample.discount[i] == (0 if terminated[-1] else GAMMA ** len(rewards))
            if not terminated[-1]:
                assert (sample.next_obs[i, 0], sample.next_legal[i].tolist()) == (following[-1], mask_of(following[-1]))
    assert set(replay.ring.obs[: replay.ring.size(), 0]) == kept.keys()
    assert replay.ring.obs.dtype == np.int16
    assert replay.ring.edges_made <= capacity // 6 + size + 1, "observations are stored once"


def frequencies(replay, rows):
    counts = np.zeros(rows)
    for _ in range(1000):
        replay.draw()
        counts += np.bincount(replay.drawn.rows, minlength=rows)
    return counts / counts.sum()


def four_rows(settings):
    game = Game(1, 0)
    replay = store(game.batch, settings)
    for _ in range(4):
        game.step(replay)
    return game, replay


def test_uniform_draws_are_uniform():
    np.testing.assert_allclose(frequencies(four_rows(uniform.Settings(10))[1], 4), 0.25, atol=0.01)


@pytest.mark.parametrize(("alpha", "beta", "errors"), [(1, 1, [1, -2, 3, 4]), (0.5, 0.4, [1, 4, -9, 16])])
def test_priorities_set_frequencies_and_weights(alpha, beta, errors):
    game, replay = four_rows(prioritized.Settings(10, alpha, beta))
    replay.drawn.rows[:], replay.drawn.error[:] = np.arange(32) % 4, errors * 8
    replay.reprioritize()
    np.testing.assert_allclose(frequencies(replay, 4), [0.1, 0.2, 0.3, 0.4], atol=0.005)
    np.testing.assert_allclose(replay.drawn.weight, (1 / (replay.drawn.rows + 1)) ** beta, rtol=1e-5)
    replay.drawn.error[:] = 0
    replay.reprioritize()
    game.step(replay)
    assert replay.sampler.tree[[0, 4]] == pytest.approx([1e-6**alpha, 4], rel=1e-5), "a new row gets the highest so far"
