"""Checks that another machine sees the same files, and runs the same rlrun."""

import contextlib
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rlrun.jit import cache
from rlrun.launchers.workers import Workload

ADVICE = "The output and the folder that you start from must be on a shared file system, at the same paths."


@dataclass(frozen=True)
class Probe:
    paths: list[Path]
    digest: str

    def __call__(self) -> str | None:
        """What is wrong here, if anything."""
        token, *inputs = self.paths
        try:
            token.rename(token)
        except OSError:
            return f"cannot see or write {token.parent}. {ADVICE}"
        for path in inputs:
            if not path.exists():
                return f"cannot see {path}. {ADVICE}"
        return None if self.digest == cache.PACKAGE_DIGEST else "has another version of rlrun. Install this one there."


@contextlib.contextmanager
def probe_for(workload: Workload) -> Iterator[Probe]:
    token = workload.root.absolute() / f".probe-{secrets.token_hex(8)}"
    token.touch()
    try:
        yield Probe([token, *workload.inputs], cache.PACKAGE_DIGEST)
    finally:
        token.unlink(missing_ok=True)
