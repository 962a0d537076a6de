/* The sweeps with AVX2. Only these functions use it, so the program runs on any x86-64. */
#include "gathered.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef __m256 lanes;

#define LANES 8
#define LANES_SWEEP static __attribute__((target("avx2,fma")))
#define LANES_FUNCTION LANES_SWEEP inline __attribute__((always_inline))
#define LANES_ZERO _mm256_setzero_ps()
#define lanes_min _mm256_min_ps
#define lanes_max _mm256_max_ps
#define lanes_sqrt _mm256_sqrt_ps
#define lanes_load _mm256_loadu_ps

LANES_FUNCTION lanes lanes_reciprocal(lanes x) {
    return 1 / x;
}

LANES_FUNCTION lanes lanes_where_positive(lanes test, lanes x) {
    return _mm256_and_ps(_mm256_cmp_ps(test, LANES_ZERO, _CMP_GT_OQ), x);
}

LANES_FUNCTION lanes lanes_load_some(const float *ptr, int32_t count, float rest) {
    __m256i wanted =
        _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    return _mm256_blendv_ps(_mm256_set1_ps(rest), lanes_load(ptr), _mm256_castsi256_ps(wanted));
}

LANES_FUNCTION float lanes_sum(lanes x) {
    __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

LANES_FUNCTION float lanes_greatest(lanes x) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return half[0] > half[1] ? half[0] : half[1];
}

#include "sweep.h"

const struct sph_sweeps sph_avx2_sweeps = {sweep_walls, sweep_forces};
#endif
