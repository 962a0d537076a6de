/* Allocation that cannot fail: most StarPU calls have no way to return an error, so running out of
 * memory ends the program with a report. Any thread may call these. Free the results with free. */
#ifndef RIGEL_STARPU_BASE_ALLOC_H
#define RIGEL_STARPU_BASE_ALLOC_H

#include <stddef.h>

/* The first clears the memory, and the second does not. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *ptr, size_t count, size_t size) __attribute__((returns_nonnull));

/* A copy of the array on the heap; NULL for NULL. */
void *duplicate(const void *array, size_t count, size_t size);

/* A copy of a variable or a compound literal on the heap. */
#define HEAP_COPY(...) duplicate(&(__VA_ARGS__), 1, sizeof(__VA_ARGS__))

#endif
