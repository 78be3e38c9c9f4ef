"""Run directories with chosen scores and curves, which are quicker to write than to train."""

import itertools
import json
from pathlib import Path

import numpy as np

from rlrun.keys import nest
from rlrun.runs import directory
from rlrun.runs.tables import TableWriter

_numbers = itertools.count()


def write_run(score, seed=0, curve=None, status="finished", implied=None, error=False, **given):
    """`curve` maps steps to evaluations. Keys are written with __ for a dot. `implied` ones are a preset's.

    With `error`, the score and the curve are value errors.
    """
    given = {key.replace("__", "."): value for key, value in given.items()}
    values = {"task": "CartPole-v1", "algo": "dqn", "steps": 1000, "seed": seed} | (implied or {}) | given
    curve = curve or {values["steps"] // 4: 0.0, values["steps"] // 2: score / 2, values["steps"]: score}
    root, steps = Path(f"outputs/{next(_numbers):05d}"), np.array(list(curve))
    root.mkdir(parents=True)
    directory.write_config(
        root, nest({f"{key}.name" if key == "algo" else key: value for key, value in values.items()})
    )
    manifest = {"format": 1, "status": status, "error": "learning diverged", "score": score, "started": root.name}
    manifest |= {"steps": int(steps[-1]), "seconds": steps[-1] / 100, "task_source_hash": None, "input_hashes": {}}
    manifest |= {"score_is": "value_error"} if error else {}
    (root / "manifest.json").write_text(json.dumps(manifest | {"explicit": list(given), "features": implied or {}}))
    returns = np.array(list(curve.values()), float)
    evals = {"step": steps, "final": steps == steps[-1], "episode_return": returns}
    TableWriter(root, "evals", "id", 0).write({name: rows[: 0 if error else None] for name, rows in evals.items()})
    metrics = {"step": steps, "seconds": steps / 100, "episodes": steps // 10, "episode_return": returns - 1}
    metrics |= {"value_error": returns, "weight_1": returns + 1, "weight_2": -returns} if error else {}
    TableWriter(root, "metrics", "id", 0).write(metrics)
    return root


def write_runs(scores, **settings):
    return [write_run(float(score), seed, **settings) for seed, score in enumerate(scores)]
