"""The plan of a whole network: pictures through their towers, hidden layers with a memory among them, and outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rlrun.contract.images import Image
from rlrun.contract.memory import History
from rlrun.contract.reading import Reading
from rlrun.errors import BadInput
from rlrun.jit import Array
from rlrun.jit.product import NARROW, padded
from rlrun.nets.between import Copy
from rlrun.nets.dense import Dense, PairedDense
from rlrun.nets.embedding import EmbeddedDense, Symbols
from rlrun.nets.layers import Dueling, Layer, LayerNorm, Tanh, Tensor
from rlrun.nets.listed import ListedDense
from rlrun.nets.mlp import Settings
from rlrun.nets.parameters import Block, Parameters, count_stored
from rlrun.nets.recurrent import CELLS
from rlrun.nets.tower import Tower

LEAST_PAIRED_WIDTH = 16
"""A narrower layer would gain nothing from bfloat16."""


@dataclass(frozen=True)
class Stack:
    """Hidden layers and then an optional linear one, under one name."""

    name: str
    settings: Settings
    inputs: int
    hidden: list[int]
    outputs: int | None
    first: int = 0  # The number in its first layer's name.

    @property
    def width(self) -> int:
        return self.outputs or [self.inputs, *self.hidden][-1]

    def blocks(self) -> dict[str, Block]:
        blocks: dict[str, Block] = {}
        width = self.inputs
        for index, size in enumerate(self.hidden, self.first):
            blocks |= Dense.blocks(f"{self.name}{index}", width, size, self.settings.activation == "relu")
            blocks |= LayerNorm.blocks(f"{self.name}{index}", size) if self.settings.layer_norm else {}
            width = size
        return blocks | (Dense.blocks(f"{self.name}_out", width, self.outputs, False) if self.outputs else {})

    def build(self, parameters: Parameters, inputs: Tensor, adds: bool = False) -> tuple[list[Layer], Tensor]:
        layers: list[Layer] = []
        rows, tensor, relu = len(inputs.values), inputs, self.settings.activation == "relu"

        def dense(name: str, outputs: Tensor) -> Tensor:
            wide = min(tensor.width, outputs.width) >= LEAST_PAIRED_WIDTH
            kind: Any = PairedDense if wide and self.settings.precision == "bfloat16" else Dense
            kind = EmbeddedDense if isinstance(tensor, Symbols) else kind
            layers.append(kind(parameters, name, tensor, outputs, adds=adds and not layers))
            return outputs

        for index, size in enumerate(self.hidden, self.first):
            name, activated = f"{self.name}{index}", Tensor.new(rows, size, relu)
            if self.settings.layer_norm:
                linear = dense(name, Tensor.new(rows, size))
                layers.append(LayerNorm(parameters, name, linear, activated))
            else:
                dense(name, activated)
            layers += [] if relu else [Tanh(activated)]
            tensor = activated
        return layers, dense(f"{self.name}_out", Tensor.new(rows, self.outputs)) if self.outputs else tensor


class Sight:
    """The inputs begin with the pictures. Their features take their place, ahead of the other inputs."""

    def __init__(self, settings: Settings, name: str, inputs: int, images: Sequence[Image]) -> None:
        bfloat16 = settings.precision == "bfloat16"
        self.towers = [Tower(f"{name}_image{number}_conv", image, bfloat16) for number, image in enumerate(images)]
        for tower in self.towers:
            settings.lay_out(tower)
        self.pixels = sum(image.size for image in images)
        self.width = sum(tower.image.size for tower in self.towers) + inputs - self.pixels
        self.blocks = {name: block for tower in self.towers for name, block in tower.blocks.items()}
        self.work, self.floats = sum(tower.work for tower in self.towers), sum(tower.floats for tower in self.towers)

    def build(self, parameters: Parameters, inputs: Tensor) -> tuple[list[Layer], Tensor]:
        built = [tower.build(parameters, replace(inputs, has_gradient=False)) for tower in self.towers]
        layers = [layer for own, _ in built for layer in own]
        pieces = [(features, 0) for _, features in built] + [(inputs, self.pixels)] * (inputs.width > self.pixels)
        if len(pieces) == 1:
            return layers, pieces[0][0]
        joined, place = Tensor.new(len(inputs.values), self.width), 0
        for piece, first in pieces:
            layers.append(Copy(piece, joined, [first], [place], piece.width - first))
            place += piece.width - first
        return layers, joined


class Lookup:
    """The inputs begin with symbols. Their embeddings take their place."""

    def __init__(self, settings: Settings, name: str, inputs: int, reading: Reading) -> None:
        self.name, self.reading = f"{name}_symbols", reading
        if not settings.hidden or settings.hidden[0] <= NARROW:
            raise BadInput(f"A task with symbols, such as cards, needs net.hidden to begin with more than {NARROW}.")
        self.blocks = {f"{self.name}.table": Block(len(reading.symbols), settings.embedding, spread=1)}
        self.width = settings.embedding * len(reading.groups) + inputs - len(reading.slots)
        self.work, self.floats = 0, len(reading.slots)

    def build(self, parameters: Parameters, inputs: Tensor) -> tuple[list[Layer], Tensor]:
        return [], Symbols(**vars(inputs), reading=self.reading, table=f"{self.name}.table")


class Recall:
    """A recurrent layer, whose state lies from `column` on in a row of the history."""

    def __init__(self, settings: Settings, name: str, inputs: int, column: int) -> None:
        self.cell, self.width, self.column = CELLS[settings.memory], settings.memory_size, column
        self.name, gates = f"{name}_memory", self.cell.gate_count * self.width
        self.from_inputs = Stack(self.name, settings, inputs, [], gates)
        self.blocks = self.from_inputs.blocks() | Dense.blocks(f"{self.name}_state", self.width, gates, False)

    def build(self, parameters: Parameters, inputs: Tensor, history: History) -> tuple[list[Layer], Tensor]:
        layers, gates = self.from_inputs.build(parameters, inputs)
        outputs = Tensor.new(len(inputs.values), self.width)
        return [*layers, self.cell(parameters, f"{self.name}_state", gates, outputs, history, self.column)], outputs


class Shape:
    """With `value_outputs` it is a dueling network: its last hidden layer has two streams."""

    def __init__(
        self,
        settings: Settings,
        inputs: int,
        outputs: int,
        value_outputs: int = 0,
        *,
        name: str = "layer",
        passes_back: bool = False,
        images: Sequence[Image] = (),
        reading: Reading | None = None,
        listed: bool = False,
        memory_column: int = 0,
    ) -> None:
        """`passes_back` is for a network whose inputs' gradient is wanted. A memory follows the first hidden layer.

        With `listed`, the first outputs are those of the actions, and only the legal ones are needed.
        """
        self.settings, self.inputs, self.outputs, self.passes_back = settings, inputs, outputs, passes_back
        shared, last = (settings.hidden[:-1], settings.hidden[-1:]) if value_outputs else (settings.hidden, [])
        self.sight = Lookup(settings, name, inputs, reading) if reading else Sight(settings, name, inputs, images)
        self.early = Stack(name, settings, self.sight.width, shared[:1], None)
        self.recall = Recall(settings, name, self.early.width, memory_column) if settings.remembers else None
        width = (self.recall or self.early).width
        self.listed_layer = f"{name}_out" if listed and not value_outputs else None  # Dueling takes the mean of all.
        self.late = Stack(name, settings, width, shared[1:], None if value_outputs or listed else outputs, first=1)
        ends = {"value": value_outputs, "advantage": outputs} if value_outputs else {}
        self.streams = [Stack(stream, settings, self.late.width, last, count) for stream, count in ends.items()]

        groups = [self.sight.blocks, self.early.blocks(), self.recall.blocks if self.recall else {}]
        groups += [stack.blocks() for stack in (self.late, *self.streams)]
        self.blocks = {name: block for group in groups for name, block in group.items()}
        self.row_work = count_stored(self.blocks) + self.sight.work
        if self.listed_layer:
            self.blocks |= ListedDense.blocks(self.listed_layer, self.late.width, outputs)

    def build(
        self, parameters: Parameters, inputs: Tensor, history: History, legal: Array | None
    ) -> tuple[list[Layer], Tensor]:
        seeing, tensor = self.sight.build(parameters, inputs)
        early, tensor = self.early.build(parameters, tensor)
        recalling, tensor = self.recall.build(parameters, tensor, history) if self.recall else ([], tensor)
        late, tensor = self.late.build(parameters, tensor)
        layers = [*seeing, *early, *recalling, *late]
        if self.listed_layer:
            assert legal is not None
            outputs = Tensor.new(len(legal), self.outputs)
            return [*layers, ListedDense(parameters, self.listed_layer, tensor, outputs, legal)], outputs
        if not self.streams:
            return layers, tensor
        value_layers, value = self.streams[0].build(parameters, tensor, adds=True)
        advantage_layers, advantage = self.streams[1].build(parameters, tensor)
        return [*layers, *value_layers, *advantage_layers, Dueling(value, advantage)], advantage

    @property
    def memory_width(self) -> int:
        return self.recall.cell.state_count * self.recall.width if self.recall else 0

    @property
    def parameter_bytes(self) -> int:
        return 4 * count_stored(self.blocks)

    @property
    def row_bytes(self) -> int:
        """At most this much memory for each row of a network: activations and their gradients."""
        floats = padded(self.inputs) + sum(padded(block.columns) for block in self.blocks.values() if block.rows == 1)
        floats += 3 * self.memory_width + 2 * self.sight.floats
        return (8 if self.settings.precision == "float32" else 16) * floats
