"""How a user's code is compiled: an index outside its array, or a loop without end, raises with its line."""

import copy
from typing import Any

from llvmlite import ir
from numba.core import analysis, callconv, cgutils, compiler, compiler_machinery, cpu, lowering, typed_passes

MOST_TURNS = 10**8
"""Of the `while` loops in one call. Python cannot interrupt compiled code, so a clock would not do."""


class _Convention(callconv.CPUCallConv):
    """numba raises its IndexError without a line."""

    def return_user_exc(
        self, builder: Any, exc: Any, exc_args: Any = None, loc: Any = None, func_name: Any = None
    ) -> None:
        super().return_user_exc(builder, exc, exc_args, loc or self.context.lowerer.loc, func_name)


class _Context(cpu.CPUContext):
    call_conv = property(_Convention)


class _Lower(lowering.Lower):
    context: Any

    def init(self) -> None:
        super().init()
        self.context = copy.copy(self.context)
        self.context.__class__, self.context.lowerer = _Context, self
        headers = (self.blocks[label] for label in analysis.compute_cfg_from_blocks(self.blocks).loops())
        self.while_loops = [block for block in headers if not list(block.find_exprs("iternext"))]
        self.turns: Any = None

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if any(block is header for header in self.while_loops):
            builder, word = self.builder, ir.IntType(64)
            with builder.goto_entry_block():
                self.turns = self.turns or cgutils.alloca_once_value(builder, word(0))
            builder.store(turns := builder.add(builder.load(self.turns), word(1)), self.turns)
            with cgutils.if_unlikely(builder, builder.icmp_signed(">", turns, word(MOST_TURNS))):
                message = f"a while loop has gone round {MOST_TURNS:,} times"
                self.call_conv.return_user_exc(builder, TimeoutError, (message,), block.body[0].loc)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.BaseNativeLowering):
    _name = "rlrun_guarded_lowering"
    lowering_class = _Lower


class GuardingCompiler(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        [manager] = super().define_pipelines()
        manager.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, what) for step, what in manager.passes
        ]
        manager.finalize()
        return [manager]
