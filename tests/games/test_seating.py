"""What each seat is shown and paid, and whom it meets."""

from pathlib import Path

import numpy as np
import pytest

import rlrun
from rlrun.algos.random import RandomAgent
from rlrun.games.league import League
from rlrun.jit import kernel
from tests.support import assemble

SCRIPTED = f"task={Path(__file__).with_name('made_up.py')}:Scripted", "algo=random"
CUT_OFF = "env=pettingzoo", f"task={Path(__file__).with_name('turns.py')}:CutOff", "algo=random"


def transitions(*overrides, steps, task=SCRIPTED):
    """Of each seat, as a learner is given them."""
    lane = assemble(*task, *overrides)
    own = lane.table.batch
    match, opened, seen = lane.table.match(RandomAgent(own)), {}, ([], [])
    lane.pool.start()
    for _ in range(steps):
        match.act()
        opened |= {row: own.obs[row, 0] for row in np.flatnonzero(own.asks)}
        lane.pool.step()
        match.observe()
        for row in np.flatnonzero(own.completes):
            following = "end" if own.terminated[row] else (own.final_obs if own.truncated[row] else own.obs)[row, 0]
            seen[row].append((opened[row], own.reward[row], following))
    lane.pool.close()
    return seen


def test_a_learner_that_weighs_the_actions_after_a_games_last_move_has_some():
    run = rlrun.train("task=Nim", "algo=expected_sarsa", "steps=200", "eval.every=0", "eval.episodes=2")
    assert np.isfinite(run.metrics.error).all()


def test_a_transition_runs_to_the_seats_next_move_and_the_last_is_credited_though_the_other_moved_last():
    first, second = transitions(steps=7)
    assert first == [(0, 1, 1), (1, 2 + 300 + 400 + 500, 5), (5, 6 + 700, "end")]
    assert second == [(12, 3, 13), (13, 4, 14), (14, 5 + 600, 16), (16, 7, "end")]


def test_at_a_time_limit_no_seat_is_shown_the_others_view():
    assert transitions("env.max_steps=4", steps=8) == ([(0, 1, 1)] * 2, [(12, 3, 13), (13, 4, 14)] * 2)


@pytest.mark.parametrize("overrides", ["env.workers=0", "env.workers=1", "env.params.moves=9 env.max_steps=2"])
def test_when_pettingzoo_is_cut_off_each_seat_is_credited_and_has_its_own_last_view(overrides):
    pytest.importorskip("pettingzoo", reason="needs the pettingzoo extra")
    assert transitions(*overrides.split(), steps=4, task=CUT_OFF) == ([(0, 1, 2)] * 2, [(11, 2, 12)] * 2)


def test_a_last_view_outside_its_space_fails_the_run():
    pytest.importorskip("pettingzoo", reason="needs the pettingzoo extra")
    with pytest.raises(rlrun.RunFailed, match="not to move is outside its space"):
        rlrun.train(*CUT_OFF, "env.params.stray=50", "steps=10")


def test_against_a_rival_the_learner_has_both_seats_in_turn_and_only_its_own_moves():
    first, second = transitions("opponent=random", steps=7 * 3)
    assert (len(first), len(second)) == (3, 2 * 4)


def test_tables_hold_both_seats_moves_and_the_ids_and_can_be_verified():
    run = rlrun.train(*SCRIPTED, "steps=28", "eval.episodes=4")
    game = run.trajectories.query("episode == 1")
    assert game.actor.tolist() == [0, 0, 1, 1, 1, 0, 1] and list(map(list, game.legal)) == [[t, 30] for t in range(7)]
    assert (game.reward.tolist(), (game.other_reward / game.reward).unique()) == ([1, 2, 3, 4, 5, 6, 7], 100)
    assert all(row.action in row.legal for row in run.trajectories.itertuples())
    for table in run.episodes, run.evals.query("final"):
        assert table.seat.tolist() == [0, 1, 1, 0] and table.outcome.tolist() == [1, -1, -1, 1]
        assert table.episode_return.tolist() == [1909, 919, 919, 1909]
    assert run.verify().difference is None


@pytest.mark.parametrize(("wrong", "message"), [("wrong_seat=2", "neither 0 nor 1"), ("wrong_id=10", "out of range")])
def test_a_seat_or_an_id_that_does_not_exist_fails_the_run(wrong, message):
    with pytest.raises(rlrun.RunFailed, match=message):
        rlrun.train(*SCRIPTED, f"env.params.{wrong}", "steps=10")


@kernel
def win_three_in_four(league, games):
    for game in range(games):
        league.rate(0, 1 if game % 4 else -1)


def test_the_rating_settles_where_elos_formula_gives_the_share_of_wins():
    league = League(2, 0.5)
    league.admit(0)
    win_three_in_four(league, 8000)
    assert league.rating == pytest.approx(1200 + 400 * np.log10(3), abs=2)
    assert [league.admit(step) for step in (10, 20)] == [1, 0] and league.joined_at.tolist() == [20, 10]
