"""Pools, crops, greys and resizes a picture in one pass."""

from dataclasses import dataclass

import numpy as np

from rlrun.contract.images import Image
from rlrun.jit import Array, compiled, copy, f32, fill, zeros

BRIGHTNESS = 0.299, 0.587, 0.114
"""Of red, green and blue (ITU-R BT.601)."""


def _coverage(start: int, old: int, new: int) -> tuple[Array, Array]:
    """For each new pixel along an axis, the old ones that it covers and its share from each."""
    edges = np.arange(new + 1)[:, None] * old / new
    pixels = np.floor(edges[:-1]).astype(np.int64) + np.arange(-(-old // new) + 1)
    shares = (np.minimum(pixels + 1, edges[1:]) - np.maximum(pixels, edges[:-1])).clip(0) * new / old
    used = shares.any(axis=0)
    return (start + pixels.clip(max=old - 1))[:, used].copy(), shares[:, used].astype(np.float32, order="C")


@compiled
@dataclass
class Unchanged:
    source: Array
    target: Array

    def apply(self, pooled: bool) -> None:
        copy(self.target, self.source)


@compiled
class Picture:
    """A new pixel is the mean of the area that it covers."""

    latest: Array  # [planes, height, width × channels]
    earlier: Array
    target: Array
    rows: Array
    row_shares: Array
    # For each value of a new row, as [term, value]: where the terms lie in `line`, and their shares.
    terms: Array
    term_shares: Array
    line: Array  # A new row at the old width, in each plane.
    sums: Array
    rounds: bool

    def __init__(
        self, latest: Array, earlier: Array, target: Array, image: Image, window: list[int], size: list[int], grey: bool
    ) -> None:
        (top, left, height, width), planes = window, 1 if grey else image.planes
        self.latest, self.earlier = (each.reshape(image.planes, image.height, -1) for each in (latest, earlier))
        self.target, self.rounds = target.reshape(planes, size[0], -1), target.dtype.kind != "f"
        self.rows, self.row_shares = _coverage(top, height, size[0])
        columns, shares = _coverage(left, width, size[1])
        places = Image(image.planes, 1, image.width, image.channels).places()[0, columns]  # [x, term, depth]
        shares = np.broadcast_to(shares[..., None], places.shape) * (BRIGHTNESS if grey and image.depth > 1 else 1)

        def by_term(values: Array) -> Array:
            if grey:
                return values.reshape(size[1], -1).T
            return (
                values.reshape(size[1], -1, planes, image.channels).transpose(1, 2, 0, 3).reshape(columns.shape[1], -1)
            )

        self.terms = by_term(places).astype(np.uint32, order="C")
        self.term_shares = by_term(shares).astype(np.float32, order="C")
        self.line, self.sums = zeros(image.depth * image.width), zeros(self.terms.shape[1])

    def apply(self, pooled: bool) -> None:
        earlier, length = self.earlier if pooled else self.latest, self.latest.shape[2]
        for row in range(len(self.rows)):
            fill(self.line, 0)
            for plane in range(len(self.latest)):
                line = self.line[plane * length :]
                for term in range(self.rows.shape[1]):
                    share, old = self.row_shares[row, term], self.rows[row, term]
                    first, second = self.latest[plane, old], earlier[plane, old]
                    for i in range(length):
                        line[i] += share * f32(max(first[i], second[i]))
            self._narrow(row)

    def _narrow(self, row: int) -> None:
        sums, line, rounds = self.sums, self.line, self.rounds
        fill(sums, 0)
        for term in range(len(self.terms)):
            places, shares = self.terms[term], self.term_shares[term]
            for i in range(len(sums)):
                sums[i] += shares[i] * line[places[i]]
        for plane in range(len(self.target)):
            target, values = self.target[plane, row], sums[plane * self.target.shape[2] :]
            for i in range(len(target)):
                target[i] = np.rint(values[i]) if rounds else values[i]
