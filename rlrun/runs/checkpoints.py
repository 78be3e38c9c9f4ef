"""Checkpoints: named groups of plain arrays in an .npz file, with no pickle."""

import hashlib
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from rlrun.runs.files import reading, sync_folder, whole_file

LAST, PREVIOUS, BEST, FORMER = "last", "previous", "best", "former"
LARGE_BYTES = 2**22
Arrays = Mapping[str, NDArray[Any]]


def path_of(root: Path, which: str) -> Path:
    return root / "checkpoints" / f"{which}.npz"


def write(root: Path, which: str, groups: Mapping[str, Arrays]) -> None:
    arrays = {f"{group}/{name}": array for group, members in groups.items() for name, array in members.items()}
    previous = path_of(root, PREVIOUS) if which == LAST else None
    if previous:
        previous.unlink(missing_ok=True)  # First, so that the disk never holds more than two.
    with whole_file(root, path_of(Path(), which).as_posix(), old_as=previous) as file:
        np.savez(file, allow_pickle=False, **arrays)


@dataclass(frozen=True)
class OnDisk:
    """A large array, which is read straight into its place so that a resume needs no room for a second store."""

    root: Path
    path: Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def pour(self, target: NDArray[Any]) -> None:
        with reading(self.path, self.root), zipfile.ZipFile(self.path) as archive, archive.open(self.name) as stream:
            _header(stream)
            rows = max(1, LARGE_BYTES // target[:1].nbytes)
            for first in range(0, len(target), rows):
                piece = target[first : first + rows]
                piece[...] = np.frombuffer(stream.read(piece.nbytes), self.dtype).reshape(piece.shape)


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    np.lib.format.read_magic(stream)
    return np.lib.format.read_array_header_1_0(stream)


def read(root: Path, which: str, group: str, large_stay: bool = False) -> dict[str, Any]:
    """One group. The others, which may hold a whole replay store, stay on disk."""

    def member(name: str) -> NDArray[Any] | OnDisk:
        if large_stay and archive.getinfo(name).file_size > LARGE_BYTES:
            with archive.open(name) as stream:
                shape, by_column, dtype = _header(stream)
            if not by_column:
                return OnDisk(root, path, name, shape, dtype)
        return _array(archive, name)

    path, prefix = path_of(root, which), f"{group}/"
    with reading(path, root), zipfile.ZipFile(path) as archive:
        _check_index(archive)
        names = [name for name in archive.namelist() if name.startswith(prefix)]
        return {name.removeprefix(prefix).removesuffix(".npy"): member(name) for name in names}


def _check_index(archive: zipfile.ZipFile) -> None:
    """No checksum covers it, and a wrong name or length in it would hide arrays."""
    for entry in archive.infolist():
        archive.open(entry).close()  # This compares the name with the one before the data.
        if entry.comment:
            raise zipfile.BadZipFile("its index has lost entries")


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as stream:
        array = np.lib.format.read_array(stream, allow_pickle=False)
        if stream.read():  # The checksum is compared only at the end, which np.load need not reach.
            raise zipfile.BadZipFile(f"{name} is longer than its header says")
    return array


def check(root: Path, which: str) -> None:
    """Every byte of it."""
    path = path_of(root, which)
    with reading(path, root), zipfile.ZipFile(path) as archive:
        _check_index(archive)
        if name := archive.testzip():
            raise zipfile.BadZipFile(f"{name} fails its checksum")


def go_back(root: Path, to_previous: bool) -> None:
    """Give up the last checkpoint for the one before it, or else give up both."""
    last, previous = path_of(root, LAST), path_of(root, PREVIOUS)
    if to_previous:
        previous.replace(last)
    else:
        previous.unlink(missing_ok=True)
        last.unlink(missing_ok=True)
    if last.parent.is_dir():
        sync_folder(last.parent)


def bytes_in_use(root: Path) -> int:
    """By those that later ones will replace."""
    return sum(path.stat().st_size for which in (LAST, PREVIOUS) if (path := path_of(root, which)).is_file())


def fingerprint(weights: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(f"{name}{weights[name].shape}".encode() + weights[name].tobytes())
    return digest.hexdigest()[:16]
