#include "data/privates.h"

#include <stdlib.h>

struct privates *privates_open(struct handle *handle) {
    size_t workers = (size_t)worker_count();
    if (privates_of(handle))
        return privates_of(handle);
    if (handle_custom(handle)) {
        fail(RIGEL_EINVAL, "%s has a custom layout, which cannot be reduced or be scratch space",
             handle_label(handle).chars);
        return NULL;
    }
    if (!handle_features(handle))
        return NULL;
    size_t head = sizeof(struct privates) + 2 * workers * sizeof(struct private_copy);
    struct privates *privates = calloc(1, head + (workers + 1) * sizeof(struct operand));
    if (!privates) {
        fail(RIGEL_ENOMEM, "out of memory for the workers' copies of %s",
             handle_label(handle).chars);
        return NULL;
    }
    privates->merged = (struct operand *)(void *)((char *)privates + head);
    handle->features->privates = privates;
    return privates;
}
