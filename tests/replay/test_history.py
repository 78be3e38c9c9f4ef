"""Stores that reach back: stacks of frames, and sequences. Each observation names its environment, episode and step."""

from collections import Counter

import numpy as np
import pytest

from rlrun.contract import Batch, Space, Spaces
from rlrun.contract.memory import Memory
from rlrun.replay import prioritized, uniform
from rlrun.replay.linked import LinkedRing
from rlrun.replay.rollout import RolloutPlan, SequenceRollout
from rlrun.replay.sequences import SequenceReplay
from rlrun.replay.store import Replay
from rlrun.stages.encoders import Plain

GAMMA, LIMIT = 0.5, 6


def batch_and_memory(frames):
    spaces = Spaces(Space.box(np.zeros(frames), np.full(frames, np.inf)), Space.discrete(2), frames=frames)
    batch = Batch(spaces, 3, max_steps=LIMIT)
    return batch, Memory(batch, 1)


def fill(store, batch, memory, steps):
    """An observation is 100 * episode + t, a memory is that plus 0.5, and a reward is t. Returns the endings."""
    random, terminal = np.random.default_rng(0), set()

    def show(step):
        batch.obs[:] = 100 * batch.episode[:, None] + (
            batch.t[:, None] + step - np.arange(batch.obs.shape[1])[::-1]
        ).clip(0)

    batch.begin_all()
    for _ in range(steps):
        show(0)
        memory.before[:], memory.after[:] = batch.obs[:, -1:] + 0.5, batch.obs[:, -1:] + 1.5
        store.ring.note_actions()
        show(1)
        batch.reward[:], batch.terminated[:], batch.truncated[:] = batch.t, random.random(3) < 0.15, False
        terminal |= set(batch.obs[batch.terminated, -1])
        batch.close_step()
        store.note_outcomes()
    return terminal


def stack_of(newest, frames):
    return [newest - min(back, newest % 100) for back in range(frames)][::-1]


@pytest.mark.parametrize("capacity", [7, 40, 1000])
@pytest.mark.parametrize("n_step", [1, 3])
def test_a_stack_comes_back_whole_or_has_no_weight(capacity, n_step):
    batch, memory = batch_and_memory(4)
    store = Replay(
        LinkedRing(batch, capacity, memory), uniform.Settings().sampler(0, 0, 1), Plain(4), 500, GAMMA, n_step
    )
    fill(store, batch, memory, 50)
    store.draw()
    drawn = store.drawn
    assert store.ring.obs.shape == (capacity, 1) and drawn.weight.any() and drawn.weight.all() == (capacity == 1000)
    for row in np.flatnonzero(drawn.weight):
        assert drawn.obs[row, :4].tolist() == stack_of(drawn.obs[row, 3], 4)
        if drawn.discount[row]:
            assert drawn.next_obs[row, :4].tolist() == stack_of(drawn.obs[row, 3] - np.log2(drawn.discount[row]), 4)


def sequences(settings, frames=1, n_step=3, steps=50):
    batch, memory = batch_and_memory(frames)
    ring, options = LinkedRing(batch, settings.capacity, memory), {"sequence": 5, "burn_in": 2, "gamma": GAMMA}
    store = SequenceReplay(
        ring, settings.sampler(200, 0, 1), Plain(frames), 200, **options, n_step=n_step, reward_scale=np.ones(1)
    )
    return store, fill(store, batch, memory, steps)


@pytest.mark.parametrize(("capacity", "frames", "n_step"), [(7, 1, 1), (40, 2, 3), (1000, 1, 3)])
def test_a_window_holds_its_own_next_states_and_joins_only_the_steps_of_one_episode(capacity, frames, n_step):
    store, terminal = sequences(uniform.Settings(capacity), frames, n_step)
    store.draw()
    drawn, newest = store.drawn, store.drawn.obs[:, frames - 1]
    assert (drawn.history.before[:, 0] == newest + 0.5).all()
    assert drawn.weight.any() and not drawn.weight[7::8].any() and (drawn.weight.reshape(-1, 8) > 0).sum(1).max() <= 5
    for slot in np.flatnonzero(drawn.weight):
        following = drawn.next_rows[slot]
        steps = following - slot
        assert 1 <= steps <= n_step and following // 8 == slot // 8
        assert drawn.obs[slot, :frames].tolist() == stack_of(newest[slot], frames)
        assert drawn.reward[slot] == sum(GAMMA**i * (newest[slot] % 100 + i) for i in range(steps))
        ended = newest[slot] + steps in terminal
        assert drawn.discount[slot] == (0 if ended else GAMMA**steps)
        assert ended or (
            newest[following] == newest[slot] + steps and drawn.history.continues[slot + 1 : following + 1].all()
        )
    joined = np.flatnonzero(drawn.history.continues & (np.arange(len(newest)) % 8 > 0))
    assert (newest[joined] == newest[joined - 1] + 1).all()


def test_first_steps_and_endings_are_learned_from_as_often_as_others():
    (store, terminal), counts = sequences(uniform.Settings(1000), steps=300), Counter()
    for _ in range(300):
        store.draw()
        counts.update(store.drawn.obs[store.drawn.weight > 0, 0].tolist())
    usual = np.mean(list(counts.values()))
    assert np.mean([count for obs, count in counts.items() if obs % 100 == 0]) == pytest.approx(usual, rel=0.03)
    assert np.mean([count for obs, count in counts.items() if obs + 1 in terminal]) == pytest.approx(usual, rel=0.03)


def test_a_windows_priority_mixes_its_largest_and_mean_error():
    store, _ = sequences(prioritized.Settings(1000, alpha=1))
    store.draw()
    store.drawn.error[:] = np.tile([99, 99, 1, 2, -3, 4, -5, 99], 200)
    store.reprioritize()
    whole = store.picks.rows[store.drawn.weight.reshape(-1, 8)[:, 2:7].all(1)]
    np.testing.assert_allclose(store.sampler.tree[whole], 0.9 * 5 + 0.1 * 3, rtol=1e-5)


def test_an_epoch_of_a_rollout_takes_each_row_once_in_sequences():
    batch, memory = batch_and_memory(1)
    rollout = SequenceRollout(batch, Plain(1), np.ones(1), RolloutPlan(63, 20, 2, GAMMA, 1, 4), 0, memory)
    fill(rollout, batch, memory, 21)
    epochs, joins = [[], []], 0
    for number in range(8):
        rows = rollout.draw()
        obs, history = rollout.drawn.obs[:rows, 0], rollout.drawn.history
        assert (history.before[:rows, 0] == obs + 0.5).all()
        assert history.continues[:rows].tolist() == [False, *(np.diff(obs) == 1)]
        epochs[number // 4] += obs.tolist()
        joins += history.continues[:rows].sum()
    assert len(set(epochs[0])) == 63 and sorted(epochs[0]) == sorted(epochs[1]) != epochs[1] != epochs[0] and joins > 60
