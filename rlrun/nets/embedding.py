"""The layer that turns symbols, such as cards, into learned vectors."""

import numpy as np

from rlrun.contract.reading import Reading
from rlrun.jit import Array, compiled, copy, fill, kernel
from rlrun.jit.product import with_padding
from rlrun.nets.layers import Plain, Tensor
from rlrun.nets.parameters import Block, Parameters


@compiled
class Embedding(Plain):
    """The inputs begin with each slot's row of the table, counted from 1, or 0 if it is empty.

    The outputs are the sum of the rows in each group of slots, and then the other inputs as they are.
    """

    x: Array
    y: Array
    dy: Array
    table: Array
    table_gradient: Array
    size: int
    targets: Array  # Where each slot's group begins in the outputs.
    embedded: int
    others: int

    @staticmethod
    def blocks(name: str, reading: Reading, size: int) -> dict[str, Block]:
        return {f"{name}.table": Block(len(reading.symbols), size, spread=1)}

    @staticmethod
    def width(reading: Reading, size: int, inputs: int) -> int:
        return size * len(reading.groups) + inputs - len(reading.slots)

    def __init__(self, parameters: Parameters, name: str, reading: Reading, inputs: Tensor, outputs: Tensor) -> None:
        self.x, self.y, self.dy = inputs.values, outputs.values, outputs.gradient
        table, gradient = parameters.named[f"{name}.table"], parameters.named_gradient[f"{name}.table"]
        self.table, self.table_gradient, self.size = with_padding(table), with_padding(gradient), table.shape[1]
        self.targets = self.size * np.repeat(np.arange(len(reading.groups)), list(map(len, reading.groups)))
        self.embedded, self.others = self.size * len(reading.groups), inputs.width - len(self.targets)

    @kernel
    def forward(self, first: int, end: int) -> None:
        size = np.uint64(self.size)
        for row in range(first, end):
            x, y = self.x[row], self.y[row]
            fill(y[: self.embedded], 0)
            for slot in range(len(self.targets)):
                if x[slot] > 0:
                    vector, place = self.table[np.uint64(x[slot] - 1)], np.uint64(self.targets[slot])
                    for i in range(size):
                        y[place + i] += vector[i]
            copy(y[self.embedded :], x[len(self.targets) :][: self.others])

    def backward(self, first: int, end: int) -> None:
        pass

    @kernel
    def gather(self, low: float, high: float) -> None:
        if low > 0:  # Every row adds to every symbol, so one thread takes it all.
            return
        size = np.uint64(self.size)
        for symbol in range(len(self.table_gradient)):
            fill(self.table_gradient[symbol], 0)
        for row in range(len(self.x)):
            x, dy = self.x[row], self.dy[row]
            for slot in range(len(self.targets)):
                if x[slot] > 0:
                    vector, place = self.table_gradient[np.uint64(x[slot] - 1)], np.uint64(self.targets[slot])
                    for i in range(size):
                        vector[i] += dy[place + i]
