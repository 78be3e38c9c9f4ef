"""The numbers in a table's columns, however a tool has written them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rlrun.errors import BadInput
from rlrun.jit import Array

BLANK = {"", "none", "null", "nan", "na", "<na>", "n/a"}
WORDS = {"true": "1", "false": "0", "t": "1", "f": "0", "yes": "1", "no": "0"}
NUMBER_TESTS = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_null
WRAPPING = r"np\.\w+\(|array\(|,\s*dtype=\w+|[][(){}]|(?<=true)_|(?<=false)_"
"""Around the items of a list, as Python, NumPy or a database prints it."""
KEY = r"""['"]([^'"]*)['"]\s*:"""


@dataclass(frozen=True)
class Cells:
    """A column: each row's numbers end to end, and their count. A blank cell has none."""

    name: str
    values: Array
    counts: Array

    def refuse(self, bad_rows: Any, problem: str) -> None:
        if len(rows := np.flatnonzero(bad_rows)):
            held = self.values[self.counts[: rows[0]].sum() :][: self.counts[rows[0]]].tolist()
            shown = str(held[0] if len(held) == 1 else held)[:80] if held else "nothing"
            raise BadInput(f"column {self.name}, row {rows[0] + 1:,} holds {shown}, {problem}.")

    def matrix(self, width: int, wanted: Array | None = None) -> Array:
        """A row for each that is `wanted`, or for all."""
        wanted = np.ones(len(self.counts), bool) if wanted is None else wanted
        if width == 1:
            self.refuse(wanted & (self.counts > 1), "where the task has 1 number. Leave out any thousands separator")
        self.refuse(wanted & (self.counts != width), f"where the task has {width:,} number{'s' * (width != 1)}")
        rows = (self.values if wanted.all() else self.values[np.repeat(wanted, self.counts)]).reshape(-1, width)
        self.refuse(spread(wanted, ~np.isfinite(rows).all(1)), "which is not finite")
        return rows


def spread(wanted: Array, values: Any) -> Array:
    """From the wanted rows to all rows."""
    everywhere = np.zeros((len(wanted), *values.shape[1:]), values.dtype)
    everywhere[wanted] = values
    return everywhere


class Columns:
    """By name, in any letter case. A struct's members, and columns such as obs_0 and obs_1, are found too."""

    def __init__(self, table: pa.Table) -> None:
        while any(pa.types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
        if table.num_columns and all(pa.types.is_string(field.type) for field in table.schema):
            filled = [pc.not_equal(pc.utf8_trim_whitespace(each), "").to_numpy() for each in table.columns]
            table = table.filter(np.logical_or.reduce(filled))  # Spreadsheets save rows that are empty.
        self.rows, self.named = len(table), dict[str, list[pa.ChunkedArray]]()
        for name, values in zip(table.column_names, table.columns, strict=True):
            self.named.setdefault(_plain(name), []).append(values)

    def raw(self, name: str) -> pa.Array | None:
        found = self.named.get(_plain(name), [])
        if len(found) > 1:
            raise BadInput(f"it has {len(found)} columns named {name}.")
        values = found[0].combine_chunks() if found else None
        return values.dictionary_decode() if isinstance(values, pa.DictionaryArray) else values

    def get(self, name: str) -> Cells | None:
        if (values := self.raw(name)) is not None:
            return _cells(name, values)
        root, *keys = name.split(".")
        if keys and (printed := self.raw(root)) is not None and _is_text(printed):
            return _from_text(name, [text and _member(text, keys) for text in printed.to_pylist()])
        numbered = (re.fullmatch(re.escape(_plain(name)) + r"_?(\d+)", each) for each in self.named)
        names = [found[0] for found in sorted(filter(None, numbered), key=lambda found: int(found[1]))]
        members = [_cells(each, self.raw(each)) for each in names]
        if not members:
            return None
        present = np.logical_or.reduce([member.counts > 0 for member in members])
        values = np.hstack([member.matrix(1, present) for member in members])
        return Cells(name, values.ravel(), present * len(members))

    def require(self, name: str, purpose: str = "") -> Cells:
        if (cells := self.get(name)) is None:
            raise BadInput(f"it has no column {name}{purpose}. It has: {', '.join(list(self.named)[:20]) or 'none'}.")
        return cells


def _plain(name: str) -> str:
    return re.sub(r"[\s.\[\]_-]+", "_", name.strip().lower()).strip("_")


def _is_text(values: pa.Array) -> bool:
    return any(test(values.type) for test in (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view))


def _member(text: str, keys: list[str]) -> str:
    """Of a struct as pandas or a database prints it in a CSV: {'pos': [1, 2], 'arm': {'angle': 3}}."""
    for key in keys:
        names = [each for each in re.finditer(KEY, text) if _depth(text[: each.start()]) == 1]
        ends = [each.start() for each in names[1:]] + [text.rfind("}")]
        text = next((text[each.end() : end] for each, end in zip(names, ends, strict=False) if each[1] == key), "")
    return text


def _depth(text: str) -> int:
    return text.count("{") - text.count("}")


def _cells(name: str, values: pa.Array) -> Cells:
    if _is_text(values):
        try:
            values = values.cast(pa.float64())  # Far quicker, if every cell is a plain number.
        except pa.ArrowException:
            return _from_text(name, values.to_pylist())
    ends, is_scalar = np.arange(len(values) + 1), not pa.types.is_nested(values.type)
    while hasattr(values.type, "value_type"):
        ends = np.append(0, np.cumsum(pc.list_value_length(values).fill_null(0).to_numpy()))[ends]
        values = values.flatten()
    kind = values.type
    if not any(test(kind) for test in NUMBER_TESTS):
        raise BadInput(f"column {name} holds {kind}, not numbers.")
    if pa.types.is_decimal(kind) or values.null_count:
        values = values.cast(pa.float64(), safe=False)
    numbers = values.to_numpy(zero_copy_only=False)
    if is_scalar and numbers.dtype.kind == "f":  # pandas writes a blank as NaN.
        return Cells(name, numbers[~np.isnan(numbers)], 1 - np.isnan(numbers))
    return Cells(name, numbers, np.diff(ends))


def _from_text(name: str, texts: list[str | None]) -> Cells:
    values: list[float] = []
    counts = np.zeros(len(texts), np.int64)
    for row, text in enumerate(texts):
        if (cell := (text or "").strip().lower().replace("−", "-")) in BLANK:
            continue
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell):
            raise BadInput(
                f"column {name}, row {row + 1:,} holds {text}, whose comma could mean two things. Use a point."
            )
        if re.fullmatch(r"\(\s*\d*[.,]?\d+\s*\)", cell):
            raise BadInput(f"column {name}, row {row + 1:,} holds {text}, whose brackets may mean a minus. Write that.")
        cell = cell.replace(",", ".") if re.fullmatch(r"[-+]?\d+,\d+(e[-+]?\d+)?", cell) else cell
        words = re.sub(WRAPPING, " ", cell).replace(",", " ").split()
        try:
            values += [float(WORDS.get(word, word)) for word in words]
        except ValueError:
            cause = "a list that was cut short. Use parquet" if "..." in cell else "not a number or a list of numbers"
            raise BadInput(f"column {name}, row {row + 1:,} holds {str(text)[:60]!r}, which is {cause}.") from None
        counts[row] = len(words)
    return Cells(name, np.array(values), counts)
