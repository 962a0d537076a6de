#include "api/unload.h"

#include "api/entry.h"
#include "api/wait.h"
#include "data/custom.h"
#include "graph/locals.h"
#include "graph/reduction.h"

/* ---- Tasks and holds ------------------------------------------------------------------------- */

static bool runs_code_in(const struct task *node, const struct waiter *waiter) {
    const struct loaded_range *range = waiter->context;
    if (node->kind == TASK_HOLD)
        return range_holds(*range, (uintptr_t)node->extra.hold.callback);
    return node->kind == TASK_BODY && (codelet_lies_in(node->codelet, *range) ||
                                       range_holds(*range, (uintptr_t)node->extra.callback));
}

static void release_at_once(void *arg, rigel_status status, const rigel_buffer *buffer) {
    const struct handle *handle = arg;
    (void)buffer;
    if (!status)
        rigel_release_at(handle_value(handle), NULL, 0);
}

/* Takes the library's callbacks out of the nodes that are left, which are blocked and so stand
 * still. task_extra also puts each task on the slow path, where it finds that its codelet is
 * gone. */
static void disarm_blocked_nodes(const struct waiter *waiter, struct loaded_range range) {
    EACH_NODE (node) {
        if (!task_is_work(node) || !runs_code_in(node, waiter))
            continue;
        struct task_extra *extra = task_extra(node);
        if (node->kind == TASK_HOLD) {
            extra->hold.callback = release_at_once;
            extra->callback_arg = node->operands[0].handle;
        } else if (range_holds(range, (uintptr_t)extra->callback)) {
            extra->callback = NULL;
        }
    }
}

/* ---- Handles --------------------------------------------------------------------------------- */

static struct reduction *reduction_in(const struct handle *handle, struct loaded_range range) {
    struct reduction *reduction = reduction_of(handle);
    const struct reduction_methods *methods =
        reduction && !reduction->methods.builtin.type ? &reduction->methods : NULL;
    return methods && (range_holds(range, (uintptr_t)methods->identity) ||
                       range_holds(range, (uintptr_t)methods->combine) ||
                       codelet_lies_in(methods->start, range) ||
                       codelet_lies_in(methods->merge, range))
               ? reduction
               : NULL;
}

static struct custom *layout_in(const struct handle *handle, struct loaded_range range) {
    struct custom *custom = handle_custom(handle);
    return custom && range_holds(range, (uintptr_t)custom->layout.used) ? custom : NULL;
}

/* Merges the partial results of the library's reductions, and says whether it has any reduction. A
 * merge that cannot be made now fails later. */
static bool merge_reductions(struct loaded_range range) {
    struct implicit_tasks implicit = implicit_begin((struct site){0});
    bool has_any = false;
    EACH_HANDLE (handle) {
        if (!reduction_in(handle, range))
            continue;
        has_any = true;
        if (!handle->order.closing)
            sharing_end(&implicit, handle);
    }
    entry_dispatch_implicit(&implicit);
    return has_any;
}

static void forget_functions_of_handles(struct loaded_range range) {
    EACH_HANDLE (handle) {
        if (reduction_in(handle, range))
            atomic_store(&reduction_in(handle, range)->is_unloaded, true);
        if (layout_in(handle, range))
            atomic_store(&layout_in(handle, range)->is_unloaded, true);
    }
}

void unload_library(struct loaded_range range) {
    if (entry_lock())
        return;
    atomic_fetch_add(&graph.finishing_calls, 1); /* holds off a shutdown */
    /* Anybody's task may call a reduction's functions, so if the library has one, wait for all. */
    struct waiter waiter = {.kind = WAIT_SOME, .call = "dlclose", .context = &range};
    if (merge_reductions(range))
        waiter.before = graph.last_serial + 1;
    else
        waiter.selects = runs_code_in;
    bool are_idle = !this_thread.is_ours && wait_for_unblocked(&waiter) == RIGEL_OK;
    if (are_idle && !waiter.selects) { /* and then for what its own tasks have submitted */
        waiter = (struct waiter){
            .kind = WAIT_SOME, .call = "dlclose", .selects = runs_code_in, .context = &range};
        are_idle = wait_for_unblocked(&waiter) == RIGEL_OK;
    }
    if (are_idle)
        disarm_blocked_nodes(&waiter, range);
    forget_functions_of_handles(range);
    submitters_forget(range);
    codelets_forget(range);
    graph_unlock();
    if (are_idle)
        loader_wait_for_callers();
    locals_forget(range, are_idle);
    atomic_fetch_sub(&graph.finishing_calls, 1);
}
