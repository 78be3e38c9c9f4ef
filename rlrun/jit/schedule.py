from dataclasses import dataclass

from rlrun.jit.parts import compiled


@compiled
@dataclass
class Schedule:
    """A straight line from `start` to `end` over `duration` steps, and then `end`."""

    start: float
    end: float
    duration: float

    @staticmethod
    def between(start: float, end: float | None, duration: float) -> "Schedule":
        """With no `end`, it is constant."""
        return Schedule(start, start if end is None else end, duration)

    def at(self, step: int) -> float:
        return self.end if step >= self.duration else self.start + (self.end - self.start) * (step / self.duration)
