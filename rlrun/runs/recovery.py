"""What a resume can stand on, when some of a run's files may be damaged."""

import contextlib
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlrun.errors import BadInput, Damaged
from rlrun.runs import checkpoints, directory, tables
from rlrun.runs.checkpoints import BEST, FORMER, LAST, PREVIOUS
from rlrun.runs.files import reading

log = logging.getLogger(__name__)

COPIES = "copies"


def copies_of(config: dict[str, Any], manifest: dict[str, Any]) -> checkpoints.Arrays:
    """The group of a checkpoint from which these two files can be written again."""
    texts = {directory.CONFIG: json.dumps(config), directory.MANIFEST: json.dumps(manifest)}
    return {name: np.array(text.encode()) for name, text in texts.items()}


def has_begun(root: Path) -> bool:
    """Whether it got further than writing its settings."""
    return (root / directory.MANIFEST).exists() or checkpoints.path_of(root, LAST).parent.exists()


def read_config(root: Path) -> dict[str, Any]:
    return _read_or_restore(root, directory.CONFIG, directory.read_config, directory.write_config)


def read_manifest(root: Path) -> dict[str, Any]:
    return _read_or_restore(root, directory.MANIFEST, directory.read_manifest, directory.write_manifest)


def _read_or_restore(
    root: Path, name: str, read: Callable[[Path], dict[str, Any]], write: Callable[[Path, dict[str, Any]], None]
) -> dict[str, Any]:
    try:
        return read(root)
    except Damaged as damage:
        for which in LAST, PREVIOUS:
            with contextlib.suppress(Damaged, KeyError):  # Those of older versions hold no copies.
                write(root, json.loads(checkpoints.read(root, which, COPIES)[name].item()))
                log.warning(f"{damage.finding}, so it was restored from the {which} checkpoint.")
                return read(root)
        raise BadInput(f"{damage.finding}, and no checkpoint has a copy. Restore it, or start a new run.") from None


def read_progress(root: Path, which: str) -> dict[str, Any]:
    group = checkpoints.read(root, which, "progress")
    with reading(checkpoints.path_of(root, which), root):
        return json.loads(group["json"].item())


@dataclass(frozen=True)
class Footing:
    checkpoint: str | None = None  # None is the start.
    damage: str | None = None
    gives_up_sound_last: bool = False
    is_start: bool = True  # A run's first checkpoint is at step 0.


def find_footing(root: Path, manifest: dict[str, Any]) -> Footing:
    """The latest checkpoint that is sound, with all the table parts that it counts. This changes nothing."""
    for folder in (root / name for name in tables.TABLES if manifest["steps"]):
        if not folder.is_dir():  # No accident does that, and making it again would cost the whole run.
            raise BadInput(f"{folder} is missing, so the resumed table would have a gap. Restore it first.")
    findings: list[str] = []
    sound = []
    for which in LAST, PREVIOUS:
        if not checkpoints.path_of(root, which).exists() and (which == PREVIOUS or not manifest["steps"]):
            continue
        try:
            checkpoints.check(root, which)
            sound.append(which)
            progress = read_progress(root, which)
            counted, is_start = progress["parts"], not progress["seconds"]
            for name, count in counted.items():
                tables.check_parts(root, name, range(count))
        except Damaged as damage:
            findings.append(damage.finding)
            continue
        if which == LAST:
            return Footing(LAST, _closing_damage(root, manifest, counted), is_start=is_start)
        return Footing(PREVIOUS, next(iter(findings), None), LAST in sound, is_start)
    return Footing(None, ", and ".join(dict.fromkeys(findings)) or None, LAST in sound)


def _closing_damage(root: Path, manifest: dict[str, Any], counted: dict[str, int]) -> str | None:
    """In what a finished run wrote after its last checkpoint."""
    if manifest["status"] != "finished":
        return None
    try:
        checkpoints.check(root, BEST)
        for name, count in counted.items():
            closing = manifest.get("parts", {}).get(name) or tables.count_parts(root, name)
            tables.check_parts(root, name, range(count, closing))
    except Damaged as damage:
        return damage.finding
    return None


def refuse_to_lose(footing: Footing, manifest: dict[str, Any], why_inexact: str | None) -> None:
    """A run that would come out differently never gives up all of its work, nor the weights that it finished with."""
    loses_all = footing.is_start and manifest["steps"]
    if manifest.get("went_past_stop"):
        why_inexact = "it was extended after it had stopped early"
    if why_inexact and (loses_all or (footing.gives_up_sound_last and manifest["status"] == "finished")):
        advice = f"The run cannot be made again, since {why_inexact}. Restore the file, or start a new run."
        raise BadInput(f"{footing.damage}.\n{advice}")


def keep_former_policy(root: Path, finished: bool) -> None:
    """Before a run goes back, in case it never gets as far again or comes out differently."""
    if checkpoints.path_of(root, FORMER).exists() and not finished:  # An earlier mending has not got as far yet.
        return
    for which in LAST, BEST:
        with contextlib.suppress(Damaged):
            policy, final = checkpoints.read(root, which, "policy"), finished and which == LAST
            checkpoints.write(root, FORMER, {"policy": policy, "origin": {"final": np.array(final)}})
            return


def settle_former_policy(root: Path, manifest: dict[str, Any]) -> None:
    """Once the run has finished."""
    path = checkpoints.path_of(root, FORMER)
    with contextlib.suppress(Damaged):
        same = checkpoints.fingerprint(checkpoints.read(root, FORMER, "policy")) == manifest["fingerprint"]
        if same or (manifest["exact"] and not checkpoints.read(root, FORMER, "origin")["final"]):
            path.unlink()
        else:
            log.warning(f"The run once had other weights, which are kept in {path}.")
