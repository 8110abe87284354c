"""What the CPU that Numba compiles for can do. Kernels are cached per CPU, so they may ask."""

from numba.core.registry import cpu_target

_, NAME, _FLAGS = cpu_target.target_context.codegen().magic_tuple()
FEATURES = {flag[1:] for flag in _FLAGS.split(",") if flag.startswith("+")}

HAS_AVX512 = "avx512f" in FEATURES
HAS_ONLY_AVX2 = "avx2" in FEATURES and not HAS_AVX512
HAS_VECTOR_POPCOUNT = "avx512vpopcntdq" in FEATURES
HAS_FAST_EXTRACT = "bmi2" in FEATURES and NAME not in ("bdver4", "znver1", "znver2")
"""Those three run `pext` as microcode."""

WORD_LANES = 4 if HAS_ONLY_AVX2 else 8
"""The 64-bit lanes of a vector, for kernels that mostly see short lists."""
