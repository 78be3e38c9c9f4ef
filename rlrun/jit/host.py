"""The CPU that kernels are compiled for: this one, unless NUMBA_CPU_NAME and NUMBA_CPU_FEATURES name another."""

import os
import platform

from llvmlite import binding

from rlrun.errors import BadInput

if platform.system() == "Windows":  # Kernels call the POSIX C library, and pools use its signals.
    raise BadInput("rlrun does not run on Windows itself. Use it inside WSL, which `wsl --install` sets up.")

CPU = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
FEATURES = os.environ.get(
    "NUMBA_CPU_FEATURES", "" if "NUMBA_CPU_NAME" in os.environ else binding.get_host_cpu_features().flatten()
)
_enabled = set(FEATURES.split(","))

LANES = 16 if "+avx512f" in _enabled else 8 if "+avx" in _enabled else 4
"""Float32 values in a vector register."""

REGISTERS = 32 if "+avx512f" in _enabled or platform.machine() in ("aarch64", "arm64") else 16
"""Every 64-bit Arm has 32, though LLVM does not always list its vector unit as a feature."""

HAS_BFLOAT16 = {"+avx512f", "+avx512bf16"} <= _enabled
