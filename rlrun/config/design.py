"""The runs that a command and its experiment file call for: axes that are crossed, and named variants."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rlrun.config.library import DESIGN_KEYS, Library
from rlrun.config.overrides import MOST_JOBS, choices, split, too_many_jobs
from rlrun.errors import BadInput, suggest
from rlrun.keys import SAME, Values, as_overrides

Axes = dict[str, str | list[Any]]
"""For each key: text in Hydra's grammar, or the values themselves."""


@dataclass(frozen=True)
class Design:
    grids: list[Axes]  # One for each experiment and variant.
    launcher: Values


def is_launchers(key: str) -> bool:
    return key.partition(".")[0] == "launcher"


def asks_for_sweep(overrides: Sequence[str], library: Library) -> bool:
    """Whether the experiment's file does."""
    given = dict(map(split, overrides))
    name = choices("experiment", given["experiment"], None)[0] if "experiment" in given else None
    return any(key in DESIGN_KEYS for key in library.experiment(name))


def design_of(overrides: Sequence[str], library: Library) -> Design:
    """The command line wins over a variant, and a variant over the file's sweep."""
    given: Axes = dict(map(split, overrides))
    grids: list[Axes] = []
    launcher: Values = {}
    for name in values_of("experiment", given.get("experiment", [None]), library):
        file = library.experiment(name)
        launcher |= {key: value for key, value in file.items() if is_launchers(key)}
        axes, variants = axes_of(file.get("sweep") or {}, f"experiment={name}"), _variants(file, name)
        own = given | ({"experiment": [name]} if name else {})
        if not variants:
            grids.append(axes | own)
            continue
        for variant in _selected(list(variants), given.get("variant")):
            grids.append(axes | variants[variant] | own | {"variant": [variant]})
    for key in filter(is_launchers, given):
        launcher |= as_overrides({key: choices(key, str(given[key]), None)[0]})
    return Design([{key: axis for key, axis in grid.items() if not is_launchers(key)} for grid in grids], launcher)


def values_of(key: str, axis: str | list[Any], library: Library) -> list[Any]:
    return choices(key, axis, library.options) if isinstance(axis, str) else axis


def expand(design: Design, library: Library) -> Iterator[Values]:
    """The settings of each job."""
    grids: list[dict[str, list[Any]]] = []
    jobs = 0
    for axes in design.grids:
        grids.append(_written_out(axes, MOST_JOBS - jobs, library))
        jobs += math.prod(map(len, grids[-1].values()))
    for grid in grids:
        for values in itertools.product(*grid.values()):
            yield as_overrides(dict(zip(grid, values, strict=True)))


def _written_out(axes: Axes, most_jobs: int, library: Library) -> dict[str, list[Any]]:
    grid, jobs = {}, 1
    for key, axis in axes.items():
        grid[key] = values_of(key, axis, library)
        if (jobs := jobs * len(grid[key])) > most_jobs:
            raise too_many_jobs(max(grid, key=lambda name: len(grid[name])))
    return grid


def _selected(known: list[str], wanted: object) -> list[str]:
    names = list(map(str, choices("variant", wanted, lambda _: known))) if isinstance(wanted, str) else known
    for name in names:
        if name not in known:
            raise BadInput(f"The experiment has no variant {name}. {suggest(name, known)}")
    return names


def axes_of(sweep: Any, where: str) -> Axes:
    if not isinstance(sweep, dict):
        raise BadInput(f"The sweep of {where} must hold lines such as `seed: range(10)`.")
    axes = {
        key.lstrip("+"): axis if isinstance(axis, str | list) else [axis] for key, axis in as_overrides(sweep).items()
    }
    _check_axes(axes, f"The sweep of {where}")
    return axes


def _check_axes(axes: Axes, subject: str) -> None:
    for key, axis in axes.items():
        if not axis:
            raise BadInput(f"{subject} gives {key} no values.")
        if key == "experiment" or is_launchers(key):
            raise BadInput(f"{subject} cannot vary {key}.")


def _variants(file: Values, experiment: str) -> dict[str, Axes]:
    listed = file.get("variants") or {}
    if not isinstance(listed, dict):
        raise BadInput(
            f"The variants of experiment={experiment} must be lines such as `plain: {{algo.double: false}}`."
        )
    variants = {}
    for name, changes in listed.items():
        where = f"variant {name} of experiment={experiment}"
        if isinstance(name, bool):
            raise BadInput(f"YAML reads the name of {where} as true or false. Put it in quotes.")
        if SAME in str(name):
            raise BadInput(f"The name of {where} cannot hold{SAME}, which joins variants that come out the same.")
        if isinstance(changes, dict):
            fixed = as_overrides({key: value for key, value in changes.items() if key != "sweep"})
            axes: Axes = {key: [value] for key, value in fixed.items()}
            variants[str(name)] = axes | axes_of(changes.get("sweep") or {}, where)
        elif isinstance(changes, str | list | None):
            overrides = re.split(r"\s+(?=[\w.+]+=)", changes) if isinstance(changes, str) else changes or []
            variants[str(name)] = dict(split(str(override)) for override in overrides)
        else:
            raise BadInput(f"The {where} must hold settings.")
        _check_axes(variants[str(name)], f"The {where}")
    return variants
