"""Layers settings. Later wins: defaults, the task's file, the preset, the experiment, the command line."""

import contextlib
import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rlrun.algos.agent import LearnerSettings
from rlrun.config.design import is_launchers
from rlrun.config.interpolation import filled_in
from rlrun.config.library import DESIGN_KEYS, Library
from rlrun.config.overrides import PATH_KEYS
from rlrun.config.schema import GROUPS, OPTIONAL_SECTIONS, SECTIONS, Config, RunSettings, settings_class, shapes_weights
from rlrun.errors import BadInput, suggest
from rlrun.keys import Values, as_overrides, nest
from rlrun.runs import directory
from rlrun.settings import default_of, fields_of, rule_of


@dataclass(frozen=True)
class Composed:
    config: Config
    ignored: dict[str, str]
    """The user's own settings that this run has no use for, each with the message that refuses it."""


def compose_run(given: Values, library: Library) -> Config:
    for key in library.experiment(given.get("experiment")) | given:
        if key in DESIGN_KEYS and key not in given:
            raise BadInput(f"experiment={given['experiment']} is a sweep. Start it from the command line.")
        if is_launchers(key):
            raise BadInput(f"{key} has an effect only in a sweep. Add -m.")
    composed = compose(given, library)
    for message in composed.ignored.values():
        raise BadInput(message)
    return composed.config


def compose(given: Values, library: Library, is_game: Callable[[Config], bool] = lambda _: True) -> Composed:
    """Only an opened task tells if it is a game. Without `is_game`, a game's settings stay, for a plan to judge."""
    file = library.experiment(given.get("experiment"))
    explicit = {key: value for key, value in file.items() if not (key in DESIGN_KEYS or is_launchers(key))} | given
    named = list(explicit)
    task = str(explicit["task"] if "task" in explicit else _default_task(explicit, library))
    task_file = next(filter(None, (library.find("task", name) for name in _own_and_suite(task))), None)
    implied = library.read(task_file) if task_file else {}
    explicit["task"] = implied.get("task", task)

    tuned = explicit["tuned"] = _preset_name(implied | explicit, task, library)
    if tuned != "none":
        implied = implied | _read_preset(tuned, library)
    implied = implied | _inherited((implied | explicit).get("init_from"))
    chosen, defaults = library.compose(_choices(implied | explicit))
    # Whoever asks for an option of their own, such as net=deep, means it more than any preset.
    own = [group for group in GROUPS if group in explicit and chosen[group] not in GROUPS[group]]
    insisted = {key: value for key, value in defaults.items() if key.partition(".")[0] in own}
    values = {f"{group}.name": option for group, option in chosen.items()} | defaults | implied | insisted | explicit
    names = {group: values[f"{group}.name"] for group in GROUPS}

    reasons = {key: reason for key in values if (reason := _why_unused(key, names))}
    kept = {key: value for key, value in values.items() if key not in reasons and key not in GROUPS}
    while True:  # Dropping one setting can leave another without use.
        config = Config.from_tree(_resolved(kept))
        unused = dict(_switched_off(config, kept))
        if config.game_keys() and not is_game(config):
            unused |= dict.fromkeys(config.game_keys(), config.why_no_game())
        if not unused.keys() & kept.keys():
            break
        reasons, kept = reasons | unused, {key: value for key, value in kept.items() if key not in unused}
    ignored = {key: f"{key} {reason}" for key, reason in reasons.items() if key in explicit}
    config.explicit = [key for key in named if key not in ignored]
    return Composed(config, ignored)


def _inherited(parent: object) -> Values:
    """The settings that its weights' shapes and meaning depend on. A plan says what is wrong with a `parent`."""
    with contextlib.suppress(BadInput):
        theirs = as_overrides(directory.read_config(directory.locate(str(parent)))) if parent else {}
        return {key: value for key, value in theirs.items() if shapes_weights(key)}
    return {}


def _default_task(values: Values, library: Library) -> str:
    if "env" not in values:
        return RunSettings.task
    chosen, defaults = library.compose((("env", str(values["env"])),))
    return settings_class("env", defaults.get("env.name", chosen["env"])).default_task or RunSettings.task


def _choices(values: Values) -> tuple[tuple[str, str], ...]:
    return tuple((group, str(values[group])) for group in GROUPS if group in values)


def _preset_name(values: Values, task: str, library: Library) -> str:
    name = str(values.get("tuned", RunSettings.tuned) or "none")
    if name != "auto":
        return name
    names = (f"{values.get('algo') or library.default_option('algo')}/{name}" for name in _own_and_suite(task))
    return next((name for name in names if library.find("tuned", name)), "none")


def _own_and_suite(task: str) -> list[str]:
    """A file named ALE serves each of ALE/Pong-v5 and its kin that has none of its own."""
    return [task, task.partition("/")[0]] if "/" in task and ":" not in task else [task]


def _read_preset(name: str, library: Library) -> Values:
    file = library.require("tuned", name)
    for key in library.read(file):
        if key.startswith(("eval.", "stop.")):
            raise BadInput(
                f"{file} sets {key}, but a preset cannot change how a run is judged. Move it to an experiment."
            )
    return library.read(file)


def _why_unused(key: str, names: dict[str, str]) -> str | None:
    """Why the chosen options have no use for a key. A key that no option knows is refused."""
    section, _, rest = key.partition(".")
    name = "params" if rest.startswith("params.") else rest
    if section in GROUPS:
        chosen = name in ("", "name", *fields_of(settings_class(section, names[section])))
    else:
        chosen = name in fields_of(SECTIONS[section]) if section in SECTIONS else key in fields_of(RunSettings)
    if not chosen and key not in known_keys():
        raise _unknown(key)
    if section in OPTIONAL_SECTIONS and section not in settings_class("algo", names["algo"]).uses:
        return f"has no effect with algo={names['algo']}. Leave it out."
    if section in GROUPS and not chosen:
        owners = [option for option in GROUPS[section] if name in fields_of(settings_class(section, option))]
        return f"has no effect with {section}={names[section]}. It belongs to {section}={' or '.join(owners)}."
    return None


def _unknown(key: str) -> BadInput:
    if key in SECTIONS:
        return BadInput(
            f"{key} holds several settings: {', '.join(f'{key}.{name}' for name in fields_of(SECTIONS[key]))}."
        )
    elsewhere = [known for known in known_keys() if known.rpartition(".")[2] == key.rpartition(".")[2]]
    advice = suggest(key, [*known_keys(), *GROUPS])
    if elsewhere:
        advice = f"Did you mean {' or '.join(elsewhere)}?"
    return BadInput(
        f"Unknown setting {key}. {advice if advice.endswith('?') else 'rlrun train --cfg job shows the settings.'}"
    )


@functools.cache
def known_keys() -> list[str]:
    classes = [(f"{group}.", settings_class(group, name)) for group in GROUPS for name in GROUPS[group]]
    classes += [("", RunSettings), *((f"{section}.", cls) for section, cls in SECTIONS.items())]
    return sorted({prefix + name for prefix, cls in classes for name in fields_of(cls)})


def _switched_off(config: Config, values: Values) -> list[tuple[str, str]]:
    found = []
    for section in (*GROUPS, *SECTIONS):
        for name, field in fields_of(type(getattr(config, section))).items():
            key, condition = f"{section}.{name}", rule_of(field).only_if
            if condition and key in values and values[key] != default_of(field):
                words, holds = condition
                if not holds(getattr(config, re.split("[. ]", words)[0])):
                    found.append((key, f"has an effect only if {words}."))
    if not isinstance(config.algo, LearnerSettings):
        reason = f"has no effect with algo={config.names['algo']}, which takes no snapshots. Leave it out."
        found += [(key, reason) for key in config.game_keys() if key.startswith("self_play.")]
    found += config.teacher.unused().items()
    if config.normalize.reward and config.algo.imitates:
        found.append(("normalize.reward", f"has no effect with algo={config.names['algo']}. Leave it out."))
    if config.env.scales_obs and str(values.get("normalize.obs")).lower() == "true":
        found.append(("normalize.obs", f"has no effect with env={config.names['env']}. Leave it out."))
    return found


def _resolved(values: Values) -> dict[str, Any]:
    """The tree of settings, with interpolations such as ${steps} filled in. They can name defaults too."""
    pending = {key: value for key, value in values.items() if "${" in str(value) and key not in PATH_KEYS}
    if not pending:
        return nest(values)
    plain = {key: value for key, value in values.items() if key not in pending}
    return nest(plain | filled_in(pending, Config.from_tree(nest(plain)).to_tree()))
