"""All that a file with an algorithm needs to import."""

from dataclasses import dataclass

from rlrun.algos.actor import Actor, ActorSettings
from rlrun.algos.agent import Agent, AlgorithmSettings, LearnerSettings, ReturnSettings, Supplies, Weights
from rlrun.algos.choices import best_choice, random_choice
from rlrun.algos.continuous import ActionUnits
from rlrun.algos.lookout import Lookout
from rlrun.algos.off_policy import Cadence, OffPolicySettings, ReplayLearner
from rlrun.algos.on_policy import EpochSettings, OnPolicySettings, RolloutLearner
from rlrun.algos.q_function import EpsilonGreedy, QFunction, QSettings
from rlrun.algos.tally import Tally
from rlrun.contract import Batch
from rlrun.contract.legal import NONE, action_at, places
from rlrun.contract.memory import Memory
from rlrun.errors import BadInput
from rlrun.jit import Array, Random, Saved, compiled, copy, derive_seed, f32, fill, inline, kernel, zeros
from rlrun.jit.schedule import Schedule
from rlrun.nets.distributions import Gaussian, categorical
from rlrun.nets.network import Feed, Network
from rlrun.nets.optimizers import Optimizer
from rlrun.nets.parameters import Follower, Parameters
from rlrun.settings import redefault, setting

__all__ = [
    "NONE",
    "ActionUnits",
    "Actor",
    "ActorSettings",
    "Agent",
    "AlgorithmSettings",
    "Array",
    "BadInput",
    "Batch",
    "Cadence",
    "EpochSettings",
    "EpsilonGreedy",
    "Feed",
    "Follower",
    "Gaussian",
    "LearnerSettings",
    "Lookout",
    "Memory",
    "Network",
    "OffPolicySettings",
    "OnPolicySettings",
    "Optimizer",
    "Parameters",
    "QFunction",
    "QSettings",
    "Random",
    "ReplayLearner",
    "ReturnSettings",
    "RolloutLearner",
    "Saved",
    "Schedule",
    "Supplies",
    "Tally",
    "Weights",
    "action_at",
    "best_choice",
    "categorical",
    "compiled",
    "copy",
    "dataclass",
    "derive_seed",
    "f32",
    "fill",
    "inline",
    "kernel",
    "places",
    "random_choice",
    "redefault",
    "setting",
    "zeros",
]
