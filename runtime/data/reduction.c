#include "data/reduction.h"

#include "base/loader.h"
#include "base/user_code.h"
#include "data/coherence.h"

#include <stdlib.h>

struct private_handle {
    struct handle handle;
    struct traits traits;
};

static void destroy_copy(struct handle *copy) {
    data_destroy(copy);
    free(copy);
}

struct reduction_step {
    const struct reduction *reduction;
    const rigel_buffer *into, *from; /* without `from`, `into` gets the identity */
};

static void take_step(void *arg) {
    const struct reduction_step *step = arg;
    if (step->from)
        step->reduction->combine(step->into, step->from, step->reduction->arg);
    else
        step->reduction->identity(step->into, step->reduction->arg);
}

static rigel_status reduce(const struct handle *origin, const struct handle *into,
                           const struct handle *from) {
    struct reduction_step step = {&privates_of(origin)->reduction, &into->host,
                                  from ? &from->host : NULL};
    if (!loader_begin_call(&privates_of(origin)->is_unloaded))
        return fail(RIGEL_ETASK, "the library with the reduction of %s was unloaded",
                    handle_label(origin).chars);
    rigel_status status = user_code_run(
        (struct user_code){from ? "the combine function of" : "the identity function of",
                           origin->name},
        take_step, &step);
    loader_end_call();
    return status;
}

/* A new private copy; a partial result starts as the identity. NULL with a message on failure. */
static struct handle *make_copy(struct handle *origin, bool is_scratch) {
    struct private_handle *made = calloc_lines(1, sizeof *made);
    if (!made) {
        fail(RIGEL_ENOMEM, "out of memory for a worker's copy of %s", handle_label(origin).chars);
        return NULL;
    }
    struct handle *copy = &made->handle;
    rigel_buffer shape = shape_dense(&origin->host, NULL);
    handle_init(copy, &shape, (struct site){origin->file, origin->line});
    made->traits = (struct traits){.origin = origin, .is_scratch = is_scratch};
    copy->traits = &made->traits;
    if (is_scratch)
        return copy;
    if (data_allocate_host(copy) || reduce(origin, copy, NULL)) {
        destroy_copy(copy);
        return NULL;
    }
    copy->home.valid = true;
    return copy;
}

rigel_status privates_assign(struct operand *operand, size_t worker) {
    struct handle *origin = handle_origin(operand->handle);
    struct privates *privates = privates_of(origin);
    bool is_scratch = operand->role == RIGEL_SCRATCH_SPACE;
    struct private_copy *place =
        &privates->copies[is_scratch ? (size_t)worker_count() + worker : worker];
    struct handle *copy = load_acquire(&place->handle);
    if (!copy) {
        struct handle *fresh = make_copy(origin, is_scratch);
        if (!fresh) {
            /* The task will fail, and a missing contribution must poison the result. */
            operand->handle = origin;
            operand->mode = is_scratch ? 0 : operand->mode;
            return RIGEL_ENOMEM;
        }
        /* Two threads may assign tasks to the same worker at once, and the first copy wins. This
         * publishes it to the acquire loads above and in privates_at. */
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
    for (size_t i = 0; i < (size_t)worker_count(); i++)
        if (load_relaxed(&privates->copies[i].contributed))
            privates->merged[count++] = (struct operand){.handle = privates_at(target->handle, i),
                                                         .mode = RIGEL_READ_WRITE};
    *operands = privates->merged;
    return count;
}

void privates_merge(const struct operand *operands, size_t count, struct cause **cause) {
    struct handle *target = operands[0].handle;
    struct privates *privates = privates_of(target);
    rigel_status status =
        *cause || (operands[0].mode & RIGEL_READ) ? RIGEL_OK : reduce(target, target, NULL);
    for (size_t i = 1; !*cause && !status && i < count; i++)
        status = reduce(target, target, operands[i].handle);
    if (status)
        *cause = cause_new(status, "%s", status_message());
    data_record(operands, 1, cause);

    for (size_t i = 0; i < (size_t)worker_count(); i++) {
        struct handle *copy = privates_at(target, i);
        /* A partial result that a timed-out task still has stays poisoned, and the next merge tries
         * again to reset it. */
        if (!load_relaxed(&privates->copies[i].contributed) || !data_reclaim_on_host(copy))
            continue;
        if (reduce(target, copy, NULL) == RIGEL_OK) {
            store_relaxed(&privates->copies[i].contributed, false);
            continue;
        }
        struct cause *failure = cause_new(RIGEL_ETASK, "%s", status_message());
        data_poison(copy, failure);
        cause_drop(failure);
    }
}
