"""Loads what a user names as `path/file.py:Name` or `module:Name`."""

import contextlib
import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from rlrun.errors import BadInput, first_line, suggest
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
    """A relative path is looked for in `origin`, where the run began, and then in the current folder."""
    place, _, name = reference.rpartition(":")
    if not (place and name):
        raise BadInput(f"{key}={reference} must have the form path/file.py:Name or module:Name.")
    if place.endswith(".py"):
        files = [folder / Path(place).expanduser() for folder in (origin, Path.cwd())]
        if not (found := [file for file in files if file.is_file()]):
            raise BadInput(f"{key}={reference}: there is no file {files[0]}.")
        place = str(found[0].resolve())
    if (
        (known := _loaded.get(place))
        and all(map(Path.exists, known.files))
        and known.digest == digest_files(known.files)
    ):
        return known
    if known:
        _forget(known.files)
    try:
        module = _import(place, origin)
    except (Exception, SystemExit) as error:
        raise BadInput(f"{key}={reference} could not be imported: {first_line(error)}") from error
    files_used = source_files(module)
    _loaded[place] = UserModule(module, files_used, digest_files(files_used))
    return _loaded[place]


def _forget(files: set[Path]) -> None:
    """In a notebook, an edit takes effect at the next run."""
    names = set(map(str, files))
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") in names and name != "__main__":
            del sys.modules[name]
    importlib.invalidate_caches()


def _import(place: str, origin: Path) -> ModuleType:
    if not place.endswith(".py"):
        with _importing_from(origin, Path.cwd()):
            return importlib.import_module(place)
    file = Path(place)
    name = f"user_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    with _importing_from(file.parent, origin):
        spec.loader.exec_module(module)
    return module


@contextlib.contextmanager
def _importing_from(*folders: Path) -> Iterator[None]:
    # The folders stay on the path, for imports inside the user's functions.
    sys.path[:] = dict.fromkeys([*map(str, folders), *sys.path])
    # Python would trust its bytecode after an edit of the same length within the same second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before
