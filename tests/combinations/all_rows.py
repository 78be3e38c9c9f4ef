"""`make combinations`. Its name keeps it out of `make test`, since it compiles for minutes."""

import pytest

from tests.combinations.rows import covering_rows
from tests.combinations.runs import label, train_and_check


@pytest.mark.parametrize("row", covering_rows(), ids=label)
def test_it_trains_and_evaluates(row):
    train_and_check(row)
