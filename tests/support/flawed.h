/* Bodies that go wrong on request, written once for the CPU and the GPU. */
#ifndef RIGEL_TESTS_FLAWED_H
#define RIGEL_TESTS_FLAWED_H

#include "arithmetic.h"

#include <math.h>

enum flaw {
    FLAWLESS,
    STRAYS,       /* also writes `at` elements from the output's start */
    SKIPS,        /* leaves every hundredth element from `at` unwritten */
    DRIFTS,       /* on a device, is off by `amount` in every hundredth element from `at` */
    WRITES_NAN,   /* at `at` */
    WRITES_INPUT, /* at `at` */
};

/* The argument of `twice`, which reads floats and writes their doubles. */
struct plan {
    enum flaw flaw;
    int at;
    float amount;
};

EVERYWHERE float *float_of(const rigel_buffer *buffer, size_t index) {
    return (float *)element_of(buffer, index);
}

EVERYWHERE void write_twice(const rigel_buffer *in, const rigel_buffer *out, struct plan plan,
                            bool on_device) {
    for (int i = 0; i < (int)length_of(out); i++) {
        bool chosen = i >= plan.at && (i - plan.at) % 100 == 0;
        float error = chosen && on_device && plan.flaw == DRIFTS ? plan.amount : 0;
        if (!chosen || plan.flaw != SKIPS)
            *float_of(out, i) = 2 * *float_of(in, i) + error;
    }
    if (plan.flaw == STRAYS)
        ((float *)out->ptr)[plan.at] = 0.1F;
    if (plan.flaw == WRITES_NAN)
        *float_of(out, plan.at) = NAN;
    if (plan.flaw == WRITES_INPUT)
        *float_of(in, plan.at) = -1;
}

/* Every byte value, so also those that the checks fill with. */
EVERYWHERE void write_ramp(const rigel_buffer *out) {
    for (size_t i = 0; i < out->nx; i++)
        ((unsigned char *)out->ptr)[i] = (unsigned char)i;
}

/* The argument of `heavy`, which fills with `value` and needs over 64 registers. */
struct shape {
    uint32_t value;
    unsigned threads; /* 0 to ask rigel_cuda_shape */
    size_t shared_bytes;
    bool returns_error; /* ends with `return cudaGetLastError();` */
    bool recovers;      /* first makes a bad launch, and handles its error */
};

enum stream_choice {
    GIVEN_STREAM,
    DEFAULT_STREAM,
    OWN_STREAM
};

/* The argument of `wild`, which adds 1 to its operand after a delay. */
struct wild_plan {
    bool faults; /* writes through a wild pointer first */
    int milliseconds;
    enum stream_choice stream;
};

#if defined(HAVE_CUDA) && !defined(__CUDACC__)
extern const rigel_cuda_body twice_cuda, ramp_cuda, heavy_cuda, wild_cuda;
#define ON_GPU(body) &(body)
#else
#define ON_GPU(body) NULL
#endif

#endif
