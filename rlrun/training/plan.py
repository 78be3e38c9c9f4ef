"""Checks that the parts which a config describes fit each other and the machine."""

import math
import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlrun import machine
from rlrun.algos import own
from rlrun.algos.agent import Need
from rlrun.config.combinations import refuse_conflicts
from rlrun.config.schema import Config
from rlrun.contract import Batch, Spaces
from rlrun.envs.pool import OpenedTask
from rlrun.errors import BadInput, DiskRefused
from rlrun.games.side import seats_batch
from rlrun.jit import Array, derive_seed
from rlrun.limits import require_memory, size_text
from rlrun.stages.trajectories import row_bytes
from rlrun.training.actors import OtherRun, supplies_for
from rlrun.training.listeners import listeners_of
from rlrun.training.opponents import Company, find_judge

if TYPE_CHECKING:
    from rlrun.demos.transitions import Transitions

AUTO_TRAJECTORY_BYTES = 2**30
PROCESS_BYTES = 2**28


def first_training_seed(config: Config) -> int:
    return derive_seed(config.run.seed, "training episodes")


def open_for_evaluation(config: Config, origin: Path) -> OpenedTask:
    try:
        return config.eval_pool.open(config.run.task, origin, config.pipeline)
    except BadInput as error:
        if config.eval.env is None:
            raise
        raise BadInput(f"With eval.env={config.eval.env}, which evaluations use in place of env: {error}") from None


class Plan:
    """A run that has passed every check. Making one writes nothing, and compiles only a user's own code."""

    def __init__(self, config: Config, origin: Path) -> None:
        self.config, self.origin = config, origin
        self.task = task = config.env.open(config.run.task, origin, config.pipeline)
        refuse_conflicts(config, task)
        self.eval_task = open_for_evaluation(config, origin) if config.eval_pool is not config.env else task
        if config.eval.env and (changes := self.eval_task.spaces.changes_from(task.spaces, loosely=True)):
            raise BadInput(f"task={config.run.task} has other spaces with eval.env={config.eval.env}: {changes}.")
        others = {key: OtherRun.find(path, key, origin, task.spaces) for key, path in config.algo.runs().items()}
        self.parent = config.run.init_from and OtherRun.find(config.run.init_from, "init_from", origin, task.spaces)
        for key, run in (*others.items(), ("init_from", self.parent)):  # These share the learner's reading.
            if run and Spaces.from_json(run.manifest["spaces"]).symbols != task.spaces.symbols:
                raise BadInput(f"The run of {key} knows ids that this task lacks. Give it the same env.params.")
        self.teacher = config.teacher
        demos = self._demos()
        self.judge = find_judge(config, self.eval_task, origin)
        self.company = Company(config, task, origin) if task.spaces.seats > 1 else None
        named: dict[str, Any] = {**others, "init_from": self.parent, "demos": demos}
        named |= {"eval.opponent": self.judge, "opponent": self.company and self.company.rival}
        self.input_hashes = config.input_hashes(origin)
        self.input_hashes |= {key: each.digest for key, each in named.items() if each and each.digest}
        width = config.env.num_envs
        if (lanes := config.trainer.lanes()) > width:
            raise BadInput(
                f"trainer.workers={lanes} needs as many environments. Raise env.num_envs to {lanes} or more."
            )
        self.needs = [
            Need("env.num_envs", Batch.bytes_needed(task.spaces, width) + 2 * width * row_bytes(task.spaces), 0.3)
        ]
        _check_memory(self.needs)
        batch = self.batch(0, lanes)
        self.supplies = replace(
            supplies_for(config, seats_batch(batch) if self.company else batch, origin),
            knowledge=task.knowledge,
            demos=demos,
            others={key: run.actor for key, run in others.items()},  # As they are now, whatever becomes of their files.
        )
        check_lessons(config, task)
        with own.blamed(config.names["algo"]):
            self._check_learner()
        self.listeners = listeners_of(config, origin, bool(self.value_error))

    def _check_learner(self) -> None:
        config, supplies = self.config, self.supplies
        config.algo.check(supplies)
        self.teacher.check(supplies)
        self._check_parent()
        self.value_error = config.algo.value_error(supplies)
        self.needs += config.algo.needs(supplies, config.run.steps) * config.trainer.lanes()
        self.needs += self.teacher.needs(supplies)
        self.needs += self.company.needs(supplies) if self.company else []
        _check_memory(self.needs)
        if own.is_own(name := config.names["algo"]):
            own.try_out(name, config.algo, supplies)

    def _demos(self) -> "Transitions | None":
        if self.config.demos is None:
            return None
        from rlrun.demos.transitions import read

        prefills, best = self.teacher.prefills, self.config.imitation.best
        outcomes, rewards = prefills or self.config.reward.gail > 0, prefills and self.config.reward.task > 0
        return read(self.config.demos, self.origin, self.task.spaces, best, outcomes, rewards)

    def _check_parent(self) -> None:
        if not self.parent:
            return
        try:
            squashes = {getattr(each.algo, "squashes", False) for each in (self.config, self.parent.config)}
            if self.task.spaces.action.kind == "continuous" and len(squashes) > 1:
                raise BadInput(f"its algo={self.parent.config.names['algo']} bounds its actions in another way.")
            self.config.algo.check_start(self.supplies, self.parent.weights)
        except BadInput as error:
            raise BadInput(f"init_from={self.config.run.init_from} does not fit: {error}") from None

    @property
    def inherited(self) -> dict[str, Array]:
        """The weights of `init_from`. A clone never learned its noise, and the user may choose another."""
        assert self.parent
        fresh_noise = self.parent.config.algo.imitates or "algo.noise" in self.config.explicit
        return {name: each for name, each in self.parent.weights.items() if not (fresh_noise and name == "log_std")}

    def batch(self, lane: int, lanes: int) -> Batch:
        share = {"lane": lane, "lanes": lanes, "recorded_every": self.episode_spacing}
        return self.task.batch(self.config.env.num_envs, first_seed=first_training_seed(self.config), **share)

    @property
    def last_step(self) -> int:
        """The first whole batch or rollout at or past `steps`."""
        period = self.config.algo.period(self.config.env.num_envs)
        return -(-self.config.run.steps // period) * period

    @property
    def episode_spacing(self) -> int:
        """One episode in this many goes into the trajectories. 0 is none."""
        if self.config.record.trajectories != "auto":
            return int(self.config.record.trajectories == "all")
        return math.ceil(self.config.run.steps * row_bytes(self.task.spaces) / AUTO_TRAJECTORY_BYTES)

    @property
    def copies_in_memory(self) -> int:
        """How many such runs fit at once."""
        return max(1, machine.available_memory() // (PROCESS_BYTES + sum(need.size for need in self.needs)))

    @property
    def checkpoint_bytes(self) -> int:
        return int(sum(need.size * need.saved for need in self.needs))

    def check_disk(self, output: Path, in_use: int = 0, others: int = 0) -> None:
        """A run keeps two checkpoints. `others` is what other runs will write."""
        needed = 2 * self.checkpoint_bytes - in_use + others
        free = shutil.disk_usage(next(filter(Path.exists, (output, *output.absolute().parents)))).free
        if needed > free:
            keys = max(self.needs, key=lambda need: need.size * need.saved).keys
            raise DiskRefused(
                f"Checkpoints need {size_text(needed)} of disk, and {output} has {size_text(free)}. "
                f"Free some, lower {keys}, or change output."
            )


def check_lessons(config: Config, task: OpenedTask) -> None:
    last, lesson = max((len(each.goals) for each in task.varied.values()), default=0), config.eval.lesson
    if lesson != "final" and not last:
        raise BadInput("eval.lesson has an effect only if some env.params.NAME has lessons. Leave it out.")
    if isinstance(lesson, int) and lesson > last:
        raise BadInput(f"eval.lesson={lesson} is past the last lesson, which is {last}.")


def _check_memory(needs: list[Need]) -> None:
    keys = max(needs, key=lambda need: need.size).keys
    require_memory(sum(need.size for need in needs), "The run", f"Lower {keys}.")
