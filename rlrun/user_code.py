"""Loads what a user names as `path/file.py:Name` or `module:Name`."""

import hashlib
import importlib
import importlib.util
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from rlrun.errors import BadInput, first_line, suggest
from rlrun.paths import found_from
from rlrun.sources import digest_files, source_files


@dataclass(frozen=True)
class UserModule:
    module: ModuleType
    files: set[Path]
    digest: str


_loaded: dict[str, UserModule] = {}


def load(reference: str, key: str, origin: Path) -> tuple[Any, str]:
    """The object and a hash of its source. `key` is the setting that names it."""
    loaded, name = load_module(reference, key, origin), reference.rpartition(":")[2]
    if not hasattr(loaded.module, name):
        defined = [name for name, value in vars(loaded.module).items() if callable(value) and name[0] != "_"]
        raise BadInput(f"{key}={reference}: there is no {name} there. {suggest(name, defined)}")
    return getattr(loaded.module, name), loaded.digest


def load_module(reference: str, key: str, origin: Path) -> UserModule:
    place, _, name = reference.rpartition(":")
    if not (place and name):
        raise BadInput(f"{key}={reference} must have the form path/file.py:Name or module:Name.")
    if place.endswith(".py"):
        if not os.path.isfile(file := found_from(origin, place)):  # noqa: PTH113 (Any text is safe with it.)
            raise BadInput(f"{key}={reference}: there is no file {file}.")
        place = str(file.resolve())
    folders = [Path(place).parent, origin] if place.endswith(".py") else [origin, Path.cwd()]
    _put_first_on_path(folders)
    known = _loaded.get(place)
    if known and all(map(Path.exists, known.files)) and known.digest == digest_files(known.files):
        return known
    _forget([place])
    try:
        module = _import(place)
    except (Exception, SystemExit) as error:
        raise BadInput(f"{key}={reference} could not be imported: {first_line(error)}") from error
    files_used = source_files(module)
    _loaded[place] = UserModule(module, files_used, digest_files(files_used))
    return _loaded[place]


def _put_first_on_path(folders: list[Path]) -> None:
    """They stay there, for imports inside the user's functions.

    Code from another folder is forgotten if this one has a module of the same name: v1/helper.py is not v2/helper.py.
    """
    sys.path[:] = dict.fromkeys([*map(str, folders), *sys.path])
    importlib.invalidate_caches()
    _forget([place for place, known in _loaded.items() if any(_is_hidden(file, folders[0]) for file in known.files)])


def _is_hidden(file: Path, folder: Path) -> bool:
    rival = folder / (Path(file.parent.name, file.name) if file.stem == "__init__" else file.name)
    return rival.is_file() and not rival.samefile(file) if file.exists() else True


def _forget(places: list[str]) -> None:
    """So that, in a notebook or a sweep's worker, the next run imports them afresh."""
    files = {str(file) for place in places if place in _loaded for file in _loaded.pop(place).files}
    for name, module in list(sys.modules.items()) if files else ():
        if getattr(module, "__dict__", {}).get("__file__") in files and name != "__main__":
            del sys.modules[name]


def _import(place: str) -> ModuleType:
    # Python would trust its bytecode after an edit of the same length within the same second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        if not place.endswith(".py"):
            return importlib.import_module(place)
        name = f"user_{hashlib.sha256(os.fsencode(place)).hexdigest()[:12]}"
        spec = importlib.util.spec_from_file_location(name, place)
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    finally:
        sys.dont_write_bytecode = before
