"""Dask on a real scheduler and two workers, and Slurm's path through submitit's local executor. All on 127.0.0.1."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

import rlrun
from rlrun.launchers import slurm
from rlrun.launchers.shared import Probe, probe_for
from rlrun.launchers.workers import Workload
from tests.support import PROBES, QUICK, assert_same_run, cli, killed, manifest, probe, saved_steps, spawn, wait_until

GATED = *QUICK, "steps=5000", "checkpoint.seconds=0", f"listeners=['{PROBES}:Gate']"
FAULTY = "train", "-m", *probe("Fragile", "gym"), "algo=random", "steps=99", "env.params.fault=raise,exit,crash,none"
SLURM = "launcher=slurm", "launcher.executor=local"


@pytest.fixture
def dask_workers(tmp_path):
    """Their scheduler's address is in scheduler.json."""
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    file, started = tmp_path / "scheduler.json", []
    local = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard", "--scheduler-file", file

    def start(*arguments):
        command = sys.executable, "-m", "dask", *arguments, *local
        started.append(
            subprocess.Popen(command, cwd=tmp_path.parent, stderr=subprocess.DEVNULL, start_new_session=True)
        )

    try:
        start("scheduler", "--port", "0")
        wait_until(file.exists, started[0])
        start("worker", "--nthreads", "1")
        start("worker", "--nthreads", "1")
        with distributed.Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield started[1:]
    finally:
        for process in started:
            if process.returncode is None:
                killed(process)


def test_a_dask_worker_killed_in_mid_sweep_changes_no_result(dask_workers):
    dask = "launcher=dask", "launcher.scheduler_file=scheduler.json"
    Path("gate").mkdir()
    sweep = spawn("train", "-m", *GATED, "seed=range(3)", *dask, "output=s")
    wait_until(lambda: len([*Path("gate").iterdir()]) == 2, sweep)
    begun = {path: manifest(path.parent)["run_id"] for path in Path("s").glob("*/manifest.json")}
    killed(dask_workers[0])
    shutil.rmtree("gate")
    assert sweep.wait(200) == 0, sweep.stderr.read()
    assert all(manifest(path.parent)["run_id"] == run_id for path, run_id in begun.items()), "resumed, not restarted"
    for seed in range(3):
        assert_same_run(f"s/{seed}", rlrun.train(*GATED, f"seed={seed}").path)


def test_on_dask_a_crash_takes_no_other_job_and_ctrl_c_saves(dask_workers):
    dask = "launcher=dask", f"launcher.address={json.loads(Path('scheduler.json').read_text())['address']}"
    assert "3 of 4" in cli(*FAULTY, *dask, "output=faulty", status=1).stderr
    assert pd.read_parquet("faulty/runs.parquet").status.tolist() == ["failed"] * 3 + ["finished"]
    sweep = spawn("train", "-m", *GATED, "steps=1e9", "seed=range(5)", *dask, "output=s")
    wait_until(lambda: sum(saved_steps(f"s/{job}") > 0 for job in range(5)) == 2, sweep)
    sweep.send_signal(signal.SIGINT)
    assert sweep.wait(60) == 130
    assert sorted(pd.read_parquet("s/runs.parquet").status) == ["interrupted"] * 2 + ["pending"] * 3


def test_tune_runs_on_a_dask_cluster_of_its_own():
    pytest.importorskip("distributed", reason="needs the dask extra")
    pytest.importorskip("optuna", reason="needs the tune extra")
    few = "--trials=2", "--seeds=1", "--fresh-seeds=2"
    study = spawn("tune", *QUICK, "steps=200", "algo.lr=interval(0.001,0.01)", "launcher=dask", "output=t", *few)
    wait_until(Path("t/study.db").exists, study)
    listening = [each.laddr.ip for each in psutil.Process(study.pid).net_connections() if each.status == "LISTEN"]
    assert study.wait(200) == 0, study.stderr.read()
    assert Path("t/best.yaml").exists() and set(listening) == {"127.0.0.1"}


def test_a_cluster_that_cannot_see_the_files_is_refused_with_nothing_written(tmp_path):
    with probe_for(Workload(tmp_path, [tmp_path], 1, 1)) as check:
        assert check() is None
        assert "cannot see" in Probe([*check.paths, tmp_path / "data.csv"], check.digest)()
        assert "another version" in Probe(check.paths, "0")()
    assert "shared file system" in check()

    pytest.importorskip("submitit", reason="needs the slurm extra")
    hide = "launcher.setup=['rm s/.probe-*']"  # The node then sees the folder as one that is not shared.
    assert "shared file system" in cli("train", "-m", *SLURM, hide, "output=s", status=2).stderr
    assert not Path("s").exists()


def test_slurms_warning_saves_and_the_requeued_job_resumes():
    pytest.importorskip("submitit", reason="needs the slurm extra")
    Path("gate").mkdir()
    sweep = spawn("train", "-m", *GATED, "checkpoint.seconds=1e4", "seed=0", *SLURM, "output=s")
    wait_until(lambda: any(Path("gate").iterdir()), sweep)
    os.kill(int(next(Path("gate").iterdir()).name), signal.SIGUSR2)
    shutil.rmtree("gate")
    wait_until(lambda: (manifest("s/0")["status"], saved_steps("s/0")) == ("interrupted", 2000), sweep)
    assert sweep.wait(200) == 0, sweep.stderr.read()
    assert any("Requeued job" in log.read_text() for log in Path("s/slurm").glob("*.out"))
    assert_same_run("s/0", rlrun.train(*GATED).path)
    before = manifest("s/0")
    Path("s/runs.parquet").unlink()
    cli("resume", "s")
    assert manifest("s/0") == before and Path("s/runs.parquet").exists()


def test_ctrl_c_saves_the_jobs_of_the_local_executor():
    pytest.importorskip("submitit", reason="needs the slurm extra")
    Path("gate").mkdir()
    sweep = spawn(
        "train", "-m", *GATED, "steps=1e9", "record.metrics_every=2000", "checkpoint.seconds=1e4", *SLURM, "output=s"
    )
    wait_until(lambda: any(Path("gate").iterdir()), sweep)
    os.killpg(sweep.pid, signal.SIGINT)
    shutil.rmtree("gate")
    assert sweep.wait(60) == 130 and saved_steps("s/0") >= 2000 and "Traceback" not in sweep.stderr.read()


def test_on_slurm_a_crash_takes_no_other_job():
    pytest.importorskip("submitit", reason="needs the slurm extra")
    errors = cli(*FAULTY, *SLURM, "launcher.check=false", "output=s", status=1).stderr
    assert all(reason in errors for reason in ("3 of 4", "ZeroDivisionError", "SystemExit", "crashed"))


def test_the_settings_reach_sbatch(tmp_path, monkeypatch):
    pytest.importorskip("submitit", reason="needs the slurm extra")
    for command in "sbatch", "srun":
        Path(command).write_text('#!/bin/sh\ncp "$1" submitted.sh\necho Submitted batch job 7\n')
        Path(command).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    settings = slurm.Settings(jobs=2, minutes=9, cpus=4, partition="short", sbatch={"account": "a b"}, check=False)
    with settings.open(Workload(tmp_path, [], 3, 1)) as queue:
        assert [job.job_id for job in queue.submit([None] * 3)] == ["7_0", "7_1", "7_2"]
        queue.live.clear()
    flags = "--array=0-2%2", "--time=9", "--cpus-per-task=4", "--partition=short", "--account='a b'", "--signal=USR2@90"
    assert all(f"#SBATCH {flag}\n" in Path("submitted.sh").read_text() for flag in (*flags, "--mem=2048M"))
