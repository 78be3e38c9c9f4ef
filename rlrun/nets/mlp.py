"""`net=mlp`, whose settings every network has."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from rlrun.errors import BadInput
from rlrun.jit import host
from rlrun.nets.tower import Tower
from rlrun.settings import setting

MOST_LAYERS = 100
WITH_MEMORY = "net.memory is gru or lstm", lambda config: config.net.remembers


@dataclass
class Settings:
    """A dense network."""

    convolves: ClassVar[bool] = False

    hidden: list[int] = setting([64, 64], "The widths of the hidden layers.", least=1, most=2**20)
    activation: Literal["relu", "tanh"] = setting("relu", "What follows each hidden layer.")
    layer_norm: bool = setting(False, "Normalise each hidden layer before its activation.")
    precision: Literal["float32", "bfloat16"] = setting(
        "float32", "Of the operands of large products in learning. Weights and sums are always float32."
    )
    embedding: int = setting(
        8, "The length of a card's or other symbol's vector, if a task has them.", least=1, most=4096
    )
    memory: Literal["none", "gru", "lstm"] = setting("none", "A recurrent layer, after the first hidden one.")
    memory_size: int = setting(64, "Its width.", least=2, most=2**14, only_if=WITH_MEMORY)
    sequence: int = setting(16, "Steps that its gradient reaches back.", least=1, most=10_000, only_if=WITH_MEMORY)

    def __post_init__(self) -> None:
        if len(self.hidden) > MOST_LAYERS:
            raise BadInput(f"net.hidden can have at most {MOST_LAYERS} layers, not {len(self.hidden)}.")

    @property
    def remembers(self) -> bool:
        return self.memory != "none"

    def lay_out(self, tower: Tower) -> None:
        """Plan the layers for a picture."""

    def check_cpu(self) -> None:
        if self.precision == "bfloat16" and not host.HAS_BFLOAT16:
            raise BadInput(
                f"net.precision=bfloat16 needs a CPU with AVX-512 BF16, which this one ({host.CPU}) lacks. "
                "Use net.precision=float32."
            )
