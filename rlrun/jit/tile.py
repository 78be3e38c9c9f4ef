"""The vector instructions of a matrix product. Each function takes a `Product` for its addresses and strides."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from rlrun.jit.host import LANES, REGISTERS
from rlrun.jit.routines import native

ROWS, VECTORS = 6, (4 if REGISTERS == 32 else 2)
"""The largest tile. Its sums, one row of b and one element of a fill the registers."""
LONE_ROW_VECTORS = 8
"""A single row needs this many sums to keep the multipliers busy."""
SHAPES = *itertools.product(range(1, ROWS + 1), range(1, VECTORS + 1)), (1, LONE_ROW_VECTORS)
DOT_ROWS = 4

I8, I32, I64, FLOAT = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()
VECTOR = ir.VectorType(FLOAT, LANES)
ZERO = VECTOR([0.0] * LANES)


class _Emitter:
    """Addresses are integers and strides are in bytes."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def offset(self, address: Any, count: Any, stride: Any = 4) -> Any:
        count, stride = (I64(x) if isinstance(x, int) else x for x in (count, stride))
        return self.builder.add(address, self.builder.mul(count, stride))

    def rows(self, first: Any, last: Any, count: int) -> list[Any]:
        """Those past `last` repeat that one."""
        return [self.least(self.builder.add(first, I64(i)), last) for i in range(count)]

    def least(self, first: Any, second: Any) -> Any:
        return self.builder.select(self.builder.icmp_signed("<", first, second), first, second)

    def vectors(self, floats: Any) -> Any:
        return self.builder.udiv(self.builder.add(floats, I64(LANES - 1)), I64(LANES))

    def load(self, address: Any, kind: Any = VECTOR, align: int = 4) -> Any:
        return self.builder.load(self.builder.inttoptr(address, kind.as_pointer()), align=align)

    def store(self, value: Any, address: Any) -> None:
        self.builder.store(value, self.builder.inttoptr(address, value.type.as_pointer()), align=4)

    def shuffle(self, first: Any, second: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(lanes))

    def splat(self, value: Any) -> Any:
        first = self.builder.insert_element(VECTOR(ir.Undefined), value, I32(0))
        return self.shuffle(first, first, [0] * LANES)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        signature = ir.FunctionType(VECTOR, [VECTOR] * 3)
        return self.builder.call(
            self.builder.module.declare_intrinsic(f"llvm.fmuladd.v{LANES}f32", (), signature), [a, b, c]
        )

    def multiply_add_pairs(self, a: Any, b: Any, c: Any) -> Any:
        """Each lane of a and b holds two bfloat16 numbers."""
        pairs = ir.VectorType(I32, LANES)
        signature = ir.FunctionType(VECTOR, [VECTOR, pairs, pairs])
        instruction = self.builder.module.declare_intrinsic("llvm.x86.avx512bf16.dpbf16ps.512", (), signature)
        return self.builder.call(instruction, [c, self.builder.bitcast(a, pairs), self.builder.bitcast(b, pairs)])

    def sum_lanes(self, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            low, high = (self.shuffle(vector, vector, list(range(first, first + half))) for first in (0, half))
            vector = self.builder.fadd(low, high)
        return self.builder.extract_element(vector, I32(0))

    def lanes_of(self, chosen: Any) -> Any:
        """The numbers of the lanes that are true, moved to the front. Only AVX-512 has an instruction for it."""
        builder, words = self.builder, ir.VectorType(I32, LANES)
        if LANES == 16:
            signature, lanes = ir.FunctionType(words, [words, chosen.type, words]), words(list(range(LANES)))
            compress = builder.module.declare_intrinsic("llvm.experimental.vector.compress.v16i32", (), signature)
            return builder.call(compress, [lanes, chosen, lanes])
        lists = (sorted(range(LANES), key=lambda lane: ~bits >> lane & 1) for bits in range(2**LANES))
        content = bytearray(itertools.chain.from_iterable(lists))
        table = ir.GlobalVariable(
            builder.module, ir.ArrayType(I8, len(content)), builder.module.get_unique_name("lanes")
        )
        table.global_constant, table.linkage, table.initializer = True, "internal", table.value_type(content)
        bits = builder.zext(builder.bitcast(chosen, ir.IntType(LANES)), I64)
        return builder.zext(
            self.load(self.offset(builder.ptrtoint(table, I64), bits, LANES), ir.VectorType(I8, LANES), 1), words
        )

    def repeat(self, count: Any, initial: list[Any], step: Callable[[Any, list[Any]], list[Any]]) -> list[Any]:
        """values = step(index, values), `count` times. The count must be at least 1."""
        builder = self.builder
        before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        index, *values = phis = [builder.phi(value.type) for value in (I64(0), *initial)]
        results, following = step(index, values), builder.add(index, I64(1))
        for phi, first, later in zip(phis, (I64(0), *initial), (following, *results), strict=True):
            phi.add_incoming(first, before)
            phi.add_incoming(later, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, count), body, after)
        builder.position_at_end(after)
        return results


def _tile(multiply_add: Callable[..., Any], indexed: bool, builder: Any, product: Any, *block: Any) -> None:
    """Sum `depth` of the `terms` from `first` on, for a block of c that is `rows` by `vectors`, in registers.

    There may be any multiple of ROWS rows. Each element is one chain of multiply-adds in the terms' order, so the
    block's shape never changes a result.
    """
    emit, (first_row, rows, column, vectors, terms, first, depth, closes) = _Emitter(builder), block
    a_row, a_term, b_term, c_row = product.a_row, 4 if indexed else product.a_term, product.b_term, product.c_row
    a, b, c, gate = product.a, *(emit.offset(each, column) for each in (product.b, product.c, product.gate))
    a_rows, a_terms, c_rows = (product.a_rows, product.a_terms, product.c_rows) if indexed else (None,) * 3
    terms = emit.offset(builder.ptrtoint(terms, I64), first)
    opens = builder.icmp_signed("==", first, I64(0))
    start = builder.select(opens, emit.offset(product.start, column), c)
    start_row = builder.select(opens, product.start_row, c_row)
    floor = emit.splat(builder.select(closes, product.floor, FLOAT(float("-inf"))))
    gated = builder.and_(closes, builder.icmp_unsigned("!=", product.gate, I64(0)))

    def place(table: Any, index: Any) -> Any:
        return emit.load(emit.offset(table, index, 8), I64) if indexed else index

    def emit_block(height: int, width: int, row: Any) -> list[Any]:
        def edges(corner: Any, table: Any, stride: Any) -> list[Any]:
            if indexed:
                return [emit.offset(corner, place(table, builder.add(row, I64(i))), stride) for i in range(height)]
            return list(itertools.accumulate([emit.offset(corner, row, stride), *[stride] * (height - 1)], builder.add))

        def cells(corner: Any, stride: Any) -> list[Any]:
            return [emit.offset(edge, j * LANES) for edge in edges(corner, c_rows, stride) for j in range(width)]

        lefts = edges(a, a_rows, a_row)

        def add_term(index: Any, sums: list[Any]) -> list[Any]:
            # An indexed product has every term. A second lookup there makes LLVM spill sums from 16 registers.
            k = builder.add(first, index) if indexed else builder.zext(emit.load(emit.offset(terms, index), I32), I64)
            right = [emit.load(emit.offset(emit.offset(b, k, b_term), j * LANES)) for j in range(width)]
            results, term = [], place(a_terms, k)
            for i in range(height):
                left = emit.splat(emit.load(emit.offset(lefts[i], term, a_term), FLOAT))
                results += [multiply_add(emit, left, right[j], sums[i * width + j]) for j in range(width)]
            return results

        sums = emit.repeat(depth, list(map(emit.load, cells(start, start_row))), add_term)
        with builder.if_else(gated) as (with_gate, without):
            with with_gate:
                for value, cell, guard in zip(sums, cells(c, c_row), cells(gate, c_row), strict=True):
                    emit.store(builder.select(builder.fcmp_ordered(">", emit.load(guard), ZERO), value, ZERO), cell)
            with without:
                for value, cell in zip(sums, cells(c, c_row), strict=True):
                    emit.store(builder.select(builder.fcmp_ordered("<", value, floor), floor, value), cell)
        return [builder.add(row, I64(height))]

    def emit_blocks(height: int, width: int) -> None:
        count = builder.udiv(rows, I64(ROWS)) if height == ROWS else I64(1)
        emit.repeat(count, [first_row], lambda _, row: emit_block(height, width, *row))

    done = builder.append_basic_block()
    shapes = builder.switch(emit.offset(vectors, emit.least(rows, I64(ROWS)), LONE_ROW_VECTORS), done)
    for height, width in SHAPES:
        builder.position_at_end(builder.append_basic_block())
        shapes.add_case(I64(height * LONE_ROW_VECTORS + width), builder.block)
        emit_blocks(height, width)
        builder.branch(done)
    builder.position_at_end(done)


tile = native()(functools.partial(_tile, _Emitter.multiply_add, False))
indexed_tile = native()(functools.partial(_tile, _Emitter.multiply_add, True))
paired_tile = native()(functools.partial(_tile, _Emitter.multiply_add_pairs, False))
indexed_paired_tile = native()(functools.partial(_tile, _Emitter.multiply_add_pairs, True))


@native("int64")
def list_live(builder: Any, product: Any, row: Any, last_row: Any, terms: Any) -> Any:
    """List the terms in which any of up to ROWS rows of a is not zero. Returns how many there are."""
    emit, words = _Emitter(builder), ir.VectorType(I32, LANES)
    lefts = [emit.offset(product.a, row, product.a_row) for row in emit.rows(row, last_row, ROWS)]

    def add_terms(k: Any, state: list[Any]) -> list[Any]:
        count, numbers = state
        bits = functools.reduce(builder.or_, (emit.load(emit.offset(left, k, 4 * LANES), words) for left in lefts))
        used = builder.icmp_unsigned("!=", bits, words([0] * LANES))
        listed = builder.add(numbers, emit.lanes_of(used))
        emit.store(listed, emit.offset(builder.ptrtoint(terms, I64), count))
        found = builder.ctpop(builder.zext(builder.bitcast(used, ir.IntType(LANES)), I64))
        return [builder.add(count, found), builder.add(numbers, words([LANES] * LANES))]

    return emit.repeat(emit.vectors(product.depth), [I64(0), words([0] * LANES)], add_terms)[0]


@native()
def dots(builder: Any, product: Any, row: Any, last_row: Any, column: Any) -> None:
    """One column of c, for DOT_ROWS rows, where b's columns are contiguous."""
    emit = _Emitter(builder)
    rows = emit.rows(row, last_row, DOT_ROWS)
    lefts = [emit.offset(product.a, row, product.a_row) for row in rows]
    right = emit.offset(product.b, column, product.b_column)

    def add_terms(k: Any, sums: list[Any]) -> list[Any]:
        shared, *each = (emit.load(emit.offset(address, k, 4 * LANES)) for address in (right, *lefts))
        return [emit.multiply_add(left, shared, partial) for left, partial in zip(each, sums, strict=True)]

    sums = emit.repeat(emit.vectors(product.depth), [ZERO] * DOT_ROWS, add_terms)
    starts = [emit.load(emit.offset(emit.offset(product.start, row, product.start_row), column), FLOAT) for row in rows]
    cells = [emit.offset(emit.offset(product.c, row, product.c_row), column) for row in rows]
    for start, partial, cell in zip(starts, sums, cells, strict=True):
        emit.store(builder.fadd(start, emit.sum_lanes(partial)), cell)


@native()
def transpose_block(builder: Any, source: Any, target: Any, source_row: Any, target_row: Any) -> None:
    """Transpose LANES by LANES floats: each round interleaves row i with row i + LANES / 2."""
    emit, half = _Emitter(builder), LANES // 2
    source, target = builder.ptrtoint(source, I64), builder.ptrtoint(target, I64)
    rows = [emit.load(emit.offset(source, i, source_row)) for i in range(LANES)]
    weaves = [[first + lane // 2 + lane % 2 * LANES for lane in range(LANES)] for first in (0, half)]
    for _ in range(LANES.bit_length() - 1):
        rows = [emit.shuffle(rows[i], rows[i + half], weave) for i in range(half) for weave in weaves]
    for i, vector in enumerate(rows):
        emit.store(vector, emit.offset(target, i, target_row))
