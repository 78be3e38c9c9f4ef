"""What a manifest says of a run from its start, and whether a stored run still matches it."""

import functools
import platform
import secrets
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rlrun.contract import Spaces
from rlrun.errors import BadInput
from rlrun.jit import host
from rlrun.runs.directory import FORMAT
from rlrun.teaching.settings import SIGNALS
from rlrun.training.plan import Plan

RESULT_PACKAGES = "rlrun", "numba", "llvmlite", "numpy", "gymnasium"
"""Those whose versions can change a result."""


@functools.cache
def machine() -> dict[str, Any]:
    packages = {name: version(name) for name in (*RESULT_PACKAGES, "hydra-core", "pyarrow")}
    cpu = {"name": host.CPU, "architecture": platform.machine(), "vector_lanes": host.LANES}
    return {"versions": {"python": platform.python_version(), **packages}, "cpu": cpu}


def new_manifest(plan: Plan, command: list[str]) -> dict[str, Any]:
    config, unseeded = plan.config, plan.task.why_unseeded or plan.eval_task.why_unseeded
    inexact_reason = config.trainer.why_inexact or unseeded
    return {
        "format": FORMAT,
        "run_id": secrets.token_hex(8),
        "status": "running",
        "error": None,
        "steps": 0,
        "seconds": 0.0,
        "score": None,
        "score_is": "value_error" if plan.value_error else "return",
        "best": None,
        "longest_episode": 0,
        "fault_count": 0,
        "faults": [],
        "fingerprint": None,
        "exact": inexact_reason is None,
        "inexact_reason": inexact_reason,
        "started": datetime.now(UTC).isoformat(timespec="microseconds"),
        "command": command,
        "explicit": config.explicit,
        "origin": str(plan.origin),
        "spec_hash": plan.task.spaces.digest(),
        "task_source_hash": plan.task.source_hash,
        "task_data_hash": plan.task.data_hash,
        "input_hashes": plan.input_hashes,
        "features": {
            "masks": plan.task.spaces.masked,
            "double": getattr(config.algo, "double", False),
            "dueling": getattr(config.algo, "dueling", False),
            "n_step": getattr(config.algo, "n_step", 1) > 1,
            "prioritized_replay": config.names["replay"] == "prioritized",
            "layer_norm": config.net.layer_norm,
            "normalize_obs": plan.supplies.encoder.drifts,
            "normalize_reward": config.normalize.reward,
            "convolution": config.net.convolves,
            "memory": config.net.remembers,
            "pipeline": config.pipeline.is_on,
            "game": plan.company is not None,
            "self_play": plan.company is not None and plan.company.rival is None,
            "demos": config.demos is not None,
            "cloning": bool(plan.teacher.cloning) or config.algo.imitates,
            "prefill": plan.teacher.prefills,
            **{name: name in config.reward.strengths for name in SIGNALS},
            "samplers": any(each.is_random for each in plan.task.varied.values()),
            "curriculum": any(each.goals for each in plan.task.varied.values()),
            "init_from": config.run.init_from is not None,
            "bfloat16": config.net.precision == "bfloat16",
        },
        **machine(),
        "spaces": plan.task.spaces.to_json(),
    }


def origin_of(manifest: dict[str, Any]) -> Path:
    return Path(manifest["origin"])


def changed_inputs(manifest: dict[str, Any], hashes: dict[str, str | None], only_these: bool = False) -> str:
    """The settings whose files are not as they were, if any."""
    then = {"task": manifest["task_source_hash"], **manifest["input_hashes"]}
    return " and ".join(key for key in (hashes if only_these else then | hashes) if then.get(key) != hashes.get(key))


def check_spaces(manifest: dict[str, Any], task: str, spaces: Spaces, loosely: bool = False) -> None:
    if changes := spaces.changes_from(Spaces.from_json(manifest["spaces"]), loosely):
        raise BadInput(f"The spaces of task={task} have changed since the run began: {changes}.")


def check_unchanged(manifest: dict[str, Any], plan: Plan) -> None:
    check_spaces(manifest, plan.config.run.task, plan.task.spaces)
    if keys := changed_inputs(manifest, {"task": plan.task.source_hash, **plan.input_hashes}):
        raise BadInput(f"The files behind {keys} have changed since the run began. Restore them, or start a new run.")
    if manifest.get("task_data_hash", plan.task.data_hash) != plan.task.data_hash:
        raise BadInput("The task's arrays have changed since the run began. Restore their files, or start a new run.")


def changed_machine(manifest: dict[str, Any]) -> str | None:
    """Why a run that is resumed here may not be the one that it would have been."""
    now = machine()
    changes = [name for name in RESULT_PACKAGES if manifest["versions"].get(name) != now["versions"][name]]
    changes += ["kind of CPU"] if manifest["cpu"] != now["cpu"] else []
    return f"it was resumed with another {' and '.join(changes)}" if changes else None
