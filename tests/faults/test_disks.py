"""A disk that fills, a process that dies between two writes, and places that cannot be written."""

import contextlib
import errno
import os
import resource
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import rlrun
from rlrun.cli import reporting, training, tuning
from rlrun.errors import RunFailed
from rlrun.report.comparison import Options
from rlrun.runs import directory, files, tables
from tests.faults.form import LONG_KILLS
from tests.runs.variants import VARIANTS
from tests.support import QUICK, ROOT, assert_same_run, manifest

SETTINGS = *VARIANTS["dqn"], "steps=500", "eval.every=200"
FULL = os.strerror(errno.ENOSPC)


class Killed(BaseException):
    pass


class Disk:
    """Takes `room` more files. It then refuses as many as `refusals`, which can be few if others free some space."""

    def __init__(self, monkeypatch):
        self.written, self.room, self.refusals, self.kills = 0, float("inf"), float("inf"), False
        monkeypatch.setattr(os, "fsync", self.sync)

    def sync(self, descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            return
        if self.room <= 0 < self.refusals:
            self.refusals -= 1
            raise Killed if self.kills else OSError(errno.ENOSPC, FULL)
        self.written, self.room = self.written + 1, self.room - 1

    @contextlib.contextmanager
    def filling(self, room, refusals=float("inf"), kills=False):
        self.room, self.refusals, self.kills = room, refusals, kills
        yield
        self.room = float("inf")


@pytest.fixture
def disk(monkeypatch):
    return Disk(monkeypatch)


@contextlib.contextmanager
def files_of_at_most(size):
    """The write itself fails, part of the way through, in any library."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    ("pool", "fault", "short_stride"), [("batched", "death", 1), ("gym", "death", 3), ("batched", "full disk", 3)]
)
def test_a_fault_at_any_write_resumes_to_the_same_run(pool, fault, short_stride, disk, monkeypatch):
    settings, kills = (*SETTINGS, f"env={pool}"), fault == "death"
    monkeypatch.setattr(tables, "MOST_PENDING", 2)  # So that parts are written between checkpoints too.
    whole = rlrun.train(*settings)
    for count in range(0, disk.written, 1 if LONG_KILLS else short_stride):
        ending = pytest.raises(Killed) if kills else pytest.raises(RunFailed, match=rf"{count}/\S+: {FULL}, after")
        with disk.filling(count, refusals=1 if count % 2 == 0 else 99, kills=kills), ending:
            rlrun.train(*settings, f"output={count}")
        again = rlrun.resume(str(count)) if count else rlrun.train(*settings, "output=0")
        assert_same_run(whole.path, again.path)


def test_a_death_between_a_checkpoints_two_renames_goes_on_from_the_one_before(monkeypatch, caplog):
    run, replace = rlrun.train(*SETTINGS, "steps=300"), Path.replace

    def replace_or_die(path, target):
        if Path(target).name == "last.npz":
            raise Killed
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "replace", replace_or_die)
        rlrun.resume(run.path, "steps=500")
    assert_same_run(rlrun.resume(run.path).path, rlrun.train(*SETTINGS, "schedule_steps=300").path)
    assert "last.npz is missing, so the run goes back to the previous checkpoint, at step 300" in caplog.text


def test_a_finished_run_stays_finished_if_the_disk_refuses_its_extension(disk):
    run = rlrun.train(*SETTINGS)
    with disk.filling(0, refusals=1), pytest.raises(RunFailed, match=FULL):
        rlrun.resume(run.path, "steps=900")
    assert manifest(run.path) == run.manifest


def test_a_file_is_synced_before_its_rename_and_its_folders_before_the_next(monkeypatch):
    replace, synced, owed, renamed = Path.replace, set(), set(), []

    def sync(descriptor):
        synced.add(inode := os.fstat(descriptor).st_ino)
        owed.discard(inode)

    def checked_replace(path, target):
        if files.STAGING in path.parts:
            assert path.stat().st_ino in synced and not owed
            synced.remove(path.stat().st_ino)
            owed.add(target.parent.stat().st_ino)
            renamed.append(target.name)
        return replace(path, target)

    def noted_mkdir(path, *arguments, mkdir=Path.mkdir, **options):
        if path.name in (*tables.TABLES, "checkpoints") and not path.exists():
            owed.add(path.parent.stat().st_ino)
        mkdir(path, *arguments, **options)

    monkeypatch.setattr(os, "fsync", sync)
    monkeypatch.setattr(Path, "replace", checked_replace)
    monkeypatch.setattr(Path, "mkdir", noted_mkdir)
    rlrun.train(*SETTINGS)
    assert not owed and renamed.count("last.npz") == 2


@pytest.mark.usefixtures("jobs_in_this_process")
def test_a_sweep_on_a_full_disk_resumes_to_the_same_runs_and_keeps_an_extension(disk):
    with disk.filling(25), pytest.raises(OSError, match=rf"{FULL}.*s/runs\.parquet"):
        training.train([*SETTINGS, "seed=0,1", "launcher.jobs=1", "output=s"], None, True, False)
    finished = manifest("s/0")
    training.resume(Path("s"), [], False)
    assert finished["status"] == "finished" and manifest("s/0") == finished
    assert_same_run("s/1", rlrun.train(*SETTINGS, "seed=1").path)

    with disk.filling(1, kills=True), pytest.raises(Killed):  # Only the plan has heard of it.
        training.resume(Path("s"), ["steps=600"], False)
    training.resume(Path("s"), [], False)
    assert pd.read_parquet("s/runs.parquet")[["status", "steps"]].to_numpy().tolist() == [["finished", 600]] * 2


@pytest.mark.usefixtures("jobs_in_this_process")
def test_a_full_disk_costs_a_study_no_trial_and_a_damaged_database_is_named(disk):
    pytest.importorskip("optuna", reason="needs the tune extra")

    def tune(output):
        search = *QUICK, "steps=150", "algo.lr=interval(1e-4,1e-2)", "launcher.jobs=1", f"output={output}"
        tuning.start(list(search), None, trials=3, seeds=1, fresh_seeds=1)

    def trials(root):
        return [manifest(run)["fingerprint"] for run in directory.find_runs(Path(root))]

    tune("whole")
    with files_of_at_most(20_000), pytest.raises(RunFailed, match=r"s/study\.db: .*disk"):
        tune("s")
    with disk.filling(20), pytest.raises(RunFailed, match=rf"trials/0001/0\S+ {FULL}"):
        tuning.resume(Path("s"), {})
    tuning.resume(Path("s"), {})
    assert trials("s") == trials("whole") and len(set(trials("s"))) == 4
    assert Path("s/best.yaml").read_text() == Path("whole/best.yaml").read_text()

    for size, error, words in (5000, RunFailed, "malformed"), (0, rlrun.BadInput, "empty"):
        os.truncate("s/study.db", size)
        with pytest.raises(error, match=rf"study\.db.*{words}"):
            tuning.resume(Path("s"), {})


def test_a_recording_is_whole_or_absent(disk, monkeypatch):
    run = rlrun.train(*SETTINGS)
    for room in range(3):
        with disk.filling(room), pytest.raises(OSError, match=rf"{FULL}.*kept/"):
            run.play(record="kept")
        assert not list(Path("kept").rglob("*.parquet"))
    with monkeypatch.context() as patch, disk.filling(2, kills=True), pytest.raises(Killed):
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)  # A process that dies tidies nothing.
        run.play(record="kept")
    assert not Path("kept/trajectories").exists()
    assert run.play(record="kept")["episode_length"].sum() == len(pd.read_parquet("kept/trajectories"))


def write_page(run, file):
    reporting.show([run.path], Options(), "json", file, None, "curves")


def write_onnx(run, file):
    pytest.importorskip("onnx", reason="needs the onnx extra")
    run.export_onnx(file)


@pytest.mark.parametrize("write", [write_page, write_onnx])
def test_a_file_that_does_not_fit_leaves_the_one_before(write, disk):
    run, file = rlrun.train(*SETTINGS), Path("out/file")
    file.parent.mkdir()
    file.write_text("the one before")
    with disk.filling(0), pytest.raises(rlrun.BadInput, match=f"out/file cannot be written: {FULL}"):
        write(run, file)
    assert file.read_text() == "the one before" and list(file.parent.iterdir()) == [file]


def test_a_minari_dataset_that_would_fill_the_disk_is_refused(monkeypatch, tmp_path):
    pytest.importorskip("minari", reason="needs the minari extra")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    run = rlrun.train(*SETTINGS, "steps=100")
    size = sum(file.stat().st_size for file in run.export_minari("fits-v0").rglob("*"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(size, 0, size))
    with pytest.raises(rlrun.BadInput, match=r"no room for .*tight-v0"):
        run.export_minari("tight-v0")
    assert not Path("minari/tight-v0").exists()


def bound(*arguments, status=0, **environment):
    """The command line, without the privilege by which root writes anywhere."""
    unprivileged = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    command = [*unprivileged, sys.executable, "-m", "rlrun", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=inherited | environment)
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.mark.parametrize("cache", ["warm, elsewhere", *["in that home"] * bool(LONG_KILLS)])
def test_a_run_needs_to_write_neither_its_install_nor_its_home(cache):
    settings = "algo=random", "steps=100", "eval.episodes=2"
    whole, sealed = rlrun.train(*settings), Path("sealed").absolute()
    for folder in "rlrun", "conf", "experiments":
        shutil.copytree(ROOT / folder, sealed / folder)
    subprocess.run(["chmod", "-R", "a-w", sealed], check=True)
    before = set(sealed.rglob("*"))
    places = {"HOME": str(sealed), "PYTHONPATH": os.pathsep.join([str(sealed), os.environ.get("PYTHONPATH", "")])}
    places |= {"RLRUN_CACHE_DIR": ""} if cache == "in that home" else {}
    errors = bound("train", *settings, "output=run", **places)
    assert errors.count("cannot be written (Permission denied)") == (cache == "in that home")
    assert_same_run(whole.path, "run")
    refusal = bound("train", *settings, f"output={sealed}/run", status=2, **places)
    assert refusal == f"Error: output={sealed}/run cannot be made: Permission denied.\n"
    assert set(sealed.rglob("*")) == before


@pytest.mark.parametrize("sweep", [[], ["-m"]])
def test_the_command_line_names_the_file_and_the_cause_in_one_line(sweep):
    command = [sys.executable, "-B", "-m", "rlrun", "train", *sweep, *SETTINGS, "output=out"]
    rlrun.train(*SETTINGS)  # Fills the cache.
    with files_of_at_most(500):
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
    assert f"out/{'sweep' if sweep else 'config'}.yaml: {os.strerror(errno.EFBIG)}" in done.stderr
