"""Finding runs, and reading and writing their settings and manifests."""

import contextlib
import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from rlrun.errors import BadInput
from rlrun.limits import check_stored_yaml
from rlrun.paths import user_path
from rlrun.runs.files import reading, write_text

FORMAT = 1
OUTPUTS = Path("outputs")
CONFIG, MANIFEST, SWEEP, STUDY = "config.yaml", "manifest.json", "sweep.yaml", "study.yaml"
RESULTS = "runs.parquet"
OPENING, CLOSING = "# Written by rlrun, down to the line that says End.\n", "# End.\n"
"""Around stored YAML, which would otherwise still parse when it is cut short."""


def new_path(label: str) -> Path:
    name = re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-")[:60]
    return OUTPUTS / f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{name}_{secrets.token_hex(3)}"


def config_text(config: dict[str, Any]) -> str:
    return yaml.dump(config, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)


def write_config(root: Path, config: dict[str, Any]) -> None:
    write_text(root, CONFIG, OPENING + config_text(config) + CLOSING)


def write_manifest(root: Path, manifest: dict[str, Any]) -> None:
    write_text(root, MANIFEST, json.dumps(manifest, indent=2, allow_nan=False) + "\n")


def read_config(root: Path) -> dict[str, Any]:
    """As plain data: nothing in it is interpolated."""
    return _read(root / CONFIG, _parse_yaml, root)


def read_manifest(root: Path) -> dict[str, Any]:
    return _read_current(root / MANIFEST, json.loads, root)


def status_of(root: Path) -> str | None:
    with contextlib.suppress(BadInput):
        return read_manifest(root).get("status")
    return None


def write_plan(root: Path, name: str, plan: dict[str, Any]) -> None:
    """Of a sweep or a study."""
    write_text(root, name, OPENING + config_text({"format": FORMAT, **plan}) + CLOSING)


def read_plan(root: Path, name: str) -> dict[str, Any]:
    return _read_current(root / name, _parse_yaml)


def _parse_yaml(data: bytes) -> Any:
    if data.startswith(OPENING.encode()) and CLOSING.strip().encode() not in data.splitlines():
        raise ValueError("it is cut short")
    check_stored_yaml(data)
    return yaml.load(data, yaml.CSafeLoader)


def _read_current(file: Path, parse: Any, run: Path | None = None) -> dict[str, Any]:
    content = _read(file, parse, run)
    if content.get("format") != FORMAT:
        raise BadInput(f"{file} has format {content.get('format')}, and this rlrun reads {FORMAT}. Upgrade rlrun.")
    return content


def _read(file: Path, parse: Any, run: Path | None) -> dict[str, Any]:
    with reading(file, run):
        content = parse(file.read_bytes())
        if not isinstance(content, dict):
            raise ValueError("it does not hold a mapping")
    return content


def is_run(path: Path) -> bool:
    """A run that was killed in its first moments has its settings and a lock, but no manifest yet."""
    if (path / CONFIG).is_file():
        return any((path / name).exists() for name in (MANIFEST, ".lock", "metrics"))
    return (path / MANIFEST).is_file() and (path / "metrics").is_dir()


def find_runs(path: Path, with_sweeps: bool = False) -> Iterator[Path]:
    seen = set()
    for folder, children, files in os.walk(path, followlinks=True):
        children.sort()
        if (real := os.path.realpath(folder)) in seen:
            children.clear()
            continue
        seen.add(real)
        if is_run(Path(folder)):
            children.clear()
            yield Path(folder)
        elif with_sweeps and SWEEP in files:
            yield Path(folder)


def _pointer() -> Path:
    """Names the last run started from this folder, which `output=` may have put anywhere."""
    return platformdirs.user_state_path("rlrun") / hashlib.sha256(bytes(Path.cwd())).hexdigest()[:16]


def note_latest(root: Path) -> None:
    with contextlib.suppress(OSError):
        _pointer().parent.mkdir(parents=True, exist_ok=True)
        _pointer().write_bytes(bytes(root.resolve()))


def latest() -> Path:
    candidates, started = list(find_runs(OUTPUTS)), {}
    with contextlib.suppress(OSError):
        candidates.append(Path(os.fsdecode(_pointer().read_bytes())))
    for path in candidates:
        with contextlib.suppress(BadInput, KeyError):
            started[path] = read_manifest(path)["started"]
    if not started:
        raise BadInput(f"There is no latest run: none was started from here, and {OUTPUTS}/ holds none.")
    return max(started, key=started.__getitem__)


def locate(name: str | Path) -> Path:
    """The run that a user means by a path or by `latest`."""
    path = latest() if name == "latest" else user_path(name)
    if (path / SWEEP).is_file() or (path / STUDY).is_file():
        raise BadInput(f"{path} is a sweep or a study. Name one of the runs in it.")
    if not is_run(path):
        raise BadInput(f"{path} is not a run directory." if path.exists() else f"There is no run at {path}.")
    return path
