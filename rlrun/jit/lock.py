from rlrun.jit.arrays import Array
from rlrun.jit.memory import zeros
from rlrun.jit.parts import compiled
from rlrun.jit.system import claim, spin, store


@compiled
class Lock:
    """For kernels, which hold it briefly."""

    held: Array

    def __init__(self) -> None:
        self.held = zeros(1, "int64")

    def try_acquire(self) -> bool:
        return claim(self.held, 0, 0, 1)

    def acquire(self) -> None:
        turns = 0
        while not self.try_acquire():
            turns = spin(turns)

    def release(self) -> None:
        store(self.held, 0, 0)
