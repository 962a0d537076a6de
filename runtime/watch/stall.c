#include "watch/stall.h"

#include "data/parking.h"
#include "graph/deadlock.h"
#include "graph/order.h"
#include "policy/timing.h"

static void add_usual_time(struct text *text, const struct task *task,
                           const struct device *device) {
    nanos usual = timing_usual(task->codelet, device, task_bytes(task));
    if (usual)
        text_add(text, "; it usually takes %s", duration_of(usual).chars);
    else
        text_add(text, "; none like it has finished there yet");
}

static void add_waiters(struct text *text, struct search *search) {
    search_finish(search);
    if (search->work > 1)
        text_add(text, "\n  %zu other task%s behind it", search->work - 1,
                 search->work == 2 ? " waits" : "s wait");
    deadlock_list_waiters(search, text);
}

bool stall_is_in_callback(const struct task *task) {
    return task->kind != TASK_BODY ||
           (order_has_released(task) && !(atomic_load(&task->state) & TASK_EXPIRED));
}

void stall_describe_host(struct text *text, struct task *task, const char *worker, nanos duration) {
    bool in_callback = stall_is_in_callback(task);
    text_add(text, "stall: %s%s has run on %s for %s", in_callback ? "the callback of " : "",
             task_label(task).chars, worker, duration_of(duration).chars);
    if (!in_callback)
        add_usual_time(text, task, NULL);
    struct search search = search_begin();
    search_add(&search, task, NULL);
    add_waiters(text, &search);
}

/* Its successors are issued behind it, or parked on its stream. */
static void add_device_waiters(struct text *text, struct task *task) {
    lock_take(&graph.lock);
    struct search search = search_begin();
    for (struct task *issued = task; issued; issued = issued->extra.next_issued)
        search_add(&search, issued, NULL);
    lock_take(&data_lock);
    for (struct parked *parked = parked_on(task->extra.stamp.stream); parked; parked = parked->next)
        if (parked->ticket >= task->extra.stamp.ticket)
            search_add(&search, CONTAINER_OF(parked, struct task, parked), task);
    lock_drop(&data_lock);
    add_waiters(text, &search);
    lock_drop(&graph.lock);
}

void stall_describe_device(struct text *text, const struct engine *engine, struct task *task,
                           nanos duration) {
    const struct device *device = engine->device;
    const rigel_cuda_body *cuda = &task->codelet->cuda;
    text_add(text, "stall: %s has run on %s (%s) for %s", task_label(task).chars,
             task->extra.stamp.stream->name, device->model, duration_of(duration).chars);
    add_usual_time(text, task, device);
    if (cuda->kernel_count)
        text_add(text, "\n  its kernel%s: %s", plural(cuda->kernel_count), cuda->kernel_names);
    const struct stream_queue *queue = &engine->queues[task->extra.stamp.stream - device->streams];
    for (const struct task *last = task, *next; (next = engine_next_sharer(queue, last));
         last = next)
        if (!tasks_look_alike(next, last))
            text_add(text, "\n  or it is %s, as brief tasks are watched together",
                     task_label(next).chars);
    if (engine->launching == task)
        text_add(text, "\n  its body has not returned: it waits for its own kernel, or for another "
                       "on that GPU");
    else if (engine->launching)
        text_add(text, "\n  the device's thread is blocked in the body of %s",
                 task_label(engine->launching).chars);
    add_device_waiters(text, task);
}
