#include "tasks/submit.h"

#include "base/frame.h"
#include "data/fifo.h"
#include "data/guard.h"
#include "tasks/insert.h"
#include "tasks/pause.h"
#include "tasks/reduction.h"

/* ---- Accesses that need thought -------------------------------------------------------------- */

/* What must follow the task, for one of its operands. */
struct sequel {
    data_record *temporary;
    data_record *merges_into;
    rigel_handle mirrored;
    uint32_t mask;
    data_record *was_blank;
    data_record *arrives_at; /* see data/arrivals.h */
    bool writes;
};

static int take_temporary(call_site site, struct operand *operand, struct sequel *sequel) {
    data_record *handle = operand->handle;
    bool reduces = operand->mode & STARPU_REDUX;
    starpu_data_register_same_at(site, &sequel->temporary, handle);
    atomic_fetch_and(&sequel->temporary->traits, ~(unsigned)IS_LOOSE);
    sequel->merges_into = reduces ? handle : NULL;
    operand->handle = sequel->temporary;
    operand->mode = reduces ? STARPU_RW : STARPU_W;
    operand->bypasses = false;
    return reduces ? reduction_clear(site, handle, sequel->temporary) : 0;
}

/* Rigel refuses a handle that is listed both as commuting and otherwise. */
static bool may_commute(const struct packet *packet, size_t count, const data_record *handle) {
    for (size_t i = 0; i < count; i++) {
        const struct operand *other = &packet->operands[i];
        if (other->handle == handle &&
            (other->mode & (STARPU_W | STARPU_COMMUTE)) != (STARPU_W | STARPU_COMMUTE))
            return false;
    }
    return !(handle_traits(handle) & IS_BLANK);
}

static int mode_of(call_site site, struct packet *packet, size_t count, size_t index,
                   struct sequel *sequel, unsigned *mode) {
    struct operand *operand = &packet->operands[index];
    int error = 0;
    if (operand->mode & (STARPU_SCRATCH | STARPU_REDUX)) {
        bool reduces = operand->mode & STARPU_REDUX;
        if (reduces && !reduction_has_methods(operand->handle))
            return refuse(site, EINVAL,
                          "handle %zu is reduced, but starpu_data_set_reduction_methods has not "
                          "been called on it, or its methods were unloaded",
                          index);
        *mode = reduces ? RIGEL_REDUCTION : RIGEL_SCRATCH_SPACE;
        if (!operand->is_on_host && !operand->handle->is_managed &&
            (!reduces || reduction_make_native(site, operand->handle)))
            return 0;
        error = take_temporary(site, operand, sequel);
    }
    if (!error && (operand->mode & STARPU_R))
        error = reduction_fill_blank(site, operand->handle);
    *mode = operand->mode & STARPU_RW;
    operand->is_loose = handle_traits(operand->handle) & IS_LOOSE;
    if (operand->bypasses && (packet->is_blocked || must_bypass()))
        *mode |= RIGEL_BYPASS;
    else if (operand->is_loose)
        *mode |= RIGEL_LOOSE;
    else if ((operand->mode & STARPU_COMMUTE) && may_commute(packet, count, operand->handle))
        *mode = RIGEL_COMMUTING_WRITE;
    if (*mode & (RIGEL_BYPASS | RIGEL_LOOSE))
        guard_start(operand->handle);
    return error;
}

static int translate(call_site site, rigel_task *task, struct packet *packet, size_t count,
                     rigel_access *accesses, struct sequel *sequels) {
    for (size_t i = 0; i < count; i++) {
        struct operand *operand = &packet->operands[i];
        operand->mode = local_mode(operand->mode);
        if (!(operand->mode & (STARPU_RW | STARPU_SCRATCH | STARPU_REDUX))) {
            if (!(operand->mode & STARPU_NONE))
                return refuse(site, EINVAL, "handle %zu has no access mode", i);
            *operand = (struct operand){.handle = idle_handle, .mode = STARPU_R};
        }
        unsigned mode = 0;
        int error = check_handle(site, operand->handle);
        if (error || (error = mode_of(site, packet, count, i, &sequels[i], &mode)))
            return error;
        data_record *handle = operand->handle;
        accesses[i] = (rigel_access){handle->rigel, (rigel_mode)mode};
        if ((handle_traits(handle) & STAYS_ON_HOST) && !task->on)
            task->on = RIGEL_ON_CPU;
        if ((operand->mode & STARPU_W) && (handle_traits(handle) & IS_MIRRORED)) {
            sequels[i].mirrored = handle->rigel;
            sequels[i].mask = handle->mirror_mask;
        }
    }
    /* Before the submit, since the task may end, and its handles with it, at any time after. */
    for (size_t i = 0; i < count; i++) {
        data_record *handle = packet->operands[i].handle;
        if ((packet->operands[i].mode & (STARPU_W | STARPU_REDUX)) &&
            (handle_traits(handle) & IS_BLANK)) {
            atomic_fetch_and(&handle->traits, ~(unsigned)IS_BLANK);
            sequels[i].was_blank = handle;
        }
    }
    return 0;
}

/* Lists the arrivals that the task must follow, and says in the sequels where it is one itself. */
static void plan_arrivals(call_site site, const struct packet *packet, size_t count,
                          struct sequel *sequels, struct events *after) {
    bool may_be_stuck = packet->is_blocked;
    for (size_t i = 0; i < count; i++) {
        const struct operand *operand = &packet->operands[i];
        arrivals_before(site, operand, after);
        bool is_ordered = !operand->bypasses && !operand->is_loose &&
                          operand->handle != idle_handle && !(operand->mode & STARPU_SCRATCH) &&
                          !sequels[i].temporary;
        may_be_stuck |= is_ordered && tasks_may_be_stuck();
    }
    for (size_t i = 0; !may_be_stuck && i < count; i++) {
        const struct operand *operand = &packet->operands[i];
        if ((operand->bypasses || operand->is_loose) && (operand->mode & STARPU_RW) &&
            operand->handle != idle_handle)
            sequels[i].arrives_at = operand->handle;
        sequels[i].writes = operand->mode & STARPU_W;
    }
}

/* `end` is NULL if the task was refused. */
static void follow_up(call_site site, const struct sequel *sequel, const rigel_event *end) {
    bool was_submitted = end != NULL;
    if (was_submitted && sequel->arrives_at)
        arrivals_add(sequel->arrives_at, sequel->writes, *end);
    if (!was_submitted && sequel->was_blank)
        atomic_fetch_or(&sequel->was_blank->traits, IS_BLANK);
    if (was_submitted && sequel->merges_into)
        die_if(reduction_merge(site, sequel->merges_into, sequel->temporary));
    if (sequel->temporary)
        starpu_data_unregister_submit_at(site, sequel->temporary);
    if (was_submitted)
        handle_mirror(site, sequel->mirrored, sequel->mask);
}

static __attribute__((noinline)) int submit_with_thought(call_site site, rigel_task *task,
                                                         struct packet *packet, size_t count) {
    struct sequel few_sequels[RIGEL_INLINE_DATA];
    bool has_many = count > RIGEL_INLINE_DATA;
    struct sequel *sequels = has_many ? allocate(count, sizeof *sequels)
                                      : memset(few_sequels, 0, count * sizeof *sequels);
    rigel_access *accesses = has_many ? allocate(count, sizeof *accesses) : task->data;
    task->more_data = has_many ? accesses : NULL;
    task->more_count = has_many ? count : 0;
    int error = translate(site, task, packet, count, accesses, sequels);

    struct events after = {0};
    for (size_t i = 0; i < task->after_count; i++)
        events_add(&after, task->after[i]);
    if (!error)
        plan_arrivals(site, packet, count, sequels, &after);

    /* The task's callback may read the result or end the handle, so the sequels must come first. */
    rigel_event gate = {0}, done = {0};
    for (size_t i = 0; !error && !gate.serial && i < count; i++)
        if (sequels[i].merges_into || sequels[i].arrives_at)
            require(AS(site, rigel_event_create_at, &gate, "its submit is complete"));
    events_add(&after, gate);
    if (gate.serial && !task->done)
        task->done = &done;
    /* A pause stops StarPU's workers, and a task without a function needs none of those. */
    if (packet->cl && atomic_load(&layer.is_paused))
        events_add(&after, pause_end());
    events_give_to(&after, task);
    if (!error)
        error = result_of(AS(site, rigel_submit_at, task));
    free(after.at);
    if (task->done)
        done = *task->done;
    task->done = NULL;
    for (size_t i = 0; i < count; i++)
        follow_up(site, &sequels[i], error ? NULL : &done);
    if (gate.serial)
        require(AS(site, rigel_event_signal_at, gate, RIGEL_OK));
    if (has_many) {
        free(accesses);
        free(sequels);
    }
    return error;
}

/* ---- Submitting ------------------------------------------------------------------------------ */

_Static_assert((int)STARPU_R == RIGEL_READ && (int)STARPU_W == RIGEL_WRITE, "the modes carry over");

static inline bool is_ordinary(const struct operand *operand) {
    const data_record *handle = operand->handle;
    return operand->mode >= STARPU_R && operand->mode <= STARPU_RW && !operand->bypasses &&
           handle && handle->ops && !handle_traits(handle);
}

static void note_late_task(const struct packet *packet, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct operand *operand = &packet->operands[i];
        data_record *handle = operand->mode == STARPU_NONE ? NULL : operand->handle;
        for (; handle && handle->ops; handle = handle->whole)
            atomic_store_explicit(&handle->has_late_tasks, true, memory_order_relaxed);
    }
}

int submit_packet(call_site site, rigel_task *task, struct choice choice, struct packet *packet,
                  size_t count) {
    task->size = sizeof *task;
    task->codelet = &choice.operation->rigel;
    task->on = choice.on;
    task->priority = packet->priority;
    packet->is_tied = choice.on > RIGEL_ON_GPU;
    if (unlikely(this_frame))
        note_late_task(packet, count);
    if (unlikely(count > RIGEL_INLINE_DATA ||
                 atomic_load_explicit(&layer.is_paused, memory_order_relaxed)))
        return submit_with_thought(site, task, packet, count);
    for (size_t i = 0; i < count; i++) {
        const struct operand *operand = &packet->operands[i];
        if (unlikely(!is_ordinary(operand)))
            return submit_with_thought(site, task, packet, count);
        task->data[i] = (rigel_access){operand->handle->rigel, (rigel_mode)operand->mode};
    }
    return result_of(AS(site, rigel_submit_at, task));
}
