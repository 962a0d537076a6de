/* For front ends that move data between processes. */
#include "entry.h"

#include "base/sized.h"
#include "data/coherence.h"
#include "data/custom.h"
#include "data/pinned.h"
#include "data/privates.h"
#include "device/host.h"
#include "graph/hold.h"
#include "graph/wait.h"
#include "sched/dispatch.h"

#include <sys/mman.h>
#include <unistd.h>

static rigel_handle_info describe(const struct handle *handle) {
    const struct custom *custom = handle_custom(handle);
    const rigel_buffer *host = &handle->host; /* whose `ptr` needs the data lock */
    rigel_buffer shape = {NULL, host->nx, host->ny, host->nz, 0, 0, host->element_size};
    struct reduction reduction =
        privates_count(handle) ? handle->features->privates->reduction : (struct reduction){0};
    return (rigel_handle_info){.name = handle->name,
                               .shape = shape_dense(&shape, NULL),
                               .layout = custom && !custom->managed.copy ? &custom->layout : NULL,
                               .managed = custom && custom->managed.copy,
                               .has_contents = will_have_contents(handle),
                               .combine = reduction.combine,
                               .combine_arg = reduction.arg};
}

rigel_status rigel_get_handle_sized(rigel_handle value, rigel_handle_info *info, size_t size) {
    rigel_status status = entry_lock();
    if (!status) {
        const struct handle *handle = handle_find(value);
        rigel_handle_info ours = handle ? describe(handle) : (rigel_handle_info){0};
        lock_drop(&graph.lock);
        status = handle ? sized_write(info, size, &ours, sizeof ours) : RIGEL_EINVAL;
    }
    return entry_return(status, "rigel_get_handle", NULL, 0);
}

static rigel_status lend(rigel_access access, rigel_acquired *callback, void *arg,
                         struct site site) {
    if (!callback)
        return fail(RIGEL_EINVAL, "the callback is NULL");
    rigel_status status = entry_check_not_recording();
    if (status || (status = entry_lock_for_node("rigel_lend", site, true)))
        return status;
    struct task *ready = NULL;
    struct task *loan = entry_prepare_access(TASK_HOLD, access, site, &ready, &status);
    if (loan) {
        loan->cpu_only = false;
        loan->extra.hold.callback = callback;
        loan->extra.callback_arg = arg;
    }
    if (loan && hold_insert(loan)) {
        loan->next = ready;
        ready = loan;
    }
    lock_drop(&graph.lock);
    dispatch(ready);
    return status;
}

rigel_status rigel_lend_at(rigel_handle handle, rigel_mode mode, rigel_acquired *callback,
                           void *arg, const char *file, int line) {
    return entry_return(
        lend((rigel_access){handle, mode}, callback, arg, (struct site){file, line}), "rigel_lend",
        file, line);
}

static rigel_status end_loan(rigel_handle value, rigel_status outcome, const char *message) {
    if ((unsigned)outcome > RIGEL_ECHECK)
        return fail(RIGEL_EINVAL, "%d is not a rigel_status", (int)outcome);
    rigel_status status = entry_lock();
    if (status)
        return status;
    struct handle *handle = handle_find(value);
    struct task *loan = handle ? hold_find_loan(handle) : NULL;
    if (loan && outcome && (loan->operands[0].mode & RIGEL_WRITE)) {
        /* From a wait, these two say that it is not over. */
        bool misleads = outcome == RIGEL_EBUSY || outcome == RIGEL_EDEADLOCK;
        struct cause *cause = cause_new_expected(misleads ? RIGEL_ETASK : outcome,
                                                 message ? message : "no reason was given");
        data_poison(handle, cause);
        cause_drop(cause);
    }
    struct task *ready = loan ? hold_end(loan) : NULL;
    lock_drop(&graph.lock);
    dispatch(ready);
    if (atomic_load(&graph.waiting_for_all))
        bell_ring(&graph.bell); /* shutdown waits for holds too */
    return loan ? RIGEL_OK : RIGEL_EINVAL;
}

rigel_status rigel_end_loan(rigel_handle handle, rigel_status outcome, const char *message) {
    return entry_return(end_loan(handle, outcome, message), "rigel_end_loan", NULL, 0);
}

/* The addresses stay, since tasks read them without a lock. */
static void give_pages_back(struct handle *handle) {
    const struct custom *custom = handle_custom(handle);
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t start = (uintptr_t)handle->host.ptr + (custom ? custom->stride : 0);
    uintptr_t end = (start + (custom ? custom->bytes : shape_bytes(&handle->host))) / page * page;
    start = (start + page - 1) / page * page;
    if (handle->owns_host && start < end && pinned_undo(handle))
        madvise((void *)start, end - start, MADV_DONTNEED);
}

static rigel_status trim(rigel_handle value) {
    rigel_status status = entry_lock();
    if (status)
        return status;
    struct handle *handle = handle_find(value);
    bool is_held = handle && handle->holds && (handle->holds->operands[0].mode & RIGEL_WRITE);
    if (handle && !is_held)
        fail(RIGEL_EINVAL, "%s is not held for writing", handle_label(handle).chars);
    lock_drop(&graph.lock);
    if (is_held)
        give_pages_back(handle);
    return is_held ? RIGEL_OK : RIGEL_EINVAL;
}

rigel_status rigel_trim(rigel_handle handle) {
    return entry_return(trim(handle), "rigel_trim", NULL, 0);
}

void rigel_adopt_thread(void) {
    this_thread.is_ours = true;
}

int rigel_idle_count(void) {
    return load_relaxed(&cpus.searching) + load_relaxed(&cpus.sleeping);
}

void rigel_set_reporter(void (*describe_outside)(char *text, size_t room)) {
    atomic_store(&outside_describer, describe_outside);
}

static bool is_turn(rigel_turn turn) {
    return turn.index >= 0 && turn.count >= 0 && turn.index < MAX(turn.count, 1);
}

rigel_status rigel_share_machine(rigel_turn cores, rigel_turn quota, rigel_turn gpus) {
    rigel_status status = RIGEL_OK;
    if (!is_turn(cores) || !is_turn(quota) || !is_turn(gpus))
        status = fail(RIGEL_EINVAL, "an index is negative, or not below its count");
    else if (load_acquire(&phase) != PHASE_DOWN)
        status = fail(RIGEL_ESTATE, "Rigel is running, and has taken its cores and GPUs");
    else
        host_share = (struct host_share){cores, quota, gpus};
    return entry_return(status, "rigel_share_machine", NULL, 0);
}
