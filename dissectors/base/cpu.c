#include "base/cpu.h"

enum vectors cpu_vectors;

#ifdef __x86_64__
/* AVX-512 only with its later extensions: earlier processors slow their clock for it. */
__attribute__((constructor)) static void choose_vectors(void) {
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
        bool is_wide = __builtin_cpu_supports("avx512vbmi2") &&
                       __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512bw") &&
                       __builtin_cpu_supports("avx512vl");
        cpu_vectors = is_wide ? VECTORS_AVX512 : VECTORS_AVX2;
    }
}
#endif
