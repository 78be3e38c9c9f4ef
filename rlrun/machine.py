"""The cores and the memory that this process really has, which a container or a sweep may limit."""

import contextlib
import math
import os
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")
MEMORY_LIMITS = "memory.max", "memory/memory.limit_in_bytes"
CPU_QUOTAS = ("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")

_sharers = 1


def share_cores_with(processes: int) -> None:
    """Say that this process is one of that many, each of which wants all the cores that it can get."""
    global _sharers
    _sharers = processes


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in CPU_QUOTAS:
        with contextlib.suppress(OSError, ValueError):  # Absent, or "max".
            quota, period = (int(word) for file in files for word in (CGROUP / file).read_text().split())
            count = min(count, math.ceil(quota / period)) if quota > 0 else count
    return count


def own_cores() -> int:
    return max(1, cores() // _sharers)


def available_memory() -> int:
    available = psutil.virtual_memory().available
    for file in MEMORY_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            available = min(available, int((CGROUP / file).read_text()))
    return available
