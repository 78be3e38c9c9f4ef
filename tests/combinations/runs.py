"""Takes a row of the covering array through training, evaluation and export."""

import math
import os
from pathlib import Path

import numpy as np
import pytest

import rlrun
from rlrun.config.compose import compose_run
from rlrun.config.library import Library
from rlrun.contract import Spaces
from rlrun.contract.spaces import nested
from rlrun.jit import host
from rlrun.training import launch
from tests.combinations.rows import STEPS, names, settings_of, task_of

LIBRARY = Library()
EXTRAS = {"env=envpool": "envpool", "env=pettingzoo": "pettingzoo", "env=weiss": "weiss_sim"}


def label(row):
    return ",".join(trait.name.rpartition("=")[2] for trait in row)


def need_extras(row):
    for name in names(row) & EXTRAS.keys():
        pytest.importorskip(EXTRAS[name], reason=f"needs the {name.removeprefix('env=')} extra")


def config_from(values):
    return compose_run(values, LIBRARY)


def without_parent(values):
    return {key: value for key, value in values.items() if key != "init_from"}


def _train(values, output):
    return rlrun.load(launch.start(config_from(values | {"output": output}), []))


def train_and_check(row):
    need_extras(row)
    values, lacks_cpu = settings_of(row), "bfloat16" in names(row) and not host.HAS_BFLOAT16
    if lacks_cpu:  # The row's other pairs may be in no other.
        values["net.precision"] = "float32"
    if "demos" in values:
        _train(task_of(row) | {"algo.name": "random", "tuned": "none", "steps": STEPS, "eval.episodes": 0}, "shown")
    parent = _train(without_parent(values) | {"eval.episodes": 0}, "parent") if "init_from" in values else None
    run = _train(values, "run")

    assert run.manifest["status"] == "finished" and math.isfinite(run.manifest["score"]) and len(run.evals) == 2
    if {"net", "basis"} & run.config.keys():
        assert run.metrics.updates.iloc[-1] > 0
    if parent and parent.manifest["exact"]:
        assert run.manifest["fingerprint"] != parent.manifest["fingerprint"]
    if "env=envpool" not in names(row):  # It ignores seeds.
        assert run.evaluate().mean() == run.manifest["score"]
    if "onnx" in names(row):
        _check_export(run)
    if lacks_cpu:
        pytest.skip("passed in float32, and bfloat16 needs a CPU with AVX-512 BF16")


def _check_export(run):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    pytest.importorskip("onnx", reason="needs the onnx extra")
    onnxruntime = pytest.importorskip("onnxruntime", reason="needs the checks extra")
    run.export_onnx("policy.onnx")
    policy, spaces = run.policy(), Spaces.from_json(run.manifest["spaces"])
    seen, fields = run.trajectories.obs[:8], spaces.obs.fields
    arrays = [np.array([*map(f.pick, seen)], f.space.dtype).reshape(-1, *f.space.shape) for f in fields]
    feed = {".".join(("obs", *field.keys)): array for field, array in zip(fields, arrays, strict=True)}
    feed |= {"legal": np.tile(np.arange(spaces.choices) != 1, (8, 1))} if spaces.masked else {}
    feed |= {"memory": np.zeros((8, policy.memory_size), np.float32)} if policy.memory_size else {}
    [exported] = onnxruntime.InferenceSession(Path("policy.onnx")).run(["action"], feed)
    np.testing.assert_allclose(exported, policy.step(nested(fields, arrays), None, feed.get("legal"))[0], atol=1e-4)
