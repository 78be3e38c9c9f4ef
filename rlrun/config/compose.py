"""Layers settings. Later wins: defaults, the task's file, the preset, the experiment, the command line."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlrun.algos import own
from rlrun.config.design import is_launchers
from rlrun.config.inheritance import Inheritance
from rlrun.config.interpolation import filled_in
from rlrun.config.library import DESIGN_KEYS, Library
from rlrun.config.overrides import PATH_KEYS
from rlrun.config.schema import GROUPS, OPTIONAL_SECTIONS, SECTIONS, Config, RunSettings, settings_class
from rlrun.contract import Spaces
from rlrun.errors import BadInput, suggest
from rlrun.keys import Values, nest
from rlrun.runs import directory
from rlrun.settings import default_of, fields_of, rule_of

SpacesOf = Callable[[Config], Spaces]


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


def compose(given: Values, library: Library, spaces_of: SpacesOf | None = None) -> Composed:
    """Only an opened task tells if it is a game. Without `spaces_of`, a game's settings stay, for a plan to judge."""
    file = library.experiment(given.get("experiment"))
    explicit = {key: value for key, value in file.items() if not (key in DESIGN_KEYS or is_launchers(key))} | given
    named, origin = list(explicit), library.home.absolute()
    task = str(explicit["task"] if "task" in explicit else _default_task(explicit, library))
    task_file = next(filter(None, (library.find("task", name) for name in _own_and_suite(task))), None)
    implied = library.read(task_file) if task_file else {}
    explicit["task"] = implied.get("task", task)

    tuned = explicit["tuned"] = _preset_name(implied | explicit, task, library)
    if tuned != "none":
        implied = implied | _read_preset(tuned, library)
    parent = (implied | explicit).get("init_from")
    inheritance = Inheritance(str(parent), origin) if parent else None
    values = _layered(implied | (inheritance.values if inheritance else {}), explicit, library)

    names = {group: values[f"{group}.name"] for group in GROUPS}
    classes = {group: settings_class(group, name, origin) for group, name in names.items()}
    dropped: dict[str, str | None] = {
        key: message for key in values if (message := _why_unused(key, names, classes, key in explicit))
    }
    kept = {key: value for key, value in values.items() if key not in dropped and key not in GROUPS}
    while True:  # Dropping one setting can leave another without use.
        config = Config.from_tree(_resolved(kept, origin), origin)
        unused = dict(_switched_off(config, kept, given, library)) | dict(_useless_on_task(config, given, spaces_of))
        if not unused.keys() & kept.keys():
            break
        dropped, kept = dropped | unused, {key: value for key, value in kept.items() if key not in unused}
    if inheritance:
        inheritance.check(config)
    config.explicit = [key for key in named if key not in dropped]
    return Composed(config, {key: message for key, message in dropped.items() if message and key in explicit})


def _layered(implied: Values, explicit: Values, library: Library) -> Values:
    """Over what the chosen options set. A user's algorithm has no file of its own, and takes nothing from dqn's."""
    choices = implied | explicit
    users = {"algo.name": choices["algo"]} if own.is_own(choices.get("algo")) else {}
    chosen, defaults = library.compose(_choices(choices | ({"algo": "random"} if users else {})))
    # Whoever asks for an option of their own, such as net=deep, means it more than any preset.
    theirs = [group for group in GROUPS if group in explicit and chosen[group] not in GROUPS[group]]
    insisted = {key: value for key, value in defaults.items() if key.partition(".")[0] in theirs}
    options = {f"{group}.name": option for group, option in chosen.items()}
    return options | defaults | users | implied | insisted | explicit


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


def _why_unused(key: str, names: dict[str, str], classes: dict[str, Any], is_explicit: bool) -> str | None:
    """Why the chosen options have no use for a key. A key that no option knows is refused."""
    section, _, rest = key.partition(".")
    name = "params" if rest.startswith("params.") else rest
    if section in GROUPS:
        chosen = name in ("", "name", *fields_of(classes[section]))
    else:
        chosen = name in fields_of(SECTIONS[section]) if section in SECTIONS else key in fields_of(RunSettings)
    if not chosen and key not in known_keys():
        message = _unknown(key, sorted({*known_keys(), *(f"algo.{each}" for each in fields_of(classes["algo"]))}))
        if section == "algo" and is_explicit:  # It may be that of a user's algorithm, in another job of a sweep.
            return message
        raise BadInput(message)
    if section in OPTIONAL_SECTIONS and section not in classes["algo"].uses:
        return f"{key} has no effect with algo={names['algo']}. Leave it out."
    if section in GROUPS and not chosen:
        owners = [option for option in GROUPS[section] if name in fields_of(settings_class(section, option))]
        return f"{key} has no effect with {section}={names[section]}. It belongs to {section}={' or '.join(owners)}."
    return None


def _unknown(key: str, known: list[str]) -> str:
    if key in SECTIONS:
        return f"{key} holds several settings: {', '.join(f'{key}.{name}' for name in fields_of(SECTIONS[key]))}."
    elsewhere = [each for each in known if each.rpartition(".")[2] == key.rpartition(".")[2]]
    advice = f"Did you mean {' or '.join(elsewhere)}?" if elsewhere else suggest(key, [*known, *GROUPS])
    return f"Unknown setting {key}. {advice if advice.endswith('?') else 'rlrun train --cfg job shows the settings.'}"


@functools.cache
def known_keys() -> list[str]:
    classes = [(f"{group}.", settings_class(group, name)) for group in GROUPS for name in GROUPS[group]]
    classes += [("", RunSettings), *((f"{section}.", cls) for section, cls in SECTIONS.items())]
    return sorted({prefix + name for prefix, cls in classes for name in fields_of(cls)})


def _turns_on(given: Values, key: str) -> bool:
    """A default that is only restated asks for nothing, unless it is a switch that the command line turns on."""
    return str(given.get(key)).lower() == "true"


def _switched_off(config: Config, values: Values, given: Values, library: Library) -> Iterator[tuple[str, str | None]]:
    """A file's setting goes without a refusal if the command line has switched it off, or if the file is a run's."""
    for prefix, section in config.sections().items():
        for name, field in fields_of(type(section)).items():
            key, condition = prefix + name, rule_of(field).only_if
            asks = key in values and (values[key] != default_of(field) or _turns_on(given, key))
            if condition and asks and not condition[1](config):
                overruled = condition[0].split()[0] in given.keys() - GROUPS
                excused = key not in given and (overruled or _is_a_runs(given.get("experiment"), library))
                yield key, None if excused else f"{key} has an effect only if {condition[0]}."


def _useless_on_task(config: Config, given: Values, spaces_of: SpacesOf | None) -> Iterator[tuple[str, str]]:
    if spaces_of and config.game_keys() and spaces_of(config).seats == 1:
        yield from ((key, f"{key} {config.why_no_game()}") for key in config.game_keys())
    if _turns_on(given, "normalize.obs") and config.uses("normalize"):
        if "normalize.obs" in config.env.excludes:
            yield "normalize.obs", f"normalize.obs has no effect with env={config.names['env']}. Leave it out."
        elif not config.encoder((spaces_of or open_spaces)(config)).drifts:
            shown = f"task={config.run.task}, whose observations are discrete or have a fixed scale"
            yield "normalize.obs", f"normalize.obs has no effect with {shown}. Leave it out."


def open_spaces(config: Config) -> Spaces:
    return config.env.open(config.run.task, config.origin or Path.cwd(), config.pipeline).spaces


def _is_a_runs(experiment: object, library: Library) -> bool:
    """A run's own config.yaml repeats it, even if the release that wrote it refused less."""
    file = library.find("experiment", str(experiment))
    return file is not None and file.name == directory.CONFIG and directory.is_run(file.parent)


def _resolved(values: Values, origin: Path) -> dict[str, Any]:
    """The tree of settings, with interpolations such as ${steps} filled in. They can name defaults too."""
    pending = {key: value for key, value in values.items() if "${" in str(value) and key not in PATH_KEYS}
    if not pending:
        return nest(values)
    plain = {key: value for key, value in values.items() if key not in pending}
    return nest(plain | filled_in(pending, Config.from_tree(nest(plain), origin).to_tree()))
