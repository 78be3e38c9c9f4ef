import pytest

from rlrun.envs.batched import BUILT_IN
from tests.combinations.tasks import Duel, Solo


@pytest.fixture(autouse=True)
def with_our_tasks_built_in(monkeypatch):
    """A user's task is compiled as soon as it is opened."""
    monkeypatch.setitem(BUILT_IN, "Solo", Solo)
    monkeypatch.setitem(BUILT_IN, "Duel", Duel)
