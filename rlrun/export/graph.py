"""Builds an ONNX graph, one operator at a time. A value is known by its name."""

import itertools
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

OPSET, IR_VERSION = 18, 8
BATCH = "batch"
Value = str


def type_of(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self.constants: list[Any] = []
        self.names = (f"v{number}" for number in itertools.count())

    def input(self, name: str, dtype: Any, shape: tuple[int, ...]) -> Value:
        self.inputs.append(helper.make_tensor_value_info(name, type_of(dtype), [BATCH, *shape]))
        return name

    def output(self, name: str, value: Value, dtype: Any, shape: tuple[int, ...]) -> None:
        self.nodes.append(helper.make_node("Identity", [self.reshape(self.cast(value, dtype), *shape)], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, type_of(dtype), [BATCH, *shape]))

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> Value:
        """An operand that is not a value becomes a constant. Python's floats are float32."""
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        self.nodes.append(helper.make_node(operator, names, [name := next(self.names)], **attributes))
        return name

    def _constant(self, value: Any) -> Value:
        array = np.array(value, np.float32 if type(value) is float else None, order="C")
        self.constants.append(numpy_helper.from_array(array, name := next(self.names)))
        return name

    def cast(self, value: Value, dtype: Any) -> Value:
        return self("Cast", value, to=type_of(dtype))

    def reshape(self, value: Value, *shape: int) -> Value:
        """Of each row."""
        return self("Reshape", value, [-1, *shape])

    def columns(self, value: Value, first: int, count: int) -> Value:
        return self("Slice", value, [first], [first + count], [1])

    def join(self, values: list[Value]) -> Value:
        return self("Concat", *values, axis=1)

    def model(self) -> Any:
        graph = helper.make_graph(self.nodes, "policy", self.inputs, self.outputs, self.constants)
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, producer_name="rlrun", opset_imports=opsets, ir_version=IR_VERSION)
