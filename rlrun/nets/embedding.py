"""The first layer of a network that reads symbols, such as cards, as learned vectors."""

from dataclasses import dataclass, field

import numpy as np

from rlrun.contract.reading import Reading
from rlrun.jit import Array, add_scaled, compiled, copy, f32, fill, kernel, zeros
from rlrun.jit.maths import dot
from rlrun.jit.product import ROW_GRAIN, Product, padded_rows, with_padding
from rlrun.jit.team import cut
from rlrun.nets.layers import Plain, Tensor
from rlrun.nets.parameters import Parameters

AT_ONCE = 4
"""Effects that are added in one pass over a row."""


@dataclass(frozen=True)
class Symbols(Tensor):
    """Inputs that begin with each slot's row of the `table`, counted from 1, or 0 if it is empty.

    They stand for the sum of the rows in each group of slots, and then the other inputs as they are.
    """

    reading: Reading = field(kw_only=True)
    table: str = field(kw_only=True)


@compiled
class EmbeddedDense(Plain):
    """A dense layer on what `Symbols` stand for, which it never builds.

    The layer is linear, so a symbol in a group has one *effect* on the outputs. A row adds up the effects of its few
    symbols, which is several times less work than a product over all groups.
    """

    x: Array
    y: Array
    dy: Array
    bias: Array
    table: Array
    table_gradient: Array
    weight: Array
    weight_gradient: Array
    size: int
    groups: int
    effects: Array  # Zeros, and then a row for each group and symbol.
    effect_gradient: Array
    firsts: Array  # Where each slot's group begins among them, less 1.
    found: Array  # Each row's effects.
    counts: Array
    adds: bool
    to_outputs: Product
    to_weight: Product
    to_bias: Product

    def __init__(self, parameters: Parameters, name: str, inputs: Symbols, outputs: Tensor, adds: bool) -> None:
        """`adds` is for a table whose gradient a later layer has begun."""
        views, groups, rows = (parameters.named, parameters.named_gradient), inputs.reading.groups, len(inputs.values)
        table, weight, bias = (
            [view[key] for view in views] for key in (inputs.table, f"{name}.weight", f"{name}.bias")
        )
        self.x, self.y, self.dy, self.bias = inputs.values, outputs.values, outputs.gradient, bias[0][0]
        self.table, self.table_gradient, self.weight, self.weight_gradient = map(with_padding, (*table, *weight))
        (symbols, self.size), self.groups, self.adds = table[0].shape, len(groups), adds
        self.effects, self.effect_gradient = (padded_rows(1 + len(groups) * symbols, outputs.width) for _ in range(2))
        self.firsts = symbols * np.repeat(np.arange(len(groups), dtype=np.uint32), list(map(len, groups)))
        self.found, self.counts = zeros((rows, len(self.firsts) + AT_ONCE), np.uint32), zeros(rows, np.int64)
        numbers, embedded = inputs.exact_values[:, len(self.firsts) :], self.size * len(groups)
        y, dy = outputs.exact_values, outputs.exact_gradient
        self.to_outputs = Product(numbers, weight[0][embedded:], y, y, relu=outputs.rectified)
        self.to_weight = Product(numbers.T, dy, weight[1][embedded:])
        self.to_bias = Product(np.ones((1, rows), np.float32), dy, bias[1])

    @kernel
    def ready_forward(self, low: float, high: float) -> None:
        for group in range(cut(low, self.groups, 1), cut(high, self.groups, 1)):
            for symbol in range(len(self.table)):
                effect = self.effects[1 + group * len(self.table) + symbol]
                fill(effect, 0)
                for i in range(self.size):
                    add_scaled(effect, self.weight[group * self.size + i], self.table[symbol, i])

    @kernel
    def forward(self, first: int, end: int) -> None:
        effects = self.effects
        for row in range(first, end):
            y, found = self.y[row], self.found[row]
            copy(y, self.bias)
            for place in range(0, self._find(row), AT_ONCE):
                a, b = effects[found[place]], effects[found[place + 1]]
                c, d = effects[found[place + 2]], effects[found[place + 3]]
                for i in range(len(y)):
                    y[i] += (a[i] + b[i]) + (c[i] + d[i])
        self.to_outputs.run(first, end)

    def _find(self, row: int) -> int:
        """Without a branch, since no CPU can foresee which slots are empty."""
        x, firsts, found, count = self.x[row], self.firsts, self.found[row], 0
        for slot in range(len(firsts)):
            symbol = np.int32(x[slot])
            found[np.uint64(count)] = firsts[slot] + symbol
            count += symbol != 0
        fill(found[count : count + AT_ONCE], 0)
        self.counts[row] = count
        return count

    def backward(self, first: int, end: int) -> None:
        pass

    def gather(self, low: float, high: float) -> None:
        self.to_weight.run(cut(low, self.to_weight.rows, ROW_GRAIN), cut(high, self.to_weight.rows, ROW_GRAIN))
        if high == 1:
            self.to_bias.run(0, 1)
        if low == 0:  # Every row adds to every symbol, so one thread takes it all.
            self._gather_symbols()

    @kernel
    def _gather_symbols(self) -> None:
        for effect in range(len(self.effects)):
            fill(self.effect_gradient[effect], 0)
        for row in range(len(self.x)):
            for place in range(self.counts[row]):
                add_scaled(self.effect_gradient[self.found[row, place]], self.dy[row], f32(1))
        for symbol in range(0 if self.adds else len(self.table)):
            fill(self.table_gradient[symbol], 0)
        for term in range(self.groups * self.size):
            group, i = term // self.size, term % self.size
            fill(self.weight_gradient[term], 0)
            for symbol in range(len(self.table)):
                gradient = self.effect_gradient[1 + group * len(self.table) + symbol]
                add_scaled(self.weight_gradient[term], gradient, self.table[symbol, i])
                self.table_gradient[symbol, i] += dot(self.weight[term], gradient)
