/* AVX2 is chosen at run time, so one binary serves every x86-64 processor. */
#pragma once

#include "egret/bytes.h"

#ifdef __x86_64__
#include <immintrin.h>
#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt")))

static inline bool cpu_has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}
#endif
