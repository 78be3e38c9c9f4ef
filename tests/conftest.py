import os
from pathlib import Path

import pytest

os.environ.setdefault("RLRUN_CACHE_DIR", str(Path(__file__).parents[1] / ".kernel_cache"))
pytest.register_assert_rewrite("tests.support")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch, tmp_path_factory):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs the torch extra")


@pytest.fixture(params=["batched", "gym"])
def pool(request):
    return request.param
