from dataclasses import dataclass

import numpy as np
import pytest

from rlrun.jit import Array, Saved, compiled, kernel, load_state, saved_state
from rlrun.jit.parts import layout_of


@compiled
@dataclass
class Add:
    amount: float

    def apply(self, x):
        return x + self.amount


@compiled
class Double:
    @kernel
    def apply(self, x):
        return 2 * x


@compiled
@dataclass
class Pipeline:
    steps: tuple
    results: Saved[Array]
    count: Saved[int] = 0
    label: str = "kernels do not see this"

    @kernel
    def run(self, x):
        if self.count == len(self.results):
            raise IndexError("full")
        for index in range(len(self.steps)):
            x = self.steps[index].apply(x)
        self.results[self.count] = x
        self.count += 1
        return x


def test_kernels_and_python_share_a_parts_fields():
    add = Add(1)
    pipeline = Pipeline((add, Double(), Add(0.5)), np.zeros(2))
    assert pipeline.run(3.0) == 8.5
    add.amount = 2
    pipeline.run(3.0)
    assert (pipeline.count, pipeline.results.tolist()) == (2, [8.5, 10.5])
    with pytest.raises(IndexError, match="full"):
        pipeline.run(3.0)
    with pytest.raises(AttributeError, match="in place"):
        pipeline.results = np.zeros(3)


def test_numbers_sizes_and_order_are_not_part_of_a_kind():
    first, second = Pipeline((Add(1), Double()), np.zeros(2)), Pipeline((Double(), Add(0.5), Add(3)), np.zeros(9))
    assert layout_of(first).kind == layout_of(second).kind != layout_of(Pipeline((Add(1),), np.zeros(2))).kind


def test_saved_fields_come_back_and_a_wrong_shape_is_refused():
    state = saved_state({"p": Pipeline((), np.array([1.0, 2.0]), 2)})
    assert state.keys() == {"p.results", "p.count"}
    fresh = Pipeline((), np.zeros(2))
    load_state({"p": fresh}, state)
    assert (fresh.count, fresh.results.tolist()) == (2, [1, 2])
    with pytest.raises(ValueError, match=r"p\.results"):
        load_state({"p": Pipeline((), np.zeros(3))}, state)
