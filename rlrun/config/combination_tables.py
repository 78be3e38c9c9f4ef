"""What combines, as the rows that `rlrun list` and the docs show."""

from collections.abc import Sequence
from dataclasses import dataclass

from rlrun.config.combinations import Trait, combine, traits

YES, NO = "yes", "-"
HEADED = "algo", "env", "trainer"
"""The axes whose options have columns."""


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]


def _option(trait: Trait) -> str:
    return trait.name.partition("=")[2]


def _cells(column: Trait, rows: Sequence[Trait]) -> tuple[str, ...]:
    return tuple("" if row.axis == column.axis else YES if combine(column, row) else NO for row in rows)


def _table(corner: str, columns: dict[str, tuple[str, ...]], rows: Sequence[Trait], notes: list[str]) -> Table:
    return Table(
        [corner, *columns], [[row.name, *cells] for row, *cells in zip(rows, *columns.values(), strict=True)], notes
    )


def by_algorithm(algorithms: Sequence[Trait] = ()) -> Table:
    """Those that are alike share a column."""
    rows = [trait for trait in traits() if trait.axis != "algo"]
    alike: dict[tuple[str, ...], list[str]] = {}
    for trait in algorithms or [trait for trait in traits() if trait.axis == "algo"]:
        alike.setdefault(_cells(trait, rows), []).append(_option(trait).rpartition(":")[2])
    notes = [f"{first} also stands for {', '.join(others)}." for first, *others in alike.values() if others]
    return _table("algo=", {names[0]: cells for cells, names in alike.items()}, rows, notes)


def by_pool_and_trainer() -> Table:
    """Rows that go with all of them are left out."""
    columns = [trait for trait in traits() if trait.axis in HEADED[1:]]
    rows = [row for row in traits() if row.axis not in HEADED[:2] and NO in _cells(row, columns)]
    notes = ["What has no row goes with every pool and trainer."]
    return _table("env=, trainer=", {_option(trait): _cells(trait, rows) for trait in columns}, rows, notes)


def other_conflicts() -> Table:
    rest = [trait for trait in traits() if trait.axis not in HEADED]
    rows = []
    for place, trait in enumerate(rest):
        if names := [other.name for other in rest[:place] if other.axis != trait.axis and not combine(trait, other)]:
            rows.append([trait.name, ", ".join(names)])
    return Table(["this", "does not go with"], rows, ["All other pairs combine."])
