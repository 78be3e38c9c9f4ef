import pytest

import rlrun
from tests.support import assert_same_run

pytest.importorskip("pettingzoo", reason="needs the pettingzoo extra")
BRIEF = "algo=random", "env.num_envs=3", "eval.every=0", "eval.episodes=4", "opening=2"


def test_its_tictactoe_is_recorded_as_ours_is_and_resumes_in_workers():
    theirs = rlrun.train("env=pettingzoo", *BRIEF, "steps=300", "output=whole")
    rlrun.train("env=pettingzoo", *BRIEF, "env.workers=2", "steps=102", "schedule_steps=300", "output=split")
    rlrun.resume("split", "steps=300")
    assert_same_run("whole", "split")
    assert theirs.manifest["exact"] and theirs.verify().difference is None
    rows = theirs.trajectories
    assert (rows.actor == rows.t % 2).all() and (rows.reward == -rows.other_reward).all()
    assert set(rows.query("terminated").reward) == {0, 1} and not rows.query("not terminated").reward.any()
    assert all(row.legal[row.action] and row.obs.sum() == row.t for row in rows.itertuples())
    seen = {"observation": [rows.obs[0]], "action_mask": [[0] * 8 + [1]]}
    assert theirs.policy().act(seen) == 8


@pytest.mark.parametrize(
    ("task", "message"), [("tictactoe_v2", "tictactoe_v3"), ("builtins:dict", "could not be made")]
)
def test_what_is_no_game_is_refused(task, message):
    with pytest.raises(rlrun.BadInput, match=message):
        rlrun.train("env=pettingzoo", f"task={task}")
