import numpy as np
import pytest

import rlrun
from tests.support import QUICK, assemble, cli, manifest, probe

BRIEF = "algo=random", "eval.episodes=0", "env.num_envs=3", "output=run"
GYM = probe("Unlucky", "gym")
WAYS = {
    "compiled": (probe("Unlucky"), "raised"),
    "compiled reset": ((*probe("Unlucky"), "env.params.at=0"), "raised"),
    "raise": (GYM, "raised"),
    "reset": ((*GYM, "env.params.at=0"), "raised"),
    "hang": ((*GYM, "env.params.fault=hang", "env.timeout=0.3"), "hung"),
    "raise in a worker": ((*GYM, "env.workers=2"), "raised"),
    "kill": ((*GYM, "env.params.fault=kill", "env.workers=1"), "died"),
    "kill in a reset": ((*GYM, "env.params.fault=kill", "env.params.at=0", "env.workers=2"), "died"),
    "stuck": ((*GYM, "env.params.fault=stuck", "env.params.every=8", "env.timeout=0.3", "env.workers=1"), "hung"),
}


@pytest.mark.parametrize("way", WAYS)
def test_within_the_limit_only_that_episode_is_lost(way):
    settings, status = WAYS[way]
    run = rlrun.train(*settings, *BRIEF, "env.max_faults=100", "steps=45")
    faults, rows, episodes = run.manifest["faults"], run.trajectories, run.episodes
    assert 0 < run.manifest["fault_count"] == len(faults) and {fault["status"] for fault in faults} == {status}
    assert rows.step.tolist() == list(range(1, len(rows) + 1)) and len(rows) == run.manifest["steps"] >= 45
    assert np.concatenate(rows.obs.tolist()).tolist() == rows.t.tolist()
    assert set(episodes.episode_length) == set(episodes.episode_return) == {4}
    assert episodes.step.tolist() == rows.query("terminated").step.tolist()
    assert 0 <= rows.episode.max() + 1 - len(episodes) - len(faults) + 2 <= 5  # But for the open ones.
    if "compiled" not in way:
        first_seed, every = episodes.episode_seed[0] - episodes.episode[0], 8 if way == "stuck" else 5
        lengths = rows.groupby("episode").size().reindex(range(episodes.episode.max()), fill_value=0)
        assert lengths.tolist() == [
            4 if (first_seed + n) % every else 0 if "reset" in way else 2 for n in lengths.index
        ]
    assert run.manifest["exact"] == ("compiled" in way)


@pytest.mark.parametrize("way", ["compiled", "raise", "raise in a worker"])
def test_by_default_the_run_saves_and_fails_with_the_users_own_line_and_can_go_on(way):
    errors = cli("train", *WAYS[way][0], *BRIEF, "steps=1000", status=1).stderr
    assert 'probes.py", line' in errors and 'raise ValueError("bad luck")' in errors and "rlrun/envs" not in errors
    first = manifest("run")
    assert (first["status"], first["fault_count"] > 0) == ("failed", True) and "bad luck, after step" in first["error"]
    assert first["steps"] == len(rlrun.load("run").trajectories) > 0
    with pytest.raises(rlrun.RunFailed, match="bad luck"):
        rlrun.resume("run")
    again = rlrun.load("run")
    assert again.manifest["steps"] > first["steps"] and again.manifest["exact"] == (way == "compiled")
    assert again.trajectories.step.tolist() == list(range(1, again.manifest["steps"] + 1))


def test_the_limit_holds_even_if_every_reset_fails():
    with pytest.raises(rlrun.RunFailed, match=r"env\.max_faults=7 is used up"):
        rlrun.train(*GYM, *BRIEF, "env.num_envs=1", "env.params.every=1", "env.params.at=0", "env.max_faults=7")
    assert manifest("run")["fault_count"] == 8


def test_an_evaluation_replaces_a_lost_episode(pool, caplog):
    run = rlrun.train(*probe("Unlucky", pool), "algo=random", "steps=1", "eval.episodes=30", "env.max_faults=99")
    assert (
        run.evals.episode_return.tolist() == [4] * 30
        and run.evals.episode.max() + 1 == 30 + run.manifest["fault_count"] > 30
    )
    assert "Fault 1 of env.max_faults=99" in caplog.text and run.manifest["faults"][0]["evaluation"]


def test_the_broken_transition_never_reaches_the_store():
    parts = assemble(*GYM, *QUICK, "env.params.every=1", "algo.n_step=3", "algo.gamma=0.5", "normalize.obs=false")
    parts.pool.start()
    for _ in range(12):
        parts.learner.act()
        parts.pool.step()
        parts.learner.observe()
        parts.pool.mend()
    parts.learner.replay.draw()
    drawn = parts.learner.replay.drawn
    seen = set(zip(drawn.obs[:, 0], drawn.reward, drawn.discount, drawn.next_obs[:, 0], strict=True))
    assert parts.batch.steps == 8 and seen == {(0, 1.5, 0.25, 2), (1, 1, 0.5, 2)}
    parts.pool.close()


def test_a_run_that_fails_in_an_evaluation_goes_on_with_more_faults_allowed():
    with pytest.raises(rlrun.RunFailed, match="resume with a higher"):
        rlrun.train(*GYM, "algo=random", "steps=1", "eval.episodes=10", "output=run")
    assert rlrun.resume("run", "env.max_faults=20").manifest["score"] == 4


@pytest.mark.parametrize(("reset", "message"), [("sys.exit(0)", "sys.exit"), ("time.sleep(60)", "env.timeout")])
def test_a_first_reset_that_exits_or_hangs_is_refused(reset, message, tmp_path):
    (tmp_path / "bad.py").write_text(
        "import sys, time\nfrom gymnasium.envs.classic_control import CartPoleEnv\n"
        f"class Bad(CartPoleEnv):\n    def reset(self, seed): {reset}\n"
    )
    assert message in cli("train", "env=gym", "task=bad.py:Bad", "env.timeout=0.3", status=2).stderr
