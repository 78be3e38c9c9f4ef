import multiprocessing
import os
import random
import signal
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import rlrun
from rlrun import machine
from rlrun.jit import team
from rlrun.runs import checkpoints
from rlrun.trainers import loop
from rlrun.training import launch
from rlrun.training.signals import StopRequest
from tests.runs.variants import VARIANTS
from tests.support import (
    PROBES,
    QUICK,
    TABLES,
    assert_same_run,
    cli,
    config_of,
    manifest,
    probe,
    saved_steps,
    spawn,
    wait_until,
)


@pytest.fixture(params=VARIANTS)
def settings(request, pool):
    return *VARIANTS[request.param], f"env={pool}", "steps=3000", "eval.every=700"


def test_a_seed_gives_the_same_run_with_slices_of_any_length(settings, monkeypatch):
    first = rlrun.train(*settings)
    monkeypatch.setattr(loop, "SLICE_SECONDS", 1e-5)
    assert_same_run(first.path, rlrun.train(*settings, "checkpoint.seconds=0").path)
    other = rlrun.train(*settings, "seed=1")
    assert not {*first.episodes.episode_seed, *first.evals.episode_seed} & {
        *other.episodes.episode_seed,
        *other.evals.episode_seed,
    }


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "random"])
def test_threads_change_no_result(variant, monkeypatch):
    settings = *VARIANTS[variant], "steps=1500", "net.hidden=[40,33]"
    alone = rlrun.train(*settings, "threads=1")
    monkeypatch.setattr(team, "LEAST_WORK", 1)
    monkeypatch.setattr(machine, "cores", lambda: 16)
    for threads in 2, 3, "auto":
        assert_same_run(alone.path, rlrun.train(*settings, f"threads={threads}").path)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes_can_follow_a_threaded_run(method):
    settings = *QUICK, "steps=400", "net.hidden=[256,256]", "threads=2"
    first = rlrun.train(*settings)
    with multiprocessing.get_context(method).Pool(2) as workers:
        later = workers.starmap_async(rlrun.train, [settings] * 2).get(timeout=200)
    assert [run.manifest["fingerprint"] for run in later] == [first.manifest["fingerprint"]] * 2


def test_evaluation_and_recording_do_not_change_what_is_learned(pool):
    settings = *VARIANTS["qrdqn"], f"env={pool}", "steps=2000"
    plain = rlrun.train(*settings, "eval.episodes=0", "record.trajectories=none", "record.metrics_every=7", "threads=1")
    assert plain.manifest["fingerprint"] == rlrun.train(*settings, "eval.every=100").manifest["fingerprint"]
    assert plain.evals.empty and plain.trajectories.empty and plain.manifest["score"] is None


def test_extending_a_run_rewinds_nothing_and_replaces_its_final_evaluation(settings):
    short = rlrun.train(*settings, "steps=1250", "record.metrics_every=100")
    longer = rlrun.resume(short.path, "steps=3000")
    assert set(longer.evals.query("final").step) == {longer.manifest["steps"]}
    assert_same_run(longer.path, rlrun.train(*settings, "schedule_steps=1250", "record.metrics_every=100").path)


class RingsAfterOneTurn:
    asked = 0

    @property
    def rung(self):
        self.asked += 1
        return self.asked > 1


class StopsAt(StopRequest):
    def __init__(self, slices):
        super().__init__()
        self.slices = slices

    def signal_number(self):
        self.slices -= 1
        return signal.SIGINT * (self.slices < 0)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_stop_between_any_two_turns_of_the_loop_resumes_to_the_same_run(variant, pool, monkeypatch):
    settings = *VARIANTS[variant], f"env={pool}", "steps=500", "env.max_steps=40", "eval.every=0", "eval.episodes=1"
    whole = rlrun.train(*settings)

    def one_turn(pool, stages, agent, until, alarm):
        assert loop.advance(pool, stages, agent, until, RingsAfterOneTurn())

    monkeypatch.setattr("rlrun.trainers.sync.run_slice", one_turn)
    with pytest.raises(rlrun.Interrupted):
        launch.start(config_of(*settings, "output=run"), [], stop=StopsAt(62))
    for turns in 0, 1, 2, 3, 20, 41:
        with pytest.raises(rlrun.Interrupted):
            launch.resume(Path("run"), {}, stop=StopsAt(turns))
    assert_same_run(whole.path, rlrun.resume("run").path)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_at_random_moments_leave_whole_files_and_resume_to_the_same_run(pool, number):
    settings = *VARIANTS["qrdqn"], f"env={pool}", "eval.every=5000", "record.metrics_every=500", "schedule_steps=2e4"
    command = "train", *settings, "steps=1e7", "output=run", "checkpoint.seconds=0"  # It cannot end by itself.
    moments = random.Random(number)
    for _ in range(2):
        before, process = max(saved_steps("run"), 0), spawn(*command)
        wait_until(lambda before=before: saved_steps("run") > before, process)
        time.sleep(moments.uniform(0, 0.3))
        process.send_signal(number)
        errors = process.communicate()[1]
        for part in (part for name in TABLES for part in Path("run", name).iterdir()):
            pq.read_table(part, page_checksum_verification=True)
        assert (process.returncode, manifest("run")["status"]) == (128 + number, "interrupted")
        assert errors.splitlines()[-1] == "rlrun resume run"
        command = "resume", "run"
    steps = f"steps={checkpoints.read(Path('run'), 'last', 'state')['batch.steps'] + 3000}"
    cli("resume", "run", steps)
    assert_same_run("run", rlrun.train(*settings, steps).path)


@pytest.mark.parametrize(
    "huge", [("algo.updates=1e9",), ("eval.every=200", "eval.episodes=1e7", "eval.periodic_episodes=1e7")]
)
def test_a_signal_is_heard_inside_a_huge_round_of_updates_or_evaluation(huge):
    rlrun.train(*QUICK, "steps=200")  # Fills the cache.
    process = spawn("train", *QUICK, "steps=1e12", *huge, "output=run")
    wait_until(checkpoints.path_of(Path("run"), "best").exists, process)
    time.sleep(0.5)
    assert "Another process" in cli("resume", "run", status=2).stderr
    assert "occupied" in cli("train", "output=run", status=2).stderr
    process.terminate()
    assert process.wait(timeout=60) == 143 and 100 < manifest("run")["steps"] <= 200


def test_a_second_signal_abandons_the_save_and_the_run_still_resumes(monkeypatch):
    settings = *VARIANTS["dqn"], "steps=2000"
    write, calls = checkpoints.np.savez, []

    def signalled_write(file, **arrays):
        calls.append(file)
        if len(calls) in (2, 3):  # While writing the first `best`, and then the `last` that the first signal asks for.
            os.kill(os.getpid(), signal.SIGINT)
        write(file, **arrays)

    monkeypatch.setattr(checkpoints.np, "savez", signalled_write)
    with pytest.raises(rlrun.Interrupted):
        rlrun.train(*settings, "output=run")
    assert (manifest("run")["status"], manifest("run")["steps"]) == ("interrupted", 0)
    assert_same_run(rlrun.resume("run").path, rlrun.train(*settings).path)


def test_a_task_that_does_not_repeat_resumes_with_new_episodes_and_says_so(caplog, monkeypatch):
    monkeypatch.setattr(
        "rlrun.envs.gym.pool.GymPool.repeats_itself", lambda _: True
    )  # As if it had been stopped early.
    run = rlrun.train(*probe("Unseeded", "gym"), *QUICK, "steps=250")
    run = rlrun.resume(run.path, "steps=600")
    assert not run.manifest["exact"] and "new ones were started" in caplog.text
    assert run.trajectories.groupby("episode").size().tolist() == [200, 50, 200, 150]
    assert run.episodes.episode_length.tolist() == [200, 200]


def contents(path):
    return {file: file.read_bytes() for file in Path(path).rglob("*") if file.is_file()}


def test_a_resume_that_is_refused_or_has_nothing_to_do_changes_nothing():
    Path("task.py").write_text(PROBES.read_text())
    run = rlrun.train("env=gym", "task=task.py:GymChain", *QUICK, "steps=300")
    before = contents(run.path)
    rlrun.resume(run.path)
    for overrides, words in (("steps=200",), "behind"), (("algo.lr=1",), "only steps"), (("steps=x",), "whole number"):
        with pytest.raises(rlrun.BadInput, match=words):
            rlrun.resume(run.path, *overrides)
    Path("task.py").write_text(PROBES.read_text().replace("2.0 **", "3.0 **"))
    with pytest.raises(rlrun.BadInput, match="files behind task have changed"):
        rlrun.resume(run.path, "steps=900")
    assert contents(run.path) == before
