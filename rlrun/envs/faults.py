"""What is known of an environment that raised, hung or died."""

from dataclasses import dataclass
from typing import Self

from rlrun.contract import Status
from rlrun.errors import first_line, users_traceback


class Hung(BaseException):
    """Raised inside an environment that has passed its time, where `except Exception` must not hold it."""


@dataclass(frozen=True)
class Fault:
    row: int
    status: Status
    what: str  # Follows "environment 3".
    traceback: str = ""

    @classmethod
    def of(cls, row: int, error: BaseException) -> Self:
        if isinstance(error, Hung):
            return cls(row, Status.HUNG, f"hung: {error}", users_traceback(error))
        return cls(row, Status.RAISED, f"raised {first_line(error)}", users_traceback(error))
