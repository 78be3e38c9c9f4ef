"""`env=batched`: many copies of a compiled task."""

import dataclasses
import functools
import hashlib
import inspect
import sys
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, cast

import numpy as np

from rlrun import settings, user_code
from rlrun.contract import Space, Spaces
from rlrun.contract.game import SEATS
from rlrun.contract.knowledge import Knowledge
from rlrun.contract.legal import MOST_LISTED
from rlrun.envs import minimax
from rlrun.envs import pipeline as pipelines
from rlrun.envs.compiled_pool import BatchedPool, PipedPool
from rlrun.envs.game import Game, GamePool
from rlrun.envs.games import GAMES
from rlrun.envs.params import as_declared, declared_kinds, located
from rlrun.envs.pool import OpenedTask, RestartingSettings
from rlrun.envs.task import Task
from rlrun.envs.tasks import TASKS
from rlrun.envs.variation import Varied, varied_in
from rlrun.envs.varied_pool import extremes, make_varied
from rlrun.errors import BadInput, first_line, suggest
from rlrun.limits import require_memory

BUILT_IN = TASKS | GAMES
ENTRY_POINTS = "rlrun.tasks"
AUDITED_STEPS = 200
STATE_ITEM_BYTES = 8
MOST = {"max_steps": settings.LARGEST_COUNT, "opening": settings.LARGEST_COUNT, "search_depth": 10_000}
METHODS = "reset", "step", "observe", "mask", "list_legal", "actor", "other_reward", "appraise"


@dataclass
class Settings(RestartingSettings):
    """Compiled tasks. The whole loop runs without Python."""

    def open(self, task: str, origin: Path, pipeline: pipelines.Settings) -> OpenedTask:
        if isinstance(pipeline, pipelines.Atari):
            raise BadInput("pipeline=atari is for the games of ALE, with env=gym or env=envpool.")
        cls, source_hash = (BUILT_IN[task], None) if task in BUILT_IN else _users_class(task, origin)
        kinds = dict.fromkeys(self.params, str) | declared_kinds(cls)  # `build` judges the rest.
        self.params = as_declared(self.params, kinds)
        try:
            varied, params = varied_in(self.params), located(self.params, origin)
            instances = extremes(cls, lambda values: settings.build(cls, params | values, "env.params."), varied)
            instance, limits = instances[0], [each.max_steps for each in instances]
            raw, known = instance.spaces(), instance.knowledge()
        except BadInput:
            raise
        except Exception as error:
            raise BadInput(f"task={task} could not be made: {first_line(error)}") from error
        if source_hash:
            if not isinstance(known, Knowledge):
                raise BadInput(f"task={task}: knowledge() must return a Knowledge.")
            _try_out(task, instance, raw)
        return _opened(instance, pipeline, self.time_limit(max(limits) if all(limits) else 0), source_hash, varied)


def _opened(
    task: Task, pipeline: pipelines.Settings, limit: int, source_hash: str | None, varied: dict[str, Varied]
) -> OpenedTask:
    raw, kind = task.spaces(), functools.partial(PipedPool, pipeline) if pipeline.is_on else BatchedPool
    known = Knowledge() if pipeline.is_on else task.knowledge()
    own: dict[str, Any] = {"knowledge": dataclasses.replace(known, model=None) if varied else known, "varied": varied}
    own["env_bytes"] = STATE_ITEM_BYTES * int(task.state_size)
    if isinstance(task, Game):
        raw, kind = dataclasses.replace(raw, seats=SEATS), GamePool
        own |= {"opponents": minimax.opponents(task), "opening": task.opening}
    if source_hash:
        arrays = [*vars(sys.modules[type(task).__module__]).values(), *vars(task).values()]
        tables = b"".join(each.tobytes() for each in arrays if isinstance(each, np.ndarray) and each.dtype != object)
        own["data_hash"] = hashlib.sha256(tables).hexdigest()[:16]
    make_pool = functools.partial(make_varied, kind, task, varied) if varied else functools.partial(kind, task)
    audit = functools.partial(_unwritten, task)
    return OpenedTask(pipeline.spaces(raw), pipeline, limit, source_hash, make_pool, audit=audit, **own)


def packaged_tasks() -> dict[str, str]:
    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)}


def _users_class(task: str, origin: Path) -> tuple[Any, str]:
    packaged = {} if ":" in task else packaged_tasks()
    if ":" not in task and task not in packaged:
        raise BadInput(
            f"task={task} is not built in. {suggest(task, [*BUILT_IN, *packaged])} For a Gymnasium task, add env=gym."
        )
    cls, source_hash = user_code.load(packaged.get(task, task), "task", origin)
    if not (isinstance(cls, type) and issubclass(cls, Task)):
        raise BadInput(f"task={task} is not a compiled task. For a Gymnasium environment, add env=gym.")
    if not ("_declaration" in vars(cls) and dataclasses.is_dataclass(cls)):
        raise BadInput(f"task={task} needs the decorators @compiled and, below that, @dataclass.")
    base = Game if issubclass(cls, Game) else Task
    for name in sorted(cls.__abstractmethods__):
        raise BadInput(f"task={task} needs a method {name}{_arguments(getattr(base, name))}.")
    for name in filter(functools.partial(hasattr, base), METHODS):
        wanted = _arguments(getattr(base, name))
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
    if not _is_count(getattr(instance, "state_size", None)):
        raise BadInput(f"task={task} needs a state_size: the count of numbers in its state.")
    require_memory(STATE_ITEM_BYTES * int(instance.state_size), f"task={task}", "Lower its state_size.")
    for name, most in MOST.items():
        if not _is_count(count := getattr(instance, name, 0) or 0, most):
            raise BadInput(f"task={task}: {name} must be an int from 0 to {most:,}, not {count!r}.")
    for method, switch, on in ("mask", "masked", spaces.masked), ("list_legal", "listed", spaces.listed):
        if getattr(type(instance), method) is not getattr(Task, method) and not on:
            raise BadInput(f"task={task} has {method}(), which needs Spaces(..., {switch}=True).")
    if spaces.listed and not (spaces.action.kind == "discrete" and spaces.choices < MOST_LISTED):
        raise BadInput(f"task={task}: listed=True needs a Space.discrete of fewer than {MOST_LISTED:,} actions.")
    if getattr(instance, "search_depth", 0) and spaces.action.kind != "discrete":
        raise BadInput(f"task={task}: search_depth needs a Space.discrete of actions.")
    pool = _lone_pool(instance)
    try:
        cast(Any, type(pool).step).bind(pool)
    except BadInput:
        raise
    except Exception as error:  # The user's methods compile, so what they give does not fit.
        if "symbols" in str(error).lower():
            raise BadInput(f"task={task} calls a function that needs Python's runtime. Use math, or a loop.") from error
        file, line = instance.step.__code__.co_filename, instance.step.__code__.co_firstlineno
        raise BadInput(f"{file}, line {line}: step must return a number and a bool: reward, terminated.") from error


def _is_count(value: Any, most: int = settings.LARGEST_COUNT) -> bool:
    return isinstance(value, int | np.integer) and 0 <= int(value) <= most


def _lone_pool(task: Task) -> BatchedPool:
    opened = _opened(task, pipelines.Settings(), 0, None, {})
    return cast(BatchedPool, opened.make_pool(opened.batch(1)))


def _unwritten(task: Task) -> list[str]:
    """What `observe` or `mask` leaves alone would keep a value from an earlier step."""
    pools, found = [_lone_pool(task) for _ in range(2)], {}
    first, second = (pool.batch for pool in pools)
    for step in range(AUDITED_STEPS):
        for filler, pool in enumerate(pools):
            batch, space = pool.batch, pool.batch.spaces.action
            if space.kind == "continuous":
                batch.action[0] = np.clip(0, space.low, space.high).ravel()
            else:
                batch.action[0] = list(map(np.argmax, np.split(batch.mask(0), np.cumsum(space.counts)[:-1])))
            batch.obs[:], batch.legal[:] = filler, filler * (not batch.spaces.listed)
            (pool.step if step else pool.start)()
        for name in "obs", "legal":
            for place in np.flatnonzero(getattr(first, name) != getattr(second, name))[:1]:
                found[name] = f"{name}[{place}] is not written at each step."
        if found or first.faults or first.flaws:
            break
    return list(found.values())
