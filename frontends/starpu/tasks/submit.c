#include "tasks/submit.h"

#include "base/contexts.h"
#include "base/frame.h"
#include "data/fifo.h"
#include "data/guard.h"
#include "data/halos.h"
#include "data/replicas.h"
#include "tasks/bound.h"
#include "tasks/pause.h"
#include "tasks/reduction.h"

/* ---- Reduction codelets as tasks ------------------------------------------------------------- */

static int submit_method(call_site site, struct starpu_codelet *cl, void *cl_arg,
                         const struct operand *operands, size_t count) {
    struct placement placement;
    int error = place_task(site, cl, NULL, 0, &placement);
    if (error)
        return error;
    size_t size = sizeof(struct descriptor) + count * sizeof *operands;
    struct descriptor *descriptor = allocate(1, size);
    *descriptor = (struct descriptor){.cl = cl, .cl_arg = cl_arg};
    memcpy(descriptor->operands, operands, count * sizeof *operands);
    error = submit_descriptor(site, &(rigel_task){.arg = {descriptor, size}}, placement, descriptor,
                              count);
    free(descriptor);
    return error;
}

int submit_reduction_init(call_site site, const data_record *methods, data_record *target) {
    return submit_method(site, methods->init_cl, methods->init_arg,
                         &(struct operand){.handle = target, .mode = STARPU_W}, 1);
}

int submit_reduction_merge(call_site site, data_record *result, data_record *contribution) {
    struct operand operands[] = {{.handle = result, .mode = STARPU_RW | STARPU_COMMUTE},
                                 {.handle = contribution, .mode = STARPU_R}};
    return submit_method(site, result->merge_cl, result->merge_arg, operands, COUNT_OF(operands));
}

int submit_init_if_needed(call_site site, data_record *handle) {
    if (!(handle_flags(handle) & IS_UNINITIALIZED) || !handle->init_cl ||
        unload_has_happened(handle->methods_unload))
        return 0;
    int error = submit_reduction_init(site, handle, handle);
    if (!error && handle_shows_its_writes(handle))
        handle_set_flag(handle, IS_NEUTRAL, true);
    return error;
}

int submit_missing_contents(call_site site, data_record *handle) {
    const data_record *methods = handle_fill_gaps(site, handle) ? handle : NULL;
    while (methods && !methods->init_cl)
        methods = methods->whole;
    return methods && !unload_has_happened(methods->methods_unload)
               ? submit_reduction_init(site, methods, handle)
               : 0;
}

/* Only Rigel knows which cells of a whole or a piece have contents. So a task that it has refused
 * is submitted once more, after those that it lacks have been supplied. */
static COLD int submit_again(call_site site, rigel_task *task, const struct descriptor *descriptor,
                             size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct operand *operand = &descriptor->operands[i];
        int error = operand->mode & STARPU_R ? submit_missing_contents(site, operand->handle) : 0;
        if (error)
            return error;
        if (operand->mode & STARPU_REDUX)
            handle_fill_gaps(site, operand->handle);
    }
    return result_of(AS(site, rigel_submit_at, task));
}

static inline int submit_to_rigel(call_site site, rigel_task *task,
                                  const struct descriptor *descriptor, size_t count) {
    rigel_status status = tolerate(AS(site, rigel_submit_at, task));
    return status == RIGEL_EINVAL ? submit_again(site, task, descriptor, count) : result_of(status);
}

/* ---- The slow path --------------------------------------------------------------------------- */

/* What remains to be done for one operand once the task has been submitted, or refused. */
struct follow_up {
    data_record *temporary;   /* to unregister */
    data_record *merges_into; /* the temporary is a contribution to this */
    rigel_handle written_through;
    uint32_t mask;
    data_record *was_uninitialized; /* gets that flag back if the task is refused */
    data_record *joins_fifo_of;
    bool writes;
};

/* Replaces a scratch or reduced operand with a new handle of the same shape. */
static int take_temporary(call_site site, struct operand *operand, struct follow_up *follow_up) {
    data_record *handle = operand->handle;
    bool reduces = operand->mode & STARPU_REDUX;
    starpu_data_register_same_at(site, &follow_up->temporary, handle);
    handle_set_flag(follow_up->temporary, IS_LOOSE, false);
    follow_up->merges_into = reduces ? handle : NULL;
    operand->handle = follow_up->temporary;
    operand->mode = reduces ? STARPU_RW : STARPU_W;
    operand->bypasses = false;
    return reduces ? submit_reduction_init(site, handle, follow_up->temporary) : 0;
}

/* Rigel refuses a handle that is listed both as commuting and otherwise. */
static bool may_commute(const struct descriptor *descriptor, size_t count,
                        const data_record *handle) {
    for (size_t i = 0; i < count; i++) {
        const struct operand *other = &descriptor->operands[i];
        if (other->handle == handle &&
            (other->mode & (STARPU_W | STARPU_COMMUTE)) != (STARPU_W | STARPU_COMMUTE))
            return false;
    }
    return !(handle_flags(handle) & IS_UNINITIALIZED);
}

/* In StarPU, a codelet without a CUDA function never leaves main memory. STARPU_W finds the old
 * values there, and programs rely on that. Only a simulated device takes such tasks, so it must
 * fetch those values too; but not under RIGEL_CHECK=unwritten, which is there to report such a
 * body. */
static bool keeps_old_values(const struct codelet_record *codelet, const data_record *handle) {
    return layer.has_simulator && !codelet->cuda && !layer.checks_unwritten &&
           has_contents(handle->rigel);
}

/* Finds Rigel's mode for one operand, and submits what has to come before the access. */
static int mode_of(call_site site, struct descriptor *descriptor, size_t count, size_t index,
                   struct follow_up *follow_up, unsigned *mode) {
    struct operand *operand = &descriptor->operands[index];
    int error = 0;
    if (operand->mode & (STARPU_SCRATCH | STARPU_REDUX)) {
        bool reduces = operand->mode & STARPU_REDUX;
        if (reduces && !reduction_has_methods(operand->handle))
            return refuse(site, EINVAL,
                          "handle %zu is reduced, but starpu_data_set_reduction_methods has not "
                          "been called on it, or its methods were unloaded",
                          index);
        /* Programs scribble on a neutral value that they only read, and StarPU forgets it. */
        if (reduces && (handle_flags(operand->handle) & IS_NEUTRAL) &&
            handle_shows_its_writes(operand->handle))
            starpu_data_invalidate_submit_at(site, operand->handle);
        *mode = reduces ? RIGEL_REDUCTION : RIGEL_SCRATCH_SPACE;
        if (!operand->is_on_host && !operand->handle->is_managed &&
            (!reduces || reduction_make_native(site, operand->handle)))
            return 0;
        error = take_temporary(site, operand, follow_up);
    }
    if (!error && (operand->mode & STARPU_R))
        error = submit_init_if_needed(site, operand->handle);
    *mode = operand->mode & STARPU_RW;
    operand->is_loose = handle_flags(operand->handle) & IS_LOOSE;
    if (operand->bypasses && (descriptor->is_blocked || must_bypass()))
        *mode |= RIGEL_BYPASS;
    else if (operand->is_loose)
        *mode |= RIGEL_LOOSE;
    else if ((operand->mode & STARPU_COMMUTE) && may_commute(descriptor, count, operand->handle))
        *mode = RIGEL_COMMUTING_WRITE;
    if (*mode & (RIGEL_BYPASS | RIGEL_LOOSE))
        guard_start(operand->handle);
    return error;
}

static int translate(call_site site, rigel_task *task, struct descriptor *descriptor, size_t count,
                     rigel_access *accesses, struct follow_up *follow_ups) {
    for (size_t i = 0; i < count; i++) {
        struct operand *operand = &descriptor->operands[i];
        operand->mode = local_mode(operand->mode);
        if (!(operand->mode & (STARPU_RW | STARPU_SCRATCH | STARPU_REDUX))) {
            if (!(operand->mode & STARPU_NONE))
                return refuse(site, EINVAL, "handle %zu has no access mode", i);
            *operand = (struct operand){.handle = dummy_handle, .mode = STARPU_R};
        }
        unsigned mode = 0;
        int error = check_handle(site, operand->handle);
        if (error || (error = mode_of(site, descriptor, count, i, &follow_ups[i], &mode)))
            return error;
        data_record *handle = operand->handle;
        if (mode == RIGEL_WRITE && keeps_old_values(task->codelet->context, handle))
            mode = RIGEL_READ_WRITE;
        accesses[i] = (rigel_access){handle->rigel, (rigel_mode)mode};
        if (operand->mode & (STARPU_W | STARPU_REDUX))
            handle_note_write(site, handle);
        if ((handle_flags(handle) & STAYS_ON_HOST) && !task->on)
            task->on = RIGEL_ON_CPU;
        if ((operand->mode & STARPU_W) && (handle_flags(handle) & WRITES_THROUGH)) {
            follow_ups[i].written_through = handle->rigel;
            follow_ups[i].mask = handle->write_through_mask;
        }
    }
    halos_redirect(descriptor, accesses, count);
    /* Rigel starts a new partial result on a device only if `on` binds its task to one. */
    for (size_t i = 0; !task->on && !(task->codelet->cpu && layer.cpus) && i < count; i++)
        if (accesses[i].mode == RIGEL_REDUCTION)
            task->on = RIGEL_ON_GPU;
    /* Clear the flags now: after the submit the task may end at any time, and its handles with
     * it. */
    for (size_t i = 0; i < count; i++) {
        data_record *handle = descriptor->operands[i].handle;
        if ((descriptor->operands[i].mode & (STARPU_W | STARPU_REDUX)) &&
            (handle_flags(handle) & IS_UNINITIALIZED)) {
            handle_set_flag(handle, IS_UNINITIALIZED, false);
            follow_ups[i].was_uninitialized = handle;
        }
    }
    return 0;
}

/* Lists the entries of the handles' FIFOs that the task must follow, and notes which FIFOs it joins
 * itself. It joins none if it may be stuck: see data/fifo.h. */
static void plan_fifo(call_site site, const struct descriptor *descriptor, size_t count,
                      struct follow_up *follow_ups, struct events *after) {
    bool may_be_stuck = descriptor->is_blocked;
    for (size_t i = 0; i < count; i++) {
        const struct operand *operand = &descriptor->operands[i];
        fifo_predecessors(site, operand, after);
        bool is_ordered = !operand->bypasses && !operand->is_loose &&
                          operand->handle != dummy_handle && !(operand->mode & STARPU_SCRATCH) &&
                          !follow_ups[i].temporary;
        may_be_stuck |= is_ordered && tasks_may_be_stuck();
    }
    for (size_t i = 0; !may_be_stuck && i < count; i++) {
        const struct operand *operand = &descriptor->operands[i];
        if ((operand->bypasses || operand->is_loose) && (operand->mode & STARPU_RW) &&
            operand->handle != dummy_handle)
            follow_ups[i].joins_fifo_of = operand->handle;
        follow_ups[i].writes = operand->mode & STARPU_W;
    }
}

/* `end` is NULL if the task was refused. */
static void do_follow_up(call_site site, const struct follow_up *follow_up,
                         const rigel_event *end) {
    bool was_submitted = end != NULL;
    if (was_submitted && follow_up->joins_fifo_of)
        fifo_add(follow_up->joins_fifo_of, follow_up->writes, *end);
    if (!was_submitted && follow_up->was_uninitialized)
        handle_set_flag(follow_up->was_uninitialized, IS_UNINITIALIZED, true);
    if (was_submitted && follow_up->merges_into)
        die_if(submit_reduction_merge(site, follow_up->merges_into, follow_up->temporary));
    if (follow_up->temporary)
        starpu_data_unregister_submit_at(site, follow_up->temporary);
    if (was_submitted)
        write_through(site, follow_up->written_through, follow_up->mask);
}

static __attribute__((noinline)) int submit_slowly(call_site site, rigel_task *task,
                                                   struct descriptor *descriptor, size_t count) {
    struct follow_up few_follow_ups[RIGEL_INLINE_DATA];
    bool has_many = count > RIGEL_INLINE_DATA;
    struct follow_up *follow_ups = has_many ? allocate(count, sizeof *follow_ups)
                                            : memset(few_follow_ups, 0, count * sizeof *follow_ups);
    rigel_access *accesses = has_many ? allocate(count, sizeof *accesses) : task->data;
    task->more_data = has_many ? accesses : NULL;
    task->more_count = has_many ? count : 0;
    int error = translate(site, task, descriptor, count, accesses, follow_ups);

    struct events after = {0};
    for (size_t i = 0; i < task->after_count; i++)
        events_add(&after, task->after[i]);
    if (!error)
        plan_fifo(site, descriptor, count, follow_ups, &after);

    /* The task's callback may read the result or unregister the handle. So the task waits for an
     * event that is signalled once its merges are submitted and it is in its FIFOs. */
    rigel_event gate = {0}, done = {0};
    for (size_t i = 0; !error && !gate.serial && i < count; i++)
        if (follow_ups[i].merges_into || follow_ups[i].joins_fifo_of)
            require(AS(site, rigel_event_create_at, &gate, "its submit is complete"));
    events_add(&after, gate);
    if (gate.serial && !task->done)
        task->done = &done;
    /* A pause holds back only tasks with a function, since in StarPU the others need no worker. */
    if (descriptor->cl && atomic_load(&layer.is_paused))
        events_add(&after, pause_end());
    events_give_to(&after, task);
    if (!error)
        error = submit_to_rigel(site, task, descriptor, count);
    free(after.at);
    if (task->done)
        done = *task->done;
    task->done = NULL;
    for (size_t i = 0; i < count; i++)
        do_follow_up(site, &follow_ups[i], error ? NULL : &done);
    if (gate.serial)
        require(AS(site, rigel_event_signal_at, gate, RIGEL_OK));
    if (has_many) {
        free(accesses);
        free(follow_ups);
    }
    return error;
}

/* ---- Submitting ------------------------------------------------------------------------------ */

_Static_assert((int)STARPU_R == RIGEL_READ && (int)STARPU_W == RIGEL_WRITE, "the modes carry over");

static inline bool is_ordinary(const struct operand *operand) {
    const data_record *handle = operand->handle;
    return operand->mode >= STARPU_R && operand->mode <= STARPU_RW && !operand->bypasses &&
           handle && handle->ops && !handle_flags(handle) &&
           !(operand->mode == STARPU_W && layer.has_simulator);
}

/* See handle_drain in data/unregister.c, which reads the flag. */
static void note_nested_submit(const struct descriptor *descriptor, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct operand *operand = &descriptor->operands[i];
        data_record *handle = operand->mode == STARPU_NONE ? NULL : operand->handle;
        for (; handle && handle->ops; handle = handle->whole)
            atomic_store_explicit(&handle->has_nested_submits, true, memory_order_relaxed);
    }
}

int submit_descriptor(call_site site, rigel_task *task, struct placement placement,
                      struct descriptor *descriptor, size_t count) {
    task->size = sizeof *task;
    task->codelet = &placement.codelet->rigel;
    task->on = placement.on;
    task->priority = descriptor->priority;
    descriptor->has_fixed_worker = placement.on > RIGEL_ON_GPU;
    if (unlikely(descriptor->context = (uint8_t)placement.context)) {
        struct context_view context;
        int error = context_look_up(site, placement.context, &context);
        if (error)
            return error;
        task->scope = context.scope;
    }
    if (unlikely(atomic_load_explicit(&layer.is_bounding, memory_order_relaxed)) && descriptor->cl)
        bound_count(placement.codelet, descriptor, count);
    if (unlikely(this_frame))
        note_nested_submit(descriptor, count);
    if (unlikely(count > RIGEL_INLINE_DATA ||
                 atomic_load_explicit(&layer.is_paused, memory_order_relaxed)))
        return submit_slowly(site, task, descriptor, count);
    for (size_t i = 0; i < count; i++) {
        const struct operand *operand = &descriptor->operands[i];
        if (unlikely(!is_ordinary(operand)))
            return submit_slowly(site, task, descriptor, count);
        task->data[i] = (rigel_access){operand->handle->rigel, (rigel_mode)operand->mode};
    }
    return submit_to_rigel(site, task, descriptor, count);
}
