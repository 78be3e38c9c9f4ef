"""How a network should read a flat observation in which some numbers name things, such as cards."""

from dataclasses import dataclass, field
from typing import Any, Self

from rlrun.errors import BadInput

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

    def check(self, size: int) -> None:
        """Kernels take its entries as indices into an observation of that size."""
        entries = *self.numbers, *self.slots, *self.hidden
        if len(self.scales) != len(self.numbers) or min(entries, default=0) < 0 or max(entries, default=0) >= size:
            raise BadInput(f"The reading of an observation does not fit its {size:,} entries.")

    @classmethod
    def from_json(cls, stored: dict[str, Any] | None) -> Self | None:
        return cls(**stored) if stored else None
