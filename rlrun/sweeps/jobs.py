"""A sweep's jobs, and its directory: sweep.yaml lists them, and each has a numbered run directory."""

import contextlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from rlrun.config.compose import compose
from rlrun.config.library import Library
from rlrun.config.overrides import expand
from rlrun.config.schema import Config
from rlrun.errors import BadInput
from rlrun.paths import user_path
from rlrun.runs import directory, files
from rlrun.training.assembly import Plan
from rlrun.training.launch import with_changes


@dataclass(frozen=True)
class Job:
    name: str
    overrides: dict[str, Any]  # Those that vary in the sweep.
    config: dict[str, Any]


@dataclass(frozen=True)
class Sweep:
    root: Path
    origin: Path
    command: list[str]
    jobs: list[Job]

    def write(self) -> None:
        content = {"origin": str(self.origin), "command": self.command, "jobs": list(map(asdict, self.jobs))}
        files.write_text(self.root, directory.SWEEP, directory.config_text({"format": directory.FORMAT, **content}))

    def with_changes(self, changes: dict[str, Any]) -> "Sweep":
        configs = []
        for job in self.jobs:
            tree, taken = job.config, 0
            with contextlib.suppress(BadInput):  # A job that has begun may have been extended on its own.
                tree = directory.read_config(self.root / job.name)
                taken = directory.read_manifest(self.root / job.name)["steps"]
            configs.append(with_changes(Config.from_tree(tree), changes, taken).to_tree())
        return replace(self, jobs=[replace(job, config=tree) for job, tree in zip(self.jobs, configs, strict=True)])

    def is_done(self, job: Job) -> bool:
        with contextlib.suppress(BadInput):
            finished = directory.read_manifest(self.root / job.name)["status"] == "finished"
            return finished and directory.read_config(self.root / job.name)["steps"] >= job.config["steps"]
        return False

    @classmethod
    def read(cls, root: Path) -> "Sweep":
        stored = directory.read_sweep(root)
        return cls(root, Path(stored["origin"]), stored["command"], [Job(**job) for job in stored["jobs"]])


def compose_jobs(overrides: Sequence[str], library: Library) -> list[Job]:
    """A setting goes to the jobs that use it, and jobs that come out the same run once."""
    given = list(expand(overrides, library.options))
    varying = {key for values in given for key, value in values.items() if given[0].get(key) != value}
    distinct: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}
    unused: dict[str, str] | None = None
    for values in given:
        composed = compose(values, library)
        unused = {key: why for key, why in composed.ignored.items() if unused is None or key in unused}
        own = {key: value for key, value in values.items() if key in varying and key not in composed.ignored}
        tree = composed.config.to_tree()
        distinct.setdefault(repr(tree | {"tuned": None, "experiment": None}), (own, tree))
    for message in (unused or {}).values():
        raise BadInput(message)
    digits = len(str(len(distinct) - 1))
    return [Job(f"{number:0{digits}d}", *job) for number, job in enumerate(distinct.values())]


def plan_sweep(jobs: list[Job], command: list[str]) -> tuple[Sweep, int]:
    """Check every job. Also returns how many of them fit in memory at once."""
    root = user_path(jobs[0].config["output"] or directory.new_path("sweep"))
    files.refuse_occupied(root)
    sweep = Sweep(root, Path.cwd(), command, jobs)
    return sweep, check_jobs(sweep, jobs)


def check_jobs(sweep: Sweep, jobs: list[Job]) -> int:
    """Returns how many of the jobs fit in memory at once."""
    plans: dict[str, Plan] = {}
    written = 0
    for job in jobs:
        key = repr(job.config | {"seed": None})
        plan = plans[key] = plans.get(key) or Plan(Config.from_tree(job.config), sweep.origin)
        plan.check_disk(sweep.root, others=written)
        written += plan.checkpoint_bytes
    return min((plan.copies_in_memory for plan in plans.values()), default=1)
