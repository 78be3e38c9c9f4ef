"""Learning from self-play."""

import numpy as np
import pytest

import rlrun
from tests.support import assert_same_run


def elo(games, width, every):
    """Worked out again from the table, with a snapshot at the first whole batch past each multiple of `every`."""
    rating, snapshots = 1200, {0: 1200}
    for game in games.itertuples():
        while game.step > (due := -(-len(snapshots) * every // width) * width):
            snapshots[due] = rating
        if game.opponent_step in list(snapshots)[-10:]:
            rating += 2 * ((1 + game.outcome) / 2 - 1 / (1 + 10 ** ((snapshots[game.opponent_step] - rating) / 400)))
    return rating


@pytest.mark.parametrize("algo", ["ppo", "a2c", "dqn"])
def test_nim_is_played_perfectly_and_a_resume_keeps_the_snapshots_and_ratings(algo):
    settings = "task=Nim", f"algo={algo}", "eval.opponent=minimax", "eval.episodes=20"
    whole = rlrun.train(*settings, "output=whole")
    stones = np.array([n for n in range(1, 11) if n % 3])
    assert ((stones - whole.policy().act(stones, stones[:, None] > np.arange(2)) - 1) % 3 == 0).all()
    assert whole.manifest["score"] == 0 and whole.evals.query("final and seat == 0").outcome.eq(1).all()

    games, steps = whole.episodes, whole.config["steps"]
    assert (games.opponent_step < 0).mean() == pytest.approx(0.5, abs=0.03)
    ages = (games.step - games.opponent_step)[games.opponent_step >= 0] / (steps / 50)
    assert 9 < ages.max() < 11.5
    assert whole.metrics.elo.iloc[-1] == pytest.approx(elo(games, whole.config["env"]["num_envs"], steps // 50))
    assert rlrun.compare(whole.path).curves.query("y == 'elo'").iqm.iloc[-1] == pytest.approx(
        whole.metrics.elo.iloc[-1], abs=2
    )
    rlrun.train(*settings, f"steps={steps // 3}", f"schedule_steps={steps}", "output=split")
    rlrun.resume("split", f"steps={steps}")
    assert_same_run("whole", "split")


def test_another_run_is_an_opponent_and_a_resume_refuses_one_that_has_changed():
    brief = "task=Nim", "algo=ppo", "eval.every=0"
    rlrun.train(*brief, "output=master")
    pupil = rlrun.train(*brief, "steps=1", "opening=0", "opponent=master", "eval.opponent=master", "output=pupil")
    assert pupil.episodes.query("seat == 1").outcome.eq(-1).all()
    assert pupil.evaluate().mean() == pupil.manifest["score"] <= 0
    rlrun.resume("master", "steps=1e5")
    with pytest.raises(rlrun.BadInput, match="opponent have changed"):
        rlrun.resume("pupil", "steps=1e4")


@pytest.mark.parametrize(("steps", "learned"), [(64, False), (256, True)])
def test_a_run_that_made_no_update_says_so(steps, learned, caplog):
    settings = "task=Nim", "algo=ppo", "opponent=random", "env.num_envs=1", "algo.rollout=64", "eval.episodes=0"
    run = rlrun.train(*settings, f"steps={steps}")
    assert (run.metrics.updates.iloc[-1] > 0) == learned == ("nothing was learned" not in caplog.text)
