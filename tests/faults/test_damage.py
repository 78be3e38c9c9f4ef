"""Files that are cut short, altered or lost after they were written."""

import errno
import os
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import rlrun
from rlrun.cli import training
from rlrun.errors import Damaged
from rlrun.jit import cache
from rlrun.runs import checkpoints, directory
from rlrun.training import launch
from rlrun.training.listeners import Listener
from tests.faults.form import LONG_KILLS, SEED
from tests.runs.variants import VARIANTS
from tests.support import ROOT, assert_same_run, manifest

SETTINGS = *VARIANTS["dqn"], "schedule_steps=300", "eval.every=150"
LAST, PREVIOUS = "checkpoints/last.npz", "checkpoints/previous.npz"
EARLY, LATE, CLOSING = (
    "episodes/part-00000001.parquet",
    "trajectories/part-00000002.parquet",
    "evals/part-00000003.parquet",
)
TO_PREVIOUS, TO_LAST = "the previous checkpoint, at step 300", "the last checkpoint, at step 600"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Finished, with checkpoints at steps 300 and 600."""
    root = tmp_path_factory.mktemp("whole") / "run"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(root.parent))
        return rlrun.resume(rlrun.train(*SETTINGS, "steps=300", f"output={root}").path, "steps=600").path


@pytest.fixture
def run(whole):
    return Path(shutil.copytree(whole, "run"))


@pytest.fixture
def chance(request):
    return random.Random(f"{SEED} {request.node.name}")


def cut(file, chance):
    os.truncate(file, chance.randrange(file.stat().st_size - 1))


def flip(file, chance):
    """In the first array or page, since a bit elsewhere may mean nothing."""
    data = bytearray(file.read_bytes())
    if file.suffix == ".npz":
        place = data.index(b"NUMPY") + chance.randrange(128)
    else:
        first = pq.read_metadata(file).row_group(0).column(0)
        place = first.data_page_offset + first.total_compressed_size - 1
    data[place] ^= 1 << chance.randrange(8)
    file.write_bytes(data)


def lose(file, _):
    file.unlink()


def contents(root):
    return {file: file.read_bytes() for file in root.rglob("*") if file.is_file()}


@pytest.mark.parametrize("harm", [cut, flip, lose])
@pytest.mark.parametrize(
    ("names", "place"),
    [
        ([LAST], TO_PREVIOUS),
        ([LAST, PREVIOUS], "the start"),
        (["checkpoints/best.npz"], TO_LAST),
        ([CLOSING], TO_LAST),
        ([LATE], TO_PREVIOUS),
        ([EARLY], "the start"),
    ],
    ids=str,
)
def test_a_resume_goes_back_as_far_as_it_must_and_says_so(whole, run, harm, names, place, chance, caplog):
    for name in names:
        harm(run / name, chance)
    rlrun.resume(run)
    assert re.search(rf"run/{names[0]} is (damaged|missing).*, so the run goes back to {place}\.", caplog.text)
    assert_same_run(whole, run)
    assert {file.stem for file in (run / "checkpoints").iterdir()} == {"best", "last", "previous"}
    best = [checkpoints.fingerprint(checkpoints.read(root, "best", "policy")) for root in (whole, run)]
    assert best[0] == best[1]


def test_a_checkpoint_with_only_a_policy_is_no_footing(whole, run, caplog):
    shutil.copy(run / "checkpoints/best.npz", run / LAST)
    assert_same_run(whole, rlrun.resume(run).path)
    assert TO_PREVIOUS in caplog.text


class Dies(Listener):
    def on_start(self, start):
        raise KeyboardInterrupt


def test_a_mending_that_is_cut_short_keeps_the_finished_weights_and_can_go_on(whole, run, chance):
    cut(run / EARLY, chance)
    with pytest.raises(KeyboardInterrupt):
        launch.resume(run, {}, [Dies()])
    assert manifest(run)["steps"] == 0
    assert checkpoints.fingerprint(checkpoints.read(run, "former", "policy")) == manifest(whole)["fingerprint"]
    assert_same_run(whole, rlrun.resume(run).path)


def test_a_run_from_before_there_were_two_checkpoints_is_never_given_up(chance):
    run = Path(shutil.copytree(ROOT / "tests/runs/stored/format-1", "run"))
    cut(run / LAST, chance)
    before = contents(run)
    with pytest.raises(rlrun.BadInput, match=r"last\.npz is damaged.*\n.*cannot be made again.*another rlrun"):
        rlrun.resume(run)
    assert contents(run) == before | dict.fromkeys(run.glob(".lock"), b"")


@pytest.mark.parametrize("name", [EARLY, LATE])
def test_a_run_that_would_come_out_differently_keeps_its_weights(run, name, chance):
    directory.write_manifest(run, manifest(run) | {"exact": False, "inexact_reason": "its threads race"})
    cut(run / name, chance)
    before = contents(run)
    with pytest.raises(rlrun.BadInput, match=rf"{name} is damaged.*\n.*since its threads race"):
        rlrun.resume(run, "steps=900")
    assert contents(run) == before
    shutil.copy((run / name).with_name("part-00000000.parquet"), run / name)
    assert rlrun.resume(run, "steps=900").metrics.step.iloc[-1] == 900


def assert_refused_and_unchanged(run, words):
    before = contents(run)
    with pytest.raises(rlrun.BadInput, match=words):
        rlrun.resume(run)
    assert contents(run) == before


def test_an_inexact_run_does_not_go_back_to_its_checkpoint_at_step_0(chance):
    run = rlrun.train(*SETTINGS, "steps=300").path
    directory.write_manifest(run, manifest(run) | {"exact": False, "inexact_reason": "its threads race"})
    cut(run / LAST, chance)
    assert_refused_and_unchanged(run, "since its threads race")


def test_a_run_that_was_extended_past_an_early_stop_is_not_made_again(chance):
    run = rlrun.resume(rlrun.train(*SETTINGS, "steps=300", "stop.score=1").path, "steps=600").path
    cut(run / EARLY, chance)
    assert_refused_and_unchanged(run, "stopped early")


def test_a_table_that_was_removed_costs_no_checkpoint(run):
    shutil.rmtree(run / "trajectories")
    assert_refused_and_unchanged(run, "trajectories is missing")


def test_a_read_that_fails_for_a_moment_is_not_damage(run, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ESTALE, "Stale file handle")

    monkeypatch.setattr("rlrun.runs.tables.pq.ParquetFile", fail)
    assert_refused_and_unchanged(run, "cannot be read: Stale file handle")


@pytest.mark.parametrize(("lost", "kept"), [(EARLY, "last"), (LAST, "best")])
def test_an_unfinished_run_keeps_a_policy_while_it_is_made_again(whole, run, lost, kept, chance):
    directory.write_manifest(run, manifest(run) | {"status": "interrupted"})
    cut(run / lost, chance)
    with pytest.raises(KeyboardInterrupt):
        launch.resume(run, {}, [Dies()])
    policies = checkpoints.read(run, "former", "policy"), checkpoints.read(whole, kept, "policy")
    assert len(set(map(checkpoints.fingerprint, policies))) == 1
    assert_same_run(whole, rlrun.resume(run).path)
    assert not checkpoints.path_of(run, "former").exists()


@pytest.mark.parametrize("harm", [cut, lose])
@pytest.mark.parametrize("name", ["manifest.json", "config.yaml"])
def test_the_manifest_and_the_settings_are_restored_from_a_checkpoint(whole, run, name, harm, chance, caplog):
    harm(run / name, chance)
    with pytest.raises(rlrun.BadInput, match=rf"run/{name} is .* rlrun resume run$"):
        rlrun.load(run)
    assert name in rlrun.compare(whole, run).problems.reason.item()
    assert rlrun.resume(run).config == rlrun.load(whole).config
    assert re.search(rf"{name} is .*restored from the last checkpoint", caplog.text)
    assert_same_run(whole, run)


def test_settings_that_are_cut_at_the_end_of_a_line_do_not_pass_for_whole(run):
    lines = (run / "config.yaml").read_text().splitlines(keepends=True)
    (run / "config.yaml").write_text("".join(lines[:-3]))
    shutil.rmtree(run / "checkpoints")
    with pytest.raises(rlrun.BadInput, match=r"config\.yaml is damaged .*cut short.*no checkpoint has a copy"):
        rlrun.resume(run)


@pytest.mark.parametrize("harm", [cut, flip, lose])
def test_every_reader_names_the_file_and_the_way_to_mend_it(whole, run, harm, chance):
    early = "trajectories/part-00000001.parquet"
    for name in early, "metrics/part-00000001.parquet", LAST, "checkpoints/best.npz":
        harm(run / name, chance)
    stored = rlrun.load(run)
    readers = [(early, lambda: stored.trajectories), (early, stored.verify)]
    readers += [(early, lambda: rlrun.train("algo=bc", "demos=run"))]
    if harm is not flip:  # Whose bit is outside the policy, which is all that these read.
        readers += [(LAST, stored.evaluate), (LAST, lambda: rlrun.train(*SETTINGS, "init_from=run"))]
    for name, read in *readers, ("checkpoints/best.npz", lambda: stored.policy("best")):
        with pytest.raises(rlrun.BadInput, match=rf"run/{name} is (damaged|missing).* rlrun resume \S*run$"):
            read()
    assert "run/metrics/part-00000001.parquet is" in rlrun.compare(whole, run).problems.reason.item()


def test_no_flipped_bit_in_a_checkpoint_changes_what_is_read(chance):
    root, arrays = Path(), {"small": np.arange(3), "wide": np.ones((2, 600))}
    checkpoints.write(root, "best", {"other": {"first": np.zeros(1)}, "policy": arrays})
    file, noticed = checkpoints.path_of(root, "best"), 0
    sound = file.read_bytes()
    structure = [*range(700), *range(len(sound) - 400, len(sound))]  # Headers and the index, with a little data.
    bits = [(place, bit) for place in structure for bit in range(8)]
    for place, bit in bits if LONG_KILLS else chance.sample(bits, 400):
        file.write_bytes(sound[:place] + bytes([sound[place] ^ 1 << bit]) + sound[place + 1 :])
        try:
            assert checkpoints.fingerprint(checkpoints.read(root, "best", "policy")) == checkpoints.fingerprint(arrays)
        except Damaged:
            noticed += 1
    assert noticed


@pytest.mark.usefixtures("jobs_in_this_process")
def test_a_sweeps_own_files(chance):
    training.train([*SETTINGS, "steps=150", "seed=0,1", "output=s"], None, True, False)
    cut(Path("s/runs.parquet"), chance)
    assert "s/runs.parquet is damaged" in rlrun.compare("s").problems.reason.item()
    cut(Path("s/1/manifest.json"), chance)
    training.resume(Path("s"), [], False)
    assert pd.read_parquet("s/runs.parquet").status.tolist() == ["finished"] * 2
    plan = Path("s/sweep.yaml").read_text()
    Path("s/sweep.yaml").write_text(plan[: plan.rindex("- name:")])
    with pytest.raises(rlrun.BadInput, match=r"sweep\.yaml is damaged .*cut short"):
        training.resume(Path("s"), [], False)


@pytest.mark.parametrize("harm", ["cut", "flipped", "a folder"])
def test_a_damaged_or_unwritable_compile_cache_is_named_once(harm, monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("RLRUN_CACHE_DIR", str(tmp_path))
    entry, file = cache.Entry(None, [], b"machine code"), cache.folder() / "key"
    cache.write("key", entry)
    sound = file.read_bytes()
    file.unlink()
    if harm == "a folder":
        file.mkdir()
    else:
        file.write_bytes(sound[:-1] + (b"" if harm == "cut" else b"d"))
    assert cache.read("key") is cache.read("key") is None
    cache.write("key", entry)
    [message] = caplog.messages
    assert str(tmp_path) in message and ("cannot be written" if harm == "a folder" else "damaged") in message
    assert cache.read("key") == (None if harm == "a folder" else entry) and list(file.parent.iterdir()) == [file]
