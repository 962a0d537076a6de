#include "data/snapshot.h"

#include <stdlib.h>

rigel_status snapshot_take(struct snapshot *snapshot) {
    snapshot->copy = malloc(MAX(shape_bytes(&snapshot->original), 1));
    if (!snapshot->copy)
        return RIGEL_ENOMEM;
    rigel_buffer copy = shape_dense(&snapshot->original, snapshot->copy);
    struct copy keeping = shape_copy(&copy, true, &snapshot->original, !snapshot->device);
    return copy_now(snapshot->device, snapshot->lane, keeping) ? RIGEL_EDEVICE : RIGEL_OK;
}

rigel_status snapshot_restore(const struct snapshot *snapshot) {
    rigel_buffer copy = shape_dense(&snapshot->original, snapshot->copy);
    return copy_now(snapshot->device, snapshot->lane,
                    shape_copy(&snapshot->original, !snapshot->device, &copy, true));
}
