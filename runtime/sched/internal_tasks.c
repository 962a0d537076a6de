#include "sched/internal_tasks.h"

#include "base/user_code.h"
#include "data/coherence.h"
#include "data/pinned.h"
#include "data/scratch.h"
#include "data/spans.h"
#include "graph/frame.h"
#include "graph/implicit.h"
#include "profile/slices.h"

#include <stdlib.h>

struct task *internal_task_end(struct task *node) {
    task_mark_finished(node);
    struct task *ready = order_release(node);
    struct accounts accounts = accounts_of(node);
    slot_free(node);
    struct task *parent = accounts_settle(accounts);
    if (parent)
        task_push(&ready, parent);
    return ready;
}

static void destroy_view(struct view *view) {
    for (size_t i = 0; i < view->count; i++)
        handle_destroy(view->pieces[i]);
    cause_drop(view->gap_poison);
    free(view);
}

void handle_destroy(struct handle *handle) {
    graph_lock(); /* whoever submitted the end may still be marking the pieces */
    struct view *views = NULL;
    for (struct view *view; (view = first_view(handle)); views = view) {
        view_unlink(view);
        view->next = views;
    }
    /* From here on no call finds the handle, or gets to its views through a piece that is left. */
    handle->generation = 0;
    if (handle->features)
        graph_note_settled(handle->features);
    graph_unlock();
    for (struct view *next; views; views = next) {
        next = views->next;
        destroy_view(views);
    }
    data_destroy(handle);
    pinned_count_user(handle, false);
    graph_lock();
    const struct features *features = handle->features;
    void (*ended)(void *) = features ? features->ended : NULL;
    void *arg = features ? features->ended_arg : NULL;
    const char *file = handle->file;
    spans_remove(handle);
    order_forget(handle, &common_readers);
    family_forget(handle);
    handle_free(handle);
    graph_unlock();
    if (ended)
        user_code_notify((struct user_code){"the end callback of the handle of", file}, ended, arg);
}

static bool claim_or_park(struct task *node, struct operand *operands, size_t count,
                          enum host_purpose purpose) {
    return data_claim_on_host(&(struct claim){.operands = operands,
                                              .count = count,
                                              .parked = &node->parked,
                                              .cause = &node->extra.cause},
                              purpose) == CLAIM_DONE;
}

/* Carries poison across a switch, in the direction that the data takes. */
static void pass_poison(struct task *node, const struct switch_plan *plan) {
    struct cause **cause = &node->extra.cause;
    if (plan->kind == SWITCH_SHARES)
        data_inherit_poison(node->operands, plan->sources, cause);
    if (plan->kind == SWITCH_SHARES && *cause)
        data_record(node->operands + plan->sources, node->operand_count - plan->sources, cause);
    if (plan->kind == SWITCH_GATHERS && !*cause && plan->view->gap_poison)
        *cause = cause_keep(plan->view->gap_poison);
    if (plan->kind == SWITCH_GATHERS || plan->kind == SWITCH_OPENS)
        data_record(node->operands, node->operand_count, cause);
    if (plan->kind == SWITCH_OPENS && plan->view->leaves_gaps) {
        cause_drop(plan->view->gap_poison);
        plan->view->gap_poison = *cause ? cause_keep(*cause) : NULL;
    }
}

/* Nothing waits for a piece after the switch that closes it, so the switch also waits for the
 * piece's scratch copies. Like the other do_ functions, it returns false if the node was parked. */
static bool do_switch(struct task *node) {
    const struct switch_plan *plan = node->arg;
    bool only_orders = node->operand_count == 1 && !node->operands->mode;
    if (!only_orders && !claim_or_park(node, node->operands, node->operand_count,
                                       plan->kind == SWITCH_SHARES ? TO_MOVE_TO_BUFFERS : TO_MOVE))
        return false;
    bool is_seized = false;
    bool closes = plan->kind == SWITCH_CLOSES || plan->kind == SWITCH_DESTROYS;
    for (size_t i = 0; closes && i < plan->view->count; i++) {
        struct cause *seizure = NULL;
        enum claim_result result = data_settle(plan->view->pieces[i], &node->parked, &seizure);
        if (result == CLAIM_PARKED)
            return false;
        is_seized = is_seized || result == CLAIM_NEVER;
        cause_drop(seizure);
    }
    pass_poison(node, plan);
    slice_pass(node, node->extra.cause);
    if (plan->kind == SWITCH_DESTROYS && !is_seized && !node->extra.cause) {
        destroy_view(plan->view);
    } else if (plan->kind == SWITCH_DESTROYS) {
        graph_lock();
        /* A task that timed out still has a piece, so the view stays until its whole ends. */
        view_link(plan->view);
        graph_unlock();
    }
    return true;
}

static bool do_unregister(struct task *node) {
    struct handle *handle = node->operands[0].handle;
    enum claim_result result = data_claim_last(handle, node->operands[0].mode & RIGEL_READ,
                                               &node->parked, &node->extra.cause);
    if (result == CLAIM_PARKED)
        return false;
    /* The end of a shadow is the last chance to tell the parent that its data is lost. */
    if (node->extra.cause && (!node->extra.is_implicit || node->is_child))
        node_report_failure(node, node->extra.cause);
    if (result == CLAIM_DONE) /* otherwise it is seized, and shutdown deals with it */
        handle_destroy(handle);
    return true;
}

/* The claim passes over the cells that have no value, and the record counts all as written. */
static bool do_fill(struct task *node) {
    if (!claim_or_park(node, node->operands, 1, TO_MOVE))
        return false;
    data_record(node->operands, 1, &node->extra.cause);
    return true;
}

static bool is_done(struct task *node) {
    switch (node->kind) {
    case TASK_DISCARD: data_discard(node->operands[0].handle); return true;
    case TASK_FILL: return do_fill(node);
    case TASK_HINT: return claim_or_park(node, node->operands, 1, TO_USE);
    case TASK_SWITCH: return do_switch(node);
    default: return do_unregister(node);
    }
}

struct task *internal_task_run(struct task *node) {
    assert_no_lock_held();
    task_mark_fetching(node);
    return is_done(node) ? internal_task_end(node) : NULL;
}
