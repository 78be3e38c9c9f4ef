"""The ways in which a command ends badly, each with its exit status."""

import difflib
import errno
import importlib
import shlex
import signal
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any

DISK_ERRORS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO


class BadInput(ValueError):
    """The user's mistake, found before anything was written. Exit status 2."""


class Busy(BadInput):
    """Another process is writing the directory."""


class DiskRefused(BadInput):
    """The disk has no room for a run, or will not take it. That is no fault of the run's settings."""


class Damaged(BadInput):
    """A stored file is missing, cut short or altered. `run` is one whose resume would make it again."""

    def __init__(self, finding: str, run: Path | None = None) -> None:
        super().__init__(finding, run)
        self.finding, self.run = finding, run

    def __str__(self) -> str:
        return f"{self.finding}." + (f" To mend it: rlrun resume {shlex.quote(str(self.run))}" if self.run else "")


class RunFailed(RuntimeError):
    """Something went wrong while running. Exit status 1."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the work at `path`, which can be resumed. Exit status 128 plus the signal's number."""

    def __init__(self, number: int, path: Path) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}; {path} can be resumed")
        self.number, self.path = number, path


def suggest(name: str, choices: Iterable[str]) -> str:
    """The nearest valid name as a question, or else the choices."""
    by_case = {choice.lower(): choice for choice in sorted(choices)}
    if nearest := difflib.get_close_matches(name.lower(), by_case, n=1, cutoff=0.66):
        return f"Did you mean {by_case[nearest[0]]}?"
    return f"Choose from: {', '.join(by_case.values())}." if by_case else "There are none."


def require_extra(module: str, user: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise missing_extra(user, extra) from None


def missing_extra(user: str, extra: str) -> BadInput:
    """It names the extra's own packages, since a package index may have a stranger's `rlrun`."""
    import shlex
    from importlib.metadata import requires

    declared = (line.partition(";") for line in requires("rlrun") or ())
    packages = [package.strip() for package, _, marker in declared if extra in shlex.split(marker)]
    command = shlex.join([sys.executable, "-m", "pip", "install", *packages])
    return BadInput(f"{user} needs rlrun's {extra} extra: {command}")


def first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0].removesuffix(": ")


def disk_trouble(error: BaseException | None) -> str | None:
    """What happened, if the fault is the disk's. That needs no traceback."""
    if not (isinstance(error, OSError) and error.errno in DISK_ERRORS):
        return None
    return (
        f"{error.filename}: {error.strerror}" if error.filename else f"the output cannot be written: {error.strerror}"
    )


def users_traceback(error: BaseException) -> str:
    """From the user's own code on, or all of it if the fault is ours."""
    report, package = traceback.TracebackException.from_exception(error), Path(__file__).parent
    theirs = [frame for frame in report.stack if not Path(frame.filename).is_relative_to(package)]
    report.stack[:] = theirs or ([] if getattr(error, "__notes__", ()) else report.stack)  # A kernel notes its line.
    return "".join(report.format())
