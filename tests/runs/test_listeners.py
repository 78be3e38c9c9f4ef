import json
import struct
from pathlib import Path

import pytest

import rlrun
from tests.support import QUICK

WATCHER = """
import json, rlrun

class Watcher(rlrun.Listener):
    def on_start(self, start): self.path, self.heard = start.path, {"episodes": [], "evals": [], "saved": []}
    def on_episodes(self, episodes): self.heard["episodes"] += episodes["episode"].tolist()
    def on_metrics(self, row): return row["step"] >= 1200
    def on_evaluation(self, step, score, final): self.heard["evals"].append([step, final])
    def on_checkpoint(self, step): self.heard["saved"].append(step)
    def on_end(self, manifest): (self.path / "heard").write_text(json.dumps(self.heard | {"end": manifest["status"]}))
"""


def test_a_users_listener_hears_everything_and_can_end_the_run():
    Path("watch.py").write_text(WATCHER)
    run = rlrun.train(*QUICK, "steps=5000", "eval.every=1000", "listeners=[watch.py:Watcher]")
    heard = json.loads((run.path / "heard").read_text())
    assert heard.pop("episodes") == run.episodes.episode.tolist() and run.manifest["steps"] == 1200
    assert heard == {"evals": [[1000, False], [1200, True]], "saved": [1200], "end": "finished"}
    with pytest.raises(rlrun.BadInput, match="subclass"):
        rlrun.train("listeners=[json:JSONDecoder]")


def test_a_listener_that_raises_at_the_end_harms_neither_the_run_nor_the_next_listener(caplog):
    Path("watch.py").write_text(WATCHER + "class Bad(rlrun.Listener):\n    def on_end(self, manifest): 1 / 0")
    run = rlrun.train("algo=random", "steps=10", "listeners=[watch.py:Bad,watch.py:Watcher]")
    assert "finished" in (run.path / "heard").read_text() and "Bad.on_end raised ZeroDivisionError" in caplog.text


def test_the_tensorboard_log_holds_the_metrics():
    events = pytest.importorskip("tensorboardX.proto.event_pb2", reason="needs the tensorboard extra")
    run = rlrun.train(*QUICK, "steps=500", "record.tensorboard=true")
    data, logged = next((run.path / "tensorboard").iterdir()).read_bytes(), {}
    while data:  # A record is a length, a checksum, an event and another checksum.
        end = 12 + struct.unpack("<Q", data[:8])[0]
        event, data = events.Event.FromString(data[12:end]), data[end + 4 :]
        logged |= {(value.tag, event.step): value.simple_value for value in event.summary.value}
    assert logged["train/loss", 300] == pytest.approx(run.metrics.loss[2])
    assert logged["eval/final", 500] == pytest.approx(run.manifest["score"])
