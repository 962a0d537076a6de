#include "data/privates.h"

#include "data/coherence.h"

#include <stdlib.h>

struct private_handle {
    struct handle handle;
    struct traits traits;
};

static struct privates *privates_of(const struct handle *handle) {
    return handle->features ? handle->features->privates : NULL;
}

struct privates *privates_open(struct handle *handle, size_t workers) {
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
    privates->workers = workers;
    privates->merged = (struct operand *)(void *)((char *)privates + head);
    handle->features->privates = privates;
    return privates;
}

size_t privates_count(const struct handle *handle) {
    return privates_of(handle) ? 2 * privates_of(handle)->workers : 0;
}

struct handle *privates_at(const struct handle *handle, size_t index) {
    return load_acquire(&privates_of(handle)->copies[index].handle);
}

static void destroy_copy(struct handle *copy) {
    if (copy)
        data_destroy(copy);
    free(copy);
}

void privates_destroy(struct handle *handle) {
    for (size_t i = 0; i < privates_count(handle); i++)
        destroy_copy(privates_at(handle, i));
    free(privates_of(handle));
}

static struct handle *make_copy(struct handle *origin, bool is_scratch) {
    struct private_handle *made = calloc_lines(1, sizeof *made);
    if (!made)
        return NULL;
    struct handle *copy = &made->handle;
    rigel_buffer shape = shape_dense(&origin->host, NULL);
    handle_init(copy, &shape, (struct site){origin->file, origin->line});
    made->traits = (struct traits){.origin = origin, .is_scratch = is_scratch};
    copy->traits = &made->traits;
    if (is_scratch)
        return copy;
    if (data_allocate_host(copy)) {
        free(made);
        return NULL;
    }
    const struct reduction *reduction = &privates_of(origin)->reduction;
    reduction->identity(&copy->host, reduction->arg);
    copy->home.valid = true;
    return copy;
}

rigel_status privates_assign(struct operand *operand, size_t worker) {
    const struct traits *traits = operand->handle->traits;
    struct handle *origin = traits && traits->origin ? traits->origin : operand->handle;
    struct privates *privates = privates_of(origin);
    bool is_scratch = operand->role == RIGEL_SCRATCH_SPACE;
    struct private_copy *place =
        &privates->copies[is_scratch ? privates->workers + worker : worker];
    struct handle *copy = load_acquire(&place->handle);
    if (!copy) {
        struct handle *fresh = make_copy(origin, is_scratch);
        if (!fresh) {
            /* The task will fail, and a missing contribution must poison the result. */
            operand->handle = origin;
            operand->mode = is_scratch ? 0 : operand->mode;
            return fail(RIGEL_ENOMEM, "out of memory for a worker's copy of %s",
                        handle_label(origin).chars);
        }
        if (atomic_compare_exchange_strong(&place->handle, &copy, fresh))
            copy = fresh;
        else
            destroy_copy(fresh);
    }
    if (!is_scratch && !load_relaxed(&place->contributed))
        store_relaxed(&place->contributed, true);
    operand->handle = copy;
    return RIGEL_OK;
}

size_t privates_gather(const struct operand *target, const struct operand **operands) {
    struct privates *privates = privates_of(target->handle);
    size_t count = 0;
    privates->merged[count++] = *target;
    for (size_t i = 0; i < privates->workers; i++)
        if (load_relaxed(&privates->copies[i].contributed))
            privates->merged[count++] = (struct operand){.handle = privates_at(target->handle, i),
                                                         .mode = RIGEL_READ_WRITE};
    *operands = privates->merged;
    return count;
}

void privates_merge(const struct operand *operands, size_t count, struct cause **cause) {
    struct handle *target = operands[0].handle;
    struct privates *privates = privates_of(target);
    const struct reduction *reduction = &privates->reduction;
    if (!*cause && !(operands[0].mode & RIGEL_READ))
        reduction->identity(&target->host, reduction->arg);
    for (size_t i = 1; !*cause && i < count; i++)
        reduction->combine(&target->host, &operands[i].handle->host, reduction->arg);
    data_record(operands, 1, cause);

    for (size_t i = 0; i < privates->workers; i++) {
        struct handle *copy = privates_at(target, i);
        /* One that a timed-out task still has stays poisoned, and is tried again next time. */
        if (load_relaxed(&privates->copies[i].contributed) && data_reclaim_on_host(copy)) {
            reduction->identity(&copy->host, reduction->arg);
            store_relaxed(&privates->copies[i].contributed, false);
        }
    }
}
