"""Hashes of source code, for the compile cache and for a run's record of the user's files."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

PACKAGE = Path(__file__).parent


def digest_files(files: Iterable[Path]) -> str:
    """A hash of the files' contents that survives moving them, or a change of line ends."""
    each = sorted(hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).digest() for file in files)
    return hashlib.sha256(b"".join(each)).hexdigest()[:16]


def source_files(module: ModuleType) -> set[Path]:
    """The module's file and all that it imports, however indirectly, apart from other people's installed packages."""
    owner = module.__name__.partition(".")[0]
    files: set[Path] = set()
    pending = [module]
    while pending:
        module = pending.pop()
        file = Path(getattr(module, "__file__", None) or "")
        if file.suffix != ".py" or file in files or not file.is_file():
            continue
        package = module.__name__.partition(".")[0]
        installed = package in sys.stdlib_module_names or {"site-packages", "dist-packages"} & set(file.parts)
        if package == owner or not (installed or package == PACKAGE.name):
            files.add(file)
            pending += [sys.modules[name] for name in _imports(file, module.__package__) if name in sys.modules]
    return files


def _imports(file: Path, package: str | None) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield origin
            yield from (f"{origin}.{alias.name}" for alias in node.names)
