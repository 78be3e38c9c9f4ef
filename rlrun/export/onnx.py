"""`rlrun export --onnx`: the greedy policy, from raw observations to actions in the task's units."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rlrun.algos.agent import LearnerSettings, Supplies, Weights
from rlrun.algos.continuous import ActionUnits
from rlrun.config.schema import Config
from rlrun.contract import Batch, Spaces
from rlrun.errors import BadInput, require_extra
from rlrun.jit import load_state
from rlrun.runs.files import whole_file
from rlrun.stages.encoders import Joined
from rlrun.training.actors import supplies_for

if TYPE_CHECKING:
    from rlrun.export.graph import Graph, Value


def write(file: Path, config: Config, spaces: Spaces, origin: Path, weights: Weights) -> None:
    if not (config.algo.exports and isinstance(config.algo, LearnerSettings)):
        raise BadInput(f"algo={config.names['algo']} has no network to export.")
    onnx = require_extra("onnx", "--onnx", "onnx")
    supplies = supplies_for(config, Batch(spaces, 1), origin)
    load_state({"encoder": supplies.encoder}, weights)
    model = _graph(config.algo, supplies, weights).model()
    onnx.checker.check_model(model, full_check=True)
    try:
        with whole_file(file.parent, file.name, keep_staging=False) as stream:
            stream.write(model.SerializeToString())
    except OSError as error:
        raise BadInput(f"--onnx {file} cannot be written: {error.strerror}.") from None


def _graph(algo: LearnerSettings, supplies: Supplies, weights: Weights) -> "Graph":
    from rlrun.export.graph import Graph
    from rlrun.export.layers import Layers, encoded

    g, spaces, encoder, shapes = Graph(), supplies.batch.spaces, supplies.encoder, algo.shapes(supplies)
    inputs = {
        field.offset: (g.input(".".join(map(str, ("obs", *field.keys))), space.dtype, space.shape), space)
        for field in spaces.obs.fields
        for space in [field.space]
    }
    pieces = (
        [(piece.encoder, piece.start) for piece in encoder.pieces] if isinstance(encoder, Joined) else [(encoder, 0)]
    )
    x = g.join([encoded(g, each, *inputs[start]) for each, start in pieces])
    legal = g.input("legal", bool, (spaces.choices,)) if spaces.masked else None
    width = algo.memory_width(supplies)
    memory = g.input("memory", np.float32, (width,)) if width else ""
    # A critic's memory is carried too, so that `memory` is the one that `policy.step` has.
    ran = [Layers(g, weights).network(shape, x, memory) for shape in (shapes if width else shapes[:1])]
    if spaces.action.kind == "continuous":
        action = _continuous(g, ran[0][0], supplies.batch, algo.squashes)
    else:
        action = _discrete(g, ran[0][0], legal, spaces, getattr(algo, "atoms", 1))
    g.output("action", action, spaces.action.dtype, spaces.action.shape)
    if width:
        g.output("next_memory", g.join([part for _, state in ran for part in state]), np.float32, (width,))
    return g


def _continuous(g: "Graph", outputs: "Value", batch: Batch, squashes: bool) -> "Value":
    units, action = ActionUnits(batch), g.columns(outputs, 0, batch.spaces.action.size)
    action = g(
        "Add", g("Mul", g.cast(g("Tanh", action) if squashes else action, np.float64), units.reach), units.centre
    )
    return g("Min", g("Max", action, units.low), units.high)


def _discrete(g: "Graph", outputs: "Value", legal: "Value | None", spaces: Spaces, atoms: int) -> "Value":
    scores = g.reshape(g.columns(outputs, 0, spaces.choices * atoms), spaces.choices, atoms)
    scores, counts = g("ReduceMean", scores, [2], keepdims=0), spaces.action.counts
    scores = g("Where", legal, scores, -np.inf) if legal else scores
    branches = zip((np.cumsum(counts) - counts).tolist(), counts.tolist(), strict=True)
    chosen = g.join([g("ArgMax", g.columns(scores, first, count), axis=1) for first, count in branches])
    return g("Add", chosen, spaces.action.low.astype(np.int64).ravel())
