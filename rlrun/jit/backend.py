"""Turns a kernel, with all that it inlines, into one optimised object file."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba.core.compiler_lock import global_compiler_lock

from rlrun.jit import host
from rlrun.jit.cache import Entry
from rlrun.jit.frontend import Translation, kind_of, numba_type, translate
from rlrun.jit.kinds import Kind


@global_compiler_lock
def build(function: Callable[..., Any], kinds: tuple[Kind, ...], symbol: str) -> Entry:
    translated = translate(function, tuple(map(numba_type, kinds)))
    libraries = _with_inlined(translated)
    module, *others = (binding.parse_assembly(text) for library in libraries for text in _modules(library))
    for other in others:
        module.link_in(other)
    for value in (*module.functions, *module.global_variables):
        if value.name == translated.symbol:
            value.name = symbol
        elif not value.is_declaration:
            value.linkage = "internal"
    machine = _target_machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    # numba's loops show their shape only after one round of clean-up, and the vectoriser needs that shape.
    for level in 1, 3:
        tuning = binding.create_pipeline_tuning_options(speed_level=level)
        tuning.loop_vectorization = tuning.slp_vectorization = level == 3
        tuning.loop_unrolling = False
        passes = binding.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
    calls = {key for library in libraries if isinstance(library, Translation) for key in library.kernels}
    return Entry(kind_of(translated.returns), sorted(calls), machine.emit_object(module))


def _with_inlined(root: Translation) -> list[Any]:
    libraries = [root]
    for library in libraries:
        if isinstance(library, Translation):
            libraries += [callee for callee in dict.fromkeys(library.inlined) if callee not in libraries]
    return libraries


def _modules(library: Any) -> list[str]:
    if isinstance(library, Translation):
        return library.modules
    return [str(library._get_module_for_linking())]  # One of numba's own helpers, which several may contain.


@functools.cache
def _target_machine() -> Any:
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(host.CPU, host.FEATURES, opt=3, reloc="pic", codemodel="small", jit=True)
