"""Where the jobs of a sweep or a study run."""

import importlib
from dataclasses import asdict
from typing import Any

from rlrun.config.library import Library
from rlrun.errors import BadInput, suggest
from rlrun.keys import Values, flatten, nest
from rlrun.launchers.workers import Launcher
from rlrun.settings import build, fields_of

LAUNCHERS = "local", "dask", "slurm"


def launcher_class(name: object) -> Any:
    if name not in LAUNCHERS:
        raise BadInput(f"launcher={name} is not one that rlrun has. {suggest(str(name), LAUNCHERS)}")
    return importlib.import_module(f"{__name__}.{name}").Settings


def choose(given: Values, library: Library, stored: dict[str, Any] | None = None) -> Launcher:
    """From the `launcher` keys. `stored` is the tree of one that they change."""
    values = flatten({"launcher": stored or {"name": "local"}})
    if "launcher" in given:
        composed = library.compose((("launcher", str(given["launcher"])),))[1]
        values = {key: value for key, value in composed.items() if key.startswith("launcher.")}
        values.setdefault("launcher.name", given["launcher"])
    tree = nest(values | {key: value for key, value in given.items() if key != "launcher"})["launcher"]
    cls = launcher_class(name := tree.pop("name"))
    for key in tree.keys() - fields_of(cls).keys():
        if owners := [other for other in LAUNCHERS if key in fields_of(launcher_class(other))]:
            raise BadInput(f"launcher.{key} has no effect with launcher={name}. It belongs to launcher={owners[0]}.")
    return build(cls, tree, "launcher.")


def to_tree(launcher: Launcher) -> dict[str, Any]:
    return {"name": type(launcher).__module__.rpartition(".")[2], **asdict(launcher)}
