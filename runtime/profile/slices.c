#include "profile/slices.h"

#include "graph/frame.h"
#include "trace/trace.h"

enum {
    LISTED_HANDLES = 16,
    HOLD_LANES = 64
};

/* The variant in a named handle's string key. An unnamed handle's variant is its line number. */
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
    rigel_status status = arrows_open();
    slices_are_on = !status;
    return status;
}

void slices_close(void) {
    slices_are_on = false;
}

/* ---- Strings --------------------------------------------------------------------------------- */

static COLD uint32_t intern_handle(struct trace_writer *writer, struct string_key key,
                                   struct handle *handle) {
    return writer_intern(writer, key, handle->name ? handle->name : handle_label(handle).chars, 0);
}

static COLD uint32_t intern_access(struct trace_writer *writer, struct string_key key,
                                   uint32_t place, unsigned mode) {
    return writer_intern(writer, key,
                         phrase_of("%u %s", place, mode ? access_name(mode) : "handle").chars, 0);
}

ALWAYS_INLINE void slice_list_handle(struct trace_writer *writer, struct trace_event *event,
                                     uint32_t place, unsigned mode, struct handle *handle) {
    handle = handle_origin(handle);
    struct string_key access = string_key(INTERNED_ANNOTATION_NAME, place << 8 | mode, 0);
    struct string_key label =
        handle->name
            ? string_key(INTERNED_STRING, handle_history(handle)->generation, KEY_NAMED_HANDLE)
            : string_key(INTERNED_STRING, (uintptr_t)handle->file, (uint32_t)handle->line);
    uint32_t name = writer_look_up(writer, access), string_id = writer_look_up(writer, label);
    annotate_string(event, likely(name) ? name : intern_access(writer, access, place, mode),
                    likely(string_id) ? string_id : intern_handle(writer, label, handle));
}

static ALWAYS_INLINE void list_operands(struct trace_writer *writer, struct trace_event *event,
                                        const struct task *node) {
    for (uint32_t i = 0, count = MIN(node->operand_count, LISTED_HANDLES); i < count; i++)
        slice_list_handle(writer, event, i, operand_access(&node->operands[i]),
                          node->operands[i].handle);
    if (unlikely(node->operand_count > LISTED_HANDLES))
        annotate_number(event, KEY_MORE_HANDLES, node->operand_count - LISTED_HANDLES);
}

static ALWAYS_INLINE uint32_t intern_codelet(struct trace_writer *writer,
                                             const struct codelet *codelet) {
    struct string_key key = string_key(INTERNED_EVENT_NAME, (uintptr_t)codelet, 0);
    uint32_t string_id = writer_look_up(writer, key);
    return likely(string_id) ? string_id : writer_intern(writer, key, codelet_name(codelet), 0);
}

/* ---- Nodes ----------------------------------------------------------------------------------- */

ALWAYS_INLINE void slice_name_task(struct trace_writer *writer, struct trace_event *event,
                                   const struct task *task, uint32_t lane) {
    trace_event_init(event, SLICE_BEGIN, lane);
    if (!writer_writes(writer))
        return;
    event->category =
        unlikely(task->special) && task->extra.is_implicit ? CATEGORY_RUNTIME : CATEGORY_TASK;
    event->name = intern_codelet(writer, task->codelet);
    event->site = writer_site(writer, task_site(task));
    annotate_number(event, KEY_SERIAL, load_relaxed(&task->serial));
    if (unlikely(task->is_child))
        annotate_number(event, KEY_PARENT, task->parent->serial);
}

nanos slice_describe_task(struct trace_writer *writer, struct trace_event *event,
                          const struct task *task, uint32_t lane) {
    slice_name_task(writer, event, task, lane);
    if (writer_writes(writer))
        list_operands(writer, event, task);
    return arrows_enter(task, writer, event);
}

static struct phrase name_of(const struct task *node) {
    if (node->kind == TASK_HOLD)
        return phrase_of("hold %.120s", handle_label(node->operands[0].handle).chars);
    if (node->kind == TASK_EVENT)
        return phrase_of("signal %.120s", node->arg ? quoted(node->arg).chars : "an event");
    return phrase_of("%s", task_kind_name(node->kind));
}

/* Writes the begin of a node's slice. The `end` that it returns is provisional: just after the
 * begin. */
static struct ending begin_node(struct trace_writer *writer, const struct task *node,
                                uint32_t lane) {
    struct trace_event event;
    struct ending ending = {.lane = lane};
    if (node->kind == TASK_BODY) {
        ending.path = slice_describe_task(writer, &event, node, lane);
    } else {
        trace_event_init(&event, SLICE_BEGIN, lane);
        if (writer_writes(writer)) {
            event.category = node->kind == TASK_HOLD ? CATEGORY_HOLD : CATEGORY_RUNTIME;
            event.name = writer_intern_text(writer, INTERNED_EVENT_NAME, name_of(node).chars);
            event.site = writer_site(writer, task_site(node));
            annotate_number(&event, KEY_SERIAL, load_relaxed(&node->serial));
            list_operands(writer, &event, node);
        }
        ending.path = arrows_enter(node, writer, &event);
    }
    /* The earliest time that writer_now can give next. */
    ending.end = writer_put(writer, &event) + 2;
    return ending;
}

void slice_pass(const struct task *node, const struct cause *cause) {
    if (!slices_are_on)
        return;
    if (node->kind == TASK_SWITCH && node->operand_count == 1) {
        if (node->extra.after_count)
            arrows_pass_join(node);
        return;
    }
    struct trace_writer *writer = trace_take_writer();
    struct ending ending = begin_node(writer, node, trace_own_lane());
    enum fixed_string failure = node->kind == TASK_BODY ? OUTCOME_SKIPPED : OUTCOME_FAILED;
    ending.end = writer_end(writer, ending.lane, cause ? failure : OUTCOME_OK,
                            cause ? cause_message(cause) : NULL);
    trace_drop_writer(writer);
    arrows_leave(node, &ending);
}

void slice_late_failure(const struct task *task, const struct cause *cause) {
    if (!slices_are_on || !cause)
        return;
    struct trace_writer *writer = trace_take_writer();
    struct trace_event event;
    slice_name_task(writer, &event, task, trace_own_lane());
    event.category = CATEGORY_RUNTIME;
    writer_put(writer, &event);
    writer_end(writer, event.lane, OUTCOME_FAILED, cause_message(cause));
    trace_drop_writer(writer);
}

/* ---- Holds ----------------------------------------------------------------------------------- */

void slice_begin_hold(struct task *hold) {
    assert_held(&graph.lock);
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
    struct trace_writer *writer = trace_take_shared_writer();
    struct ending ending = begin_node(writer, hold, hold_lanes[place].lane);
    trace_drop_writer(writer);
    hold->extra.hold.lane = place + 1;
    hold->extra.hold.path = ending.path;
    arrows_leave(hold, &ending); /* readers may follow before a weakened hold ends */
}

void slice_end_hold(const struct task *hold) {
    assert_held(&graph.lock);
    if (!hold->extra.hold.lane)
        return;
    unsigned place = hold->extra.hold.lane - 1;
    hold_lanes[place].is_taken = false;
    struct ending ending = {.lane = hold_lanes[place].lane, .path = hold->extra.hold.path};
    struct trace_writer *writer = trace_take_shared_writer();
    ending.end = writer_end(writer, ending.lane, NO_STRING, NULL);
    trace_drop_writer(writer);
    arrows_leave(hold, &ending);
}

/* ---- Waits ----------------------------------------------------------------------------------- */

void slice_begin_wait(const struct waiter *waiter) {
    assert_held(&graph.lock);
    if (!settings.trace)
        return;
    struct trace_writer *writer = trace_take_writer();
    struct trace_event event;
    trace_event_init(&event, SLICE_BEGIN, trace_own_lane());
    event.category = CATEGORY_WAIT;
    event.name =
        writer_intern_text(writer, INTERNED_EVENT_NAME,
                           phrase_of("%.100s%s", waiter->call,
                                     waiter->kind == WAIT_WINDOW ? ": the window is full" : "")
                               .chars);
    event.site = writer_site(writer, waiter->site);
    if (waiter->kind == WAIT_NODE && waiter->node->kind == TASK_HOLD)
        list_operands(writer, &event, waiter->node);
    writer_put(writer, &event);
    trace_drop_writer(writer);
}
