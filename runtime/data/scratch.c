#include "data/scratch.h"

#include <stdlib.h>

struct scratch_copy {
    struct handle handle;
    struct traits traits;
};

rigel_status scratch_open(struct handle *handle) {
    if (handle_custom(handle))
        return fail(RIGEL_EINVAL,
                    "%s has a custom layout, which cannot be reduced or be scratch space",
                    handle_label(handle).chars);
    struct features *features = handle_features(handle);
    if (features && !features->scratch)
        features->scratch = calloc((size_t)worker_count(), sizeof *features->scratch);
    return scratch_count(handle) ? RIGEL_OK
                                 : fail(RIGEL_ENOMEM, "out of memory for the workers' copies of %s",
                                        handle_label(handle).chars);
}

void scratch_take_out(const struct operand *operand, size_t worker) {
    atomic_store(&handle_origin(operand->handle)->features->scratch[worker], NULL);
}

bool scratch_put_back(const struct operand *operand, size_t worker) {
    return atomic_compare_exchange_strong(
        &handle_origin(operand->handle)->features->scratch[worker], &(struct handle *){NULL},
        operand->handle);
}

/* Two threads may place tasks on one stream at once. The first to publish its copy wins, and the
 * other's has no memory yet. */
rigel_status scratch_assign(struct operand *operand, size_t worker) {
    struct handle *origin = handle_origin(operand->handle), *copy = scratch_at(origin, worker);
    struct scratch_copy *made = copy ? NULL : calloc_lines(1, sizeof *made);
    if (!copy && !made) {
        operand->handle = origin;
        operand->mode = 0;
        return fail(RIGEL_ENOMEM, "out of memory for a worker's copy of %s",
                    handle_label(origin).chars);
    }
    if (made) {
        rigel_buffer shape = {.nx = origin->host.nx,
                              .ny = origin->host.ny,
                              .nz = origin->host.nz,
                              .element_size = origin->host.element_size};
        handle_init(&made->handle, &shape, (struct site){origin->file, origin->line});
        made->traits.origin = origin;
        made->handle.traits = &made->traits;
        if (atomic_compare_exchange_strong(&origin->features->scratch[worker], &copy,
                                           &made->handle))
            copy = &made->handle;
        else
            free(made);
    }
    operand->handle = copy;
    return RIGEL_OK;
}
