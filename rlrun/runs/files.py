"""Files that are whole or absent, and folders that one process at a time may write."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from rlrun.errors import BadInput, Busy, Damaged, DiskRefused, first_line

LOCK, STAGING = ".lock", ".staging"


@contextlib.contextmanager
def whole_file(root: Path, name: str, keep_staging: bool = True, old_as: Path | None = None) -> Iterator[BinaryIO]:
    """Write `root/name`. It is staged elsewhere, since readers of a table take every file in its folder.

    The file that it replaces is kept as `old_as`, which must be in the same folder.
    """
    target, staged = root / name, root / STAGING / name.replace("/", "-")
    try:
        staged.parent.mkdir(exist_ok=True)
        with staged.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not target.parent.is_dir():
            target.parent.mkdir()
            sync_folder(root)
        if old_as and target.exists():
            target.replace(old_as)
        staged.replace(target)
        sync_folder(target.parent)
    except OSError as error:
        error.filename = str(target)  # That of a failed write is None.
        raise
    finally:
        with contextlib.suppress(OSError):
            staged.unlink(missing_ok=True)
            if not keep_staging:
                staged.parent.rmdir()


def sync_folder(path: Path) -> None:
    """Otherwise a power cut could keep a later change and lose one in this folder."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextlib.contextmanager
def reading(file: Path, run: Path | None = None) -> Iterator[None]:
    """Names the file if it cannot be read. A parser that is fed damaged bytes can raise nearly anything."""
    try:
        yield
    except FileNotFoundError:
        raise Damaged(f"{file} is missing", run) from None
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # A damaged offset gives that one.
            raise BadInput(f"{file} cannot be read: {error.strerror}.") from None
        raise Damaged(f"{file} is damaged ({first_line(error).removesuffix('.')})", run) from None


def write_text(root: Path, name: str, text: str) -> None:
    with whole_file(root, name) as file:
        file.write(text.encode())


@contextlib.contextmanager
def locked(root: Path, patience_seconds: float = 0) -> Iterator[None]:
    """The operating system releases the lock when the process dies, however it dies."""
    import filelock  # It brings in asyncio, which commands that only read can do without.

    lock = filelock.FileLock(root / LOCK, timeout=patience_seconds)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise Busy(f"Another process is writing {root}. Wait for it, or stop it first.") from None
    except OSError as error:
        raise DiskRefused(f"{root} cannot be written: {error.strerror}.") from None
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
        raise DiskRefused(f"output={root} cannot be made: {error.strerror}.") from None
    try:
        with locked(root):
            refuse_occupied(root)  # Another process may have come and gone.
            yield
    finally:
        with contextlib.suppress(OSError):  # They are empty only if the claim was undone.
            for folder in new_parents:
                folder.rmdir()
