"""`algo=path/file.py:Name`: finds a user's algorithm, and refuses its mistakes before anything is written."""

import contextlib
import dataclasses
import inspect
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeGuard, get_type_hints

from rlrun import user_code
from rlrun.algos.agent import Agent, AlgorithmSettings, Supplies
from rlrun.algos.off_policy import OffPolicySettings, ReplayLearner
from rlrun.algos.on_policy import OnPolicySettings, RolloutLearner
from rlrun.errors import BadInput, first_line
from rlrun.jit.parts import is_part, layout_of
from rlrun.jit.routines import Kernel
from rlrun.settings import default_of, fields_of
from rlrun.sources import PACKAGE, is_installed

KEY = "algo"
LEARNERS: dict[type, type] = {OffPolicySettings: ReplayLearner, OnPolicySettings: RolloutLearner}
"""Teaching reaches into their stores."""
ANSWERING = "wants_update", "update"


def is_own(name: object) -> TypeGuard[str]:
    return isinstance(name, str) and ":" in name


def settings_class(reference: str, origin: Path) -> type[AlgorithmSettings]:
    cls, typed = user_code.load(reference, KEY, origin)[0], f"{KEY}={reference}"
    if not (isinstance(cls, type) and issubclass(cls, AlgorithmSettings)):
        raise BadInput(f"{typed} must name the class of its settings, a subclass of AlgorithmSettings.")
    if "__dataclass_fields__" not in vars(cls):
        raise BadInput(f"{typed} needs the decorator @dataclass.")
    for name in sorted(cls.__abstractmethods__):
        raise BadInput(f"{typed} needs a method {name}({', '.join(inspect.signature(getattr(cls, name)).parameters)}).")
    for name, field in fields_of(cls).items():
        if name == "name" or default_of(field) is dataclasses.MISSING:
            raise BadInput(f"{typed}: {name} cannot be a setting. Each needs a default, and none may be called name.")
        if name in vars(cls) and name not in inspect.get_annotations(cls):
            raise BadInput(f"{typed}: {name} needs its type, as in `{name}: float = ...`, or its default is ignored.")
    with blamed(reference):
        get_type_hints(cls)
    return cls


def source_hashes(name: str, origin: Path) -> dict[str, str]:
    return {KEY: user_code.load(name, KEY, origin)[1]} if is_own(name) else {}


@contextlib.contextmanager
def blamed(name: str) -> Iterator[None]:
    """What a user's algorithm raises is their mistake, and is given with their line."""
    try:
        yield
    except Exception as error:
        if isinstance(error, BadInput) or not is_own(name):
            raise
        frames = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        theirs = [(file, line) for file, line in frames if file.is_file() and not _is_ours(file)]
        place = ", at {}, line {}".format(*theirs[-1]) if theirs else ""
        raise BadInput(f"{KEY}={name} raised {first_line(error)}{place}.") from error


def _is_ours(file: Path) -> bool:
    return file.is_relative_to(PACKAGE) or is_installed(file)


def try_out(reference: str, settings: AlgorithmSettings, supplies: Supplies) -> None:
    """Build and compile a learner and an actor. The run then finds their code in the cache."""
    learner, typed = settings.learner(supplies), f"{KEY}={reference}"
    wanted = next((kind for base, kind in LEARNERS.items() if isinstance(settings, base)), Agent)
    if not isinstance(learner, wanted):
        raise BadInput(f"{typed}: learner() must return a subclass of {wanted.__name__}.")
    _compile(learner, "act", "observe", *ANSWERING)
    if not {"updates", "lr"} <= learner.metrics().keys():
        raise BadInput(f"{typed}: metrics() must have updates and lr, as Optimizer.metrics gives them.")
    weights = learner.weights()
    if bool(weights) == (type(settings).actor is AlgorithmSettings.actor):
        raise BadInput(f"{typed} needs both weights() in its learner and actor() in its settings, or neither.")
    _compile(settings.actor(supplies, weights), "act")


def _compile(agent: Any, *methods: str) -> None:
    """An agent that is no part is plain Python, and so is its loop."""
    cls = type(agent)
    has_kernels = any(isinstance(method, Kernel) for method in vars(cls).values())
    if (has_kernels or is_part(agent)) and "_declaration" not in vars(cls):
        raise BadInput(f"{cls.__name__} needs the decorator @compiled.")
    if not is_part(agent):
        for name in ("observe", *ANSWERING):
            if isinstance(getattr(cls, name), Kernel):
                raise BadInput(f"{cls.__name__} is not @compiled, so it needs a method {name} of its own.")
        return
    for name in methods:
        if isinstance(method := getattr(cls, name), Kernel):
            if not method.link((layout_of(agent).kind,)).returns and name in ANSWERING:
                raise BadInput(f"{cls.__name__}.{name} must return a bool.")
        elif not Path(inspect.getfile(inspect.unwrap(method))).is_relative_to(PACKAGE):
            raise BadInput(f"{cls.__name__}.{name} needs the decorator @kernel.")
