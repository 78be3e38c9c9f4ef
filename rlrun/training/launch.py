"""Starting and resuming one run. All that can be refused is refused before anything is written."""

import contextlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlrun.config.schema import Config
from rlrun.errors import BadInput
from rlrun.keys import nest
from rlrun.paths import user_path
from rlrun.runs import checkpoints, directory, files, recovery, results
from rlrun.training import manifest as manifests
from rlrun.training.assembly import Assembly
from rlrun.training.journal import Journal
from rlrun.training.listeners import Listener
from rlrun.training.plan import Plan
from rlrun.training.signals import StopRequest
from rlrun.training.supervisor import Supervisor

log = logging.getLogger(__name__)

CHANGEABLE = "steps", "env.max_faults", "env.timeout"


def start(
    config: Config,
    command: list[str],
    listeners: Sequence[Listener] = (),
    stop: StopRequest | None = None,
    origin: Path | None = None,
) -> Path:
    label = "-".join(name.rpartition(":")[2] for name in (config.names["algo"], config.run.task))
    root = user_path(config.run.output or directory.new_path(label))
    config.run.output = str(root)
    files.refuse_occupied(root)
    plan = Plan(config, origin or Path.cwd())
    plan.check_disk(root)
    parts = Assembly(plan)
    with contextlib.closing(parts), files.claimed(root):
        directory.note_latest(root)
        journal = Journal(root, manifests.new_manifest(plan, command), parts, recovery.Footing())
        Supervisor(plan, journal, listeners, stop or StopRequest()).run()
    return root


def with_changes(config: Config, changes: dict[str, Any], steps_taken: int = 0) -> Config:
    """With new `steps`, schedules keep the span that they had."""
    for key in changes.keys() - CHANGEABLE:
        raise BadInput(f"A resume can change only {', '.join(CHANGEABLE)}, not {key}. To change that, start a new run.")
    tree, asked = config.to_tree(), nest(changes)
    changed = Config.from_tree(tree | asked | {"env": tree["env"] | asked.get("env", {})}, config.origin)
    if changed.run.steps < min(config.run.steps, steps_taken):
        raise BadInput(f"steps={changed.run.steps} is behind the run, which has taken {steps_taken:,} steps.")
    if changed.run.steps != config.run.steps:
        changed.run.schedule_steps = config.horizon
    return changed


def resume(
    root: Path, changes: dict[str, Any], listeners: Sequence[Listener] = (), stop: StopRequest | None = None
) -> None:
    """One run alone. If it is a job of a sweep, the sweep's results follow it."""
    with results.kept_current(root):
        resume_job(root, changes, listeners, stop)


def resume_job(
    root: Path, changes: dict[str, Any], listeners: Sequence[Listener] = (), stop: StopRequest | None = None
) -> None:
    with files.locked(root):
        tree = recovery.read_config(root)
        manifest = recovery.read_manifest(root) if recovery.has_begun(root) else None
        origin = manifests.origin_of(manifest) if manifest else Path.cwd()
        before = Config.from_tree(tree, origin)
        config = with_changes(before, changes)
        footing = recovery.find_footing(root, manifest) if manifest else recovery.Footing()
        if manifest:
            if config.run.steps == before.run.steps and manifest["status"] == "finished" and not footing.damage:
                log.info("%s has already finished. To extend it, give a larger steps=N.", root)
                return
            recovery.refuse_to_lose(
                footing, manifest, manifest["inexact_reason"] or manifests.changed_machine(manifest)
            )
            config.explicit = manifest.get("explicit", [])

        plan = Plan(config, origin)
        manifest = manifest or manifests.new_manifest(plan, ["resume", str(root)])
        manifests.check_unchanged(manifest, plan)
        plan.check_disk(root, in_use=checkpoints.bytes_in_use(root))
        parts = Assembly(plan)
        with contextlib.closing(parts):
            journal = Journal(root, manifest, parts, footing)
            with_changes(before, changes, parts.trainer.steps)  # The checkpoint can be newer than the manifest.
            if journal.progress.stopped_with_budget not in (None, plan.last_step):
                manifest["went_past_stop"] = True
            if footing.damage:
                place = f"the {footing.checkpoint} checkpoint, at step {parts.trainer.steps:,}"
                log.warning(f"{footing.damage}, so the run goes back to {place if journal.resumed else 'the start'}.")
            journal.mark_inexact(manifests.changed_machine(manifest))
            Supervisor(plan, journal, listeners, stop or StopRequest()).run()
