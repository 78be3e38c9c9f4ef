"""Scores for which lower is better, and the textbook's kinds of curve."""

from pathlib import Path

import pytest
from matplotlib.figure import Figure

import rlrun
from rlrun.cli import reporting
from rlrun.errors import BadInput
from rlrun.report.comparison import Options, Report
from rlrun.report.figures import Artist
from tests.report.made_up import write_run, write_runs


@pytest.fixture(autouse=True)
def walks():
    for algo, error in ("td", 0.1), ("mc", 0.3):
        write_runs([error] * 5, curve={100: 0.5, 500: 0.2 + error, 1000: error}, algo=algo, task="Walk", error=True)


def test_the_lowest_error_ranks_first_and_reaches_a_threshold_from_above():
    found = rlrun.compare(threshold=0.35, baseline="mc")
    groups = found.groups
    assert groups[["name", "rank", "score_is", "steps_to_threshold"]].to_numpy().tolist() == [
        ["algo=td", 1, "value_error", 500],
        ["algo=mc", 2, "value_error", 1000],
    ]
    assert groups.difference[0] == pytest.approx(-0.2)
    assert {*found.curves.y} == {"value_error"} and found.curves.iqm[:3].tolist() == pytest.approx([0.5, 0.3, 0.1])


def test_across_tasks_a_lower_error_is_an_improvement():
    for algo, error in ("td", 0.2), ("mc", 0.6):
        write_runs([error] * 5, algo=algo, task="CartPole-v1", error=True)
    assert rlrun.compare().methods.empty  # CartPole's own bounds are for returns.
    found = rlrun.compare(bounds={"Walk": (0, 1), "CartPole-v1": (0, 2)})
    assert found.methods.iqm.tolist() == pytest.approx([0.9, 0.7])
    assert found.improvements[["method", "probability"]].to_numpy().tolist() == [["algo=td", 1]]


@pytest.mark.parametrize("by", [(), "steps"])
def test_errors_and_returns_on_one_task_are_kept_apart(by):
    write_run(1.0, algo="sarsa", task="Walk")
    groups = rlrun.compare(by=by).groups
    assert {*zip(groups.task, groups.score_is, strict=True)} == {
        ("Walk", "return"),
        ("Walk (value error)", "value_error"),
    }


def test_a_run_from_before_stop_episodes_joins_its_group():
    write_run(0.1, 5, algo="td", task="Walk", error=True, implied={"env.name": "batched"})
    write_run(0.1, 6, algo="td", task="Walk", error=True, implied={"env.name": "batched", "stop.episodes": None})
    assert sorted(rlrun.compare().groups.runs) == [2, 5, 5]


def test_a_pattern_draws_a_panel_for_each_group_within_the_given_range(capsys):
    options = Options(y="weight_*", y_ranges=["-1:2"])
    drawn = []
    for panel in Artist(Report([Path("outputs")], options)).curves():
        panel(axes := Figure().add_subplot())
        drawn.append((axes.get_title(), [line.get_ydata()[-1] for line in axes.lines], axes.get_ylim()))
    assert drawn == [
        ("Walk, algo=td", pytest.approx([1.1, -0.1]), (-1, 2)),
        ("Walk, algo=mc", pytest.approx([1.3, -0.3]), (-1, 2)),
    ]
    reporting.show([Path("outputs")], Options(y="weight_*", y_ranges=["0:1"]), "table", None, None, "curves")
    printed = capsys.readouterr().out
    assert printed.count("weight_2") == 2 and "lower is better" in printed
    with pytest.raises(BadInput, match="not a column"):
        rlrun.compare(y="bias_*")


def test_a_curve_can_be_the_plain_mean():
    write_run(6.1, 5, algo="td", task="Walk", error=True)
    plain, robust = (rlrun.compare(y=y).curves.query("name == 'algo=td'").iloc[-1] for y in ("mean:value_error", None))
    assert (plain.iqm, robust.iqm, plain.ci_low) == pytest.approx((1.1, 0.1, 0.1)) and plain.ci_high > 2
