#include "base/arena.h"

#include "base/pool.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>

static struct allocation {
    struct allocation *earlier;
    void *pointer; /* the address of the caller's pointer to `objects` */
    LINE_ALIGNED char objects[];
} * latest;

rigel_status arena_alloc(void *pointer, size_t count, size_t size) {
    struct allocation *allocation = calloc_lines(1, sizeof *allocation + count * size);
    if (!allocation)
        return fail(RIGEL_ENOMEM, "out of memory for the tables of the workers and devices");
    allocation->earlier = latest;
    allocation->pointer = memcpy(pointer, &(void *){allocation->objects}, sizeof(void *));
    latest = allocation;
    return RIGEL_OK;
}

/* Latest first, since a pointer may itself lie in an earlier allocation. */
void arena_free(void) {
    for (struct allocation *allocation; (allocation = latest);) {
        latest = allocation->earlier;
        memcpy(allocation->pointer, &(void *){NULL}, sizeof(void *));
        free(allocation);
    }
}
