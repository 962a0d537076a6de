#ifndef RIGEL_STARPU_BASE_ALLOC_H
#define RIGEL_STARPU_BASE_ALLOC_H

#include <stddef.h>

/* These end the program if there is no memory. The first clears it. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *ptr, size_t count, size_t size) __attribute__((returns_nonnull));

/* A copy of the array on the heap; NULL for NULL. */
void *duplicate(const void *array, size_t count, size_t size);

/* A copy of a variable or a compound literal on the heap. */
#define HEAP_COPY(...) duplicate(&(__VA_ARGS__), 1, sizeof(__VA_ARGS__))

#endif
