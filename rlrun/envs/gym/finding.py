"""Finds a Gymnasium environment and its wrappers, and learns its spaces."""

import contextlib
import functools
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from rlrun import user_code
from rlrun.contract import Spaces
from rlrun.envs import pipeline as pipelines
from rlrun.envs.gym import suites
from rlrun.envs.gym.slot import MaskReader, Recipe, close_quietly
from rlrun.envs.gym.spaces import action_space, observation_space
from rlrun.envs.gym.watchdog import guarded
from rlrun.envs.params import as_declared, declared_kinds, located
from rlrun.envs.task import Task
from rlrun.envs.variation import last_values, refuse_other_spaces, varied_in
from rlrun.errors import BadInput, first_line, suggest

if TYPE_CHECKING:
    from rlrun.envs.gym import Settings

Maker = Callable[..., Any]
NORMALIZERS = {"NormalizeObservation": "normalize.obs", "NormalizeReward": "normalize.reward"}
SET_BY_ATARI = "frameskip", "obs_type", "continuous", "sound_obs"


def find(task: str, settings: "Settings", origin: Path, pipeline: pipelines.Settings) -> tuple[Recipe, str | None, int]:
    """How to make it, the hash of its source, and its time limit."""
    constructor, spec, source_hash = _constructor(task, origin, pipeline)
    kinds = _kinds(constructor, spec) if settings.params else {}
    settings.params = as_declared(settings.params, kinds)
    params, limit = located(settings.params, origin), settings.time_limit(spec and spec.max_episode_steps)
    if isinstance(pipeline, pipelines.Atari):
        if not suites.is_atari(spec):
            raise BadInput(f"pipeline=atari is for the games of ALE. For task={task}, set pipeline's keys one by one.")
        for name in params.keys() & SET_BY_ATARI:
            raise BadInput(f"pipeline=atari decides env.params.{name}. Leave it out, or use pipeline=plain.")
    wrappers = [_wrapper(entry, origin) for entry in settings.wrappers]

    def make(task_steps: int, values: dict[str, Any]) -> Any:
        env = constructor(**deepcopy(params) | values)
        if not isinstance(env, gymnasium.Env):
            raise BadInput(f"task={task} gives a {type(env).__name__}, which is not a gymnasium.Env.")
        if wrappers:  # Some read the time limit, and some take several steps in one.
            env = suites.Seen(env) if isinstance(env, suites.AtariGame) else env
            env = gymnasium.wrappers.TimeLimit(env, task_steps) if limit else env
        return functools.reduce(lambda inner, wrap: wrap(inner), wrappers, env)

    def probe(values: dict[str, Any]) -> tuple[Spaces, MaskReader | None]:
        try:
            with guarded(settings.timeout):
                env = make(limit, values)
        except BadInput:
            raise
        except Exception as error:
            keys = ", ".join([f"env.params.{name}" for name in params] + ["env.wrappers"] * bool(wrappers))
            reason = first_line(error).partition(" was raised from the environment creator")[0]
            raise BadInput(f"task={task} could not be made{' with ' * bool(keys)}{keys}: {reason}") from error
        with contextlib.ExitStack() as stack:
            stack.callback(close_quietly, env)
            return _spaces(env, task, settings.timeout)

    varied = varied_in(params)
    raw, read_mask = probe(last_values(varied))
    varied |= {name: each.fractional() for name, each in varied.items() if kinds.get(name) is float}
    refuse_other_spaces(varied, raw, lambda values: probe(values)[0])
    imports = [(reference, origin) for reference in (task, *settings.references()) if ":" in reference]
    return Recipe(make, read_mask, raw, pipeline, settings.timeout, imports, varied), source_hash, limit


def _kinds(constructor: Maker, spec: Any) -> dict[str, type]:
    maker = spec.entry_point if spec else constructor
    with contextlib.suppress(Exception):  # Making it will say what is wrong.
        maker = gymnasium.envs.registration.load_env_creator(maker) if isinstance(maker, str) else maker
    return declared_kinds(maker, spec and spec.kwargs)


def _spaces(env: Any, task: str, timeout: float | None) -> tuple[Spaces, MaskReader | None]:
    obs = observation_space(getattr(env, "observation_space", None), task)
    action = action_space(getattr(env, "action_space", None), task)
    try:
        with guarded(timeout):
            _, info = env.reset(seed=0)
        read_mask = None if action.kind == "continuous" else _mask_reader(env, info)
        mask_width = np.size(read_mask(env, info)) if read_mask else 0
    except Exception as error:
        raise BadInput(f"task={task} could not be reset to give (obs, info): {first_line(error)}") from error
    spaces = Spaces(obs, action, masked=read_mask is not None)
    if mask_width != spaces.mask_width:
        raise BadInput(f"task={task} has {spaces.mask_width} actions, but its mask has {mask_width} entries.")
    return spaces, read_mask


def _constructor(task: str, origin: Path, pipeline: pipelines.Settings) -> tuple[Maker, Any, str | None]:
    place, _, name = task.rpartition(":")
    source_hash = None
    if place:
        # As in gymnasium.make, "module:Id-v0" imports a module that registers the id.
        source_hash = user_code.load_module(task, "task", origin).digest
        if name not in gymnasium.registry or hasattr(user_code.load_module(task, "task", origin).module, name):
            constructor, _ = user_code.load(task, "task", origin)
            if isinstance(constructor, type) and issubclass(constructor, Task):
                raise BadInput(f"task={task} is a compiled task, which needs env=batched.")
            return constructor, None, source_hash
    if name not in gymnasium.registry:
        suites.register(name)
    if name not in gymnasium.registry:
        raise BadInput(f"task={task} is not a Gymnasium id. {_suggest_id(name)}")
    spec = gymnasium.spec(name)
    return functools.partial(suites.make, spec, pipeline), spec, source_hash


def _suggest_id(name: str) -> str:
    advice = suggest(name, gymnasium.registry)
    return advice if advice.endswith("?") else "If a package registers it, write task=PACKAGE:ID."


def _wrapper(entry: str | dict[str, Any], origin: Path) -> Maker:
    arguments = dict(entry) if isinstance(entry, dict) else {"name": entry}
    if not isinstance(name := arguments.pop("name", None), str):
        raise BadInput(f"env.wrappers: {entry} needs a name, as in {{name: TimeAwareObservation, flatten: true}}.")
    if (short := name.removeprefix("gymnasium.wrappers.")) in gymnasium.wrappers.__all__:
        wrapper = getattr(gymnasium.wrappers, short)
    elif ":" in name:
        wrapper = user_code.load(name, "env.wrappers", origin)[0]
    else:
        advice = suggest(short, gymnasium.wrappers.__all__)
        advice = advice if advice.endswith("?") else "Write your own as path/file.py:Name."
        raise BadInput(f"env.wrappers: Gymnasium has no {name}. {advice}")
    if key := NORMALIZERS.get(getattr(wrapper, "__name__", "")):
        raise BadInput(f"env.wrappers: {name} would forget its statistics in each evaluation. Use {key}=true.")
    arguments = as_declared(arguments, declared_kinds(wrapper))
    return lambda env: wrapper(env, **deepcopy(arguments))


def _mask_reader(env: Any, info: dict[str, Any]) -> MaskReader | None:
    if "action_mask" in info:
        return lambda _, info: _flat(info.get("action_mask"))
    if env.has_wrapper_attr("action_masks"):
        return lambda env, _: _flat(env.get_wrapper_attr("action_masks")())
    return None


def _flat(mask: Any) -> Any:
    """Gymnasium writes a multi-discrete mask as a tuple with one array for each branch."""
    return None if mask is None else np.hstack(mask) if isinstance(mask, tuple) else np.ravel(mask)
