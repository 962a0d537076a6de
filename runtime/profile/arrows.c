/* A viewer draws an arrow between consecutive slices that carry the same number, and a slice is
 * written before its successors are known. So arrows run along strands: each handle has a few, a
 * writer carries as many as there were readers before it, and each reader takes up the next. That
 * leads from a writer to each of its readers, and from each of them to the next writer.
 *
 * A reader that finds no strand left starts a new one, by adding an instant to the writer's slice.
 */
#include "profile/arrows.h"

#include "base/arena.h"

enum {
    REMEMBERED_EVENTS = 1 << 16
};

/* The latest nodes with an event to have ended, by serial modulo the size. */
static struct {
    struct lock lock;
    struct ended_event {
        uint64_t serial;
        struct origin origin;
    } * at;
} events;

static bool measures_paths;

/* What arrows_enter has found so far. */
struct descent {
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

static inline void descend_from(struct descent *descent, nanos end, nanos path) {
    descent->event->not_before = MAX(descent->event->not_before, end);
    descent->path = MAX(descent->path, path);
}

static NEVER_INLINE void start_arrow(struct trace_writer *writer, uint64_t arrow, uint32_t lane,
                                     nanos end) {
    struct trace_event event;
    trace_event_init(&event, INSTANT, lane);
    event.category = CATEGORY_RUNTIME;
    event.name = NAME_ARROW;
    event.arrows[event.arrow_count++] = arrow;
    writer_put_at(writer, &event, end - 1);
}

/* False if the slice has all the arrows that it may have. */
static ALWAYS_INLINE bool take_flow(struct descent *descent, struct history *history,
                                    uint32_t flow) {
    if (unlikely(flow >= FLOWS || descent->event->arrow_count == MOST_ARROWS)) {
        descent->not_drawn++;
        return false;
    }
    uint8_t turn = load_relaxed(&history->turns[flow]);
    bool is_new = flow >= load_relaxed(&history->width);
    if (is_new)
        store_relaxed(&history->turns[flow], ++turn);
    uint64_t arrow = trace_unique((uint64_t)history->generation << 16 | flow << 8 | turn);
    descent->event->arrows[descent->event->arrow_count++] = arrow;
    if (is_new && load_relaxed(&history->writer_lane))
        start_arrow(descent->writer, arrow, load_relaxed(&history->writer_lane),
                    load_relaxed(&history->written_at));
    return true;
}

static inline void enter_as_writer(struct descent *descent, struct history *history) {
    uint32_t readers = load_relaxed(&history->reader_count), width = 0;
    if (readers == 0) {
        width = take_flow(descent, history, 0);
    } else {
        descend_from(descent, load_relaxed(&history->read_until),
                     load_relaxed(&history->reader_path));
        store_relaxed(&history->width, FLOWS); /* the readers have started what was missing */
        while (width < readers && take_flow(descent, history, width))
            width++;
        descent->not_drawn += width < readers ? readers - width - 1 : 0;
        store_relaxed(&history->reader_count, 0);
    }
    store_relaxed(&history->width, (uint8_t)width);
}

static NEVER_INLINE void enter_after_events(struct descent *descent, const struct task *node) {
    for (uint64_t i = 0; i < node->extra.after_count; i++) {
        uint64_t serial = node->extra.after[i].serial;
        if (!serial)
            continue;
        lock_take(&events.lock);
        struct ended_event ended = events.at[serial % REMEMBERED_EVENTS];
        lock_drop(&events.lock);
        if (ended.serial == serial)
            descend_from(descent, ended.origin.end, ended.origin.path);
        struct trace_event *event = descent->event;
        if (ended.serial != serial || event->arrow_count == MOST_ARROWS) {
            descent->not_drawn++;
            continue;
        }
        uint64_t arrow = trace_unique(
            1ULL << 62 | (load_relaxed(&node->serial) * MOST_ARROWS + event->arrow_count));
        event->arrows[event->arrow_count++] = arrow;
        start_arrow(descent->writer, arrow, ended.origin.lane, ended.origin.end);
    }
}

nanos arrows_enter(const struct task *node, struct trace_writer *writer,
                   struct trace_event *event) {
    struct descent descent = {.writer = writer, .event = event};
    for (size_t i = 0; i < node->operand_count; i++) {
        const struct operand *operand = &node->operands[i];
        if (unlikely(operand->rank == RANK_NONE))
            continue;
        struct history *history = handle_history(handle_origin(operand->handle));
        descend_from(&descent, load_relaxed(&history->written_at),
                     load_relaxed(&history->writer_path));
        if (is_writer(operand))
            enter_as_writer(&descent, history);
        else
            take_flow(&descent, history,
                      atomic_fetch_add_explicit(&history->reader_count, 1, memory_order_relaxed));
    }
    if (unlikely(node->special))
        enter_after_events(&descent, node);
    if (unlikely(descent.not_drawn))
        annotate_number(event, KEY_MORE_ARROWS, descent.not_drawn);
    return descent.path;
}

static void remember_event(const struct task *node, const struct origin *origin) {
    uint64_t serial = load_relaxed(&node->serial);
    LOCK_SCOPE(&events.lock);
    events.at[serial % REMEMBERED_EVENTS] = (struct ended_event){serial, *origin};
}

static inline void leave_as_reader(struct history *history, const struct origin *origin) {
    /* A lost update only weakens a bound that the clocks nearly always keep by themselves. */
    if (origin->end > load_relaxed(&history->read_until))
        store_relaxed(&history->read_until, origin->end);
    nanos path = load_relaxed(&history->reader_path);
    while (measures_paths && origin->path > path &&
           !atomic_compare_exchange_weak_explicit(&history->reader_path, &path, origin->path,
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
}

void arrows_leave(const struct task *node, const struct origin *origin) {
    for (size_t i = 0; i < node->operand_count; i++) {
        const struct operand *operand = &node->operands[i];
        struct history *history = handle_history(handle_origin(operand->handle));
        if (is_writer(operand)) {
            store_relaxed(&history->written_at, origin->end);
            store_relaxed(&history->writer_path, origin->path);
            store_relaxed(&history->writer_lane, origin->lane);
        } else if (operand->rank != RANK_NONE) {
            leave_as_reader(history, origin);
        }
    }
    if (unlikely(node->special && node->extra.has_event))
        remember_event(node, origin);
    /* A task that timed out has signalled its event long ago. */
    if (unlikely(node->special && node->extra.signals) && !task_has_timed_out(node))
        remember_event(node->extra.signals, origin);
}
