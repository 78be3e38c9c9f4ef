import shutil
from pathlib import Path

import pytest

from tests.support import ROOT, cli, probe, python

CALL = "import sys, outer; print(outer.outer(1), 'numba' in sys.modules)"


@pytest.fixture
def call(tmp_path):
    Path("constants.py").write_text("SCALE = 2")
    header = "from rlrun.jit import kernel\n"
    Path("inner.py").write_text(header + "from constants import SCALE\n@kernel\ndef inner(x): return SCALE * x + 0")
    Path("outer.py").write_text(header + "from inner import inner\n@kernel\ndef outer(x): return inner(x) + 10")
    return lambda cache=tmp_path / "cache": python(CALL, RLRUN_CACHE_DIR=str(cache))


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def test_an_edit_to_a_callee_or_a_constant_takes_effect(call):
    assert (call(), call()) == ("12 True", "12 False")
    edit("inner.py", "+ 0", "+ 5")
    assert call() == "17 True"
    edit("constants.py", "2", "3")
    assert (call(), call()) == ("18 True", "18 False")


def test_a_constant_read_from_outside_the_source_takes_effect(call, monkeypatch):
    Path("constants.py").write_text("import os\nSCALE = int(os.environ['SCALE'])")
    for scale in 2, 3:
        monkeypatch.setenv("SCALE", str(scale))
        assert call() == f"{10 + scale} True"


def test_an_edit_to_rlrun_itself_takes_effect(tmp_path):
    shutil.copytree(ROOT / "rlrun", "rlrun")
    source = "from rlrun.replay import SegmentTree; t = SegmentTree(99); t[[0, 50]] = [1, 2]; print(t.min())"
    assert python(source, RLRUN_CACHE_DIR="cache") == "1.0"
    edit("rlrun/replay/segment_tree.py", "a if a < b else b", "a if a > b else b")
    assert python(source, RLRUN_CACHE_DIR="cache") == "inf"


def test_a_damaged_or_unwritable_cache_is_a_miss(call):
    call()
    for entry in list(Path("cache").glob("*/kernel_*")):
        entry.write_bytes(entry.read_bytes()[:-20])
        assert (call(), call()) == ("12 True", "12 False")
    assert call(cache="outer.py/cache") == "12 True"


def test_a_users_task_and_a_built_in_one_both_stay_cached_and_numbers_never_recompile(monkeypatch):
    theirs, ours = (*probe("Chain"), "algo=random", "steps=10"), ("tuned=none", "steps=10")
    cli("train", *theirs)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    cli("train", *ours)
    resized = "net.hidden=[37,5,3]", "algo.batch_size=7", "algo.lr=1", "env.num_envs=3", "env.params.length=1"
    for overrides in theirs, (*ours, *resized):
        assert "Compiling" not in cli("train", *overrides).stderr
