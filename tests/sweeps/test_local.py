import json
import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd

import rlrun
from rlrun.runs import files
from tests.support import QUICK, assert_same_run, cli, manifest, probe, saved_steps, spawn, wait_until


def test_a_sweeps_job_is_the_same_as_that_run_alone():
    cli("train", "seed=0,1,2", *QUICK, "steps=1000", "output=sweep", "-m")
    runs = pd.read_parquet("sweep/runs.parquet")
    assert runs.seed.tolist() == [0, 1, 2] and runs.score.tolist() == [
        manifest(f"sweep/{job}")["score"] for job in runs.path
    ]
    assert_same_run("sweep/2", rlrun.train(*QUICK, "steps=1000", "seed=2").path)


def test_a_sweep_passes_on_its_jobs_notices():
    assert "nothing was learned" in cli("train", "-m", *QUICK, "steps=10").stderr


def test_a_job_that_raises_exits_or_crashes_takes_no_other_with_it():
    faults = "env.params.fault=raise,exit,crash,none"
    errors = cli(
        "train", "-m", *probe("Fragile", "gym"), "algo=random", "steps=99", faults, "output=s", status=1
    ).stderr
    assert all(reason in errors for reason in ("3 of 4", "ZeroDivisionError", "SystemExit", "crashed"))
    assert pd.read_parquet("s/runs.parquet").status.tolist() == ["failed"] * 3 + ["finished"]


def test_ctrl_c_checkpoints_a_sweep_and_resume_finishes_it_and_repeats_nothing():
    settings = *QUICK, "schedule_steps=1e4", "eval.every=0"
    process = spawn("train", "-m", *settings, "steps=1e7", "seed=0,1,2", "checkpoint.seconds=0", "output=sweep")
    wait_until(lambda: saved_steps("sweep/0") > 0, process)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait() == 130 and manifest("sweep/0")["status"] == "interrupted"
    steps = f"steps={max(saved_steps(f'sweep/{job}') for job in range(3)) + 1000}"
    cli("resume", "sweep", steps)
    for seed in 0, 2:
        alone = rlrun.train(*settings, steps, f"seed={seed}")
        assert_same_run(f"sweep/{seed}", alone.path)
    shutil.rmtree("sweep/2")
    untouched = manifest("sweep/0")
    longer = rlrun.resume("sweep/1", f"steps={alone.manifest['steps'] + 500}").manifest
    row = pd.read_parquet("sweep/runs.parquet").iloc[1]
    assert (row.steps, row.fingerprint) == (alone.manifest["steps"] + 500, longer["fingerprint"])
    Path("sweep/1/manifest.json").write_text(json.dumps(longer | {"status": "interrupted"}))
    cli("resume", "sweep")
    assert (manifest("sweep/1")["status"], manifest("sweep/1")["steps"]) == ("finished", longer["steps"])
    assert manifest("sweep/0") == untouched
    assert_same_run("sweep/2", alone.path)


def test_a_file_of_variants_runs_without_a_flag_and_its_names_label_the_report():
    Path("ablation.yaml").write_text("sweep: {seed: [0, 1]}\nvariants: {full: {}, no double: {algo.double: false}}")
    cli("train", "experiment=ablation.yaml", *QUICK, "steps=300", "output=sweep")
    assert pd.read_parquet("sweep/runs.parquet").variant.tolist() == ["full"] * 2 + ["no double"] * 2
    groups = rlrun.compare("sweep", baseline="full").groups.set_index("name")
    assert groups.runs.to_dict() == {"full": 2, "no double": 2} and groups.baseline["full"]


def test_a_job_that_fails_before_it_has_a_directory_marks_its_group():
    Path("flaky.py").write_text(
        "import itertools, multiprocessing, gymnasium\n"
        "made = itertools.count()\n"
        "def Flaky():\n"
        "    assert not (multiprocessing.parent_process() and next(made) == 0)\n"
        "    return gymnasium.make('CartPole-v1')\n"
    )
    sweep = "env=gym", "task=flaky.py:Flaky", "algo=random", "steps=9", "eval.episodes=1", "seed=0,1", "launcher.jobs=1"
    cli("train", "-m", *sweep, "output=s", status=1)
    found = rlrun.compare("s")
    assert not Path("s/0").exists() and "could not be made" in found.problems.reason.item()
    assert found.groups[["runs", "failed", "rank"]].to_numpy().tolist() == [[1, 1, None]]
    rlrun.resume("s/1", "steps=12")
    assert pd.read_parquet("s/runs.parquet")[["status", "steps"]].to_numpy().tolist() == [
        ["failed", 9],
        ["finished", 12],
    ]


def test_a_resume_waits_for_a_job_that_is_still_running_elsewhere():
    cli("train", "-m", "algo=random", "steps=100", "output=s")
    with files.locked(Path("s/0")):
        process = spawn("resume", "s", "steps=200")
        assert "will wait" in process.stderr.readline()
    assert process.wait(100) == 0 and saved_steps("s/0") == 200


def test_a_moved_sweep_resumes_from_another_folder():
    cli("train", "-m", "algo=random", "seed=0,1", "steps=100", "output=sweep")
    Path("elsewhere").mkdir()
    shutil.move("sweep", "elsewhere/renamed")
    os.chdir("elsewhere")
    cli("resume", "renamed", "steps=200", "launcher.jobs=1")
    assert [saved_steps(f"renamed/{job}") for job in "01"] == [200, 200] and not Path("../sweep").exists()


def test_processes_that_need_the_same_kernels_compile_each_once(tmp_path):
    # Only rlrun's log: numba's would fill a pipe that is not being read yet, and stall the holder of a lock.
    source = "import logging, rlrun; logging.basicConfig(); logging.getLogger('rlrun').setLevel('DEBUG')"
    source += "; rlrun.train('algo=random', 'steps=9')"
    environment = os.environ | {"RLRUN_CACHE_DIR": str(tmp_path / "cache")}
    both = [subprocess.Popen([sys.executable, "-c", source], stderr=subprocess.PIPE, env=environment) for _ in "ab"]
    compiled = Counter(line for each in both for line in each.communicate()[1].splitlines() if b":compiled " in line)
    assert compiled[b"DEBUG:rlrun.jit.linker:compiled BatchedPool.step"] == 1
    assert compiled.total() == len(list(tmp_path.glob("cache/*/kernel_*")))
