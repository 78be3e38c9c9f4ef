"""Reads runs as plain data."""

import contextlib
import fnmatch
import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rlrun.errors import BadInput, first_line
from rlrun.keys import SAME, Values, as_overrides
from rlrun.report.statistics import Array
from rlrun.runs import directory, results
from rlrun.runs.tables import column_names, read_columns

NEUTRAL = {"seed", "output", "threads", "tuned", "experiment", "variant", "trial", "record", "checkpoint"}
NEUTRAL |= {"env.workers", "env.timeout", "env.max_faults"}
"""Keys and sections that change no score, or whose effect shows in other keys."""
_PLAIN = {"skip": 1, "max_pool": False, "crop": None, "resize": None, "grey": False, "stack": 1, "scale": None}
ADDED: list[tuple[str, tuple[str, ...], Values]] = [
    ("env", (), {"trainer": "sync", "eval.env": None, "pipeline": "plain", "pipeline.clip_reward": False}),
    ("env", (), {f"pipeline.{name}": value for name, value in _PLAIN.items()}),
    ("env", (), {"stop.episodes": None, "pipeline.pictures": None, "eval.lesson": "final"}),
    ("env", (), {"opponent": "self", "opening": 0, "eval.opponent": "random", "eval.opening": None}),
    ("env", (), {"self_play.window": 10, "self_play.every": "auto", "self_play.latest": 0.5}),
    ("env", (), {"demos": None, "init_from": None, "imitation.best": 1.0, "imitation.cloning": "auto"}),
    ("env", (), {"imitation.fade": 0.5, "imitation.prefill": True, "reward.task": 1.0, "reward.gail": 0.0}),
    ("env", (), {"reward.curiosity": 0.0, "reward.rnd": 0.0, "reward.lr": 3e-4, "reward.hidden": [64, 64]}),
    ("net", (), {"net.embedding": 8}),
    ("env", ("gym",), {"env.wrappers": []}),
    ("net", (), {"net.precision": "float32", "net.memory": "none", "net.memory_size": 64, "net.sequence": 16}),
    ("algo", ("dqn", "qrdqn"), {"algo.burn_in": 8}),
]
"""What older runs had without saying so, if they had this group and, where some are named, one of these options."""
DAMAGE = KeyError, TypeError, ValueError, OverflowError, OSError, pa.ArrowException
EVALUATION = "eval"
"""The column of a run's mean return in evaluations."""
VALUE_ERROR = "value_error"
"""A column of the metrics, and the one sort of score for which lower is better."""
RATING = "elo"

Series = tuple[Array, Array]
Columns = dict[str, list[str]]
ALWAYS_READ = {
    "metrics": ["step", "seconds", "episodes", VALUE_ERROR, RATING],
    "evals": ["step", "final", "episode_return"],
}


@dataclass(frozen=True)
class Problem:
    path: str
    reason: str


@dataclass(frozen=True)
class StoredRun:
    path: Path
    config: dict[str, Any]
    manifest: dict[str, Any]
    settings: Values  # Those that can change its score.
    explicit: set[str]
    variants: list[str]
    seed: int
    score: float | None
    steps: int
    seconds: float
    metrics: dict[str, Array]
    episodes: dict[str, Array]
    evaluations: Series
    """Steps, and the mean return or the value error at each."""

    @property
    def score_is(self) -> str:
        return score_is(self.manifest)

    @property
    def finished(self) -> bool:
        return self.manifest["status"] == "finished"

    @property
    def identity(self) -> str:
        return as_text(self.settings)

    def seconds_at(self, steps: Array) -> Array:
        known, seconds = [np.append(0, self.metrics.get(name, [])) for name in ("step", "seconds")]
        return np.interp(steps, known, seconds)


def score_is(manifest: dict[str, Any]) -> str:
    return VALUE_ERROR if manifest.get("score_is") == VALUE_ERROR else "return"


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """A * in a column's name stands for anything."""
    return fnmatch.filter(names, pattern) if "*" in pattern else [name for name in names if name == pattern]


def as_text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)


def read_runs(paths: Iterable[Path], columns: Columns) -> tuple[list[StoredRun], list[Problem]]:
    """The finished and the failed runs, with these columns of their tables, and all that have no score to give."""
    places = {run.resolve(): run for root in paths for run in _places(root)}.values()
    found = {path: _try(path, columns) for path in places}
    for sweep in {path.parent for path, run in found.items() if isinstance(run, str)}:
        with contextlib.suppress(*DAMAGE):
            found |= _failed_at_once(sweep, found)
    runs, problems = [run for run in found.values() if isinstance(run, StoredRun)], []
    for path, run in found.items():
        if isinstance(run, str) or not run.finished:
            problems.append(Problem(str(path), run if isinstance(run, str) else f"failed: {run.manifest.get('error')}"))
    return runs, problems


def _places(root: Path) -> Iterator[Path]:
    """With those of a sweep's jobs that have not started."""
    for path in directory.find_runs(root, with_sweeps=True):
        if not (path / directory.SWEEP).is_file():
            yield path
            continue
        try:
            yield from (path / name for name in _job_names(path) if not directory.is_run(path / name))
        except DAMAGE:
            yield path


def _job_names(sweep: Path) -> list[str]:
    """Its results name them as its plan does, and load faster."""
    if (sweep / directory.RESULTS).is_file():
        return [row["path"] for row in results.read_results(sweep, ["path"])]
    return [job["name"] for job in directory.read_plan(sweep, directory.SWEEP)["jobs"]]


def _failed_at_once(sweep: Path, found: dict[Path, StoredRun | str]) -> dict[Path, StoredRun]:
    """A job that failed before it had a directory is on record only in its sweep. Its siblings know its hashes."""
    errors = results.failed_at_once(sweep)
    siblings = [run for path, run in found.items() if path.parent == sweep and isinstance(run, StoredRun)]
    failed = {}
    for job in (job for job in directory.read_plan(sweep, directory.SWEEP)["jobs"] if job["name"] in errors):
        alike = (
            run.manifest for run in siblings if all(run.config[key] == job["config"][key] for key in ("task", "env"))
        )
        manifest: dict[str, Any] = next(alike, {"task_source_hash": None, "input_hashes": {}}) | {
            "explicit": job.get("explicit", [])
        }
        kin = (run.score_is for run in siblings if run.config["algo"]["name"] == job["config"]["algo"]["name"])
        manifest |= {"score_is": next(kin, "return")}
        manifest |= {"status": "failed", "error": errors[job["name"]], "score": None, "steps": 0, "seconds": 0}
        failed[sweep / job["name"]] = _stored(sweep / job["name"], job["config"], manifest | {"fingerprint": None}, {})
    return failed


def _try(path: Path, columns: Columns) -> StoredRun | str:
    if not path.exists():
        return "not started"
    if (path / directory.SWEEP).is_file():
        return (
            f"unreadable: the sweep's list of jobs is damaged, so any that are missing go unseen. {_why_unlisted(path)}"
        )
    try:
        manifest = directory.read_manifest(path)
        if manifest["status"] not in ("finished", "failed"):
            return f"unfinished ({manifest['status']})"
        names = ALWAYS_READ | columns if manifest["status"] == "finished" else {}
        tables = {name: _read(path, name, columns.get(name, [])) for name in names}
        return _stored(path, directory.read_config(path), manifest, tables)
    except DAMAGE as error:
        return f"unreadable: {_cause(error)}"


def _why_unlisted(sweep: Path) -> str:
    try:
        _job_names(sweep)
    except DAMAGE as error:
        return _cause(error)
    return ""


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, BadInput) else first_line(error)


def _read(path: Path, table: str, wanted: list[str]) -> dict[str, Array]:
    if patterns := [name for name in wanted if "*" in name]:
        wanted = [name for pattern in patterns for name in matching(pattern, column_names(path, table))]
    return read_columns(path, table, ALWAYS_READ.get(table, []) + [name for name in wanted if name != "run_id"])


def _stored(path: Path, tree: dict[str, Any], manifest: dict[str, Any], tables: dict[str, Any]) -> StoredRun:
    finished = manifest["status"] == "finished"
    config = as_overrides(tree)
    score = None if manifest["score"] is None or not finished else float(manifest["score"])
    if not math.isfinite(score or 0):
        raise BadInput(f"its score is {score}.")
    played, metrics = score_is(manifest) != VALUE_ERROR, tables.get("metrics", {})
    if score is not None and played and not np.any(tables["evals"].get("final")):
        raise BadInput("its final evaluation is missing from evals.")
    return StoredRun(
        path,
        tree,
        manifest,
        _settings(config, manifest),
        _explicit(manifest),
        str(config["variant"]).split(SAME) if config.get("variant") else [],
        int(config["seed"]),
        score,
        int(manifest["steps"]),
        float(manifest["seconds"]),
        metrics,
        tables.get("episodes", {}),
        _mean_returns(tables.get("evals", {})) if played or not metrics else (metrics["step"], metrics[VALUE_ERROR]),
    )


def is_neutral(key: str) -> bool:
    return key in NEUTRAL or key.partition(".")[0] in NEUTRAL


def _settings(config: Values, manifest: dict[str, Any]) -> Values:
    settings = {key: value for key, value in config.items() if not is_neutral(key)}
    for group, options, added in ADDED:
        if group in config and (config[group] in options or not options):
            settings |= {key: value for key, value in added.items() if key not in config}
    if settings.get("stop.score") is None:
        settings = {
            key: value for key, value in settings.items() if key not in ("eval.every", "eval.periodic_episodes")
        }
    # The source's hash tells two files apart, so the way to a file does not matter.
    for key in {"task", "algo"} & settings.keys():
        name = str(settings[key])
        settings[key] = name.rpartition("/")[2] if ".py:" in name else name
    settings["steps"], settings["task_source_hash"] = int(config["steps"]), manifest["task_source_hash"]
    return settings | {f"{key}_hash": digest for key, digest in dict(manifest["input_hashes"]).items()}


def _explicit(manifest: dict[str, Any]) -> set[str]:
    """Older manifests have only the command."""
    with contextlib.suppress(KeyError):
        return set(map(str, manifest["explicit"]))
    return {str(word).lstrip("+").partition("=")[0] for word in manifest["command"]}


def _mean_returns(evals: dict[str, Array]) -> Series:
    """Where a periodic evaluation falls on the last step, the final one stands for it."""
    if not evals:
        return np.zeros(0), np.zeros(0)
    kept = evals["final"] | ~np.isin(evals["step"], evals["step"][evals["final"]])
    steps, which, counts = np.unique(evals["step"][kept], return_inverse=True, return_counts=True)
    return steps, np.bincount(which, evals["episode_return"][kept], len(steps)) / counts
