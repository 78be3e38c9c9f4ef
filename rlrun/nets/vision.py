"""The networks for pictures. Each picture of an observation has its own convolutions, ahead of the hidden layers."""

from dataclasses import dataclass

from rlrun.errors import BadInput
from rlrun.jit.product import PADDING
from rlrun.nets import mlp
from rlrun.nets.tower import Tower
from rlrun.settings import redefault, setting


@dataclass
class Simple(mlp.Settings):
    """Two convolutions, for small pictures or a quick start (Mnih et al., 2013)."""

    convolves = True
    hidden: list[int] = redefault(mlp.Settings, "hidden", [256])

    def lay_out(self, tower: Tower) -> None:
        tower.convolve(16, 8, 4)
        tower.convolve(32, 4, 2)


@dataclass
class Nature(mlp.Settings):
    """Three convolutions: the usual network for Atari (Mnih et al., 2015)."""

    convolves = True
    hidden: list[int] = redefault(mlp.Settings, "hidden", [512])

    def lay_out(self, tower: Tower) -> None:
        tower.convolve(32, 8, 4)
        tower.convolve(64, 4, 2)
        tower.convolve(64, 3)


@dataclass
class Layered(mlp.Settings):
    convolves = True
    hidden: list[int] = redefault(mlp.Settings, "hidden", [256])
    channels: list[int] = setting([16, 32, 32], f"Of each stage, in multiples of {PADDING}.", least=PADDING, most=4096)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < len(self.channels) <= mlp.MOST_LAYERS or any(count % PADDING for count in self.channels):
            raise BadInput(f"net.channels must be 1 to {mlp.MOST_LAYERS} multiples of {PADDING}, such as [16,32].")


@dataclass
class Resnet(Layered):
    """Stages of a convolution, a pool and two residual blocks (Espeholt et al., 2018)."""

    def lay_out(self, tower: Tower) -> None:
        for channels in self.channels:
            tower.frame(1)
            tower.convolve(channels, 3, relu=False)
            tower.pool()
            tower.residual()
            tower.residual()
        tower.frame(0, relu=True)


@dataclass
class Board(Layered):
    """3 by 3 convolutions that skip no cell, for boards and MinAtar."""

    hidden: list[int] = redefault(mlp.Settings, "hidden", [128])
    channels: list[int] = redefault(Layered, "channels", [16])
    padding: bool = setting(False, "Surround the board with zeros before each convolution, so that it keeps its size.")

    def lay_out(self, tower: Tower) -> None:
        for channels in self.channels:
            if self.padding:
                tower.frame(1)
            tower.convolve(channels, 3)
