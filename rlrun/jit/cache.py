"""Machine code on disk, under keys that cover everything that went into it."""

import contextlib
import functools
import hashlib
import json
import logging
import os
import sys
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import llvmlite
import numpy as np
import platformdirs

from rlrun.jit import host
from rlrun.sources import PACKAGE, digest_files, source_files

log = logging.getLogger(__name__)

# Read at import, so that it describes the code that this process runs even if the files are edited later.
PACKAGE_DIGEST = digest_files(PACKAGE.rglob("*.py"))
BOUNDS_CHECK = os.environ.get("NUMBA_BOUNDSCHECK", "0") != "0"
PATIENCE_SECONDS = 60
CHECKSUM_BYTES = hashlib.sha256().digest_size


@dataclass(frozen=True)
class Entry:
    returns: str | None  # A scalar kind.
    calls: list[str]  # The keys of the kernels that this one calls.
    code: bytes  # An object file, whose one symbol is the entry's key.


def source_digest(module_name: str) -> str:
    """A hash of the code behind a module that is being imported."""
    if module_name.partition(".")[0] in (PACKAGE.name, "abc"):  # The usual base class comes with Python.
        return PACKAGE_DIGEST
    module = sys.modules.get(module_name)
    if module is None or not (files := source_files(module)):
        return uuid.uuid4().hex  # Typed at a prompt, say: there is nothing to compare next time.
    return digest_files(files) + hashlib.sha256(b"".join(_constants(files))).hexdigest()[:16]


def _constants(files: set[Path]) -> Iterator[bytes]:
    """Kernels freeze the values of globals, which may have come from a data file or the environment."""
    names = set(map(str, files))
    scopes = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    for scope in sorted((scope for scope in scopes if scope.get("__file__") in names), key=lambda s: s["__file__"]):
        for value in scope.values():
            if isinstance(value, np.ndarray):
                yield value.tobytes()
            elif isinstance(value, int | float | tuple | np.generic):
                yield repr(value).encode()


def key_for(*ingredients: object) -> str:
    return "kernel_" + hashlib.sha256(repr((_toolchain(), ingredients)).encode()).hexdigest()[:32]


@functools.cache
def _toolchain() -> tuple[object, ...]:
    versions = sys.version, version("numba"), llvmlite.__version__, np.__version__
    return PACKAGE_DIGEST, versions, host.CPU, host.FEATURES, BOUNDS_CHECK


def folder() -> Path:
    return Path(os.environ.get("RLRUN_CACHE_DIR") or platformdirs.user_cache_path("rlrun")) / PACKAGE_DIGEST


def read(key: str) -> Entry | None:
    """The entry, unless it is missing, unreadable or damaged."""
    try:
        stored = (folder() / key).read_bytes()
    except OSError:
        return None
    checksum, body = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
    if checksum != hashlib.sha256(body).digest():
        _warn_once(f"The compile cache in {folder()} has damaged entries, which are compiled again.")
        return None
    header, _, code = body.partition(b"\n")
    return Entry(**json.loads(header), code=code)


@contextlib.contextmanager
def building(key: str) -> Iterator[None]:
    """Processes that need the same kernel take turns, so that the first compiles it and the others find it."""
    import filelock  # It brings in asyncio, which a warm start can do without.

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, NotImplementedError):  # A timeout too: the holder may be suspended.
            stack.enter_context(filelock.FileLock(folder() / "locks" / key, timeout=PATIENCE_SECONDS))
        yield


def write(key: str, entry: Entry) -> None:
    header = asdict(entry)
    code = header.pop("code")
    body = json.dumps(header).encode() + b"\n" + code
    staged = folder() / f"{key}.{uuid.uuid4().hex}"
    try:
        folder().mkdir(parents=True, exist_ok=True)
        staged.write_bytes(hashlib.sha256(body).digest() + body)
        staged.replace(folder() / key)
    except OSError as error:
        with contextlib.suppress(OSError):
            staged.unlink()
        _warn_once(
            f"The compile cache in {folder()} cannot be written ({error.strerror}), so each process compiles again. "
            "RLRUN_CACHE_DIR names another place for it."
        )


@functools.cache
def _warn_once(message: str) -> None:
    log.warning(message)
