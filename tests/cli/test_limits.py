"""What is absurdly large is refused under a stated limit, and what is merely large is not."""

import re
from pathlib import Path

import numpy as np
import pytest

import rlrun
from rlrun.config.compose import compose_run
from rlrun.config.design import design_of, expand
from rlrun.config.interpolation import filled_in
from rlrun.config.library import Library
from rlrun.config.overrides import parse
from rlrun.contract import Space
from rlrun.limits import check_yaml
from rlrun.runs import directory
from rlrun.stages.encoders import OneHot
from rlrun.sweeps.jobs import check_jobs, compose_jobs

LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
ENDLESS = {
    LAUGHS: r"more than 100,\d+ values",
    f"a: &a {'x' * 20_000}\nb: [{'*a,' * 2000}]": "values, with any aliases",
    "a: &a [*a]": "&a holds itself",
    "a: " + "[" * 200 + "]" * 200: "nested more than",
    "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)): "nested more than",
}
WIDE_CATCH = "task=Catch env.params.rows=256 env.params.columns=256"


@pytest.fixture(scope="module")
def library():
    return Library()


@pytest.mark.parametrize("text", ENDLESS, ids=range(len(ENDLESS)))
def test_yaml_that_expands_without_end_is_refused_wherever_it_lies(text):
    Path("conf/algo").mkdir(parents=True)
    for file in "conf/algo/mine.yaml", "config.yaml":
        Path(file).write_text(text)
    readers = Library().experiment, lambda _: directory.read_config(Path())
    for read in *readers, lambda _: Library().compose((("algo", "mine"),)):
        with pytest.raises(rlrun.BadInput, match=ENDLESS[text]):
            read("config.yaml")


def test_aliases_count_as_if_they_were_written_out():
    text = "a: &a [1, 2, 3]\nb: [*a, *a]"  # A mapping, two keys, a list, and three times four values.
    check_yaml(text, most=16, deepest=3)
    with pytest.raises(ValueError, match="more than 15 values"):
        check_yaml(text, most=15)
    with pytest.raises(ValueError, match="more than 2 deep"):
        check_yaml(text, deepest=2)


def test_a_huge_file_is_refused():
    Path("huge.yaml").write_bytes(b"#" * (2**22 + 1))
    with pytest.raises(rlrun.BadInput, match="larger than 4 MiB"):
        Library().experiment("huge.yaml")


def test_files_that_include_each_other_are_read_once_each_and_to_a_depth():
    for level in range(22):
        Path(f"{level}.yaml").write_text(f"defaults: {[level + 1] * 9}" if level < 21 else "seed: 7")
    assert Library().experiment("1.yaml") == {"seed": 7}
    with pytest.raises(rlrun.BadInput, match="more than 20 deep"):
        Library().experiment("0.yaml")


def test_options_that_include_themselves_or_multiply_are_refused():
    Path("conf/algo").mkdir(parents=True)
    Path("conf/algo/mine.yaml").write_text("defaults: [mine, _self_]")
    with pytest.raises(rlrun.BadInput, match="includes itself"):
        Library().compose((("algo", "mine"),))
    for level in range(9):
        Path(f"conf/algo/m{level}.yaml").write_text(f"defaults: {[f'm{level + 1}@{name}' for name in 'abcdefghijk']}")
    with pytest.raises(rlrun.BadInput, match="more than 10,000 entries"):
        Library().compose((("algo", "m0"),))


@pytest.mark.parametrize("repeat", [lambda text: text * 9, lambda text: [text] * 9], ids=["text", "list"])
def test_interpolations_that_multiply_are_refused(repeat):
    pending = {f"a{n + 1}": repeat(f"${{a{n}}}") for n in range(12)}
    with pytest.raises(rlrun.BadInput, match="expands too far"):
        filled_in(pending, {"a0": "x" * 5000})


def test_counting_them_changes_no_interpolation():
    pending = {"a": "${sizes}", "b": "${sizes[1]}_${${name}}", "c": {"d": "${.e}", "e": 2}, "f": r"\${name}"}
    pending["g"] = "${oc.select:nothing,${steps}}"
    filled = filled_in(pending, {"sizes": [3, 4], "name": "steps", "steps": 5})
    assert filled == {"a": [3, 4], "b": "4_5", "c": {"d": 2, "e": 2}, "f": "${name}", "g": 5}


ABSURD = {
    "seed=range(1e9)": "at most 100,000 jobs",
    "seed=shuffle(range(1000000000000))": "at most 100,000 jobs",
    "seed=range(1000) steps=range(1,1000)": "at most 100,000 jobs",
    "seed=range(0,9,0)": "a step that is not 0",
    "steps=" + "9" * 5000: "not in Hydra's grammar",
    "seed=" + "1," * 50_001: "longer than 100,000 characters",
    "env.params." + "a." * 400 + "a=1": "nested more than 20 deep",
    "pipeline.skip=1e15": "at most 10,000",
    "env=gym env.num_envs=1e7": "Lower env.num_envs",
    "env=gym env.num_envs=1024 env.workers=1024": "env.workers=1024 needs",
    f"{WIDE_CATCH} pipeline.stack=1000": "at most 16,777,216 values",
    f"{WIDE_CATCH} net=resnet net.channels=[4096]": "at most 134,217,728 values",
    f"{WIDE_CATCH} algo=sarsa basis=grid basis.cells=1e15": "at most 10,000 numbers",
    "algo=sarsa basis=grid basis.low=[0] basis.high=[1e-320]": "basis.low must be below",
}


@pytest.mark.parametrize("overrides", ABSURD, ids=lambda overrides: overrides[:60])
def test_an_absurd_size_is_refused(overrides, library, monkeypatch):
    monkeypatch.setattr("rlrun.machine.available_memory", lambda: 2**34)
    with pytest.raises(rlrun.BadInput, match=re.escape(ABSURD[overrides])) as refusal:
        check_jobs(Path("sweep"), Path.cwd(), compose_jobs(design_of(overrides.split(), library), library))
    assert len(str(refusal.value)) < 400


def test_the_jobs_of_all_variants_count_toward_the_limit():
    Path("many.yaml").write_text("sweep: {seed: range(50000)}\nvariants: {a: {}, b: {}, c: {}}")
    library = Library()
    assert next(expand(design_of(["experiment=many.yaml", "variant=a,b"], library), library))["seed"] == 0
    with pytest.raises(rlrun.BadInput, match="at most 100,000 jobs"):
        next(expand(design_of(["experiment=many.yaml"], library), library))


def test_a_batch_must_fit_the_offsets_of_a_table(library):
    config = compose_run(parse(WIDE_CATCH.split()), library)
    with pytest.raises(rlrun.BadInput, match="at most 1,073,741,824 values"):
        config.env.open(config.run.task, Path(), config.pipeline).batch(2**14 + 1)


def test_the_width_of_discrete_observations_does_not_wrap_round():
    with pytest.raises(rlrun.BadInput, match=f"not {2**64:,}"):
        OneHot(Space("multi-discrete", np.zeros(4, np.int64), np.full(4, 2**62 - 1)))
