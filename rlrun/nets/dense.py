"""Dense layers, in float32 and in bfloat16."""

import math
from typing import ClassVar

import numpy as np

from rlrun.jit import Array, compiled
from rlrun.jit.bfloat16 import PairedColumns, PairedProduct, PairedRows
from rlrun.jit.product import NARROW, PADDING, ROW_GRAIN, Product
from rlrun.jit.team import cut
from rlrun.nets.layers import Tensor
from rlrun.nets.parameters import Block, Parameters

Operands = tuple[Array, Array]


@compiled
class Dense:
    """outputs = inputs @ weight + bias, with ReLU if the outputs are `rectified`."""

    product: ClassVar[type[Product]] = Product
    to_outputs: Product
    to_inputs: Product
    to_weight: Product
    to_bias: Product
    passes_back: bool

    @staticmethod
    def blocks(name: str, inputs: int, outputs: int, relu: bool) -> dict[str, Block]:
        spread = 1 / math.sqrt(inputs)
        weight = Block(inputs, outputs, spread=spread, by_column=outputs <= NARROW and not relu)
        return {f"{name}.weight": weight, f"{name}.bias": Block(1, outputs, spread=spread)}

    def __init__(self, parameters: Parameters, name: str, inputs: Tensor, outputs: Tensor, adds: bool = False) -> None:
        """`adds` is for inputs that a later layer reads too, and whose gradient that layer has begun."""
        weight, bias = parameters.named[f"{name}.weight"], parameters.named[f"{name}.bias"][0]
        weight_gradient, bias_gradient = (parameters.named_gradient[f"{name}.{part}"] for part in ("weight", "bias"))
        x, dx, dy = inputs.exact_values, inputs.exact_gradient, outputs.exact_gradient
        forward, backward, gathered = self._operands(x, weight, dy)
        self.passes_back = inputs.has_gradient
        self.to_outputs = self.product(
            *forward, outputs.exact_values, bias, relu=outputs.rectified, sparse=inputs.rectified
        )
        self.to_inputs = self.product(
            *backward, dx, dx if adds else None, gate=x if inputs.rectified else None, sparse=outputs.rectified
        )
        by_column = parameters.blocks[f"{name}.weight"].by_column
        self.to_weight = Product(dy.T, x, weight_gradient.T) if by_column else self.product(*gathered, weight_gradient)
        self.to_bias = Product(np.ones((1, len(x)), np.float32), dy, bias_gradient)

    def _operands(self, x: Array, weight: Array, dy: Array) -> tuple[Operands, Operands, Operands]:
        return (x, weight), (dy, weight.T), (x.T, dy)

    def _weight_rows(self, low: float, high: float) -> tuple[int, int]:
        return cut(low, self.to_inputs.columns, PADDING), cut(high, self.to_inputs.columns, PADDING)

    def ready_forward(self, low: float, high: float) -> None:
        pass

    def forward(self, first: int, end: int) -> None:
        self.to_outputs.run(first, end)

    def ready_backward(self, low: float, high: float) -> None:
        if self.passes_back:
            first, end = self._weight_rows(low, high)
            self.to_inputs.refresh(first, end)

    def backward(self, first: int, end: int) -> None:
        if self.passes_back:
            self.to_inputs.run(first, end)

    def gather(self, low: float, high: float) -> None:
        self.to_weight.run(cut(low, self.to_weight.rows, ROW_GRAIN), cut(high, self.to_weight.rows, ROW_GRAIN))
        if high == 1:
            self.to_bias.run(0, 1)


@compiled
class PairedDense(Dense):
    """The three large products take copies of their operands that are rounded to bfloat16."""

    product = PairedProduct
    x_columns: PairedColumns
    x_rows: PairedRows
    weight_columns: PairedColumns
    weight_rows: PairedRows
    dy_columns: PairedColumns
    dy_rows: PairedRows

    def _operands(self, x: Array, weight: Array, dy: Array) -> tuple[Operands, Operands, Operands]:
        self.x_columns, self.weight_columns, self.dy_columns = map(PairedColumns, (x, weight, dy))
        self.x_rows, self.weight_rows, self.dy_rows = map(PairedRows, (x, weight, dy))
        return (
            (self.x_columns.pairs, self.weight_rows.pairs),
            (self.dy_columns.pairs, self.weight_columns.pairs.T),
            (self.x_rows.pairs.T, self.dy_rows.pairs),
        )

    def ready_forward(self, low: float, high: float) -> None:
        first, end = self._weight_rows(low, high)
        self.weight_rows.refresh(first, end)

    def forward(self, first: int, end: int) -> None:
        self.x_columns.refresh(first, end)
        self.to_outputs.run(first, end)

    def ready_backward(self, low: float, high: float) -> None:
        if self.passes_back:
            first, end = self._weight_rows(low, high)
            self.weight_columns.refresh(first, end)
            self.to_inputs.refresh(first, end)

    def backward(self, first: int, end: int) -> None:
        self.x_rows.refresh(first, end)
        self.dy_rows.refresh(first, end)
        if self.passes_back:
            self.dy_columns.refresh(first, end)
            self.to_inputs.run(first, end)
