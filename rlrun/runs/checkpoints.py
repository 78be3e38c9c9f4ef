"""Checkpoints: named groups of plain arrays in an .npz file, with no pickle."""

import hashlib
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlrun.errors import BadInput, first_line
from rlrun.runs.files import whole_file

Arrays = Mapping[str, NDArray[Any]]


def path_of(root: Path, which: str) -> Path:
    return root / "checkpoints" / f"{which}.npz"


def write(root: Path, which: str, groups: Mapping[str, Arrays]) -> None:
    arrays = {f"{group}/{name}": array for group, members in groups.items() for name, array in members.items()}
    with whole_file(root, path_of(Path(), which).as_posix()) as file:
        np.savez(file, allow_pickle=False, **arrays)


def read(root: Path, which: str, group: str) -> dict[str, NDArray[Any]]:
    """One group. The others, which may hold a whole replay store, stay on disk."""
    path, prefix = path_of(root, which), f"{group}/"
    if not path.is_file():
        raise BadInput(f"{root} has no {which} checkpoint.")
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return {name.removeprefix(prefix): arrays[name] for name in arrays.files if name.startswith(prefix)}
    except (OSError, EOFError, ValueError, zipfile.BadZipFile) as error:
        raise BadInput(f"{path} is damaged ({first_line(error)}).") from None


def fingerprint(weights: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(f"{name}{weights[name].shape}".encode() + weights[name].tobytes())
    return digest.hexdigest()[:16]
