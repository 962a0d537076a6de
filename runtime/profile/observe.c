#include "profile/observe.h"

#include "base/arena.h"
#include "device/profiler.h"
#include "graph/dot.h"
#include "graph/order.h"
#include "profile/slices.h"
#include "trace/trace.h"

struct observer observer;

/* ---- Lanes: the CPU workers, and then each device's streams and its two copy engines --------- */

static uint32_t first_lane_of(const struct device *device) {
    return (uint32_t)(1 + cpus.thread_count + device->streams->id + 2 * device->index);
}

static uint32_t stream_lane(const struct stream *stream) {
    return first_lane_of(stream->device) + (uint32_t)stream->index;
}

static uint32_t copy_lane(const struct device *device, enum lane lane) {
    return first_lane_of(device) + (uint32_t)device->stream_count + (lane == LANE_OUT);
}

static void add_lanes(void) {
    for (int i = 0; i < cpus.thread_count; i++)
        trace_add_lane(i < cpus.count ? worker_name(i).chars : "host");
    for (int i = 0; i < devices.count; i++) {
        const struct device *device = devices.at[i];
        for (int s = 0; s < device->stream_count; s++)
            trace_add_lane(device->streams[s].name);
        trace_add_lane(phrase_of("to %s", device->name).chars);
        trace_add_lane(phrase_of("from %s", device->name).chars);
    }
}

static rigel_status open_timing(void) {
    rigel_status status = ARENA_ALLOC(observer.spans, worker_count());
    if (status || (status = ARENA_ALLOC(observer.occupancies, devices.count)) ||
        (status = trace_open(cpus.thread_count)))
        return status;
    add_lanes();
    return slices_open();
}

rigel_status observe_open(void) {
    observer.times_tasks = settings.trace || settings.stats;
    observer.has_profiler = profiler_open();
    observer.is_on = observer.times_tasks || observer.has_profiler;
    rigel_status status = observer.times_tasks ? open_timing() : RIGEL_OK;
    if (!status)
        status = dot_open();
    return status ? status : trace_buffers_start();
}

void observe_close(void) {
    trace_buffers_close();
    dot_close();
    slices_close();
    trace_close();
    observer = (struct observer){0};
}

/* ---- Bodies ---------------------------------------------------------------------------------- */

int observe_call(rigel_body *body, struct task *task, const rigel_buffer *buffers,
                 const struct execution_place *where) {
    if (likely(!observer.has_profiler))
        return body_call(body, task, buffers, where);
    profiler_push(plain_of(codelet_name(task->codelet)).chars, load_relaxed(&task->serial));
    int result = body_call(body, task, buffers, where);
    profiler_pop();
    return result;
}

/* Records the end of a body: in its handles for the arrows, and in its worker's totals. */
static inline void record_end(const struct task *task, int worker, nanos begin,
                              struct ending *ending) {
    ending->path += ending->end - begin;
    arrows_leave(task, ending);
    if (unlikely(worker < 0))
        return;
    struct worker_span *span = &observer.spans[worker];
    if (unlikely(!span->first_begin || begin < span->first_begin)) /* a parent ends last */
        span->first_begin = begin;
    span->last_end = ending->end;
    span->longest_path = MAX(span->longest_path, ending->path);
}

static COLD const char *explain(const struct task *task, int result) {
    if (task_has_timed_out(task))
        return "it passed its time limit";
    body_explain(result);
    return status_message();
}

static ALWAYS_INLINE int call_in_slice(struct task *task, const rigel_buffer *buffers,
                                       const struct execution_place *where, nanos *time) {
    struct trace_writer *writer = &trace.writers[where->worker];
    struct trace_event event;
    /* The order_warm calls prefetch what releasing the successors will touch, in steps between the
     * other work. */
    const struct edge *edge = order_warm(task);
    struct ending ending = {.lane = writer->lane,
                            .path = slice_describe_task(writer, &event, task, writer->lane)};
    edge = order_warm_edge(edge);
    nanos begin = writer_put(writer, &event);
    edge = order_warm_edge(edge);
    int result = observe_call(task->codelet->key.cpu, task, buffers, where);
    if (!task->special)
        order_warm_edge(edge);
    if (unlikely(result || (task->special && task_has_timed_out(task))))
        ending.end = writer_end(writer, writer->lane, OUTCOME_FAILED, explain(task, result));
    else
        ending.end = writer_end_ok(writer);
    record_end(task, where->worker, begin, &ending);
    *time = ending.end - begin;
    return result;
}

/* For a thread that is not a worker's first. It has a lane of its own, and may have no writer. */
static COLD int call_in_own_slice(struct task *task, const rigel_buffer *buffers,
                                  const struct execution_place *where, nanos *time) {
    struct ending ending = {.lane = trace_own_lane()};
    struct trace_writer *writer = trace_take_writer();
    struct trace_event event;
    ending.path = slice_describe_task(writer, &event, task, ending.lane);
    nanos begin = writer_put(writer, &event);
    trace_drop_writer(writer);
    int result = observe_call(task->codelet->key.cpu, task, buffers, where);
    const char *failure = result || task_has_timed_out(task) ? explain(task, result) : NULL;
    writer = trace_take_writer();
    ending.end = writer_end(writer, ending.lane, failure ? OUTCOME_FAILED : OUTCOME_OK, failure);
    trace_drop_writer(writer);
    record_end(task, where->worker, begin, &ending);
    *time = ending.end - begin;
    return result;
}

int observe_body(struct task *task, const rigel_buffer *buffers,
                 const struct execution_place *where, nanos *time) {
    if (likely(observer.times_tasks))
        return this_thread.is_guest ? call_in_own_slice(task, buffers, where, time)
                                    : call_in_slice(task, buffers, where, time);
    nanos start = clock_now();
    int result = observe_call(task->codelet->key.cpu, task, buffers, where);
    *time = clock_now() - start;
    return result;
}

/* ---- Devices --------------------------------------------------------------------------------- */

/* Adds the time since the last change to the device's totals, and then changes its counts. */
static void update_occupancy(const struct device *device, int tasks, int copies) {
    struct occupancy *occupancy = &observer.occupancies[device->index];
    LOCK_SCOPE(&occupancy->lock);
    nanos now = clock_now();
    if (occupancy->tasks)
        occupancy->busy += now - occupancy->changed_at;
    else if (occupancy->copies)
        occupancy->only_copying += now - occupancy->changed_at;
    occupancy->changed_at = now;
    occupancy->tasks += tasks;
    occupancy->copies += copies;
}

/* A device task's own slice is written only when it retires, so the slice of its launch is all that
 * shows of one that never ends. */
void observe_begin_launch(const struct task *task) {
    if (observer.times_tasks)
        update_occupancy(task->extra.device, 1, 0);
    if (!settings.trace)
        return;
    struct trace_writer *writer = trace_take_writer();
    struct trace_event event;
    slice_name_task(writer, &event, task, trace_own_lane());
    event.category = CATEGORY_LAUNCH;
    annotate_string(
        &event, KEY_PLACE,
        writer_intern_text(writer, INTERNED_STRING, task->extra.issue.stamp.stream->name));
    writer_put(writer, &event);
    trace_drop_writer(writer);
}

void observe_retire(const struct task *task, struct launch_time measured) {
    if (!observer.times_tasks)
        return;
    update_occupancy(task->extra.device, -1, 0);
    const struct stream *stream = task->extra.issue.stamp.stream;
    nanos now = clock_now(), time = MAX(measured.duration, 2);
    nanos end = ticks_from_clock(measured.end ? MIN(measured.end, now) : now);

    struct trace_writer *writer = trace_take_shared_writer();
    struct trace_event event;
    struct ending ending = {.lane = stream_lane(stream)};
    ending.path = slice_describe_task(writer, &event, task, ending.lane);
    /* The device's clock and the host's agree only to some microseconds. A slice must still not
     * begin before its predecessors, or the stream's previous task, have ended. */
    nanos earliest = MAX(event.not_before, observer.spans[stream_worker(stream)].last_end) + 1;
    nanos begin = MAX(end - time, earliest);
    ending.end = begin + time;
    writer_put_at(writer, &event, begin);
    trace_event_init(&event, SLICE_END, ending.lane);
    if (task->extra.cause)
        annotate_outcome(&event, OUTCOME_FAILED, cause_message(task->extra.cause));
    else
        annotate_outcome(&event, task->extra.issue.runs_again ? OUTCOME_RETRIED : OUTCOME_OK, NULL);
    writer_put_at(writer, &event, ending.end);
    trace_drop_writer(writer);
    record_end(task, stream_worker(stream), begin, &ending);
}

_Static_assert(BATCH_MOST + 1 <= (int)MOST_ANNOTATIONS, "a copy's slice lists all its handles");

void observe_begin_copy(const struct device *device, enum lane lane, const struct batch *batch) {
    if (observer.times_tasks)
        update_occupancy(device, 0, 1);
    if (!settings.trace)
        return;
    struct phrase name = phrase_of("copy %.120s", handle_label(batch->transfers[0]->handle).chars);
    if (batch->count > 1)
        name = phrase_of("%.130s and %zu more", name.chars, batch->count - 1);
    struct trace_writer *writer = trace_take_writer();
    struct trace_event event;
    trace_event_init(&event, SLICE_BEGIN, copy_lane(device, lane));
    event.category = CATEGORY_COPY;
    event.name = writer_intern_text(writer, INTERNED_EVENT_NAME, name.chars);
    for (uint32_t i = 0; i < batch->count; i++)
        slice_list_handle(writer, &event, i, 0, batch->transfers[i]->handle);
    if (batch->peer)
        annotate_string(&event, KEY_PLACE,
                        writer_intern_text(writer, INTERNED_STRING, batch->peer->name));
    writer_put(writer, &event);
    trace_drop_writer(writer);
}

void observe_end_copy(const struct device *device, enum lane lane, const struct batch *batch,
                      const char *failure) {
    if (observer.times_tasks)
        update_occupancy(device, 0, -1);
    if (!settings.trace)
        return;
    struct trace_writer *writer = trace_take_writer();
    struct trace_event event;
    trace_event_init(&event, SLICE_END, copy_lane(device, lane));
    annotate_number(&event, KEY_BYTES, batch->bytes);
    annotate_outcome(&event, failure ? OUTCOME_FAILED : OUTCOME_OK, failure);
    writer_put(writer, &event);
    trace_drop_writer(writer);
}
