/* Reads the headers of CUDA fat binaries, and judges which GPUs can load them. The input may be
 * damaged in any way, so every read is checked against its span. There is no shared state, and any
 * thread may call this. */
#ifndef RIGEL_FATBIN_FATBIN_H
#define RIGEL_FATBIN_FATBIN_H

#include "base/text.h"

#include <rigel/ext.h>

struct span {
    const unsigned char *start;
    size_t size;
};

/* Sets `*part` to the `size` bytes at `offset`. False unless they lie wholly inside `whole`. */
bool span_cut(struct span whole, uint64_t offset, uint64_t size, struct span *part);

enum {
    FATBIN_MOST_IMAGES = 128
};

struct fatbin {
    size_t size;   /* with its header */
    bool has_code; /* nvcc also emits fat binaries for files and link steps without kernels */
    size_t image_count;
    rigel_image images[FATBIN_MOST_IMAGES];
};

bool fatbin_starts(struct span bytes);

/* Reads the fat binary at the start of `bytes`. */
rigel_status fatbin_read(struct span bytes, struct fatbin *fatbin);

/* Like fatbin_read, for a fat binary that the loader has mapped, whose stated size can be
 * trusted. */
rigel_status fatbin_read_loaded(const void *start, struct fatbin *fatbin);

/* RIGEL_ENOWORKER, with the reason and its cure as the message, unless one image fits. A
 * `cuda_driver` of 0 is unknown: it takes any PTX, but no desktop machine code on a Tegra. */
rigel_status fatbin_fits(const rigel_image *images, size_t count, int capability, int cuda_driver);

/* "add -gencode arch=compute_90,code=sm_90 to the nvcc flags" */
struct phrase nvcc_advice(int capability);

#endif
