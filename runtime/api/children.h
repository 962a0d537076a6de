/* Decides whether what a body submits is its child, and gives it the handles for that. For the
 * body's thread, under the graph lock unless a function says otherwise. */
#ifndef RIGEL_API_CHILDREN_H
#define RIGEL_API_CHILDREN_H

#include "cpu/execute.h"
#include "graph/prepare.h"
#include "sched/children.h"
#include "sched/lineage.h"

/* The body that is calling, if it can have children; otherwise NULL. Needs no lock. */
static inline struct running_body *calling_body(const struct caller *caller) {
    struct running_body *body = caller->body;
    return body && !body->task->codelet->key.no_children ? body : NULL;
}

/* Call it before taking a lock for a body's submit. */
static inline void children_prepare(const struct running_body *body) {
    if (!body->frame && unlikely(lineage_is_due(body->task)))
        lineage_prune(body->task);
}

/* Whether a child of this frame would go beyond the limits of recursion. Needs no lock. */
static inline bool children_are_too_deep(const struct frame *frame, const struct caller *caller) {
    return (uintptr_t)__builtin_frame_address(0) < caller->stack_floor ||
           load_relaxed(&frame->depth) > MOST_DEPTH;
}

static inline void children_note_outsider(struct running_body *body, struct site site) {
    if (body->outsider.line < 0)
        body->outsider = (struct site){site.file, MAX(site.line, 0)};
}

/* A request's accesses, as a child has them. */
struct adoption {
    struct frame *parent; /* NULL if the request is no child's */
    rigel_access *accesses;
    rigel_access few[2 * RIGEL_INLINE_DATA];
};

/* Points the request at `adoption` if it is a child's. Whatever this returns, adoption_end must
 * follow, which needs no lock. */
rigel_status children_adopt(struct running_body *body, struct request *request,
                            struct adoption *adoption);
void adoption_end(struct adoption *adoption);

/* After a child's submit, with no lock held: runs descendants while too many are pending. */
void children_throttle(struct running_body *body, struct caller *caller);

static inline void children_throttle_if_due(struct running_body *body, struct caller *caller) {
    enum {
        COUNTED_EVERY = 1024
    };
    if (unlikely(body->frame->unjoined >= COUNTED_EVERY))
        children_throttle(body, caller);
}

/* For an unpartition or an unregister: puts it off if it must follow the body's children, and says
 * whether it did. Nodes that are ready then go into `*ready`. */
bool children_defer_end(struct deferred_end end, struct task **ready, rigel_status *status);

/* rigel_wait_children. Needs no lock. */
rigel_status children_wait(struct caller *caller);

#endif
