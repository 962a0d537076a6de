/* Without sequential consistency, StarPU still keeps a body that writes a handle apart from every
 * other body on it. Rigel's order does not, so bodies lock such handles while they run. */
#ifndef RIGEL_STARPU_GUARD_H
#define RIGEL_STARPU_GUARD_H

#include "base/frame.h"
#include "base/packet.h"
#include "data/handle.h"

static inline bool needs_guard(const data_record *handle) {
    return handle_traits(handle) & (IS_LOOSE | IS_BYPASSED);
}

/* Locks those of the body's handles that need it and are not locked yet. */
void guards_take(struct frame *frame);
void guards_drop(struct frame *frame);

/* Before a task bypasses the handle's order. Says whether the calling body has the handle too. */
bool guard_for_bypass(data_record *handle);

#endif
