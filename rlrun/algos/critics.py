"""Twin critics: the lower of two estimates is less prone to creep upward (Fujimoto et al., 2018)."""

from rlrun.jit import Array, add_scaled, compiled, copy, f32, kernel, zeros
from rlrun.jit.product import padded_rows, transpose
from rlrun.nets.network import Feed, Network, together
from rlrun.nets.parameters import Parameters
from rlrun.nets.passes import Passes
from rlrun.nets.shape import Shape
from rlrun.replay.store import Sample


@compiled
class Critics:
    """A critic of continuous actions takes them after the observation. A discrete one has an output for each."""

    first: Network
    second: Network  # The first again, if there is only one.
    both: Passes
    twin: bool
    obs_width: int
    columns: Array  # The output that stands for each row's action.
    targets: Array
    by_second: Array

    def __init__(self, shapes: list[Shape], parameters: Parameters, rows: int, obs_width: int) -> None:
        inputs = padded_rows(rows, shapes[0].inputs)
        networks = [Network(shape, parameters, Feed(inputs)) for shape in shapes]
        self.first, self.second, self.twin, self.obs_width = networks[0], networks[-1], len(shapes) > 1, obs_width
        self.both, self.columns, self.targets = together(*networks), zeros(rows, "int64"), zeros(rows)
        self.by_second = zeros((shapes[0].inputs - obs_width, rows))

    @kernel
    def evaluate(self, obs: Array, actions: Array) -> None:
        """`actions` is [action, row]. It has no rows for a discrete critic."""
        inputs = self.first.inputs
        for row in range(len(inputs)):
            copy(inputs[row], obs[row, : self.obs_width])
        transpose(inputs, self.obs_width, actions, 0, len(inputs))
        self.both.forward(len(inputs))

    def lower(self, row: int, column: int) -> float:
        first, second = self.first.outputs[row, column], self.second.outputs[row, column]
        return second if second < first else first

    @kernel
    def regress(self, sample: Sample) -> float:
        """Set the gradient of each critic's weighted half squared error from `targets`. Returns their sum."""
        loss, per_row = f32(0), f32(1 / len(self.targets))
        for which in range(1 + self.twin):
            network = self.second if which else self.first
            network.clear_output_gradient()
            for row in range(len(self.targets)):
                error = network.outputs[row, self.columns[row]] - self.targets[row]
                network.output_gradient[row, self.columns[row]] = slope = sample.weight[row] * per_row * error
                sample.error[row] = f32(0.5) * (sample.error[row] + abs(error)) if which else abs(error)
                loss += f32(0.5) * slope * error
        self.both.backward()
        return loss

    @kernel
    def climb(self, by_action: Array) -> float:
        """Write the gradient of -mean(lower value) with respect to the actions. Returns that mean."""
        size, rows = by_action.shape
        value, slope = f32(0), f32(-1 / rows)
        for row in range(rows):
            takes_second = self.second.outputs[row, 0] < self.first.outputs[row, 0]
            self.second.output_gradient[row, 0] = slope * f32(takes_second)
            self.first.output_gradient[row, 0] = slope * f32(not takes_second)
            value += self.lower(row, 0)
        self.both.backward_to_inputs()
        transpose(by_action, 0, self.first.input_gradient, self.obs_width, size)
        if self.twin:
            transpose(self.by_second, 0, self.second.input_gradient, self.obs_width, size)
            for i in range(size):
                add_scaled(by_action[i], self.by_second[i], f32(1))
        return value / f32(rows)
