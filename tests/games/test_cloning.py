"""Which of a game's recorded moves are demonstrations."""

from pathlib import Path

import pytest

import rlrun
from rlrun.contract import Spaces
from rlrun.demos.transitions import read

MADE_UP = Path(__file__).with_name("made_up.py")
BRIEF = "eval.every=0", "eval.episodes=2"


def demos(run, path, best=1.0):
    return read(str(path), Path(), Spaces.from_json(run.manifest["spaces"]), best, outcomes=False, rewards=False)


def test_the_moves_of_opponents_and_openings_are_left_out():
    players = "algo=scripted", f"algo.function={MADE_UP}:take_one", f"opponent={MADE_UP}:take_most"
    run = rlrun.train("task=Nim", *players, *BRIEF, "opening=3", "steps=200")
    rows = run.trajectories.merge(run.episodes[["episode", "seat"]])
    assert rows.query("player == 1").t.max() == 2
    assert rows.query("player != 1").eval("(player == 0) == (actor == seat)").all()
    found = demos(run, run.path)
    assert len(found.obs) == run.trajectories.player.eq(0).sum() and not found.action.any()
    run.play("eval.opening=2", episodes=20, record="shown")
    assert not demos(run, "shown").action.any() and demos(run, "shown").obs.max() <= 8

    run.trajectories.query("player > 0").to_parquet("theirs.parquet")
    with pytest.raises(rlrun.BadInput, match="none of its moves"):
        demos(run, "theirs.parquet")


@pytest.mark.parametrize(("opponent", "games"), [("self", 4), ("random", 2)])
def test_the_best_are_ranked_by_the_seats_own_return(opponent, games):
    run = rlrun.train(f"task={MADE_UP}:Scripted", "algo=random", *BRIEF, f"opponent={opponent}", "steps=28")
    # Seat 0 has the higher return, though the lower rewards at its own moves.
    assert demos(run, run.path, best=0.5).obs[:, 0].tolist() == [0, 1, 5] * games
