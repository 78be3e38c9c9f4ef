"""Layers with memory: the GRU (Cho et al., 2014) and the LSTM, each as PyTorch defines it."""

from typing import ClassVar

from rlrun.contract.memory import History
from rlrun.jit import Array, compiled, copy, f32, fill, inline, kernel, zeros
from rlrun.jit.maths import tanh
from rlrun.nets.dense import Dense
from rlrun.nets.layers import Plain, Tensor
from rlrun.nets.parameters import Parameters


@inline
def _open_gates(gates: Array, from_inputs: Array) -> None:
    """The sigmoid of their sum."""
    for i in range(len(gates)):
        gates[i] = f32(0.5) + f32(0.5) * tanh(f32(0.5) * (gates[i] + from_inputs[i]))


class Recurrent(Plain):
    """Takes the inputs' share of its gates, which a dense layer has worked out for all steps at once.

    Rows lie sequence by sequence, so that threads can divide them. Its own arrays lie step by step, in *slots*, so that
    the product of each step has rows that are neighbours.
    """

    gate_count: ClassVar[int]
    state_count: ClassVar[int]

    size: int
    history: History
    column: int  # Where its state begins in a row of the history. The state begins with the output.
    sequences: int
    from_state: Dense
    x: Array
    dx: Array
    y: Array
    dy: Array
    state: Array  # Before each slot's step.
    state_gradient: Array  # Through `from_state`.
    gates: Array
    gate_gradient: Array
    squashed: Array  # The last tanh of each slot.
    carried: Array  # For each sequence, the gradient of its state by every other way.

    def __init__(
        self, parameters: Parameters, name: str, inputs: Tensor, outputs: Tensor, history: History, column: int
    ) -> None:
        self.size, self.history, self.column = outputs.width, history, column
        self.sequences = -(-len(inputs.values) // history.length)
        slots, width = self.sequences * history.length, self.state_count * self.size
        state, gates = Tensor.new(slots, width), Tensor.new(slots, inputs.width)
        self.from_state = Dense(parameters, name, state.narrowed(self.size), gates)
        self.x, self.dx, self.y, self.dy = inputs.values, inputs.gradient, outputs.values, outputs.gradient
        self.state, self.state_gradient = state.values, state.gradient
        self.gates, self.gate_gradient = gates.values, gates.gradient
        self.squashed, self.carried = zeros((slots, self.size)), zeros((self.sequences, width))

    def step(self, row: int, slot: int, following: Array) -> None:
        """From `gates`, which hold the state's share, to the following state."""
        raise NotImplementedError

    def step_back(self, row: int, slot: int, gradient: Array) -> None:
        """From the following state's gradient, to those of the gates and, in place, of the state."""
        raise NotImplementedError

    @kernel
    def forward(self, first: int, end: int) -> None:
        history, length, width = self.history, self.history.length, self.carried.shape[1]
        for t in range(length):
            base = t * self.sequences
            for row in range(first + t, end, length):
                state = history.after[row - 1] if t and history.continues[row] else history.before[row]
                copy(self.state[base + row // length], state[self.column :][:width])
            self.from_state.forward(base + first // length, base + (end - t + length - 1) // length)
            for row in range(first + t, end, length):
                following = history.after[row, self.column :][:width]
                self.step(row, base + row // length, following)
                copy(self.y[row], following[: self.size])

    def ready_backward(self, low: float, high: float) -> None:
        self.from_state.ready_backward(low, high)

    @kernel
    def backward(self, first: int, end: int) -> None:
        length = self.history.length
        for t in range(length - 1, -1, -1):
            base = t * self.sequences
            for row in range(first + t, end, length):
                slot, gradient, dy = base + row // length, self.carried[row // length], self.dy[row]
                if t + 1 < length and row + 1 < end and self.history.continues[row + 1]:
                    later = self.state_gradient[slot + self.sequences]
                    for i in range(self.size):
                        gradient[i] += later[i]
                else:
                    fill(gradient, 0)
                for i in range(self.size):
                    gradient[i] += dy[i]
                self.step_back(row, slot, gradient)
            if t:
                self.from_state.backward(base + first // length, base + (end - t + length - 1) // length)

    def gather(self, low: float, high: float) -> None:
        self.from_state.gather(low, high)


@compiled
class GRU(Recurrent):
    """h' = (1 - z) n + z h, where n = tanh(x_n + r h_n). The gates lie as r, z, n."""

    gate_count, state_count = 3, 1

    def step(self, row: int, slot: int, following: Array) -> None:
        size, r, h, n = self.size, self.gates[slot], self.state[slot], self.squashed[slot]
        z, h_n, x_n = r[size:], r[2 * size :], self.x[row, 2 * size :]
        _open_gates(r[: 2 * size], self.x[row])
        for i in range(size):
            n[i] = tanh(x_n[i] + r[i] * h_n[i])
        for i in range(size):
            following[i] = n[i] + z[i] * (h[i] - n[i])

    def step_back(self, row: int, slot: int, gradient: Array) -> None:
        size, r, h, n, dr = self.size, self.gates[slot], self.state[slot], self.squashed[slot], self.dx[row]
        z, h_n, dz, dn = r[size:], r[2 * size :], dr[size:], dr[2 * size :]
        for i in range(size):
            dn[i] = gradient[i] * (f32(1) - z[i]) * (f32(1) - n[i] * n[i])
        for i in range(size):
            dz[i] = gradient[i] * (h[i] - n[i]) * z[i] * (f32(1) - z[i])
        for i in range(size):
            dr[i] = dn[i] * h_n[i] * r[i] * (f32(1) - r[i])
        copy(self.gate_gradient[slot], dr[: 2 * size])
        dh_n = self.gate_gradient[slot, 2 * size :]
        for i in range(size):
            dh_n[i] = dn[i] * r[i]
        for i in range(size):
            gradient[i] *= z[i]


@compiled
class LSTM(Recurrent):
    """c' = f c + i g, and h' = o tanh(c'). The gates lie as i, f, g, o, and the state as h, c."""

    gate_count, state_count = 4, 2

    def step(self, row: int, slot: int, following: Array) -> None:
        size, gates, x, squashed = self.size, self.gates[slot], self.x[row], self.squashed[slot]
        f, g, o, x_g = gates[size:], gates[2 * size :], gates[3 * size :], x[2 * size :]
        c, next_c = self.state[slot, size:], following[size:]
        _open_gates(gates[: 2 * size], x)
        _open_gates(o[:size], x[3 * size :])
        for i in range(size):
            g[i] = tanh(g[i] + x_g[i])
        for i in range(size):
            next_c[i] = f[i] * c[i] + gates[i] * g[i]
        for i in range(size):
            squashed[i] = tanh(next_c[i])
        for i in range(size):
            following[i] = o[i] * squashed[i]

    def step_back(self, row: int, slot: int, gradient: Array) -> None:
        size, gates, dx, squashed = self.size, self.gates[slot], self.dx[row], self.squashed[slot]
        f, g, o, c, dc = gates[size:], gates[2 * size :], gates[3 * size :], self.state[slot, size:], gradient[size:]
        df, dg, do = dx[size:], dx[2 * size :], dx[3 * size :]
        for i in range(size):
            do[i] = gradient[i] * squashed[i] * o[i] * (f32(1) - o[i])
        for i in range(size):
            dc[i] += gradient[i] * o[i] * (f32(1) - squashed[i] * squashed[i])
        for i in range(size):
            dx[i] = dc[i] * g[i] * gates[i] * (f32(1) - gates[i])
        for i in range(size):
            df[i] = dc[i] * c[i] * f[i] * (f32(1) - f[i])
        for i in range(size):
            dg[i] = dc[i] * gates[i] * (f32(1) - g[i] * g[i])
        for i in range(size):
            dc[i] *= f[i]
        fill(gradient[:size], 0)
        copy(self.gate_gradient[slot], dx)


CELLS: dict[str, type[Recurrent]] = {"gru": GRU, "lstm": LSTM}
