"""`env=batched`: many copies of a compiled task."""

import dataclasses
import functools
import inspect
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, cast

import numpy as np

from rlrun import settings, user_code
from rlrun.contract import Batch, Space, Spaces
from rlrun.contract.knowledge import Knowledge
from rlrun.envs import pipeline as pipelines
from rlrun.envs.compiled_pool import BatchedPool, PipedPool
from rlrun.envs.pool import OpenedTask, RestartingSettings
from rlrun.envs.task import Task
from rlrun.envs.tasks import TASKS
from rlrun.errors import BadInput, first_line, suggest

ENTRY_POINTS = "rlrun.tasks"
METHODS = "reset", "step", "observe", "mask"


@dataclass
class Settings(RestartingSettings):
    """Compiled tasks. The whole loop runs without Python."""

    def open(self, task: str, origin: Path, pipeline: pipelines.Settings) -> OpenedTask:
        if isinstance(pipeline, pipelines.Atari):
            raise BadInput("pipeline=atari is for the games of ALE, with env=gym or env=envpool.")
        cls, source_hash = (TASKS[task], None) if task in TASKS else _users_class(task, origin)
        try:
            instance = settings.build(cls, self.params, "env.params.")
            raw = instance.spaces()
        except BadInput:
            raise
        except Exception as error:
            raise BadInput(f"task={task} could not be made: {first_line(error)}") from error
        if source_hash:
            _try_out(task, instance, raw)
        make_pool = functools.partial(PipedPool, pipeline) if pipeline.is_on else BatchedPool
        return OpenedTask(
            pipeline.spaces(raw), pipeline, self.time_limit(instance.max_steps), source_hash,
            functools.partial(make_pool, instance), audit=functools.partial(_unwritten, instance),
            knowledge=Knowledge() if pipeline.is_on else instance.knowledge(),
        )  # fmt: skip


def packaged_tasks() -> dict[str, str]:
    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)}


def _users_class(task: str, origin: Path) -> tuple[Any, str]:
    packaged = {} if ":" in task else packaged_tasks()
    if ":" not in task and task not in packaged:
        raise BadInput(
            f"task={task} is not built in. {suggest(task, [*TASKS, *packaged])} For a Gymnasium task, add env=gym."
        )
    cls, source_hash = user_code.load(packaged.get(task, task), "task", origin)
    if not (isinstance(cls, type) and issubclass(cls, Task)):
        raise BadInput(f"task={task} is not a compiled task. For a Gymnasium environment, add env=gym.")
    if not ("_declaration" in vars(cls) and dataclasses.is_dataclass(cls)):
        raise BadInput(f"task={task} needs the decorators @compiled and, below that, @dataclass.")
    for name in sorted(cls.__abstractmethods__):
        raise BadInput(f"task={task} needs a method {name}{_arguments(getattr(Task, name))}.")
    for name in METHODS:
        wanted = _arguments(getattr(Task, name))
        if _arguments(getattr(cls, name)).count(",") != wanted.count(","):
            raise BadInput(f"task={task}: {name} must take {wanted}.")
    return cls, source_hash


def _arguments(method: Any) -> str:
    return f"({', '.join(inspect.signature(method).parameters)})"


def _try_out(task: str, instance: Task, spaces: Any) -> None:
    """Compile it now, so that a mistake in it is refused before anything is written."""
    if not (isinstance(spaces, Spaces) and isinstance(spaces.obs, Space) and isinstance(spaces.action, Space)):
        raise BadInput(f"task={task}: spaces() must return Spaces(obs, action), each a Space.box or a Space.discrete.")
    for role, space in ("observation", spaces.obs), ("action", spaces.action):
        if space.low.shape != space.high.shape or not space.size or not (space.low <= space.high).all():
            raise BadInput(f"task={task}: the {role} space needs low and high bounds of one shape, with low <= high.")
    if not isinstance(getattr(instance, "state_size", None), int | np.integer) or instance.state_size < 0:
        raise BadInput(f"task={task} needs a state_size: the count of numbers in its state.")
    pool = BatchedPool(instance, Batch(spaces, 1))
    try:
        cast(Any, BatchedPool.step).bind(pool)
    except BadInput:
        raise
    except Exception as error:  # The user's methods compile, so what they give does not fit.
        file, line = instance.step.__code__.co_filename, instance.step.__code__.co_firstlineno
        raise BadInput(f"{file}, line {line}: step must return a number and a bool: reward, terminated.") from error


def _unwritten(task: Task) -> list[str]:
    """What `observe` or `mask` leaves alone would keep a value from an earlier step."""
    batches = [Batch(task.spaces(), 1) for _ in range(2)]
    for filler, batch in enumerate(batches):
        batch.obs[:] = batch.legal[:] = filler
        BatchedPool(task, batch).start()
    stale = {name: np.flatnonzero(getattr(batches[0], name) != getattr(batches[1], name)) for name in ("obs", "legal")}
    return [f"{name}[{places[0]}] is not written at each step." for name, places in stale.items() if len(places)]
