/* The sweeps with AVX-512. Only these functions use it, so the program runs on any x86-64. */
#include "gathered.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef __m512 lanes;

#define LANES 16
#define LANES_SWEEP static __attribute__((target("avx512f,fma")))
#define LANES_FUNCTION LANES_SWEEP inline __attribute__((always_inline))
#define LANES_ZERO _mm512_setzero_ps()
#define lanes_min _mm512_min_ps
#define lanes_max _mm512_max_ps
#define lanes_load _mm512_loadu_ps
#define lanes_sum _mm512_reduce_add_ps
#define lanes_greatest _mm512_reduce_max_ps

/* A root and a division would both queue for the divider. The root takes an estimate and a Newton
 * step instead, which is as exact. */
LANES_FUNCTION lanes lanes_sqrt(lanes x) {
    lanes per_root = _mm512_rsqrt14_ps(x + 1e-30F), root = x * per_root;
    return root * (1.5F - 0.5F * root * per_root);
}

LANES_FUNCTION lanes lanes_reciprocal(lanes x) {
    return 1 / x;
}

LANES_FUNCTION lanes lanes_where_positive(lanes test, lanes x) {
    return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(test, LANES_ZERO, _CMP_GT_OQ), x);
}

LANES_FUNCTION lanes lanes_load_some(const float *ptr, int32_t count, float rest) {
    return _mm512_mask_loadu_ps(_mm512_set1_ps(rest),
                                (__mmask16)((1U << (count < LANES ? count : LANES)) - 1), ptr);
}

#include "sweep.h"

const struct sph_sweeps sph_avx512_sweeps = {sweep_walls, sweep_forces};
#endif
