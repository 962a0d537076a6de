#include "profile/slices.h"

#include "data/history.h"
#include "trace/trace.h"

enum {
    LISTED_HANDLES = 16,
    HOLD_LANES = 64
};

/* Variants of word keys. Those of unnamed handles are their lines. */
enum {
    KEY_NAMED_HANDLE = 0xfffffe
};

static bool slices_are_on;

/* Holds overlap and end in any order, so each takes a lane that is free. Graph lock. */
static struct {
    uint32_t lane;
    bool is_taken;
} hold_lanes[HOLD_LANES];

rigel_status slices_open(void) {
    memset(hold_lanes, 0, sizeof hold_lanes);
    rigel_status status = lineage_open();
    slices_are_on = !status;
    return status;
}

void slices_close(void) {
    slices_are_on = false;
    lineage_close();
}

/* ---- Words ----------------------------------------------------------------------------------- */

static COLD uint32_t learn_handle(struct pen *pen, struct word_key key, struct handle *handle) {
    return pen_learn(pen, key, handle->name ? handle->name : handle_label(handle).chars, 0);
}

static COLD uint32_t learn_access(struct pen *pen, struct word_key key, uint32_t place,
                                  unsigned mode) {
    return pen_learn(pen, key, phrase_of("%u %s", place, mode ? access_name(mode) : "handle").chars,
                     0);
}

static ALWAYS_INLINE void list_handle(struct pen *pen, struct mark *mark, uint32_t place,
                                      unsigned mode, struct handle *handle) {
    handle = handle_origin(handle);
    struct word_key access = word_key(INTERNED_ANNOTATION_NAME, place << 8 | mode, 0);
    struct word_key label =
        handle->name ? word_key(INTERNED_WORD, handle_history(handle)->generation, KEY_NAMED_HANDLE)
                     : word_key(INTERNED_WORD, (uintptr_t)handle->file, (uint32_t)handle->line);
    uint32_t name = pen_recall(pen, access), word = pen_recall(pen, label);
    mark_word(mark, likely(name) ? name : learn_access(pen, access, place, mode),
              likely(word) ? word : learn_handle(pen, label, handle));
}

void slice_list_handle(struct pen *pen, struct mark *mark, uint32_t place, unsigned mode,
                       struct handle *handle) {
    list_handle(pen, mark, place, mode, handle);
}

static ALWAYS_INLINE void list_operands(struct pen *pen, struct mark *mark,
                                        const struct task *node) {
    for (uint32_t i = 0, count = MIN(node->operand_count, LISTED_HANDLES); i < count; i++)
        list_handle(pen, mark, i, operand_access(&node->operands[i]), node->operands[i].handle);
    if (unlikely(node->operand_count > LISTED_HANDLES))
        mark_number(mark, NOTE_MORE_HANDLES, node->operand_count - LISTED_HANDLES);
}

static ALWAYS_INLINE uint32_t codelet_word(struct pen *pen, const struct codelet *codelet) {
    struct word_key key = word_key(INTERNED_EVENT_NAME, (uintptr_t)codelet, 0);
    uint32_t word = pen_recall(pen, key);
    return likely(word) ? word : pen_learn(pen, key, codelet_name(codelet), 0);
}

/* ---- Nodes ----------------------------------------------------------------------------------- */

static ALWAYS_INLINE void name_task(struct pen *pen, struct mark *mark, const struct task *task,
                                    uint32_t lane) {
    mark_init(mark, MARK_BEGIN, lane);
    if (!pen_writes(pen))
        return;
    mark->category = CATEGORY_TASK;
    mark->name = codelet_word(pen, task->codelet);
    mark->site = pen_site(pen, task_site(task));
    mark_number(mark, NOTE_SERIAL, load_relaxed(&task->serial));
}

void slice_name_task(struct pen *pen, struct mark *mark, const struct task *task, uint32_t lane) {
    name_task(pen, mark, task, lane);
}

nanos slice_describe_task(struct pen *pen, struct mark *mark, const struct task *task,
                          uint32_t lane) {
    name_task(pen, mark, task, lane);
    if (pen_writes(pen))
        list_operands(pen, mark, task);
    return lineage_enter(task, pen, mark);
}

static struct phrase name_of(const struct task *node) {
    if (node->kind == TASK_HOLD)
        return phrase_of("hold %.120s", handle_label(node->operands[0].handle).chars);
    if (node->kind == TASK_EVENT)
        return phrase_of("signal %.120s", node->arg ? quoted(node->arg).chars : "an event");
    return phrase_of("%s", task_kind_name(node->kind));
}

/* The origin that it returns lacks only the end. */
static struct origin begin_node(struct pen *pen, const struct task *node, uint32_t lane) {
    struct mark mark;
    struct origin origin = {.lane = lane};
    if (node->kind == TASK_BODY) {
        origin.path = slice_describe_task(pen, &mark, node, lane);
    } else {
        mark_init(&mark, MARK_BEGIN, lane);
        if (pen_writes(pen)) {
            mark.category = node->kind == TASK_HOLD ? CATEGORY_HOLD : CATEGORY_RUNTIME;
            mark.name = pen_word(pen, INTERNED_EVENT_NAME, name_of(node).chars);
            mark.site = pen_site(pen, task_site(node));
            mark_number(&mark, NOTE_SERIAL, load_relaxed(&node->serial));
            list_operands(pen, &mark, node);
        }
        origin.path = lineage_enter(node, pen, &mark);
    }
    origin.end = pen_put(pen, &mark) + 2; /* for now */
    return origin;
}

void slice_pass(const struct task *node, const struct cause *cause) {
    /* A switch on one handle only parts two kinds of sharers. Arrows pass it by. */
    if (!slices_are_on || (node->kind == TASK_SWITCH && node->operand_count == 1))
        return;
    struct pen *pen = trace_take_pen();
    struct origin origin = begin_node(pen, node, trace_own_lane());
    enum word failure = node->kind == TASK_BODY ? OUTCOME_SKIPPED : OUTCOME_FAILED;
    origin.end = pen_end(pen, origin.lane, cause ? failure : OUTCOME_OK,
                         cause ? cause_message(cause) : NULL);
    trace_drop_pen(pen);
    lineage_leave(node, &origin);
}

void slice_late_failure(const struct task *task, const struct cause *cause) {
    if (!slices_are_on || !cause)
        return;
    struct pen *pen = trace_take_pen();
    struct mark mark;
    name_task(pen, &mark, task, trace_own_lane());
    mark.category = CATEGORY_RUNTIME;
    pen_put(pen, &mark);
    pen_end(pen, mark.lane, OUTCOME_FAILED, cause_message(cause));
    trace_drop_pen(pen);
}

/* ---- Holds ----------------------------------------------------------------------------------- */

void slice_begin_hold(struct task *hold) {
    if (!slices_are_on)
        return;
    unsigned place = 0;
    while (place < HOLD_LANES && hold_lanes[place].is_taken)
        place++;
    if (place == HOLD_LANES) {
        slice_pass(hold, NULL);
        return;
    }
    if (!hold_lanes[place].lane)
        hold_lanes[place].lane =
            trace_add_lane(place ? phrase_of("holds %u", place + 1).chars : "holds");
    hold_lanes[place].is_taken = true;
    struct pen *pen = trace_take_shared_pen();
    struct origin origin = begin_node(pen, hold, hold_lanes[place].lane);
    trace_drop_pen(pen);
    hold->extra.hold.lane = place + 1;
    hold->extra.hold.path = origin.path;
    lineage_leave(hold, &origin); /* if it is weakened, readers follow before it ends */
}

void slice_end_hold(const struct task *hold) {
    if (!hold->extra.hold.lane)
        return;
    unsigned place = hold->extra.hold.lane - 1;
    hold_lanes[place].is_taken = false;
    struct origin origin = {.lane = hold_lanes[place].lane, .path = hold->extra.hold.path};
    struct pen *pen = trace_take_shared_pen();
    origin.end = pen_end(pen, origin.lane, NO_WORD, NULL);
    trace_drop_pen(pen);
    lineage_leave(hold, &origin);
}

/* ---- Waits ----------------------------------------------------------------------------------- */

void slice_begin_wait(const struct waiter *waiter) {
    if (!settings.trace)
        return;
    struct pen *pen = trace_take_pen();
    struct mark mark;
    mark_init(&mark, MARK_BEGIN, trace_own_lane());
    mark.category = CATEGORY_WAIT;
    mark.name = pen_word(pen, INTERNED_EVENT_NAME,
                         phrase_of("%.100s%s", waiter->call,
                                   waiter->kind == WAIT_WINDOW ? ": the window is full" : "")
                             .chars);
    mark.site = pen_site(pen, waiter->site);
    if (waiter->kind == WAIT_NODE && waiter->node->kind == TASK_HOLD)
        list_operands(pen, &mark, waiter->node);
    pen_put(pen, &mark);
    trace_drop_pen(pen);
}

void slice_end_wait(rigel_status status) {
    if (!settings.trace)
        return;
    struct pen *pen = trace_take_pen();
    pen_end(pen, trace_own_lane(), status ? OUTCOME_FAILED : NO_WORD,
            status ? status_message() : NULL);
    trace_drop_pen(pen);
}
