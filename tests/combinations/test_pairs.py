"""Every pair in the table, as far as a plan, which compiles nothing."""

import itertools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rlrun
from docs.write_combinations import page
from rlrun.config.combinations import traits_of
from rlrun.config.compose import open_spaces
from rlrun.export import onnx
from rlrun.jit import host, saved_state
from rlrun.runs import checkpoints, directory
from rlrun.training import launch
from rlrun.training.manifest import new_manifest
from rlrun.training.plan import Plan
from tests.combinations import rows
from tests.combinations.runs import config_from, label, need_extras, train_and_check, without_parent
from tests.support import ROOT

REFUSAL = r"cannot take|cannot vary|has no effect|has an effect only if|takes no pipeline|has no network to export"
NO_SUCH_TASK = r"task=(Solo|Duel) is not|has only task=weiss|listed=True needs"


@pytest.fixture(autouse=True)
def on_any_cpu_with_nothing_compiled(request, monkeypatch):
    if "trains" not in request.node.name:
        monkeypatch.setattr(host, "HAS_BFLOAT16", True)
        monkeypatch.setattr("rlrun.jit.routines.link", lambda function, *_: pytest.fail(f"{function} was compiled"))


def make_up_demos(row):
    spaces = open_spaces(config_from(rows.task_of(row) | {"algo.name": "random"}))
    obs = {".".join(("obs", *field.keys)): [np.zeros(field.space.size)] for field in spaces.obs.fields}
    action = np.clip(0, spaces.action.low, spaces.action.high).ravel()
    ending = {"episode": [0], "t": [0], "reward": [0.0], "terminated": [True]}
    pd.DataFrame(obs | {"action": [action]} | ending).to_parquet("shown")


def make_up_parent(values):
    """A run that has not begun."""
    plan, root = Plan(config_from(without_parent(values)), Path.cwd()), Path("parent")
    weights = {**plan.config.algo.learner(plan.supplies).weights(), **saved_state({"encoder": plan.supplies.encoder})}
    root.mkdir()
    directory.write_config(root, plan.config.to_tree())
    directory.write_manifest(root, new_manifest(plan, []))
    checkpoints.write(root, "last", {"policy": weights})


def test_each_allowed_pair_is_in_some_row():
    covered = {pair for row in rows.covering_rows() for pair in itertools.combinations(row, 2)}
    assert covered == {*rows.ALLOWED} - {*rows.UNTESTED}


@pytest.mark.parametrize("row", rows.covering_rows(), ids=label)
def test_a_row_is_accepted_as_what_it_says(row):
    need_extras(row)
    values = rows.settings_of(row)
    if "demos" in values:
        make_up_demos(row)
    if "init_from" in values:
        make_up_parent(values)
    plan = Plan(config_from(values), Path.cwd())
    assert rows.names(traits_of(plan.config, plan.task)) == rows.names(row) - {"onnx"}
    assert plan.supplies.encoder.drifts == ("normalize.obs" in rows.names(row))


@pytest.mark.parametrize("pair", rows.FORBIDDEN, ids=label)
def test_a_forbidden_pair_is_refused_with_nothing_written(pair):
    need_extras(row := rows.row_with(pair))
    values = rows.settings_of(row)
    if "init_from" in values:
        make_up_parent(rows.settings_of(rows.completed([rows.NAMED["algo=sarsa"]])))
    before = sorted(Path().rglob("*"))
    with pytest.raises(rlrun.BadInput) as refusal:
        config = config_from(values)
        if "onnx" in rows.names(pair):
            onnx.write(Path("policy.onnx"), config, open_spaces(config), Path(), {})
        else:
            launch.start(config, [])
    assert re.search(f"{REFUSAL}|{NO_SUCH_TASK}", str(refusal.value)) and "\n" not in str(refusal.value)
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize(
    "words",
    [
        "algo=td3 trainer=threaded",
        "algo=qrdqn trainer=threaded replay=prioritized",
        "algo=a2c multi-discrete masks init_from",
        "algo=sac prefill gail normalize.reward",
        "algo=ppo multi-binary memory onnx",
        "algo=bc unbounded stacking",
    ],
)
def test_it_trains_and_evaluates(words):
    """`make combinations` does this for all the rows."""
    train_and_check(rows.completed([rows.NAMED[name] for name in [*words.split(), "normalize.obs"]]))


def test_the_page_matches_the_code():
    assert (ROOT / "docs/combinations.md").read_text("utf-8") == page(), "run python docs/write_combinations.py"
