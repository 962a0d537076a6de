#include "base/alloc.h"

#include "base/report.h"

static void *or_die(void *ptr, size_t count, size_t size) {
    if (!ptr)
        die((call_site){.call = "the StarPU layer"}, "out of memory for %zu items of %zu bytes",
            count, size);
    return ptr;
}

void *allocate(size_t count, size_t size) {
    return or_die(calloc(STARPU_MAX(count, 1), size), count, size);
}

void *duplicate(const void *array, size_t count, size_t size) {
    return array ? memcpy(reallocate(NULL, count, size), array, count * size) : NULL;
}

void *reallocate(void *ptr, size_t count, size_t size) {
    return or_die(reallocarray(ptr, STARPU_MAX(count, 1), size), count, size);
}
