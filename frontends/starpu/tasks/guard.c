#include "tasks/guard.h"

/* STARPU_R, STARPU_W, both, or 0 if the body has only a private copy. */
static unsigned access_to(const struct frame *frame, const data_record *handle) {
    unsigned mode = 0;
    for (size_t i = 0; i < frame->call->count; i++)
        if (frame->packet->operands[i].handle == handle)
            mode |= frame->packet->operands[i].mode & STARPU_RW;
    return mode;
}

static bool is_taken(const struct frame *frame, const data_record *handle) {
    for (size_t i = 0; i < frame->guard_count; i++)
        if (frame->guards[i] == handle)
            return true;
    return false;
}

static int by_address(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)(*(data_record *const *)a);
    uintptr_t right = (uintptr_t)(*(data_record *const *)b);
    return (left > right) - (left < right);
}

/* In the order of their addresses, so that two bodies cannot wait for each other. */
void guards_take(struct frame *frame) {
    size_t first = frame->guard_count;
    if (!frame->guards)
        frame->guards = allocate(frame->call->count, sizeof *frame->guards);
    for (size_t i = 0; i < frame->call->count; i++) {
        const struct operand *operand = &frame->packet->operands[i];
        if (needs_guard(operand->handle) && (operand->mode & STARPU_RW) &&
            !is_taken(frame, operand->handle))
            frame->guards[frame->guard_count++] = operand->handle;
    }
    qsort(frame->guards + first, frame->guard_count - first, sizeof *frame->guards, by_address);
    for (size_t i = first; i < frame->guard_count; i++) {
        if (access_to(frame, frame->guards[i]) & STARPU_W)
            pthread_rwlock_wrlock(&frame->guards[i]->guard);
        else
            pthread_rwlock_rdlock(&frame->guards[i]->guard);
    }
}

void guards_drop(struct frame *frame) {
    while (frame->guard_count)
        pthread_rwlock_unlock(&frame->guards[--frame->guard_count]->guard);
    free(frame->guards);
    frame->guards = NULL;
}

bool guard_for_bypass(data_record *handle) {
    atomic_fetch_or(&handle->traits, IS_BYPASSED);
    bool is_shared = this_frame && this_frame->packet && access_to(this_frame, handle);
    if (is_shared)
        guards_take(this_frame);
    return is_shared;
}
