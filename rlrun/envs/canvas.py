"""What a compiled task draws itself on, for a video."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from rlrun.jit import Array

SIDE, OVERSAMPLING = 384, 2
Point = tuple[float, float]


class Canvas:
    """A square from (-1, -1) at the bottom left to (1, 1). Colours are names or "#rrggbb"."""

    def __init__(self) -> None:
        self.image = Image.new("RGB", (SIDE * OVERSAMPLING,) * 2, "white")
        self.pen, self.unit = ImageDraw.Draw(self.image), SIDE * OVERSAMPLING / 2

    def _placed(self, point: Point) -> Point:
        return (1 + point[0]) * self.unit, (1 - point[1]) * self.unit

    def line(self, points: Iterable[Point], width: float = 0.01, colour: str = "black") -> None:
        self.pen.line(list(map(self._placed, points)), colour, max(1, round(width * self.unit)), "curve")

    def disc(self, centre: Point, radius: float, colour: str = "black") -> None:
        self.pen.circle(self._placed(centre), radius * self.unit, colour)

    def box(self, centre: Point, width: float, height: float, colour: str = "black") -> None:
        x, y = centre
        self.pen.rectangle(
            [self._placed((x - width / 2, y + height / 2)), self._placed((x + width / 2, y - height / 2))], colour
        )

    def pixels(self) -> Array:
        return np.array(self.image.reduce(OVERSAMPLING))
