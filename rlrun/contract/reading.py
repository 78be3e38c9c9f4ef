"""How a network should read a flat observation in which some numbers name things, such as cards."""

from dataclasses import dataclass, field
from typing import Any, Self

UNKNOWN = -1


@dataclass(frozen=True)
class Reading:
    """A network never sees an entry that is named nowhere here."""

    numbers: list[int]
    """The entries that are quantities."""
    scales: list[float]
    """What each of those is divided by."""
    groups: list[list[int]]
    """The entries that are symbols. Their order within a group is lost, since their embeddings are summed."""
    symbols: list[int]
    """The values that those can take. Any other stands for nothing."""
    hidden: list[int] = field(default_factory=list)
    """The entries that no player may know. A scripted one finds `UNKNOWN` there."""

    @property
    def slots(self) -> list[int]:
        return [entry for group in self.groups for entry in group]

    @classmethod
    def from_json(cls, stored: dict[str, Any] | None) -> Self | None:
        return cls(**stored) if stored else None
