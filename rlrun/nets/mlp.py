"""`net=mlp`: dense networks of any shape."""

from dataclasses import dataclass
from typing import Literal

from rlrun.errors import BadInput
from rlrun.jit import host
from rlrun.jit.product import padded
from rlrun.nets.dense import Dense, PairedDense
from rlrun.nets.layers import Dueling, Layer, LayerNorm, Tanh, Tensor
from rlrun.nets.parameters import Block, Parameters, count_stored
from rlrun.settings import setting

MOST_LAYERS = 100
LEAST_PAIRED_WIDTH = 16
"""A narrower layer would gain nothing from bfloat16."""


@dataclass
class Settings:
    """A dense network."""

    hidden: list[int] = setting([64, 64], "The widths of the hidden layers.", least=1, most=2**20)
    activation: Literal["relu", "tanh"] = setting("relu", "What follows each hidden layer.")
    layer_norm: bool = setting(False, "Normalise each hidden layer before its activation.")
    precision: Literal["float32", "bfloat16"] = setting(
        "float32", "Of the operands of large products in learning. Weights and sums are always float32."
    )

    def __post_init__(self) -> None:
        if len(self.hidden) > MOST_LAYERS:
            raise BadInput(f"net.hidden can have at most {MOST_LAYERS} layers, not {len(self.hidden)}.")

    def check_cpu(self) -> None:
        if self.precision == "bfloat16" and not host.HAS_BFLOAT16:
            raise BadInput(
                f"net.precision=bfloat16 needs a CPU with AVX-512 BF16, which this one ({host.CPU}) lacks. "
                "Use net.precision=float32."
            )


@dataclass(frozen=True)
class Stack:
    """Hidden layers and then an optional linear one, under one name."""

    name: str
    settings: Settings
    inputs: int
    hidden: list[int]
    outputs: int | None

    def blocks(self) -> dict[str, Block]:
        blocks: dict[str, Block] = {}
        width = self.inputs
        for index, size in enumerate(self.hidden):
            blocks |= Dense.blocks(f"{self.name}{index}", width, size, self.settings.activation == "relu")
            blocks |= LayerNorm.blocks(f"{self.name}{index}", size) if self.settings.layer_norm else {}
            width = size
        return blocks | (Dense.blocks(f"{self.name}_out", width, self.outputs, False) if self.outputs else {})

    def build(
        self, parameters: Parameters, inputs: Tensor, passes_back: bool, adds: bool
    ) -> tuple[list[Layer], Tensor]:
        layers: list[Layer] = []
        rows, tensor, relu = len(inputs.values), inputs, self.settings.activation == "relu"

        def dense(name: str, outputs: Tensor) -> Tensor:
            opens, wide = not layers, min(tensor.width, outputs.width) >= LEAST_PAIRED_WIDTH
            kind = PairedDense if wide and self.settings.precision == "bfloat16" else Dense
            layers.append(
                kind(parameters, name, tensor, outputs, passes_back=passes_back or not opens, adds=adds and opens)
            )
            return outputs

        for index, size in enumerate(self.hidden):
            name, activated = f"{self.name}{index}", Tensor.new(rows, size, relu)
            if self.settings.layer_norm:
                linear = dense(name, Tensor.new(rows, size))
                layers.append(LayerNorm(parameters, name, linear, activated))
            else:
                dense(name, activated)
            layers += [] if relu else [Tanh(activated)]
            tensor = activated
        return layers, dense(f"{self.name}_out", Tensor.new(rows, self.outputs)) if self.outputs else tensor


class Mlp:
    """The shape of a network. With `value_outputs` it is a dueling one: its last hidden layer has two streams."""

    def __init__(
        self,
        settings: Settings,
        inputs: int,
        outputs: int,
        value_outputs: int = 0,
        *,
        name: str = "layer",
        passes_back: bool = False,
    ) -> None:
        """`passes_back` is for a network whose inputs' gradient is wanted."""
        self.inputs, self.outputs, self.passes_back = inputs, outputs, passes_back
        if value_outputs:
            shared, last = settings.hidden[:-1], settings.hidden[-1:]
            width = [inputs, *shared][-1]
            self.trunk = Stack(name, settings, inputs, shared, None)
            self.streams = [Stack("value", settings, width, last, value_outputs)]
            self.streams.append(Stack("advantage", settings, width, last, outputs))
        else:
            self.trunk, self.streams = Stack(name, settings, inputs, settings.hidden, outputs), []
        self.blocks = {name: block for stack in (self.trunk, *self.streams) for name, block in stack.blocks().items()}

    def build(self, parameters: Parameters, inputs: Tensor) -> tuple[list[Layer], Tensor]:
        layers, shared = self.trunk.build(parameters, inputs, self.passes_back, adds=False)
        if not self.streams:
            return layers, shared
        value_layers, value = self.streams[0].build(parameters, shared, bool(layers), adds=True)
        advantage_layers, advantage = self.streams[1].build(parameters, shared, bool(layers), adds=False)
        return [*layers, *value_layers, *advantage_layers, Dueling(value, advantage)], advantage

    @property
    def parameter_bytes(self) -> int:
        return 4 * count_stored(self.blocks)

    @property
    def row_bytes(self) -> int:
        """At most this much memory for each row of a network: activations and their gradients."""
        return (8 if self.trunk.settings.precision == "float32" else 16) * (
            padded(self.inputs) + sum(padded(block.columns) for block in self.blocks.values() if block.rows == 1)
        )
