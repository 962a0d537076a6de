#include "engine/backup.h"

#include "data/memory.h"

#include <stdlib.h>

/* One for each operand, along `next`. */
struct backup {
    struct backup *next;
    struct device *device;
    rigel_buffer original;
    char contents[];
};

static rigel_buffer extent_of(const struct replica *replica) {
    if (!handle_custom(replica->handle))
        return replica_buffer(replica);
    size_t bytes = handle_bytes(replica->handle);
    return (rigel_buffer){replica->block->ptr, bytes, 1, 1, bytes, bytes, 1};
}

static rigel_status move(const struct backup *backup, bool to_host) {
    rigel_buffer kept = shape_dense(&backup->original, (char *)backup->contents);
    struct copy copy = to_host ? shape_copy(&kept, true, &backup->original, false)
                               : shape_copy(&backup->original, false, &kept, true);
    rigel_status status = backup->device->driver->copy(backup->device, LANE_OWN, &copy);
    return status ? status : backup->device->driver->drain(backup->device, LANE_OWN);
}

rigel_status backup_take(const struct task *task, struct device *device, struct backup **first,
                         struct cause **cause) {
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < task->operand_count; i++) {
        if (task->operands[i].mode != RIGEL_READ_WRITE)
            continue;
        rigel_buffer original = extent_of(handle_replica(task->operands[i].handle, device));
        struct backup *backup = malloc(sizeof *backup + shape_bytes(&original));
        if (!backup) {
            *cause = cause_new(
                RIGEL_ENOMEM,
                "no host memory is left to keep the operands of %s while it is tried on %s",
                task_label(task).chars, device->name);
            break;
        }
        *backup = (struct backup){*first, device, original};
        *first = backup;
        status = move(backup, true);
    }
    return status;
}

rigel_status backup_restore(const struct backup *backup) {
    rigel_status status = RIGEL_OK;
    for (; !status && backup; backup = backup->next)
        status = move(backup, false);
    return status;
}

void backup_free(struct backup *backup) {
    for (struct backup *next; backup; backup = next) {
        next = backup->next;
        free(backup);
    }
}
