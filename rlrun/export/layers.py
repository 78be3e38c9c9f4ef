"""The encoders and networks of a policy, as ONNX operators."""

from typing import Any

import numpy as np

from rlrun.algos.agent import Weights
from rlrun.contract import Space
from rlrun.export.graph import Graph, Value
from rlrun.nets.between import POOL_SIZE, POOL_STRIDE
from rlrun.nets.layers import LAYER_NORM_EPSILON
from rlrun.nets.recurrent import GRU
from rlrun.nets.shape import Lookup, Recall, Shape, Sight, Stack
from rlrun.nets.tower import Tower
from rlrun.stages import encoders


def encoded(g: Graph, encoder: Any, obs: Value, space: Space) -> Value:
    obs = g.reshape(obs, space.size)
    match encoder:
        case encoders.Scaled():
            return g("Mul", g.cast(obs, np.float32), np.float32(encoder.factor))
        case encoders.Standardized():
            scaled = g.cast(g("Mul", g("Sub", g.cast(obs, np.float64), encoder.mean), encoder.scale), np.float32)
            return g("Clip", scaled, -encoders.MOST_DEVIATIONS, encoders.MOST_DEVIATIONS)
        case encoders.OneHot():
            owners = np.repeat(np.arange(space.size), space.counts)
            spread = g("Gather", g.cast(obs, np.int64), owners, axis=1)
            return g.cast(g("Equal", spread, np.arange(encoder.width) - encoder.offsets[owners]), np.float32)
        case encoders.Selected():
            symbols = g.cast(g("Gather", obs, encoder.slots.astype(np.int64), axis=1), np.int64)
            rows = g("Gather", encoder.rows, g("Clip", g("Sub", symbols, encoder.lowest), 0, len(encoder.rows) - 1))
            numbers = g.cast(g("Gather", obs, encoder.numbers.astype(np.int64), axis=1), np.float32)
            return g.join([rows, g("Mul", numbers, encoder.factors)])
    assert isinstance(encoder, encoders.Plain)
    return g.cast(obs, np.float32)


class Layers:
    def __init__(self, g: Graph, weights: Weights) -> None:
        self.g, self.weights = g, weights

    def network(self, shape: Shape, x: Value, memory: Value) -> tuple[Value, list[Value]]:
        """The outputs, and the parts of its next memory."""
        g, sight = self.g, shape.sight
        x = self._lookup(sight, x, shape.inputs) if isinstance(sight, Lookup) else self._sight(sight, x, shape.inputs)
        x = self._stack(shape.early, x)
        state = self._recall(shape.recall, x, memory) if shape.recall else []
        x = self._stack(shape.late, state[0] if state else x)
        if shape.listed_layer:
            return self._dense(shape.listed_layer, x), state
        if not shape.streams:
            return x, state
        atoms = shape.streams[0].width
        value, advantage = (g.reshape(self._stack(s, x), s.width // atoms, atoms) for s in shape.streams)
        return g.reshape(g("Add", advantage, g("Sub", value, g("ReduceMean", advantage, [1]))), shape.outputs), state

    def _dense(self, name: str, x: Value) -> Value:
        return self.g("Gemm", x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"][0])

    def _stack(self, stack: Stack, x: Value) -> Value:
        for name in (f"{stack.name}{stack.first + index}" for index in range(len(stack.hidden))):
            x = self._dense(name, x)
            if stack.settings.layer_norm:
                gain, shift = (self.weights[f"{name}.{part}"][0] for part in ("gain", "shift"))
                x = self.g("LayerNormalization", x, gain, shift, epsilon=LAYER_NORM_EPSILON)
            x = self.g(stack.settings.activation.capitalize(), x)
        return self._dense(f"{stack.name}_out", x) if stack.outputs else x

    def _sight(self, sight: Sight, x: Value, inputs: int) -> Value:
        rest = [self.g.columns(x, sight.pixels, inputs - sight.pixels)] if inputs > sight.pixels else []
        return self.g.join([*(self._tower(tower, x) for tower in sight.towers), *rest])

    def _tower(self, tower: Tower, x: Value) -> Value:
        """ONNX has a picture's depth first, and rlrun has it last."""
        g, image = self.g, tower.source
        picture = g("Transpose", g.reshape(g.columns(x, image.offset, image.size), *image.shape), perm=[0, 1, 4, 2, 3])
        tensors = [g.reshape(picture, image.depth, image.height, image.width)]
        for step in tower.outline:
            x, relu = tensors[-1], False
            match step:
                case "convolve", name, size, stride, relu, skip:
                    weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"][0]
                    kernel = weight.reshape(size, size, -1, len(bias)).transpose(3, 2, 0, 1)
                    x = g("Conv", x, kernel, bias, strides=[stride] * 2)
                    x = g("Add", x, tensors[-skip]) if skip else x
                case "frame", border, relu:
                    x = g("Pad", x, [0, 0, border, border] * 2)
                case _:
                    x = g("MaxPool", x, kernel_shape=[POOL_SIZE] * 2, strides=[POOL_STRIDE] * 2, pads=[1] * 4)
            tensors.append(g("Relu", x) if relu else x)
        return g.reshape(g("Transpose", tensors[-1], perm=[0, 2, 3, 1]), tower.image.size)

    def _lookup(self, lookup: Lookup, x: Value, inputs: int) -> Value:
        g, groups, slots = self.g, lookup.reading.groups, len(lookup.reading.slots)
        table = np.pad(self.weights[f"{lookup.name}.table"], ((1, 0), (0, 0)))
        members = np.repeat(np.eye(len(groups), dtype=np.float32), list(map(len, groups)), axis=1)
        sums = g("MatMul", members, g("Gather", table, g.cast(g.columns(x, 0, slots), np.int64)))
        return g.join([g.reshape(sums, len(groups) * table.shape[1]), g.columns(x, slots, inputs - slots)])

    def _recall(self, recall: Recall, x: Value, memory: Value) -> list[Value]:
        g, size = self.g, recall.width
        h = g.columns(memory, recall.column, size)
        from_x, from_h = (
            [g.columns(gates, gate * size, size) for gate in range(recall.cell.gate_count)]
            for gates in (self._stack(recall.from_inputs, x), self._dense(f"{recall.name}_state", h))
        )

        def gate(index: int, squash: str = "Sigmoid") -> Value:
            return g(squash, g("Add", from_x[index], from_h[index]))

        if recall.cell is GRU:
            n = g("Tanh", g("Add", from_x[2], g("Mul", gate(0), from_h[2])))
            return [g("Add", n, g("Mul", gate(1), g("Sub", h, n)))]
        kept = g("Mul", gate(1), g.columns(memory, recall.column + size, size))
        c = g("Add", kept, g("Mul", gate(0), gate(2, "Tanh")))
        return [g("Mul", gate(3), g("Tanh", c)), c]
