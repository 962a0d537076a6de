#include "vector_scale.h"

#include "check.h"

/* The loader picks the widest version that the CPU has. A sanitizer is not yet up by then. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_INSTRUCTION_SET __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_INSTRUCTION_SET
#endif

enum {
    LANES = 16
};

/* The fixed inner count lets the compiler vectorise at -O2. */
FOR_EACH_INSTRUCTION_SET static void scale(float *x, size_t count, float factor) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            x[i + lane] *= factor;
    for (; i < count; i++)
        x[i] *= factor;
}

static int scale_on_cpu(const rigel_call *call) {
    int misuse = vector_scale_check(call->data, call->count, call->arg_size);
    if (!misuse)
        scale(call->data[0].ptr, call->data[0].nx, *(const float *)call->arg);
    return misuse;
}

#ifdef HAVE_CUDA
extern const rigel_cuda_body vector_scale_cuda;
const rigel_codelet vector_scale = {
    .name = "vector_scale", .cpu = scale_on_cpu, .cuda = &vector_scale_cuda};
#else
const rigel_codelet vector_scale = {.name = "vector_scale", .cpu = scale_on_cpu};
#endif
