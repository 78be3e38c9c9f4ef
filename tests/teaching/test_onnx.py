"""An exported policy in onnxruntime, against `policy.step`."""

import os
from pathlib import Path

import numpy as np
import pytest

import rlrun
from rlrun.contract import Batch, Composite, Space, Spaces
from rlrun.contract.reading import Reading
from rlrun.contract.spaces import nested
from rlrun.export import onnx
from rlrun.jit import saved_state
from rlrun.training.actors import supplies_for
from rlrun.training.policy import Policy
from tests.support import QUICK, cli, config_of

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
runtime = pytest.importorskip("onnxruntime", reason="needs the checks extra")
pytest.importorskip("onnx", reason="needs the onnx extra")

ROWS = 40
VECTOR, CHOICE = Space.box([-9] * 3, [9] * 3), Space.discrete(5, start=-1)
BRANCHES = Space("multi-discrete", np.array([1, 0]), np.array([3, 1]))
PICTURE = Space.box(np.zeros((20, 22, 2)), np.full((20, 22, 2), 255), np.uint8)
MIXED = Composite([(("place",), VECTOR), (("camera",), PICTURE), (("mode",), CHOICE)])
CARDS = Space.box([0] * 5, [9] * 5, np.int16), Reading([4], [3.0], [[0], [1, 2]], list(range(1, 10)))
CASES = {
    "algo=qrdqn algo.dueling=true net.layer_norm=true": Spaces(VECTOR, CHOICE, masked=True),
    "algo=ppo": Spaces(VECTOR, Space.box([2, -np.inf], [6, np.inf])),
    "algo=sac": Spaces(VECTOR, Space.box([2, -1], [6, 0])),
    "algo=ppo net.memory=lstm": Spaces(VECTOR, BRANCHES, masked=True),
    "algo=dqn net.memory=gru normalize.obs=false": Spaces(VECTOR, CHOICE),
    "algo=ppo net=resnet net.channels=[16] net.hidden=[16]": Spaces(MIXED, Space.box([-np.inf], [np.inf])),
    "algo=dqn net=simple net.hidden=[16]": Spaces(MIXED, CHOICE),
    "algo=ppo algo.shared=true": Spaces(CARDS[0], Space.discrete(5), listed=True, reading=CARDS[1]),
}


@pytest.mark.parametrize("case", CASES)
def test_it_gives_the_policys_actions_and_memory(case):
    config, spaces, random = config_of("tuned=none", *case.split()), CASES[case], np.random.default_rng(0)
    supplies = supplies_for(config, Batch(spaces, 1), Path())
    blocks = config.algo.blocks(supplies, config.algo.shapes(supplies))
    weights = {
        name: random.normal(0, b.rows**-0.5 * 1.5, (b.rows, b.columns)) / (1 + 9 * (b.rows == 1 and "gain" not in name))
        for name, b in blocks.items()
    }
    weights = {name: each.astype(np.float32) for name, each in weights.items()}
    for name, each in saved_state({"encoder": supplies.encoder}).items():
        weights[name] = random.uniform(0.1, 2, each.shape) if each.ndim else each
    onnx.write(Path("policy.onnx"), config, spaces, Path(), weights)
    session, policy = runtime.InferenceSession("policy.onnx"), Policy(config, spaces, Path(), weights)

    fields = spaces.obs.fields
    arrays = [random.uniform(f.space.low, f.space.high, (ROWS, *f.space.shape)).astype(f.space.dtype) for f in fields]
    feed = {".".join(("obs", *field.keys)): array for field, array in zip(fields, arrays, strict=True)}
    if spaces.masked:
        feed["legal"] = (random.random((ROWS, spaces.choices)) < 0.6) | np.isin(range(spaces.choices), [0, 4])
    if policy.memory_size:
        feed["memory"] = random.normal(size=(ROWS, policy.memory_size)).astype(np.float32)
    actions, memory = policy.step(nested(fields, arrays), feed.get("memory"), feed.get("legal"))
    outputs = dict(zip((each.name for each in session.get_outputs()), session.run(None, feed), strict=True))
    assert len(np.unique(actions)) > 1 and outputs["action"].dtype == actions.dtype
    np.testing.assert_allclose(outputs["action"], actions, atol=1e-4)
    np.testing.assert_allclose(outputs.get("next_memory", memory), memory, atol=1e-4)


def test_the_command_exports_a_run():
    run = rlrun.train(*QUICK, "steps=300", "output=run")
    cli("export", "run", "--onnx", "policy.onnx")
    obs = np.stack(run.trajectories.obs)
    assert (runtime.InferenceSession("policy.onnx").run(["action"], {"obs": obs})[0] == run.policy().act(obs)).all()
    assert "either" in cli("export", "run", status=2).stderr
