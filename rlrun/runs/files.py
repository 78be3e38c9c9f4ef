"""Files that are whole or absent, and folders that one process at a time may write."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from rlrun.errors import BadInput, Busy

LOCK, STAGING = ".lock", ".staging"


@contextlib.contextmanager
def whole_file(root: Path, name: str, keep_staging: bool = True) -> Iterator[BinaryIO]:
    """Write `root/name`. It is staged elsewhere, since readers of a table take every file in its folder."""
    target, staged = root / name, root / STAGING / name.replace("/", "-")
    staged.parent.mkdir(exist_ok=True)
    try:
        with staged.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        target.parent.mkdir(exist_ok=True)
        staged.replace(target)
    finally:
        staged.unlink(missing_ok=True)
        if not keep_staging:
            with contextlib.suppress(OSError):
                staged.parent.rmdir()
    if os.name == "posix":  # Otherwise a power cut could keep a later rename and lose this one.
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_text(root: Path, name: str, text: str) -> None:
    with whole_file(root, name) as file:
        file.write(text.encode())


@contextlib.contextmanager
def locked(root: Path) -> Iterator[None]:
    """The operating system releases the lock when the process dies, however it dies."""
    import filelock  # It brings in asyncio, which commands that only read can do without.

    lock = filelock.FileLock(root / LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise Busy(f"Another process is writing {root}. Wait for it, or stop it first.") from None
    except OSError as error:
        raise BadInput(f"{root} cannot be written: {error.strerror}.") from None
    try:
        yield
    finally:
        shutil.rmtree(root / STAGING, ignore_errors=True)
        lock.release()


def is_locked(root: Path) -> bool:
    if not (root / LOCK).exists():
        return False
    try:
        with locked(root):
            return False
    except BadInput as error:
        return isinstance(error, Busy)


def refuse_occupied(root: Path, key: str = "output=") -> None:
    try:
        occupied = root.exists() and (
            not root.is_dir() or any(path.name not in (LOCK, STAGING) for path in root.iterdir())
        )
    except OSError as error:
        raise BadInput(f"{key}{root} cannot be used: {error.strerror}.") from None
    if occupied:
        raise BadInput(
            f"{key}{root} is occupied. Choose another{', or continue a run there with rlrun resume' * ('=' in key)}."
        )


@contextlib.contextmanager
def claimed(root: Path) -> Iterator[None]:
    """Make and lock a folder that must not hold anything yet."""
    refuse_occupied(root)
    try:
        new_parents = [folder for folder in root.parents if not folder.exists()]
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"output={root} cannot be made: {error.strerror}.") from None
    try:
        with locked(root):
            refuse_occupied(root)  # Another process may have come and gone.
            yield
    finally:
        with contextlib.suppress(OSError):  # They are empty only if the claim was undone.
            for folder in new_parents:
                folder.rmdir()


@contextlib.contextmanager
def undone_if_refused(root: Path) -> Iterator[None]:
    """For a check that needs a newly claimed folder to exist."""
    try:
        yield
    except (BadInput, KeyboardInterrupt):
        shutil.rmtree(root, ignore_errors=True)
        raise
