/* Two codelets on MIXED_LENGTH numbers: one that suits a GPU, and one that suits a CPU. */
#ifndef RIGEL_BENCH_MIXED_H
#define RIGEL_BENCH_MIXED_H

#include <rigel.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MIXED_LENGTH = 1 << 18
};

extern const rigel_codelet wide_work;   /* each element stirred many times, on its own */
extern const rigel_codelet serial_work; /* each element stirred with the one before it */

#ifdef __cplusplus
}
#endif

#endif
