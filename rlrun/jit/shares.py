"""One step down a tree of sums, in vector instructions."""

from typing import Any

from llvmlite import ir

from rlrun.jit.routines import native

FAN_BITS = 3
FAN = 2**FAN_BITS


@native("int64")
def pick_share(builder: Any, shares: Any, first: Any, prefixes: Any, index: Any) -> Any:
    """Of the FAN float64 shares from `first` on, the last that is above 0 and starts at or before `prefixes[index]`.

    That prefix becomes the distance into the share. If no share qualifies, the answer is 0.
    """
    vector, bits = ir.VectorType(ir.DoubleType(), FAN), ir.IntType(FAN)
    zero, slot = vector([0.0] * FAN), builder.gep(prefixes, [index])

    def pick(values: Any, lanes: list[int]) -> Any:
        return builder.shuffle_vector(values, zero, ir.VectorType(ir.IntType(32), FAN)(lanes))

    def shifted(values: Any, places: int) -> Any:
        # A rotation times a mask. A true shift becomes vexpandpd, which on AMD chains each search to the one before.
        rotated = pick(values, [(lane - places) % FAN for lane in range(FAN)])
        return builder.fmul(rotated, vector([float(lane >= places) for lane in range(FAN)]))

    sizes = builder.load(builder.bitcast(builder.gep(shares, [first]), vector.as_pointer()), align=8)
    starts = shifted(sizes, 1)
    for level in range(FAN_BITS):
        starts = builder.fadd(starts, shifted(starts, 2**level))
    prefix = pick(builder.insert_element(zero, builder.load(slot), bits(0)), [0] * FAN)
    reached = builder.and_(builder.fcmp_ordered("<=", starts, prefix), builder.fcmp_ordered(">", sizes, zero))
    leading = builder.ctlz(builder.or_(builder.bitcast(reached, bits), bits(1)), ir.IntType(1)(1))
    chosen = builder.zext(builder.sub(bits(FAN - 1), leading), ir.IntType(64))
    builder.store(builder.extract_element(builder.fsub(prefix, starts), chosen), slot)
    return chosen
