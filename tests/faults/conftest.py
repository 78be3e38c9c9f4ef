from collections import Counter
from concurrent.futures import Future

import pytest

from rlrun.launchers.orders import carry_out
from tests.faults.form import SEED


class InThisProcess:
    def __init__(self, sharers):
        pass

    def submit(self, order):
        future = Future()
        future.set_result(carry_out(order))
        return future

    def close(self):
        pass


@pytest.fixture
def jobs_in_this_process(monkeypatch):
    """So that a fault that is injected here reaches them."""
    monkeypatch.setattr("rlrun.launchers.local.WarmProcess", InThisProcess)


def pytest_terminal_summary(terminalreporter):
    reports = [report for outcome in ("passed", "failed") for report in terminalreporter.getreports(outcome)]
    kills = Counter(moment for report in reports for name, moment in report.user_properties if name == "kill")
    if kills:
        places = ", ".join(f"{count} in {moment}" for moment, count in kills.most_common())
        terminalreporter.write_line(f"{kills.total()} kills with seed {SEED}: {places}")
