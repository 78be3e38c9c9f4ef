"""Hashes of source code, for the compile cache and for a run's record of the user's files."""

import ast
import contextlib
import hashlib
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

PACKAGE = Path(__file__).parent
STANDARD_LIBRARY = Path(ast.__file__).parent


def digest_files(files: Iterable[Path]) -> str:
    """A hash of the files' contents that survives moving them, or a change of line ends."""
    each = sorted(hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).digest() for file in files)
    return hashlib.sha256(b"".join(each)).hexdigest()[:16]


def digest_data(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


def source_files(module: ModuleType) -> set[Path]:
    """The module's file and all that it imports, however indirectly, apart from other people's installed packages.

    Imports are looked up on disk, so those inside functions count, whether or not they have run.
    """
    owner = module.__name__.partition(".")[0]
    files: set[Path] = set()
    pending = [(module.__name__, Path(getattr(module, "__file__", None) or ""))]
    while pending:
        name, file = pending.pop()
        top = name.partition(".")[0]
        theirs = top == PACKAGE.name or is_installed(file)
        if file.suffix == ".py" and file not in files and file.is_file() and (top == owner or not theirs):
            files.add(file)
            package = name if file.stem == "__init__" else name.rpartition(".")[0]
            pending += [found for imported in _imports(file, package) for found in _locate(imported)]
    return files


def is_installed(file: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(file.parts)) or file.is_relative_to(STANDARD_LIBRARY)


def _locate(name: str) -> Iterator[tuple[str, Path]]:
    """The files of a module and of the packages above it. Nothing is imported."""
    parts, folders = name.split("."), None
    for depth, part in enumerate(parts, 1):
        if (spec := PathFinder.find_spec(part, folders)) is None:
            return
        yield ".".join(parts[:depth]), Path(spec.origin or "")
        folders = [str(Path(folder, part)) for folder in folders or sys.path]


def _imports(file: Path, package: str) -> Iterator[str]:
    depth = len(package.split(".")) if package else 0  # A relative import past this fails, and is often tried first.
    with contextlib.suppress(SyntaxError):  # Python reports it itself, if it comes to that file.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level <= depth:
                origin = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{origin}.{alias.name}" for alias in node.names)
