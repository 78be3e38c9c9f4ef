"""Demonstrations from every source, and as tools really write them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rlrun
from rlrun.contract import Space, Spaces
from rlrun.demos.cells import Columns
from rlrun.demos.transitions import read
from tests.support import cli


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = "algo=random", "env.max_steps=20", "env.num_envs=3", "steps=150", "eval.episodes=3"
    return rlrun.train(*settings, f"output={tmp_path_factory.mktemp('demos')}/run")


def demos(run, path, best=1.0):
    return read(str(path), Path(), Spaces.from_json(run.manifest["spaces"]), best, outcomes=True, rewards=True)


def test_a_runs_rows_come_in_the_order_of_their_episodes_with_their_outcomes(run):
    found, rows = demos(run, run.path), run.trajectories.sort_values(["episode", "t"])
    assert (found.obs == np.stack(rows.obs)).all() and (found.action[:, 0] == rows.action).all()
    assert (found.continues == (rows.episode == rows.episode.shift(-1))).all()
    cut = (rows.truncated & ~rows.terminated).to_numpy()
    assert cut.any() and (found.final_obs[found.final_row[cut]] == np.stack(rows.final_obs[cut])).all()
    kept = run.episodes.episode_return.nlargest(-(-len(run.episodes) // 2))
    assert len(demos(run, run.path, best=0.5).obs) == kept.sum()


def as_lists(table):
    return table.assign(**{key: table[key].map(lambda row: row if row is None else row.tolist()) for key in OBS})


def wide(table):
    parts = [pd.DataFrame([[None] * 4 if row is None else row.tolist() for row in table[key]]) for key in OBS]
    return pd.concat(
        [table.drop(columns=OBS), *(p.add_prefix(f"{k}_") for p, k in zip(parts, OBS, strict=True))], axis=1
    )


def spreadsheet(table, file):
    text = wide(table).to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n").replace("True", "TRUE")
    Path(file).write_text(f"My episodes;;\r\n\r\n{text};;;;;;;;;;;;;;;;\r\n  \r\n", "utf-8-sig", newline="")


def tool(name):
    return pytest.importorskip(name, reason="needs the checks extra")


OBS = ["obs", "final_obs"]
WRITERS = {
    "shuffled.parquet": lambda table, file: table.sample(frac=1, random_state=0)[table.columns[::-1]].to_parquet(file),
    "retyped.parquet": lambda table, file: (
        as_lists(table).astype({"action": float, "t": "int8", "terminated": int, "reward": "float32"}).to_parquet(file)
    ),
    "named.parquet": lambda table, file: (
        table.assign(note="x", episode=table.episode.map("e{:03}".format)).rename(columns=str.upper).to_parquet(file)
    ),
    "wide.parquet": lambda table, file: wide(table).to_parquet(file),
    "lists.csv": lambda table, file: as_lists(table).to_csv(file),
    "spreadsheet.csv": spreadsheet,
    "polars.parquet": lambda table, file: tool("polars").from_pandas(table).write_parquet(file),
    "polars.csv": lambda table, file: tool("polars").from_pandas(wide(table)).write_csv(file),
    "duckdb.parquet": lambda table, file: tool("duckdb").from_df(table).write_parquet(file),
    "duckdb.csv": lambda table, file: tool("duckdb").from_df(table).write_csv(file),
}


@pytest.mark.parametrize("file", WRITERS)
def test_a_table_gives_the_same_however_it_was_written(run, file):
    WRITERS[file](run.trajectories, file)
    assert demos(run, file).digest == demos(run, run.path).digest


def test_arrays_as_numpy_prints_them_lose_only_their_last_digits(run):
    run.trajectories.to_csv("printed.csv")
    np.testing.assert_allclose(demos(run, "printed.csv").obs, demos(run, run.path).obs, atol=1e-7)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("action", 2, "column action, row 5 holds 2.0, outside the task's 0 to 1"),
        ("action", 0.5, "column action, row 5 .* whole numbers"),
        ("action", None, "column action, row 5 holds nothing"),
        ("obs", "[1, 2]", "column obs, row 5 .* has 4 numbers"),
        ("obs", "[1, 2, inf, 4]", "column obs, row 5 .* not finite"),
        ("obs", "[1 2 ... 4]", "column obs, row 5 .* cut short"),
        ("reward", "1,000", "column reward, row 5 .* two things"),
        ("reward", "(0.5)", "column reward, row 5 .* a minus"),
        ("reward", "1,250.5", "column reward, row 5 .* thousands separator"),
        ("reward", 1e300, "column reward, row 5 .* too large"),
        ("terminated", "maybe", "column terminated, row 5 holds 'maybe'"),
        ("t", 0, "column t, row 5 .* another row"),
    ],
)
def test_what_does_not_fit_is_refused_with_its_column_and_row(run, column, value, message):
    table = as_lists(run.trajectories).astype(object)
    table.loc[4, column] = value
    table.to_csv("bad.csv")
    with pytest.raises(rlrun.BadInput, match=message):
        demos(run, "bad.csv")


PLANE = Spaces(Space.box([-9, -9], [9, 9]), Space.discrete(2), masked=True)
TYPED = 'Obs_0;Obs_1;Action;Reward;Légende\n1e-3;"-2,5";1;{reward};à gauche\n'


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")])
def test_a_typed_table_gives_its_values(encoding, line_end):
    Path("démo.csv").write_text(TYPED.format(reward=1200), encoding, newline=line_end)
    found = read("démo.csv", Path(), PLANE, 1.0, outcomes=False, rewards=False)
    assert (found.obs == np.float32([[0.001, -2.5]])).all() and (found.action.item(), found.reward.item()) == (1, 1200)


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (TYPED.format(reward="1.200"), "utf-8", "column Reward, row 1 holds 1.200, whose point could mean two things"),
        (TYPED.format(reward=1), "cp1252", "not text in UTF-8"),
        ("obs;action;legal\n[0 0];1;[1 2]", "utf-8", "column legal, row 1 .* not a mask"),
    ],
)
def test_a_typed_table_that_could_be_misread_is_refused(text, encoding, message):
    Path("demo.csv").write_text(text, encoding)
    with pytest.raises(rlrun.BadInput, match=message):
        read("demo.csv", Path(), PLANE, 1.0, outcomes=False, rewards=False)


def test_a_small_file_of_more_numbers_than_memory_holds_is_refused(run, monkeypatch):
    pd.DataFrame({"action": np.zeros(10**6, np.int8)}).to_parquet("packed.parquet")
    monkeypatch.setattr("rlrun.machine.available_memory", lambda: 10**6)
    with pytest.raises(rlrun.BadInput, match=r"needs 3\.8 MiB of memory"):
        demos(run, "packed.parquet")


def test_the_best_episodes_cannot_be_told_without_their_time_limits(run):
    run.trajectories.drop(columns="truncated").to_parquet("open.parquet")
    with pytest.raises(rlrun.BadInput, match="no column truncated"):
        demos(run, "open.parquet", best=0.5)


def test_a_struct_is_read_from_its_printed_text():
    texts = ["{'arm': {'x': array([1., 2.], dtype=float32)}, 'x': 3}", "{'x': 6, 'arm': {'x': [4, 5]}}"]
    columns = Columns(pa.table({"obs": texts}))
    assert columns.get("obs.arm.x").matrix(2).tolist() == [[1, 2], [4, 5]]
    assert columns.get("obs.x").values.tolist() == [3, 6]


def test_eval_records_its_episodes(run):
    printed = cli("eval", run.path, "--episodes", 5, "--record", "kept").stdout
    rows, returns = pd.read_parquet("kept/trajectories"), run.evaluate(episodes=5)
    assert rows.groupby("episode").reward.sum().tolist() == returns.tolist() and f"{returns.mean():.6g}" in printed
    assert len(demos(run, "kept").obs) == returns.sum() and len(pd.read_parquet("kept/episodes")) == 5
    assert "occupied" in cli("eval", run.path, "--record", "kept", status=2).stderr


@pytest.mark.parametrize(
    "task",
    [("task=Pendulum-v1", "env.max_steps=9"), ("task=Catch", "env.params.cell=8"), ("env=gym", "task=Blackjack-v1")],
)
def test_a_minari_export_read_back_gives_the_same_transitions(task, monkeypatch, tmp_path):
    minari = pytest.importorskip("minari", reason="needs the minari extra")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    source = rlrun.train(*task, "algo=random", "env.num_envs=2", "steps=54", "eval.episodes=0")
    folder, rows = source.export_minari("mine/run-v0"), source.trajectories
    episodes = list(minari.load_dataset("mine/run-v0"))
    assert [episode.rewards.sum() for episode in episodes] == pytest.approx(source.episodes.episode_return.tolist())
    last = rows[rows.episode == source.episodes.episode.iloc[-1]]
    if "gym" not in task[0]:
        theirs = episodes[-1].observations.reshape(len(last) + 1, -1)
        assert (theirs == np.stack([*last.obs, last.final_obs.iloc[-1]])).all()
    ended = rows.assign(episode=rows.episode.map({e: i for i, e in enumerate(source.episodes.episode)}))
    ended.dropna(subset="episode").to_parquet("ended.parquet")
    assert demos(source, folder).digest == demos(source, "mine/run-v0").digest == demos(source, "ended.parquet").digest
    with pytest.raises(rlrun.BadInput, match="already has"):
        source.export_minari("mine/run-v0")
