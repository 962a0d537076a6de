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

static inline void widen_span(struct worker_span *span, nanos begin, nanos end) {
    if (unlikely(!span->first_begin || begin < span->first_begin)) /* a parent ends last */
        span->first_begin = begin;
    span->last_end = end;
}

/* Records the end of a body: in its handles for the arrows, and in its worker's totals. */
static inline void record_end(const struct task *task, int worker, nanos begin,
                              const struct ending *ending) {
    arrows_leave(task, ending);
    if (unlikely(worker < 0))
        return;
    struct worker_span *span = &observer.spans[worker];
    widen_span(span, begin, ending->end);
    span->longest_path = MAX(span->longest_path, ending->path);
}

/* Stops the path of the CPU body that has returned at `end`, and gives its length. */
static inline nanos end_path(const struct task *task, struct caller *caller, nanos end) {
    nanos path = end - caller->path_origin;
    caller->path_origin = 0;
    struct frame *frame = load_relaxed(&task->frame);
    return unlikely(frame) ? arrows_return_from_parent(frame, path) : path;
}

/* Shows on a worker's lane that it is busy with a task whose own slice is on another. */
static nanos begin_occupied(struct trace_writer *writer, const struct task *task) {
    struct trace_event event;
    slice_name_task(writer, &event, task, writer->lane);
    event.category = CATEGORY_OCCUPIED;
    return writer_put(writer, &event);
}

static nanos end_occupied(struct trace_writer *writer) {
    return writer_end(writer, writer->lane, NO_STRING, NULL);
}

/* Whether this thread has a worker's turn, but a lane of its own. */
static bool borrows_worker(void) {
    return this_thread.is_guest && this_thread.trace_writer;
}

static COLD const char *explain(const struct task *task, int result) {
    if (task_has_timed_out(task))
        return "it passed its time limit";
    body_explain(result);
    return status_message();
}

static ALWAYS_INLINE int call_in_slice(struct task *task, const rigel_buffer *buffers,
                                       const struct execution_place *where, struct caller *caller,
                                       nanos *time) {
    struct trace_writer *writer = &trace.writers[where->worker];
    struct trace_event event;
    /* The order_warm calls prefetch what releasing the successors will touch, in steps between the
     * other work. */
    const struct edge *edge = order_warm(task);
    struct ending ending = {.lane = writer->lane,
                            .path = slice_describe_task(writer, &event, task, writer->lane)};
    edge = order_warm_edge(edge);
    nanos begin = writer_put(writer, &event);
    caller->path_origin = begin - ending.path;
    edge = order_warm_edge(edge);
    int result = observe_call(task->codelet->key.cpu, task, buffers, where);
    if (!task->special)
        order_warm_edge(edge);
    if (unlikely(result || (task->special && task_has_timed_out(task))))
        ending.end = writer_end(writer, writer->lane, OUTCOME_FAILED, explain(task, result));
    else
        ending.end = writer_end_ok(writer);
    ending.path = end_path(task, caller, ending.end);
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
    if (borrows_worker())
        begin_occupied(writer, task);
    ending.path = slice_describe_task(writer, &event, task, ending.lane);
    nanos begin = writer_put(writer, &event);
    this_thread.path_origin = begin - ending.path;
    trace_drop_writer(writer);
    int result = observe_call(task->codelet->key.cpu, task, buffers, where);
    const char *failure = result || task_has_timed_out(task) ? explain(task, result) : NULL;
    writer = trace_take_writer();
    ending.end = writer_end(writer, ending.lane, failure ? OUTCOME_FAILED : OUTCOME_OK, failure);
    if (borrows_worker())
        end_occupied(writer);
    trace_drop_writer(writer);
    ending.path = end_path(task, &this_thread, ending.end);
    record_end(task, where->worker, begin, &ending);
    *time = ending.end - begin;
    return result;
}

int observe_body(struct task *task, const rigel_buffer *buffers,
                 const struct execution_place *where, nanos *time) {
    struct caller *caller = caller_here();
    if (likely(observer.times_tasks))
        return caller->is_guest ? call_in_own_slice(task, buffers, where, time)
                                : call_in_slice(task, buffers, where, caller, time);
    nanos start = clock_now();
    int result = observe_call(task->codelet->key.cpu, task, buffers, where);
    *time = clock_now() - start;
    return result;
}

/* ---- Waits for children, and teams ----------------------------------------------------------- */

struct observed_wait observe_begin_wait(bool is_for_all) {
    struct observed_wait wait = {.waited_before = this_thread.waited,
                                 .is_in_slice = this_thread.path_origin != 0,
                                 .is_for_all = is_for_all};
    if (!wait.is_in_slice) {
        wait.begin = clock_now();
        return wait;
    }
    struct trace_event event;
    trace_event_init(&event, SLICE_BEGIN, trace_own_lane());
    event.category = CATEGORY_WAIT;
    event.name = is_for_all ? NAME_WAIT_CHILDREN : NAME_MANY_CHILDREN;
    struct trace_writer *writer = trace_take_writer();
    wait.begin = writer_put(writer, &event);
    if (borrows_worker())
        end_occupied(writer);
    trace_drop_writer(writer);
    wait.path = wait.begin - this_thread.path_origin;
    this_thread.path_origin = 0;
    return wait;
}

void observe_end_wait(const struct frame *frame, const struct observed_wait *wait) {
    if (!wait->is_in_slice) {
        this_thread.waited = wait->waited_before + (clock_now() - wait->begin);
        return;
    }
    uint32_t lane = trace_own_lane();
    struct trace_writer *writer = trace_take_writer();
    if (borrows_worker())
        begin_occupied(writer, frame->task);
    nanos end = writer_end(writer, lane, NO_STRING, NULL);
    trace_drop_writer(writer);
    nanos joined = wait->is_for_all ? load_relaxed(&frame->path) : 0;
    this_thread.path_origin = end - MAX(wait->path, joined);
    this_thread.waited = wait->waited_before + (end - wait->begin);
}

void observe_begin_standby(int worker, const struct task *task) {
    struct worker_span *span = &observer.spans[worker];
    span->stands_by_for = task->codelet;
    span->stands_by_since = begin_occupied(&trace.writers[worker], task);
}

void observe_end_standby(int worker) {
    struct worker_span *span = &observer.spans[worker];
    nanos end = end_occupied(&trace.writers[worker]);
    widen_span(span, span->stands_by_since, end);
    if (span->stands_by_for->usage)
        span->stands_by_for->usage[worker].time += end - span->stands_by_since;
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
    ending.path += time;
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

static void end_copy(uint32_t lane, size_t bytes, const char *failure) {
    struct trace_writer *writer = trace_take_writer();
    struct trace_event event;
    trace_event_init(&event, SLICE_END, lane);
    annotate_number(&event, KEY_BYTES, bytes);
    annotate_outcome(&event, failure ? OUTCOME_FAILED : OUTCOME_OK, failure);
    writer_put(writer, &event);
    trace_drop_writer(writer);
}

void observe_end_copy(const struct device *device, enum lane lane, const struct batch *batch,
                      const char *failure) {
    if (observer.times_tasks)
        update_occupancy(device, 0, -1);
    if (settings.trace)
        end_copy(copy_lane(device, lane), batch->bytes, failure);
}

void observe_begin_disk(enum lane lane, const char *label) {
    if (!settings.trace)
        return;
    struct trace_event event;
    trace_event_init(&event, SLICE_BEGIN, trace_own_lane());
    event.category = CATEGORY_COPY;
    struct trace_writer *writer = trace_take_writer();
    event.name =
        writer_intern_text(writer, INTERNED_EVENT_NAME,
                           phrase_of("%s %.120s", lane == LANE_IN ? "read" : "write", label).chars);
    writer_put(writer, &event);
    trace_drop_writer(writer);
}

void observe_end_disk(size_t bytes, const char *failure) {
    if (settings.trace)
        end_copy(trace_own_lane(), bytes, failure);
}
