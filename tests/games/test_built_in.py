"""The rules of the built-in games and their opponents, against PettingZoo and a plain search."""

import functools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rlrun
from rlrun.cli import human
from rlrun.config.design import design_of
from rlrun.config.library import Library
from rlrun.games.record import Record
from rlrun.sweeps.jobs import compose_jobs
from tests.support import cli

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
RANDOM = "algo=random", "eval.every=0", "eval.episodes=2"


@pytest.mark.parametrize(("ours", "theirs"), [("TicTacToe", "tictactoe-v3"), ("ConnectFour", "connect_four-v3")])
def test_games_go_as_in_pettingzoo(ours, theirs):
    env = pytest.importorskip("pettingzoo", reason="needs the pettingzoo extra").make("aec", f"classic/{theirs}")
    run = rlrun.train(f"task={ours}", *RANDOM, "steps=1500")
    for row in run.trajectories.itertuples():
        if row.t == 0:
            env.reset()
        seen, agents = env.last()[0], env.possible_agents
        assert agents.index(env.agent_selection) == row.actor
        assert (seen["observation"].ravel() == row.obs).all() and (seen["action_mask"] == row.legal).all()
        env.step(row.action)
        assert [env.rewards[agents[seat]] for seat in (row.actor, 1 - row.actor)] == [row.reward, row.other_reward]
        assert all(env.terminations.values()) == row.terminated
    assert {-1, 1} <= set(run.episodes.outcome)


@functools.cache
def worth(own, other, cell):
    """To the seat that marks the cell."""
    own = own | {cell}
    if any(own >= set(line) for line in LINES):
        return 1
    return -max((worth(other, own, reply) for reply in set(range(9)) - own - other), default=0)


def test_minimax_plays_only_the_best_moves_of_tictactoe_and_all_of_them():
    run = rlrun.train("task=TicTacToe", *RANDOM, "opponent=minimax", "steps=2000")
    rows = run.trajectories.merge(run.episodes[["episode", "seat"]]).query("actor != seat")
    for row in rows.itertuples():
        own, other = (frozenset(np.flatnonzero(row.obs[whose::2]).tolist()) for whose in (0, 1))
        assert worth(own, other, row.action) == max(worth(own, other, cell) for cell in np.flatnonzero(row.legal))
    assert set(rows.query("t == 0").action) == set(range(9)) and set(run.episodes.outcome) == {-1, 0}


def test_minimax_wins_at_nim_whenever_it_can():
    run = rlrun.train("task=Nim", "env.params.stones=23", "env.params.take=3", *RANDOM, "opponent=minimax", "steps=500")
    rows = run.trajectories.merge(run.episodes[["episode", "seat"]]).query("actor != seat and obs % 4 > 0")
    assert len(rows) > 100 and ((rows.obs - rows.action - 1) % 4 == 0).all()


def test_a_record_has_wilsons_interval():
    games = {"outcome": np.array([1] * 79 + [0] * 4 + [-1] * 180), "game_hash": np.arange(263) % 7}
    record = Record.of(games)  # 81 of 263, the first example of Newcombe (1998).
    assert (record.wins, record.draws, record.losses, record.distinct) == (79, 4, 180, 7)
    assert (record.ci_low, record.ci_high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_eval_counts_games_and_plays_round_robins_and_people():
    script = f"{Path(__file__).with_name('made_up.py')}:take_one"
    rlrun.train("task=Nim", "algo=scripted", f"algo.function={script}", "steps=10", "eval.opponent=minimax", "output=a")
    for name in "b", "c=d":
        rlrun.train("task=Nim", *RANDOM, "steps=10", f"output={name}")
    judged = json.loads(cli("eval", "a", "--json").stdout)
    assert judged["mean"] == rlrun.load("a").manifest["score"] == (judged["wins"] - judged["losses"]) / 100 < -0.8
    mirror = rlrun.load("a").contest(script, episodes=10)  # Of ten stones, the second seat takes the last.
    assert (mirror.wins, mirror.losses, mirror.distinct) == (5, 5, 2)
    robin = json.loads(cli("eval", "a", "b", "c=d", "--json", "--episodes", 20).stdout)
    assert len(robin["pairs"]) == 3 and sum(each["points"] for each in robin["standings"]) == pytest.approx(1.5)

    moves = "7\n1\n0\n0\n0\nq\n"  # After a slip, the person takes 2 and then 1 each time, so the policy has the last.
    command = [sys.executable, "-m", "rlrun", "eval", "a", "--opponent", "human", "--json"]
    played = subprocess.run(command, input=moves, capture_output=True, text=True)
    assert "'7' is not a legal move" in played.stderr and "You lose." in played.stderr
    assert json.loads(played.stdout)["returns"] == [1]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("opponent=random", "games of two seats"),
        ("self_play.window=3", "games of two seats"),
        ("task=Nim opponent=minmax", "Did you mean minimax"),
        ("task=Nim opponent=random self_play.window=3", "only if opponent is self"),
        ("task=Nim algo=random self_play.window=3", "has a network to take snapshots of"),
        ("task=Nim eval.opponent=self", "only for training"),
        ("task=TicTacToe pipeline.stack=2", "two seats' views"),
        ("task=Nim algo=a2c trainer=async", "trainer=async cannot take the game task=Nim"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(rlrun.BadInput, match=message):
        rlrun.train(*overrides.split())
    assert not Path("outputs").exists()


def test_in_a_sweep_a_games_settings_go_only_to_games():
    settings = "algo=random", "opponent=minimax,random", "eval.opponent=minimax"
    jobs = compose_jobs(design_of(["task=Nim,CartPole-v1", *settings], Library()), Library())
    assert sorted((job.config["task"], job.config["opponent"], job.config["eval"]["opponent"]) for job in jobs) == [
        ("CartPole-v1", "self", "random"),
        ("Nim", "minimax", "minimax"),
        ("Nim", "random", "minimax"),
    ]
    with pytest.raises(rlrun.BadInput, match="games of two seats"):
        compose_jobs(design_of(["task=Acrobot-v1,CartPole-v1", *settings], Library()), Library())


def test_an_appraisal_that_is_no_number_fails_the_run():
    with pytest.raises(rlrun.RunFailed, match=r"appraise.* NaN or infinite"):
        rlrun.train(f"task={Path(__file__).with_name('made_up.py')}:Unappraisable", *RANDOM, "opponent=minimax")


def test_games_that_the_opening_decides_are_drawn_again(monkeypatch, capsys):
    run = rlrun.train("task=Nim", *RANDOM, "steps=10")
    games = run.play("eval.opening=6", episodes=50, opponent="minimax")
    assert len(games["episode"]) == 50 < games["episode"].max() and games["episode_length"].min() == 6 + 2
    with pytest.raises(rlrun.BadInput, match=r"Lower eval\.opening"):
        run.play("eval.opening=20")
    with pytest.raises(rlrun.RunFailed, match=r"Lower eval\.opening\.$"):
        rlrun.train("task=Nim", *RANDOM, "steps=10", "eval.opening=20")

    monkeypatch.setattr("builtins.input", lambda: "0")
    options = {"checkpoint": "last", "episodes": None, "seed": None, "opponent": None}
    assert human.play(run.trial("eval.opening=20", **options), 1) is None
    assert "does not count" in capsys.readouterr().out
    assert len(human.play(run.trial("eval.opening=3", **options), 1)["outcome"]) == 1
    said = capsys.readouterr().out
    assert said.count("The random opening plays") == 3 and said.rindex("opening plays") < said.index("policy plays")


def test_a_round_robin_names_the_runs_that_do_not_fit():
    for name, stones in ("a", 10), ("b", 11):
        rlrun.train("task=Nim", *RANDOM, "steps=10", f"env.params.stones={stones}", f"output={name}")
    assert "a cannot play b: b was trained on other spaces" in cli("eval", "a", "b", status=2).stderr
