#include "tasks/admission.h"

#include "data/refresh.h"
#include "tasks/pause.h"

#include <inttypes.h>

static struct guarded guarded_by(const rigel_call *call) {
    return (struct guarded){descriptor_of(call)->operands, call->count, false};
}

/* Whether the task is a commuting, loose or bypassing writer. Rigel may keep other such writers out
 * until the task ends, so waiting for a dependency that is one of them would deadlock. */
static bool excludes_writers(struct guarded body) {
    for (size_t i = 0; i < body.count; i++) {
        const struct operand *operand = &body.operands[i];
        if ((operand->mode & STARPU_W) &&
            (operand->is_loose || operand->bypasses || (operand->mode & STARPU_COMMUTE)))
            return true;
    }
    return false;
}

/* The event to postpone the task until, or zero if it may start. */
static rigel_event next_delay(const rigel_call *call) {
    const struct descriptor *descriptor = descriptor_of(call);
    if (unlikely(atomic_load(&layer.is_paused)) && descriptor->cl) {
        rigel_event end = pause_end();
        if (end.serial && can_postpone(call))
            return end;
        pause_block();
    }
    if (likely(!descriptor->run || !descriptor->run->tag_use.serial))
        return (rigel_event){0};
    struct late_dependency late = tag_find_late_dependency(descriptor->run->tag_use, true);
    if (late.event.serial && (!can_postpone(call) || excludes_writers(guarded_by(call))))
        die(late.site,
            "the task of tag 0x%" PRIx64
            " is about to run, and cannot wait for this dependency any "
            "more; declare it before the task is submitted",
            descriptor->run->tag_use.id);
    return late.event;
}

static enum admission postpone_until(const rigel_call *call, resumable *resume, rigel_event until,
                                     bool has_guards) {
    postpone(call, (struct postponement){resume, until, -1, has_guards});
    return IS_POSTPONED;
}

enum admission admit(const rigel_call *call, resumable *resume, bool has_guards) {
    struct guarded body = guarded_by(call);
    call_site site = site_of(descriptor_of(call));
    for (;;) { /* a pause may have begun during any wait */
        rigel_event event = next_delay(call);
        if (unlikely(event.serial)) {
            if (has_guards)
                guard_drop(body);
            return postpone_until(call, resume, event, false);
        }
        if (likely(!has_guards && guard_exempts(call->worker, body)))
            return RUNS_EXEMPT;
        if (!has_guards) {
            if (!can_postpone(call))
                guard_take_or_block(body);
            else if ((event = guard_take(site, body)).serial)
                return postpone_until(call, resume, event, true);
            has_guards = true;
        } else if (call->device >= 0 || is_current_on_host(body)) {
            guard_suspend_copies(body);
            return RUNS_GUARDED;
        } else {
            guard_drop(body);
            has_guards = false;
            if (can_postpone(call))
                return postpone_until(call, resume, fetch_to_host(site, body), false);
            fetch_to_host_or_block(body);
        }
    }
}

/* One of a reduction's partial results is the handle itself, whose copies may be stale. For that
 * one, STARPU_REDUX is a read and a write. */
static struct operand operand_in_use(const rigel_call *call, size_t index) {
    struct operand operand = descriptor_of(call)->operands[index];
    if ((operand.mode & STARPU_REDUX) && may_have_stale_copies(operand.handle) &&
        replica_of(operand.handle, call->device).buffer.ptr == call->data[index].ptr)
        operand.mode = STARPU_RW;
    return operand;
}

int refresh_buffers(const rigel_call *call, void **buffers) {
    int failure = 0;
    for (size_t i = 0; !failure && call->device >= 0 && i < call->count; i++) {
        struct operand operand = operand_in_use(call, i);
        failure = refresh_on_device(&operand, node_of(call->device), buffers[i]);
    }
    return failure;
}

int publish_and_drop_guards(const rigel_call *call, void **buffers, int failure) {
    struct guarded body = guarded_by(call);
    for (size_t i = 0; !failure && buffers && i < body.count; i++)
        if (operand_in_use(call, i).mode & STARPU_W)
            failure = publish_from_body(body.operands[i].handle, call, buffers[i]);
    guard_resume_copies(body);
    guard_drop(body);
    return failure;
}
