#include "base/alloc.h"

#include "base/report.h"

static void *granted(void *ptr, size_t count, size_t size) {
    if (!ptr)
        die((call_site){.call = "the StarPU layer"}, "out of memory for %zu items of %zu bytes",
            count, size);
    return ptr;
}

void *allocate(size_t count, size_t size) {
    return granted(calloc(STARPU_MAX(count, 1), size), count, size);
}

void *reallocate(void *ptr, size_t count, size_t size) {
    return granted(reallocarray(ptr, STARPU_MAX(count, 1), size), count, size);
}
