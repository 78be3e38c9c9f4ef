"""Threads that share a kernel's work, and that cost little when the cores are taken."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator

from rlrun.jit.arrays import Array
from rlrun.jit.lock import Lock
from rlrun.jit.memory import zeros
from rlrun.jit.parts import compiled
from rlrun.jit.routines import inline, kernel
from rlrun.jit.system import claim, code_of, load, nanoseconds, owner_of, raises, receive, send, spin, store

LEAST_WORK = 40_000
"""Multiply-adds, or their like in time, that are worth handing to another thread."""
AWAKE_NANOSECONDS = 2_000_000
"""A helper that has had no work for this long sleeps until it is woken."""

# A helper's seat is two cache lines, since CPUs fetch them in pairs. Only it and the leader touch them.
SEAT_WORDS = 16
STATE, CODE, OWNER, PARTS, ASLEEP, BELL, EAR, DISMISSED = range(8)
DONE, POSTED, TAKEN, RAISED = range(4)


@inline
def cut(fraction: float, length: int, grain: int) -> int:
    """The multiple of `grain` that lies about this fraction of the way through `length`, or the end itself."""
    return length if fraction >= 1 else min(int(fraction * length / grain + 0.5) * grain, length)


@compiled
class Team:
    """The thread that calls `share` leads. It posts a part of the job to each helper, and does the first itself.

    A helper always gets the same part, so its data stays in that core's cache. The leader takes back any part that has
    not been started, so a helper that is asleep or waiting for a core holds nothing up.
    """

    seats: Array
    size: int  # The threads in use, with the leader.
    least_work: int
    work: int  # All that has been asked for.
    leading: Lock

    def __init__(self, most: int = 1) -> None:
        self.seats, self.size, self.leading = zeros((most, SEAT_WORDS), "int64"), most, Lock()
        self.least_work, self.work = LEAST_WORK, 0

    def parts_for(self, work: int) -> int:
        return max(1, min(self.size, work // self.least_work))

    def share(self, job: Callable[[int, int], None], work: int) -> None:
        """Call job(part, parts) for each part. It is a kernel method whose results do not depend on `parts`."""
        self.work += work
        parts = self.parts_for(work)
        if parts > 1 and self.leading.try_acquire():
            self._lead(code_of(job), owner_of(job), parts)
        else:
            job(0, 1)

    @kernel
    def _lead(self, code: int, owner: int, parts: int) -> None:
        for part in range(1, parts):
            seat = self.seats[part]
            seat[CODE], seat[OWNER], seat[PARTS] = code, owner, parts
            store(seat, STATE, POSTED)
            if claim(seat, ASLEEP, 1, 0):
                send(seat[BELL])
        failed = raises(code, owner, 0, parts)
        for part in range(1, parts):
            _take(self.seats[part], part)
        for part in range(1, parts):
            turns = 0
            while load(self.seats[part], STATE) == TAKEN:
                turns = spin(turns)
            failed |= self.seats[part, STATE] == RAISED
        self.leading.release()
        if failed:
            raise RuntimeError("a kernel raised on a thread. threads=1 shows the error")

    @contextlib.contextmanager
    def helped(self) -> Iterator[None]:
        """The helpers live only inside this, so that none is left to trouble a fork."""
        with contextlib.ExitStack() as stack:
            for part, seat in list(enumerate(self.seats))[1:]:
                seat[EAR], seat[BELL] = pipe = os.pipe()
                seat[DISMISSED] = 0
                for end in pipe:
                    stack.callback(os.close, end)
                helper = threading.Thread(target=_serve.bind(seat, part), daemon=True)  # type: ignore[attr-defined]
                helper.start()
                stack.callback(_dismiss, seat, helper)
            yield


def _dismiss(seat: Array, helper: threading.Thread) -> None:
    seat[DISMISSED] = 1
    os.write(seat[BELL], b"\0")
    helper.join()
    seat[ASLEEP] = 0


@inline
def _take(seat: Array, part: int) -> bool:
    taken = claim(seat, STATE, POSTED, TAKEN)
    if taken:
        store(seat, STATE, RAISED if raises(seat[CODE], seat[OWNER], part, seat[PARTS]) else DONE)
    return taken


@kernel
def _serve(seat: Array, part: int) -> None:
    while not load(seat, DISMISSED):
        store(seat, ASLEEP, 1)
        receive(seat[EAR])
        turns, idle_since = 0, nanoseconds()
        while not load(seat, DISMISSED):
            if _take(seat, part):
                turns, idle_since = 0, nanoseconds()
            turns = spin(turns)
            if turns % 256 == 0 and nanoseconds() - idle_since > AWAKE_NANOSECONDS:
                break
