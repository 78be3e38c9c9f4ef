"""A study's directory: its plan, its trials' runs, the winner's runs on fresh seeds, and best.yaml."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from rlrun.config.library import Library
from rlrun.config.schema import Config
from rlrun.errors import BadInput
from rlrun.keys import Values
from rlrun.runs import directory, files
from rlrun.sweeps.jobs import Job, Sweep
from rlrun.tuning.space import Range, Space

TRIALS, FRESH, BEST = "trials", "fresh", "best.yaml"
TRIAL_SEEDS_FROM = 1_000_000
"""Far from the seeds that people report on."""


@dataclass
class Study:
    root: Path
    origin: Path
    command: list[str]
    space: Space
    trials: int
    seeds: int
    fresh_seeds: int
    launcher: dict[str, Any]
    config_dir: str | None = None
    library: Library = field(init=False)

    def __post_init__(self) -> None:
        self.library = Library(Path(self.config_dir) if self.config_dir else None, self.origin)

    def write(self) -> None:
        plan = {key: value for key, value in vars(self).items() if key not in ("root", "library")}
        directory.write_plan(
            self.root, directory.STUDY, plan | {"origin": str(self.origin), "space": asdict(self.space)}
        )

    @classmethod
    def read(cls, root: Path) -> "Study":
        plan = directory.read_plan(root, directory.STUDY)
        del plan["format"]
        space = Space(plan["space"]["fixed"], {key: Range(**each) for key, each in plan["space"]["ranges"].items()})
        plan.update(origin=Path(plan["origin"]), space=space)
        return cls(root, **plan)

    def corner_jobs(self) -> list[Job]:
        """To check before the first trial."""
        configs = [self.space.config(corner, self.library) for corner in self.space.corners()]
        if not configs[0].eval.episodes:
            raise BadInput("A study needs scores, so eval.episodes cannot be 0.")
        return [Job("", {}, config.to_tree()) for config in configs]

    def trial_job(self, number: int, drawn: Values, index: int) -> Job:
        """Every trial has the same seeds, so that trials differ only by their settings."""
        config = self.space.config(drawn, self.library)
        config.run.trial, config.run.seed = number, TRIAL_SEEDS_FROM + config.run.seed + index
        if "record.trajectories" not in config.explicit:
            config.record.trajectories = "none"
        return Job(f"{TRIALS}/{number:04d}/{index}", drawn, config.to_tree(), config.explicit)

    def fresh_sweep(self, number: int, config: Config) -> Sweep:
        """Each winner has a folder, since more trials can bring another."""
        seeds = range(config.run.seed, config.run.seed + self.fresh_seeds)
        jobs = [Job(str(seed), {"seed": seed}, config.to_tree() | {"seed": seed}, config.explicit) for seed in seeds]
        return Sweep(self.root / FRESH / f"trial-{number:04d}", self.origin, self.command, jobs, self.launcher)

    def write_best(self, config: Config, drawn: Values, summary: str) -> None:
        """With every setting, so that it needs no preset and no other file of options."""
        tree = {key: value for key, value in config.to_tree().items() if key not in ("output", "experiment", "trial")}
        notes = [summary, *(f"Tuned: {key}={json.dumps(value)}" for key, value in drawn.items())]
        header = "".join(f"# {note}\n" for note in notes)
        files.write_text(self.root, BEST, header + directory.config_text(tree | {"tuned": "none"}))
