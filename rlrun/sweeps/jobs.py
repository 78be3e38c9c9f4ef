"""A sweep's jobs, and its directory: sweep.yaml lists them, and each has a numbered run directory."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rlrun.config.compose import compose, open_spaces
from rlrun.config.design import Design, expand
from rlrun.config.library import Library
from rlrun.config.schema import Config
from rlrun.contract import Spaces
from rlrun.errors import BadInput
from rlrun.keys import SAME
from rlrun.launchers.workers import Workload
from rlrun.paths import user_path
from rlrun.runs import directory, files
from rlrun.training.launch import with_changes
from rlrun.training.plan import Plan


@dataclass(frozen=True)
class Job:
    name: str
    overrides: dict[str, Any]  # Those that vary in the sweep.
    config: dict[str, Any]
    explicit: list[str] = field(default_factory=list)


@dataclass
class Sweep:
    root: Path
    origin: Path
    command: list[str]
    jobs: list[Job]
    launcher: dict[str, Any] | None = None

    def write(self) -> None:
        plan = {"origin": str(self.origin), "command": self.command, "launcher": self.launcher}
        directory.write_plan(self.root, directory.SWEEP, plan | {"jobs": list(map(vars, self.jobs))})

    def with_changes(self, changes: dict[str, Any]) -> "Sweep":
        configs = []
        for job in self.jobs:
            tree, taken = job.config, 0
            with contextlib.suppress(BadInput):  # A job that has begun may have been extended on its own.
                tree = max(directory.read_config(self.root / job.name), tree, key=lambda each: each["steps"])
                taken = directory.read_manifest(self.root / job.name)["steps"]
            configs.append(with_changes(Config.from_tree(tree, self.origin), changes, taken).to_tree())
        return replace(self, jobs=[replace(job, config=tree) for job, tree in zip(self.jobs, configs, strict=True)])

    def unfinished(self) -> list[Job]:
        return [job for job in self.jobs if not self._is_done(job)]

    def _is_done(self, job: Job) -> bool:
        with contextlib.suppress(BadInput):
            finished = directory.read_manifest(self.root / job.name)["status"] == "finished"
            return finished and directory.read_config(self.root / job.name)["steps"] >= job.config["steps"]
        return False

    @classmethod
    def read(cls, root: Path) -> "Sweep":
        stored = directory.read_plan(root, directory.SWEEP)
        jobs = [Job(**job) for job in stored["jobs"]]
        return cls(root, Path(stored["origin"]), stored["command"], jobs, stored.get("launcher"))


def compose_jobs(design: Design, library: Library) -> list[Job]:
    """A setting goes to the jobs that use it. Jobs that come out the same run once, under all their variants' names."""
    given = list(expand(design, library))
    varying = {
        key for values in given for key in values.keys() | given[0].keys() if given[0].get(key) != values.get(key)
    }
    distinct: dict[str, Job] = {}
    refusals: dict[str, str] = {}
    used: set[str] = set()
    spaces: dict[str, Spaces] = {}

    def spaces_of(config: Config) -> Spaces:
        if (key := repr((config.run.task, config.env, config.names["env"], config.pipeline))) not in spaces:
            spaces[key] = open_spaces(config)
        return spaces[key]

    for values in given:
        composed = compose(values, library, spaces_of)
        refusals |= composed.ignored
        used.update(composed.config.explicit)
        shown = [key for key in values if key in varying and key not in composed.ignored]
        tree = composed.config.to_tree()
        job = Job("", {key: values[key] for key in shown}, tree, composed.config.explicit)
        first = distinct.setdefault(repr(tree | dict.fromkeys(("tuned", "experiment", "variant"))), job).config
        names = [name for each in (first, tree) if each["variant"] for name in each["variant"].split(SAME)]
        first["variant"] = SAME.join(dict.fromkeys(names)) or None
    for key in refusals.keys() - used:
        raise BadInput(refusals[key])
    digits = len(str(len(distinct) - 1))
    return [replace(job, name=f"{number:0{digits}d}") for number, job in enumerate(distinct.values())]


def new_root(jobs: list[Job], label: str) -> Path:
    if len({job.config["output"] for job in jobs}) > 1:
        raise BadInput(f"output is the directory of the whole {label}, so it must be the same for every job.")
    root = user_path(jobs[0].config["output"] or directory.new_path(label))
    files.refuse_occupied(root)
    return root


def check_jobs(root: Path, origin: Path, jobs: list[Job]) -> Workload:
    """One plan at a time, since each may hold demonstrations or another run's weights."""
    alike: dict[str, list[Job]] = {}
    for job in jobs:
        alike.setdefault(repr(job.config | {"seed": None}), []).append(job)
    written, inputs, fits, by_error = 0, {origin}, [], set()
    for seeds in alike.values():
        plan = Plan(Config.from_tree(seeds[0].config, origin), origin)
        plan.check_disk(root, others=written + (len(seeds) - 1) * 2 * plan.checkpoint_bytes)
        written += len(seeds) * 2 * plan.checkpoint_bytes
        inputs |= {origin / user_path(text) for text in _possible_paths(plan.config)}
        fits.append(plan.copies_in_memory)
        by_error.add(bool(plan.value_error))
    return Workload(root, sorted(filter(os.path.exists, inputs)), len(jobs), min(fits, default=1), frozenset(by_error))


def _possible_paths(config: Config) -> Iterator[str]:
    for reference in (
        config.run.task,
        config.names["algo"],
        getattr(config.algo, "function", ""),
        *config.run.listeners,
        *config.env.references(),
    ):
        yield reference.rpartition(":")[0]
    yield from (value for value in config.env.params.values() if isinstance(value, str))
