"""runs.parquet: one row of settings, status and score for each job."""

import contextlib
import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rlrun.errors import BadInput
from rlrun.keys import as_overrides
from rlrun.runs import directory, files
from rlrun.sweeps.jobs import Job, Sweep


def outcome(root: Path) -> dict[str, Any]:
    """What the job's manifest says, if it has one."""
    with contextlib.suppress(BadInput):
        manifest = directory.read_manifest(root)
        return {key: manifest[key] for key in ("run_id", "status", "score", "error", "seconds", "fingerprint")}
    return {"run_id": None, "status": "pending", "score": None, "error": None, "seconds": None, "fingerprint": None}


def write_results(sweep: Sweep, failures: dict[str, str]) -> None:
    rows = [_row(sweep, job, failures.get(job.name)) for job in sweep.jobs]
    names = dict.fromkeys(name for row in rows for name in row)
    table = pa.table({name: _column([row.get(name) for row in rows]) for name in names})
    with files.whole_file(sweep.root, directory.RESULTS) as file:
        pq.write_table(table, file, write_page_checksum=True)


def _row(sweep: Sweep, job: Job, failure: str | None) -> dict[str, Any]:
    root = sweep.root / job.name
    config = job.config
    with contextlib.suppress(BadInput):
        config = directory.read_config(root)  # A resume may have changed its steps.
    failed = {"status": "failed", "error": failure} if failure else {}
    return {"path": job.name, **outcome(root), **failed, **as_overrides(config), "output": str(root)}


def _column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # Of mixed types, such as auto and 4.
        return pa.array([value if value is None or isinstance(value, str) else json.dumps(value) for value in values])
