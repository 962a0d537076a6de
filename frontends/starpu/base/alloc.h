#ifndef RIGEL_STARPU_BASE_ALLOC_H
#define RIGEL_STARPU_BASE_ALLOC_H

#include <stddef.h>

/* These end the program if there is no memory. The first clears it. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *ptr, size_t count, size_t size) __attribute__((returns_nonnull));

#endif
