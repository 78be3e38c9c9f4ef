"""The CPU that kernels are compiled for: this one, unless NUMBA_CPU_NAME and NUMBA_CPU_FEATURES name another."""

import os

from llvmlite import binding

CPU = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
FEATURES = os.environ.get(
    "NUMBA_CPU_FEATURES", "" if "NUMBA_CPU_NAME" in os.environ else binding.get_host_cpu_features().flatten()
)
_enabled = set(FEATURES.split(","))

LANES = 16 if "+avx512f" in _enabled else 8 if "+avx" in _enabled else 4
"""Float32 values in a vector register."""

REGISTERS = 32 if _enabled & {"+avx512f", "+neon"} else 16

HAS_BFLOAT16 = {"+avx512f", "+avx512bf16"} <= _enabled
