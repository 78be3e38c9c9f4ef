"""Turns Python functions into LLVM IR with numba, and teaches numba about parts and routines."""

import functools
import hashlib
import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, from_dtype, types
from numba.core import cgutils, codegen, compiler, cpu, errors, registry, typed_passes, typing, untyped_passes
from numba.core.imputils import lower_constant

from rlrun.jit.cache import BOUNDS_CHECK
from rlrun.jit.guards import GuardingCompiler
from rlrun.jit.kinds import ArrayKind, Kind, PartKind, SequenceKind
from rlrun.jit.mistakes import explained, is_users
from rlrun.jit.routines import Inline, Kernel, Native, Routine

WORD = ir.IntType(64)
# Neither flag lets LLVM assume that a value is finite, so tests for NaN stay.
FAST_MATH = {"contract", "nsz"}


class Translation(codegen.JITCodeLibrary):
    """One function's IR, and what it calls. numba would optimise and emit each function; we do that once a kernel."""

    symbol: str
    returns: Any

    def __init__(self, name: str) -> None:
        super().__init__(registry.cpu_target.target_context.codegen(), name)
        self.modules: list[str] = []
        self.inlined: list[Any] = []
        self.kernels: list[str] = []

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(str(module))

    def add_linking_library(self, library: Any) -> None:
        self.inlined.append(library)


class _LeanCompiler(compiler.Compiler):
    """rlrun's own code has no `with`, closures or array expressions for these passes to look for."""

    def define_pipelines(self) -> list[Any]:
        [manager] = super().define_pipelines()
        needless = untyped_passes.WithLifting, untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites
        manager.passes = [(step, what) for step, what in manager.passes if step not in needless]
        manager.finalize()
        return [manager]


def translate(function: Callable[..., Any], arguments: tuple[Any, ...], caller_is_checked: bool = False) -> Translation:
    """A user's code has its indices checked."""
    with explained(function):
        return _translate(function, arguments, BOUNDS_CHECK or caller_is_checked or is_users(function))


@functools.cache
def _translate(function: Callable[..., Any], arguments: tuple[Any, ...], checked: bool) -> Translation:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.forceinline = True
    flags.nrt, flags.boundscheck, flags.error_model = False, checked, "numpy"
    flags.fastmath = cpu.FastMathOptions(FAST_MATH | getattr(function, "fast_math", set()))
    contexts = registry.cpu_target.typing_context, registry.cpu_target.target_context
    pipeline = GuardingCompiler if is_users(function) else _LeanCompiler
    library = Translation(function.__qualname__)
    result = compiler.compile_extra(
        *contexts, function, arguments, None, flags, {}, library=library, pipeline_class=pipeline
    )
    library.symbol, library.returns = result.fndesc.mangled_name, types.unliteral(result.signature.return_type)
    return library


class Pointer(types.Type):
    def __init__(self, kind: Any) -> None:
        self.kind = kind
        label = kind.cls.__name__ if isinstance(kind, PartKind) else type(self).__name__
        super().__init__(f"{label}_{hashlib.sha1(repr(kind).encode()).hexdigest()[:8]}")

    @property
    def key(self) -> Any:
        return self.kind


class Part(Pointer):
    pass


class Sequence(Pointer):
    pass


class Member(Pointer):
    """An entry of a sequence. Which part it holds is known only at run time."""


@dataclass(frozen=True)
class Target:
    routine: Routine | str  # A method goes by its name.
    receiver: Part | Member | None = None


class Call(Pointer, types.Callable):
    """A routine, or a method with its part."""

    def get_call_type(self, context: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if keywords:
            raise errors.TypingError("compiled code passes arguments by position")
        arguments = tuple(map(types.unliteral, arguments))
        results = {_result_type(routine, (*receiver, *arguments)) for routine, receiver in self.candidates()}
        if len(results) > 1:
            raise errors.TypingError(f"the parts' {self.kind.routine} methods return different types")
        return typing.signature(results.pop() if results else types.none, *arguments, recvr=self)

    def candidates(self) -> list[tuple[Routine, tuple[Part, ...]]]:
        routine, receiver = self.kind.routine, self.kind.receiver
        if receiver is None:
            return [(routine, ())]
        kinds = receiver.kind.choices if isinstance(receiver, Member) else [receiver.kind]
        methods = [getattr(kind.cls, routine) for kind in kinds]
        routines = [Inline(method) if inspect.isfunction(method) else method for method in methods]
        return [(routine, (Part(kind),)) for routine, kind in zip(routines, kinds, strict=True)]

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> type:
        return Call


for _type in Part, Sequence, Member, Call:
    extending.register_model(_type)(extending.models.OpaqueModel)
extending.typeof_impl.register(Routine)(lambda routine, _: Call(Target(routine)))
lower_constant(Call)(lambda context, *_: context.get_dummy_value())


def numba_type(kind: Kind | None) -> Any:
    match kind:
        case None:
            return types.none
        case str():
            return from_dtype(np.dtype(kind))
        case ArrayKind():
            return types.Array(numba_type(kind.dtype), kind.ndim, "A" if kind.spaced else "C")
    return Part(kind) if isinstance(kind, PartKind) else Sequence(kind)


def kind_of(numba: Any) -> Any:
    if isinstance(numba, Part):
        return numba.kind
    if isinstance(numba, types.Array) and numba.layout == "C":
        return ArrayKind(kind_of(numba.dtype), numba.ndim)
    if isinstance(numba, types.Number | types.Boolean):
        return str(types.unliteral(numba))
    if numba == types.none:
        return None
    raise errors.TypingError(f"a kernel cannot take or return {numba}")


def _result_type(routine: Routine, arguments: tuple[Any, ...]) -> Any:
    if isinstance(routine, Native):
        return numba_type(routine.returns)
    if isinstance(routine, Kernel):
        return numba_type(routine.link(tuple(map(kind_of, arguments))).returns)
    return translate(routine.function, arguments).returns


def _declare(context: Any, builder: Any, routine: Routine, arguments: tuple[Any, ...]) -> Any:
    if isinstance(routine, Kernel):
        symbol = routine.link(tuple(map(kind_of, arguments))).symbol
        context.active_code_library.kernels.append(symbol)
    else:
        translated = translate(routine.function, arguments, bool(context.enable_boundscheck))
        symbol = translated.symbol
        context.active_code_library.add_linking_library(translated)
    signature = context.call_conv.get_function_type(_result_type(routine, arguments), arguments)
    return cgutils.get_or_insert_function(builder.module, signature, symbol)


def _emit_call(context: Any, builder: Any, routine: Routine, arguments: tuple[Any, ...], values: list[Any]) -> Any:
    if isinstance(routine, Native):
        given = (_for_native(context, builder, *pair) for pair in zip(arguments, values, strict=True))
        result = routine.function(builder, *given)
        return context.get_dummy_value() if result is None else result
    convention, returned = context.call_conv, _result_type(routine, arguments)
    callee = _declare(context, builder, routine, arguments)
    status, result = convention.call_function(builder, callee, returned, arguments, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@extending.lower_builtin(Call, Call, types.VarArg(types.Any))
def _call(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    (call, *arguments), (this, *values) = signature.args, values
    if not isinstance(call.kind.receiver, Member):
        [(routine, receiver)] = call.candidates()
        return _emit_call(context, builder, routine, (*receiver, *arguments), [this] * len(receiver) + values)
    choice, part = _constant(builder, this, 0), builder.inttoptr(_constant(builder, this, 1), this.type)
    result = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))
    for index, (routine, receiver) in enumerate(call.candidates()):
        with builder.if_then(builder.icmp_signed("==", choice, WORD(index))):
            builder.store(_emit_call(context, builder, routine, (*receiver, *arguments), [part, *values]), result)
    return builder.load(result)


@dataclass
class _Fields:
    load: Callable[[str], Any]

    def __getattr__(self, name: str) -> Any:
        return self.load(name)


@dataclass
class _Method:
    part: Any
    declare: Callable[..., Any]  # From the kinds of its arguments to its LLVM function.


def _for_native(context: Any, builder: Any, numba: Any, value: Any) -> Any:
    if isinstance(numba, Call):
        [(routine, receiver)] = numba.candidates()
        return _Method(value, lambda *kinds: _declare(context, builder, routine, (*receiver, *map(numba_type, kinds))))
    if isinstance(numba, Part):
        return _Fields(functools.partial(_get_attribute, context, builder, numba, value))
    return context.make_array(numba)(context, builder, value).data if isinstance(numba, types.Array) else value


@extending.infer_getattr
class _PartAttributes(typing.templates.AttributeTemplate):
    key = Part

    def generic_resolve(self, part: Part, name: str) -> Any:
        if name in part.kind.offsets:
            return numba_type(dict(part.kind.fields)[name])
        return Call(Target(name, part)) if callable(getattr(part.kind.cls, name, None)) else None


@extending.infer_getattr
class _MemberAttributes(typing.templates.AttributeTemplate):
    key = Member

    def generic_resolve(self, member: Member, name: str) -> Any:
        return Call(Target(name, member))


def _word(builder: Any, this: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(this, WORD.as_pointer()), [WORD(index) if isinstance(index, int) else index])


def _constant(builder: Any, this: Any, index: int) -> Any:
    """Load a word that never changes, and say so: LLVM may then hoist it out of a loop, and vectorise the loop."""
    value = builder.load(_word(builder, this, index))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _scalar_slot(context: Any, builder: Any, part: Part, this: Any, name: str) -> tuple[Any, Any]:
    numba = numba_type(dict(part.kind.fields)[name])
    slot = _word(builder, this, part.kind.offsets[name])
    return numba, builder.bitcast(slot, context.get_data_type(numba).as_pointer())


@extending.lower_getattr_generic(Member)
def _get_method(context: Any, builder: Any, member: Member, this: Any, name: str) -> Any:
    return this


@extending.lower_getattr_generic(Part)
def _get_attribute(context: Any, builder: Any, part: Part, this: Any, name: str) -> Any:
    kind = dict(part.kind.fields).get(name)
    if kind is None:
        return this
    if isinstance(kind, str):
        return context.unpack_value(builder, *_scalar_slot(context, builder, part, this, name))
    address = _constant(builder, this, part.kind.offsets[name])
    if isinstance(kind, PartKind | SequenceKind):
        return builder.inttoptr(address, this.type)
    array = context.make_array(numba_type(kind))(context, builder)
    shape = [_constant(builder, this, part.kind.offsets[name] + 1 + axis) for axis in range(kind.ndim)]
    strides = [itemsize := WORD(np.dtype(kind.dtype).itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    if kind.spaced:
        strides[0] = _constant(builder, this, part.kind.offsets[name] + 1 + kind.ndim)
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None)
    return array._getvalue()


@extending.lower_setattr_generic(Part)
def _set_attribute(context: Any, builder: Any, signature: Any, values: list[Any], name: str) -> None:
    (part, given), (this, value) = signature.args, values
    if not isinstance(dict(part.kind.fields).get(name), str):
        raise errors.TypingError(f"a kernel can assign only to a number, which {name} is not")
    if getattr(part.kind.cls, "is_constant", False):
        raise errors.TypingError(f"all environments share self.{name}, so it cannot change. Keep it in `state`")
    numba, slot = _scalar_slot(context, builder, part, this, name)
    context.pack_value(builder, numba, context.cast(builder, value, given, numba), slot)


@extending.type_callable(len)
def _type_length(_: Any) -> Any:
    return lambda sequence: types.int64 if isinstance(sequence, Sequence) else None


@extending.lower_builtin(len, Sequence)
def _length(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    return _constant(builder, values[0], 0)


@extending.type_callable(operator.getitem)
def _type_member(_: Any) -> Any:
    return lambda sequence, index: Member(sequence.kind) if isinstance(sequence, Sequence) else None


@extending.lower_builtin(operator.getitem, Sequence, types.int64)
def _member(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    this, index = values
    return builder.bitcast(_word(builder, this, builder.add(builder.mul(index, WORD(2)), WORD(1))), this.type)
