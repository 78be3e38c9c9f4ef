"""A sweep's runs.parquet: one row of settings, status and score for each job."""

import contextlib
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rlrun.errors import BadInput, Busy, Damaged
from rlrun.keys import as_overrides
from rlrun.runs import directory, files

log = logging.getLogger(__name__)

LOCK_PATIENCE_SECONDS = 2


def outcome(root: Path) -> dict[str, Any]:
    """What the job's manifest says, if it has one."""
    with contextlib.suppress(BadInput):
        manifest = directory.read_manifest(root)
        return {key: manifest[key] for key in ("run_id", "status", "score", "error", "seconds", "fingerprint")}
    return {"run_id": None, "status": "pending", "score": None, "error": None, "seconds": None, "fingerprint": None}


def write_results(sweep: Path, configs: dict[str, dict[str, Any]], failures: dict[str, str]) -> None:
    """Both are by the job's name."""
    rows = [_row(sweep, name, config, failures.get(name)) for name, config in configs.items()]
    names = dict.fromkeys(name for row in rows for name in row)
    table = pa.table({name: _column([row.get(name) for row in rows]) for name in names})
    with files.whole_file(sweep, directory.RESULTS) as file:
        pq.write_table(table, file, write_page_checksum=True)


def read_results(sweep: Path, columns: list[str]) -> list[dict[str, Any]]:
    with files.reading(sweep / directory.RESULTS, sweep):
        return pq.ParquetFile(sweep / directory.RESULTS, page_checksum_verification=True).read(columns).to_pylist()


def failed_at_once(sweep: Path) -> dict[str, str]:
    """The errors of jobs that failed before they had a directory, which are on record nowhere else."""
    rows = read_results(sweep, ["path", "error"])
    return {row["path"]: row["error"] for row in rows if row["error"] and not directory.is_run(sweep / row["path"])}


@contextlib.contextmanager
def kept_current(run: Path) -> Iterator[None]:
    """For a change to one run, which may be a job of a sweep."""
    sweep, before = Path(os.path.normpath(run / os.pardir)), outcome(run)
    try:
        yield
    finally:
        if (sweep / directory.SWEEP).is_file() and outcome(run) != before:
            try:
                _refresh(sweep)
            except (BadInput, OSError) as error:  # How the run itself ended matters more.
                log.warning(f"{sweep / directory.RESULTS} could not be brought up to date: {error}")


def _refresh(sweep: Path) -> None:
    # A sweep that is running will write them itself, as it ends.
    with contextlib.suppress(Busy), files.locked(sweep, LOCK_PATIENCE_SECONDS):
        failures = {}
        with contextlib.suppress(Damaged):
            failures = failed_at_once(sweep)
        jobs = directory.read_plan(sweep, directory.SWEEP)["jobs"]
        write_results(sweep, {job["name"]: job["config"] for job in jobs}, failures)


def _row(sweep: Path, name: str, config: dict[str, Any], failure: str | None) -> dict[str, Any]:
    root = sweep / name
    with contextlib.suppress(BadInput):
        config = directory.read_config(root)  # A resume may have changed its steps.
    failed = {"status": "failed", "error": failure} if failure else {}
    return {"path": name, **outcome(root), **failed, **as_overrides(config), "output": str(root)}


def _column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # Of mixed types, such as auto and 4.
        return pa.array([value if value is None or isinstance(value, str) else json.dumps(value) for value in values])
