/* Named ranges for NVIDIA's profilers. drivers/cuda implements it, with or without a GPU. */
#ifndef RIGEL_DEVICE_PROFILER_H
#define RIGEL_DEVICE_PROFILER_H

#include <stdbool.h>
#include <stdint.h>

/* Whether a profiler is attached. Only then may the other functions be called. */
bool profiler_open(void);

/* Ranges nest, on the calling thread. */
void profiler_push(const char *name, uint64_t serial);
void profiler_pop(void);

#endif
