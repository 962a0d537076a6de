#include "api/children.h"

#include "api/entry.h"

#include <stdlib.h>

enum {
    MOST_PENDING = 2048 /* children, before a submit waits for half of them */
};

/* A body may ignore the status, and its task must not then succeed without the child. */
static COLD rigel_status refuse(struct running_body *body, rigel_status status, struct site site) {
    struct text why =
        text_of("the submit at %s was refused: %s", site_of(site).chars, status_message());
    struct text message = text_of("%s", status_message());
    if (body->frame) {
        struct cause *cause =
            cause_new(RIGEL_ETASK, "%s failed: %s", task_label(body->task).chars, why.chars);
        frame_fail(body->frame, cause);
        cause_drop(cause);
    } else {
        rigel_fail(why.chars);
    }
    return fail(status, "%s", message.chars);
}

/* A GPU body's work is only queued, so no child could take its place. */
static COLD rigel_status check_gpu_body(struct running_body *body, const struct request *request) {
    for (size_t i = 0; request->kind != TASK_HINT && i < request_count(request); i++) {
        const rigel_access *access = request_access(request, i);
        const struct handle *handle = handle_find(access->handle);
        if (!handle || access->mode == RIGEL_SCRATCH_SPACE ||
            !(holdings_overlap(body->task, handle) ||
              holdings_overlap_above(body->task, handle, &(const struct task *){NULL})))
            continue;
        fail(RIGEL_EINVAL,
             "a GPU body cannot have children on %s; submit from the task's callback, or set the "
             "codelet's .no_children",
             handle_label(handle).chars);
        return refuse(body, request_refuse(request, i, RIGEL_EINVAL), request->site);
    }
    return RIGEL_OK;
}

static COLD rigel_status refuse_too_deep(struct running_body *body, struct site site) {
    unsigned depth = load_relaxed(&body->frame->depth);
    if (depth > MOST_DEPTH)
        fail(RIGEL_ENOMEM,
             "the recursion is too deep, at %d generations; if this is a loop, set the codelet's "
             ".no_children",
             MOST_DEPTH);
    else
        fail(RIGEL_ENOMEM,
             "the recursion is too deep: after %u generations, the bodies that wait fill the "
             "worker's stack",
             depth);
    return refuse(body, RIGEL_ENOMEM, site);
}

/* The first access of each standing, or NO_INDEX. */
struct standings {
    size_t first[STANDING_EXCESS + 1];
};

static rigel_status resolve_all(struct frame *frame, const struct request *request, bool is_scratch,
                                rigel_access *accesses, struct standings *found) {
    for (size_t i = 0; i < request_count(request); i++) {
        rigel_access access = *request_access(request, i);
        if ((access.mode == RIGEL_SCRATCH_SPACE) != is_scratch)
            continue;
        struct use use;
        rigel_status status = shadows_resolve(frame, access, NULL, &use);
        if (!status)
            found->first[use.standing] = MIN(found->first[use.standing], i);
        if (status || use.standing == STANDING_EXCESS)
            return request_refuse(request, i, status ? status : RIGEL_EINVAL);
        accesses[i] = (rigel_access){handle_value(use.handle), access.mode};
    }
    return RIGEL_OK;
}

/* The body's own data is other data from here on, or its children could come to wait for a task
 * that follows their parent. */
static void disown(const struct frame *frame, const struct request *request) {
    for (size_t i = 0; i < request_count(request); i++) {
        struct handle *handle = handle_find(request_access(request, i)->handle);
        struct features *features = handle ? handle_root(handle)->features : NULL;
        if (features && features->registered_by == frame->serial)
            features->registered_by = 0;
    }
}

static COLD rigel_status refuse_mixture(struct running_body *body, const struct request *request,
                                        const struct standings *found) {
    size_t other = found->first[STANDING_OTHER];
    fail(RIGEL_EINVAL,
         "the task has data of its parent, %s, and also %s, which the parent does not list; add it "
         "to the parent's handles",
         task_label(body->task).chars,
         handle_label(handle_find(request_access(request, other)->handle)).chars);
    return refuse(body, request_refuse(request, other, RIGEL_EINVAL), request->site);
}

rigel_status children_adopt(struct running_body *body, struct request *request,
                            struct adoption *adoption) {
    assert_held(&graph.lock);
    size_t count = request_count(request);
    adoption->parent = NULL;
    adoption->accesses = count <= COUNT_OF(adoption->few)
                             ? adoption->few
                             : malloc(count * sizeof *adoption->accesses);
    if (running_body_is_on_gpu(body))
        return check_gpu_body(body, request);
    struct frame *frame = body->frame ? body->frame : children_open(body, &this_thread);
    if (!frame || !adoption->accesses)
        return fail(RIGEL_ENOMEM, "out of memory for a task's children");

    struct standings found = {{NO_INDEX, NO_INDEX, NO_INDEX, NO_INDEX}};
    rigel_status status = resolve_all(frame, request, false, adoption->accesses, &found);
    if (status)
        return found.first[STANDING_EXCESS] == NO_INDEX ? status
                                                        : refuse(body, status, request->site);
    if (found.first[STANDING_OTHER] != NO_INDEX && found.first[STANDING_HELD] != NO_INDEX)
        return refuse_mixture(body, request, &found);
    if (found.first[STANDING_OTHER] != NO_INDEX) {
        disown(frame, request);
        if (request->kind == TASK_BODY)
            children_note_outsider(body, request->site);
        return RIGEL_OK;
    }
    if (children_are_too_deep(frame, &this_thread))
        return refuse_too_deep(body, request->site);
    if ((status = resolve_all(frame, request, true, adoption->accesses, &found)))
        return status;
    if (request->after_count || found.first[STANDING_OWN] != NO_INDEX)
        frame->has_outside_edges = graph.has_outside_edges = true;
    adoption->parent = frame;
    request->data = adoption->accesses;
    request->more_data = adoption->accesses + request->data_count;
    return RIGEL_OK;
}

void adoption_end(struct adoption *adoption) {
    if (adoption->accesses != adoption->few)
        free(adoption->accesses);
}

/* A child that waits for an event may need the body to go on first. */
void children_throttle(struct running_body *body, struct caller *caller) {
    struct frame *frame = body->frame;
    if (frame_pending(frame) >= MOST_PENDING && !frame->has_outside_edges)
        execute_children(frame, caller, MOST_PENDING / 2);
    frame_publish(frame);
}

/* A handle that the body has registered over its parent's data has only shadows to wait for. The
 * unregister of any other keeps its place in that handle's own order. */
bool children_defer_end(struct deferred_end end, struct task **ready, rigel_status *status) {
    assert_held(&graph.lock);
    struct running_body *body = calling_body(&this_thread);
    struct handle *handle = body && !running_body_is_on_gpu(body) ? handle_find(end.handle) : NULL;
    struct frame *frame = !handle       ? NULL
                          : body->frame ? body->frame
                                        : children_open(body, &this_thread);
    if (!frame)
        return false;
    enum standing standing = shadows_standing(frame, handle);
    bool is_registered_here = handle->features && handle->features->registered_by == frame->serial;
    if (end.ends_view ? standing == STANDING_OTHER
                      : standing == STANDING_OWN || !is_registered_here)
        return false;
    end.site = entry_keep_site(end.site);
    end.is_own = standing == STANDING_OWN;
    if (!(*status = shadows_defer_end(frame, end)) && frame_pending(frame) == 0) {
        struct implicit_tasks implicit = implicit_begin(end.site);
        shadows_make_ends(frame, &implicit);
        *ready = implicit.ready;
    }
    return true;
}

static COLD rigel_status refuse_wait(const struct running_body *body) {
    if (!body)
        return fail(RIGEL_ESTATE, "only a task's body has children; %s",
                    this_thread.is_ours ? "a callback cannot wait"
                                        : "wait with rigel_wait_all, or for a scope or an event");
    if (running_body_is_on_gpu(body))
        return fail(RIGEL_ESTATE, "a GPU body has no children, and must not block");
    if (body->task->codelet->key.no_children)
        return fail(RIGEL_ESTATE, "the codelet has .no_children, so there are none to wait for");
    return fail(
        RIGEL_ESTATE,
        "the task submitted at %s is no child, since it has data that %s does not list; list "
        "that data there",
        site_of(body->outsider).chars, task_label(body->task).chars);
}

rigel_status children_wait(struct caller *caller) {
    struct running_body *body = calling_body(caller);
    if (unlikely(!body || running_body_is_on_gpu(body)))
        return refuse_wait(caller->body);
    struct frame *frame = body->frame;
    if (frame)
        execute_children(frame, caller, 0);
    const struct cause *cause = frame ? load_acquire(&frame->cause) : NULL;
    if (unlikely(cause)) {
        frame->is_spoiled = true;
        return fail(cause_status(cause), "%s", cause_message(cause));
    }
    return unlikely(body->outsider.line >= 0) ? refuse_wait(body) : RIGEL_OK;
}

/* A body that has timed out may still call this after shutdown, so it does not ask whether Rigel is
 * up. */
rigel_status rigel_wait_children_at(const char *file, int line) {
    ENTER_CALL;
    rigel_status status = likely(entered->body && entered->calls_entered == 1 &&
                                 load_acquire(&runtime_state) != RUNTIME_FORKED)
                              ? RIGEL_OK
                              : entry_check();
    return entry_return(status ? status : children_wait(entered), "rigel_wait_children", file,
                        line);
}
