from pathlib import Path

import pytest

from tests.support import python

SCATTERED = """
import mmap, scaling
kept, gaps = [mmap.mmap(-1, mmap.PAGESIZE) for _ in range(5000)], []  # These fill the gaps that there are.
for _ in range(20):
    gaps.append(mmap.mmap(-1, mmap.PAGESIZE, prot=0))
    kept.append(mmap.mmap(-1, 5 * 2**30 + mmap.PAGESIZE, mmap.MAP_PRIVATE, prot=0))
for gap in gaps:
    gap.close()
print(scaling.scaled(2.0))
"""
ON_WINDOWS = """
import platform, signal, sys, time
platform.system, sys.stderr, sys.argv[1:] = lambda: "Windows", sys.stdout, {arguments}
del signal.SIGURG, signal.SIGKILL, time.CLOCK_MONOTONIC
from rlrun.cli.main import main
try:
    main()
except SystemExit as ending:
    print(ending.code)
"""


def test_a_kernel_loads_where_free_pages_lie_gigabytes_apart():
    Path("scaling.py").write_text("from rlrun.jit import kernel\n@kernel\ndef scaled(x): return x * 1.2345")
    python("import scaling; scaling.scaled(1.0)")  # Compiling would free other pages.
    assert python(SCATTERED) == "2.469"


@pytest.mark.parametrize("command", ["train env=gym", "eval latest"])
def test_windows_is_refused_in_one_line(command):
    message, status = python(ON_WINDOWS.format(arguments=command.split())).splitlines()
    assert "WSL" in message and status == "2" and not list(Path().iterdir())
