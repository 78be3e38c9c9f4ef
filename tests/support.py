import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rlrun
from rlrun.config.compose import compose_run
from rlrun.config.library import Library
from rlrun.config.overrides import parse
from rlrun.jit import host
from rlrun.training.assembly import Assembly
from rlrun.training.plan import Plan

ROOT = Path(__file__).parents[1]
PROBES = ROOT / "tests" / "probes.py"
TABLES = "metrics", "episodes", "evals", "trajectories"
QUICK = "tuned=none", "net.hidden=[16,16]", "algo.batch_size=16", "algo.learning_starts=100", "eval.episodes=3"
needs_bfloat16 = pytest.mark.skipif(not host.HAS_BFLOAT16, reason="needs a CPU with AVX-512 BF16")


def probe(name, pool="batched"):
    """The overrides that select a task of probes.py."""
    return f"env={pool}", f"task={PROBES}:{'Gym' * (pool == 'gym')}{name}"


def config_of(*overrides):
    return compose_run(parse(overrides), Library())


def assemble(*overrides):
    return Assembly(Plan(config_of(*overrides), Path.cwd())).lanes[0]


def cli(*arguments, status=0, **environment):
    done = subprocess.run(
        [sys.executable, "-m", "rlrun", *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    assert done.returncode == status, done.stderr
    return done


def spawn(*arguments):
    command = [sys.executable, "-m", "rlrun", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True)


def python(source, **environment):
    done = subprocess.run(
        [sys.executable, "-B", "-c", source], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def manifest(path):
    return json.loads((Path(path) / "manifest.json").read_text())


def wait_until(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None or condition(), process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def killed(process):
    """With all that it started."""
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def saved_steps(path):
    return manifest(path)["steps"] if (Path(path) / "manifest.json").exists() else -1


def assert_same_run(first, second, tables=TABLES):
    first, second = rlrun.load(first), rlrun.load(second)
    for key in "status", "steps", "score", "fingerprint", "best", "exact":
        assert first.manifest[key] == second.manifest[key], key
    for name in tables:
        ours, theirs = (
            getattr(run, name).drop(columns=["seconds", "run_id"], errors="ignore") for run in (first, second)
        )
        assert len(ours), name
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def assert_gradients_match(parameters, tensors):
    assert parameters.gradient.any()
    for name, gradient in parameters.named_gradient.items():
        np.testing.assert_allclose(gradient, tensors[name].grad, rtol=1e-3, atol=2e-5, err_msg=name)


def step_until_update(parts):
    parts.pool.start()
    while not parts.learner.wants_update():
        parts.learner.act()
        parts.stages.before_step()
        parts.pool.step()
        parts.learner.observe()
        parts.stages.after_step()
