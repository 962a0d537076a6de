/* Allocation for a front end that cannot go on without the memory. No allocation here gives NULL,
 * not even for a size of 0. Release the memory with free. Any thread. */
#ifndef RIGEL_COMMON_MEMORY_H
#define RIGEL_COMMON_MEMORY_H

#include <stdlib.h>
#include <string.h>

/* Each front end that includes this header defines this, to end the program in its own way. */
_Noreturn void out_of_memory(size_t count, size_t size) __attribute__((cold));

static inline void *require_memory(void *memory, size_t count, size_t size) {
    if (!memory)
        out_of_memory(count, size);
    return memory;
}

/* Filled with zeros. */
static inline void *allocate(size_t count, size_t size) {
    return require_memory(calloc(count ? count : 1, size), count, size);
}

/* Not cleared. */
static inline void *allocate_bytes(size_t bytes) {
    return require_memory(malloc(bytes ? bytes : 1), 1, bytes);
}

static inline void *reallocate(void *array, size_t count, size_t size) {
    return require_memory(reallocarray(array, count ? count : 1, size), count, size);
}

/* A copy of the array on the heap; NULL for NULL. */
static inline void *duplicate(const void *array, size_t count, size_t size) {
    return array ? memcpy(reallocate(NULL, count, size), array, count * size) : NULL;
}

/* A copy of a variable or a compound literal on the heap. */
#define HEAP_COPY(...) duplicate(&(__VA_ARGS__), 1, sizeof(__VA_ARGS__))

/* Makes room for one more element in an array that has `count`, and that started as NULL. The
 * capacity doubles whenever the count is a power of two, so the caller need not store it. */
static inline void *grow_array(void *array, size_t count, size_t size) {
    return count & (count - 1) ? array : reallocate(array, 2 * count, size);
}

#endif
