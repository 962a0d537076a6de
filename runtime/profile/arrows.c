/* A viewer draws an arrow between consecutive slices that carry the same id, which Perfetto calls a
 * flow. A slice is written before its successors are known, so it cannot name them. Instead each
 * handle has a few flows: a writer carries as many as there were readers before it, and each reader
 * takes up the next one. That leads from a writer to each of its readers, and from each of them to
 * the next writer.
 *
 * A reader that finds no flow left starts a new one, by adding an instant to the writer's slice. */
#include "profile/arrows.h"

#include "base/arena.h"

enum {
    REMEMBERED_EVENTS = 1 << 16
};

/* Where the latest nodes that have an event ended, by serial modulo REMEMBERED_EVENTS. A task that
 * waits for an event gets its arrow from here. */
static struct {
    struct lock lock;
    struct ended_event {
        uint64_t serial;
        struct ending ending;
    } * at;
} events;

static bool measures_paths;

/* What arrows_enter has found so far. */
struct predecessors {
    struct trace_writer *writer;
    struct trace_event *event;
    nanos path;
    uint64_t not_drawn;
};

rigel_status arrows_open(void) {
    measures_paths = settings.stats;
    return ARENA_ALLOC(events.at, REMEMBERED_EVENTS);
}

/* Commuting writes exclude each other, so they are shown in the order that they took. */
static inline bool is_writer(const struct operand *operand) {
    return operand->rank == RANK_EXCLUSIVE ||
           (operand->role == RIGEL_COMMUTING_WRITE && operand->rank != RANK_NONE);
}

static inline void add_predecessor(struct predecessors *predecessors, nanos end, nanos path) {
    predecessors->event->not_before = MAX(predecessors->event->not_before, end);
    predecessors->path = MAX(predecessors->path, path);
}

/* Starts an arrow in a slice that is already written, by an instant just before its end. */
static NEVER_INLINE void start_arrow(struct trace_writer *writer, uint64_t arrow, uint32_t lane,
                                     nanos end) {
    struct trace_event event;
    trace_event_init(&event, INSTANT, lane);
    event.category = CATEGORY_RUNTIME;
    event.name = NAME_ARROW;
    event.arrows[event.arrow_count++] = arrow;
    writer_put_at(writer, &event, end - 1);
}

/* Puts the handle's flow number `flow` on the slice. False if the handle or the slice has no room
 * for it. The last writer carried the flows below `width`. Any other starts afresh, with a new
 * `turn` in its id, so that no arrow comes from an older slice. */
static ALWAYS_INLINE bool take_flow(struct predecessors *predecessors, struct history *history,
                                    uint32_t flow) {
    if (unlikely(flow >= FLOWS || predecessors->event->arrow_count == MOST_ARROWS)) {
        predecessors->not_drawn++;
        return false;
    }
    uint8_t turn = load_relaxed(&history->turns[flow]);
    bool is_new = flow >= load_relaxed(&history->width);
    if (is_new)
        store_relaxed(&history->turns[flow], ++turn);
    uint64_t arrow = trace_unique((uint64_t)history->generation << 16 | flow << 8 | turn);
    predecessors->event->arrows[predecessors->event->arrow_count++] = arrow;
    if (is_new && load_relaxed(&history->writer_lane))
        start_arrow(predecessors->writer, arrow, load_relaxed(&history->writer_lane),
                    load_relaxed(&history->written_at));
    return true;
}

static inline void enter_as_writer(struct predecessors *predecessors, struct history *history) {
    uint32_t readers = load_relaxed(&history->reader_count), width = 0;
    if (readers == 0) {
        width = take_flow(predecessors, history, 0);
    } else {
        add_predecessor(predecessors, load_relaxed(&history->read_until),
                        load_relaxed(&history->reader_path));
        store_relaxed(&history->width, FLOWS); /* the readers have started what was missing */
        while (width < readers && take_flow(predecessors, history, width))
            width++;
        predecessors->not_drawn += width < readers ? readers - width - 1 : 0;
        store_relaxed(&history->reader_count, 0);
    }
    store_relaxed(&history->width, (uint8_t)width);
}

/* Draws the arrow from a node that is remembered. False if it is not, or there is no room. */
static bool enter_after(struct predecessors *predecessors, const struct task *node,
                        uint64_t serial) {
    lock_take(&events.lock);
    struct ended_event ended = events.at[serial % REMEMBERED_EVENTS];
    lock_drop(&events.lock);
    if (ended.serial == serial)
        add_predecessor(predecessors, ended.ending.end, ended.ending.path);
    struct trace_event *event = predecessors->event;
    if (ended.serial != serial || event->arrow_count == MOST_ARROWS)
        return false;
    /* Bit 62 keeps these ids apart from those of the handles' flows. */
    uint64_t arrow =
        trace_unique(1ULL << 62 | (load_relaxed(&node->serial) * MOST_ARROWS + event->arrow_count));
    event->arrows[event->arrow_count++] = arrow;
    start_arrow(predecessors->writer, arrow, ended.ending.lane, ended.ending.end);
    return true;
}

static NEVER_INLINE void enter_after_events(struct predecessors *predecessors,
                                            const struct task *node) {
    for (uint64_t i = 0; i < node->extra.after_count; i++)
        if (node->extra.after[i].serial)
            predecessors->not_drawn +=
                !enter_after(predecessors, node, node->extra.after[i].serial);
}

/* The nodes on a handle may still be on a device when a later join passes, so each takes only the
 * arrows from before itself. A join that finds no free place drops the rest. */
void arrows_pass_join(const struct task *join) {
    struct history *history = handle_history(join->operands->handle);
    for (uint32_t i = 0, place = 0; i < join->extra.after_count && place < OWED_ARROWS; place++)
        i += atomic_compare_exchange_strong(&history->owed[place], &(uint64_t){0},
                                            join->extra.after[i].serial);
    store_relaxed(&history->is_owed, true);
}

static NEVER_INLINE void enter_owed(struct predecessors *predecessors, const struct task *node,
                                    struct history *history) {
    for (size_t place = 0; place < OWED_ARROWS; place++) {
        uint64_t serial = load_relaxed(&history->owed[place]);
        if (serial && serial < load_relaxed(&node->serial) &&
            atomic_compare_exchange_strong(&history->owed[place], &serial, 0))
            predecessors->not_drawn += !enter_after(predecessors, node, serial);
    }
}

nanos arrows_enter(const struct task *node, struct trace_writer *writer,
                   struct trace_event *event) {
    struct predecessors predecessors = {.writer = writer, .event = event};
    if (unlikely(node->is_child) && measures_paths)
        predecessors.path = node->path_at_submit;
    for (size_t i = 0; i < node->operand_count; i++) {
        const struct operand *operand = &node->operands[i];
        if (unlikely(operand->rank == RANK_NONE))
            continue;
        struct history *history = handle_history(handle_origin(operand->handle));
        add_predecessor(&predecessors, load_relaxed(&history->written_at),
                        load_relaxed(&history->writer_path));
        if (unlikely(load_relaxed(&history->is_owed)) && node->kind != TASK_SWITCH)
            enter_owed(&predecessors, node, history);
        if (is_writer(operand))
            enter_as_writer(&predecessors, history);
        else
            take_flow(&predecessors, history,
                      atomic_fetch_add_explicit(&history->reader_count, 1, memory_order_relaxed));
    }
    if (unlikely(node->special))
        enter_after_events(&predecessors, node);
    if (unlikely(predecessors.not_drawn))
        annotate_number(event, KEY_MORE_ARROWS, predecessors.not_drawn);
    return predecessors.path;
}

static void remember_event(const struct task *node, const struct ending *ending) {
    uint64_t serial = load_relaxed(&node->serial);
    LOCK_SCOPE(&events.lock);
    events.at[serial % REMEMBERED_EVENTS] = (struct ended_event){serial, *ending};
}

static inline void lengthen(_Atomic nanos *longest, nanos path) {
    nanos known = load_relaxed(longest);
    while (measures_paths && path > known &&
           !atomic_compare_exchange_weak_explicit(longest, &known, path, memory_order_relaxed,
                                                  memory_order_relaxed)) {
    }
}

static inline void leave_as_reader(struct history *history, const struct ending *ending) {
    /* Readers race here. A lost update is harmless: `read_until` only keeps the next writer's slice
     * from starting too early, which the clocks nearly always ensure by themselves. */
    if (ending->end > load_relaxed(&history->read_until))
        store_relaxed(&history->read_until, ending->end);
    lengthen(&history->reader_path, ending->path);
}

void arrows_leave(const struct task *node, const struct ending *ending) {
    for (size_t i = 0; i < node->operand_count; i++) {
        const struct operand *operand = &node->operands[i];
        struct history *history = handle_history(handle_origin(operand->handle));
        if (is_writer(operand)) {
            store_relaxed(&history->written_at, ending->end);
            store_relaxed(&history->writer_path, ending->path);
            store_relaxed(&history->writer_lane, ending->lane);
        } else if (operand->rank != RANK_NONE) {
            leave_as_reader(history, ending);
        }
    }
    if (unlikely(node->special && (node->extra.has_event || node->extra.may_be_followed ||
                                   node->kind != TASK_BODY || node->extra.is_implicit)))
        remember_event(node, ending);
    /* A task that timed out has signalled its event long ago. */
    if (unlikely(node->special && node->extra.signals) && !task_has_timed_out(node))
        remember_event(node->extra.signals, ending);
    if (unlikely(node->is_child) && !task_has_timed_out(node))
        lengthen(&node->parent->path, ending->path);
}

nanos arrows_return_from_parent(struct frame *frame, nanos path) {
    if (!measures_paths)
        return path;
    if (frame_pending(frame) == 0) {
        nanos joined = atomic_exchange(&frame->path, 0);
        return MAX(path, joined);
    }
    /* Off the fast path, the task is sure to end through children_end. */
    if (!task_has_timed_out(frame->task))
        task_extra(frame->task);
    lengthen(&frame->path, path);
    return path;
}

static void lengthen_event(const struct task *node, nanos path) {
    uint64_t serial = load_relaxed(&node->serial);
    LOCK_SCOPE(&events.lock);
    struct ended_event *ended = &events.at[serial % REMEMBERED_EVENTS];
    if (ended->serial == serial)
        ended->ending.path = MAX(ended->ending.path, path);
}

void arrows_end_parent(struct frame *frame) {
    const struct task *task = frame->task;
    nanos path = atomic_exchange(&frame->path, 0);
    /* A simulated stream waits for the children within its task's measured time. */
    if (task_has_timed_out(task) || (task->special && task->extra.device))
        return;
    for (size_t i = 0; i < task->operand_count; i++) {
        const struct operand *operand = &task->operands[i];
        struct history *history = handle_history(handle_origin(operand->handle));
        if (operand->rank != RANK_NONE)
            lengthen(is_writer(operand) ? &history->writer_path : &history->reader_path, path);
    }
    lengthen_event(task, path);
    if (task->special && task->extra.signals)
        lengthen_event(task->extra.signals, path);
    if (task->is_child)
        lengthen(&task->parent->path, path);
}
