"""Refuses what is too large, before it has taken the time or the memory."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from rlrun import machine
from rlrun.errors import BadInput

MOST_FILE_BYTES = 2**22
MOST_VALUES = 100_000
CHARACTERS_A_VALUE = 100
"""A longer text counts as several values."""
DEEPEST = 20


def size_text(count: int) -> str:
    if count < 2**20:
        return f"{count / 2**10:.0f} KiB"
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:.1f} MiB"


def require_memory(needed: int, subject: str, advice: str) -> None:
    if needed > (available := machine.available_memory()):
        raise BadInput(
            f"{subject} needs {size_text(needed)} of memory, and {size_text(available)} is available. {advice}"
        )


def read_small(file: Path) -> bytes:
    """A file that a person writes, such as an experiment or a deck."""
    with file.open("rb") as stream:
        data = stream.read(MOST_FILE_BYTES + 1)
    if len(data) > MOST_FILE_BYTES:
        raise ValueError(f"it is larger than {MOST_FILE_BYTES // 2**20} MiB")
    return data


def values_in(text: str) -> int:
    return 1 + len(text) // CHARACTERS_A_VALUE


def check_depth(value: object) -> None:
    level = [value]
    for _ in range(DEEPEST + 1):
        holders = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [member for members in holders for member in members]):
            return
    raise ValueError(f"it is nested more than {DEEPEST} deep")


@dataclass
class _Opened:
    """A list or a mapping whose end is still to come."""

    anchor: str | None
    values_before: int
    height: int = 1


def check_yaml(source: str | bytes, most: int = MOST_VALUES, deepest: int = DEEPEST) -> None:
    """Measures it as if its aliases were written out, but builds nothing."""
    values, stack = 0, [_Opened(None, 0)]
    anchors: dict[str | None, tuple[int, int]] = {}
    for event in yaml.parse(source, yaml.CSafeLoader):
        height = 0
        match event:
            case yaml.ScalarEvent():
                anchors[event.anchor] = values_in(event.value), 0
                values += values_in(event.value)
            case yaml.CollectionStartEvent():
                stack.append(_Opened(event.anchor, values))
                values += 1
            case yaml.CollectionEndEvent():
                ended = stack.pop()
                anchors[ended.anchor] = values - ended.values_before, (height := ended.height)
            case yaml.AliasEvent():
                if any(each.anchor == event.anchor for each in stack):
                    raise ValueError(f"its anchor &{event.anchor} holds itself")
                size, height = anchors.get(event.anchor, (0, 0))
                values += size
        stack[-1].height = max(stack[-1].height, height + 1)
        if len(stack) - 1 + height > deepest:
            raise ValueError(f"it is nested more than {deepest} deep")
        if values > most:
            raise ValueError(f"it holds more than {most:,} values, with any aliases written out")


def check_stored_yaml(data: bytes) -> None:
    """That of a run or a sweep can be of any length, but its aliases must not multiply it."""
    check_yaml(data, MOST_VALUES + len(data), 2 * DEEPEST)
