#include "watch/stall.h"

#include "base/user_code.h"
#include "data/parking.h"
#include "engine/tickets.h"
#include "graph/deadlock.h"
#include "graph/frame.h"
#include "graph/identity.h"
#include "policy/timing.h"

static void add_usual_time(struct text *text, const struct task *task,
                           const struct device *device) {
    nanos usual = timing_usual(task->codelet, device, task_bytes(task));
    if (usual)
        text_add(text, "; it usually takes %s", duration_of(usual).chars);
    else
        text_add(text, "; none like it has finished there yet");
}

static void add_waiters(struct text *text, struct search *search, const struct task *task) {
    search_finish(search);
    size_t others = search->work - MIN(search->work, !task->is_child);
    if (others)
        text_add(text, "\n  %zu other task%s behind it", others, others == 1 ? " waits" : "s wait");
    deadlock_list_waiters(search, text);
}

void (*_Atomic outside_describer)(char *text, size_t room);

static void describe_outside(void *text) {
    void (*describe)(char *, size_t) = atomic_load(&outside_describer);
    char lines[TEXT_CAPACITY / 2] = "";
    if (describe)
        describe(lines, sizeof lines);
    text_add(text, "%s", lines);
}

void stall_describe_outside(struct text *text) {
    user_code_run((struct user_code){"the front end's reporter", NULL}, describe_outside, text);
}

void stall_describe_host(struct text *text, struct task *task, const char *worker, nanos duration) {
    assert_held(&graph.lock);
    bool in_callback = stall_is_in_callback(task);
    text_add(text, "stall: %s%s has run on %s for %s", in_callback ? "the callback of " : "",
             task_label(task).chars, worker, duration_of(duration).chars);
    if (!in_callback)
        add_usual_time(text, task, NULL);
    frame_describe_ancestors(task, text);
    if (!in_callback)
        text_add(text, "%s", identity_hint(task).chars);
    struct search search = search_begin();
    search_add(&search, task, NULL);
    add_waiters(text, &search, task);
}

/* A device's task has released its successors, so look for them behind it on its stream, and among
 * what is parked on that stream. */
static void add_device_waiters(struct text *text, struct task *task) {
    graph_lock();
    struct search search = search_begin();
    for (struct task *issued = task; issued; issued = issued->extra.issue.next)
        search_add(&search, issued, NULL);
    lock_take(&data_lock);
    for (struct parked *parked = parked_on(task->extra.issue.stamp.stream); parked;
         parked = parked->next)
        if (parked->ticket >= task->extra.issue.stamp.ticket)
            search_add(&search, CONTAINER_OF(parked, struct task, parked), task);
    lock_drop(&data_lock);
    add_waiters(text, &search, task);
    graph_unlock();
}

void stall_describe_device(struct text *text, const struct engine *engine, struct task *task,
                           nanos duration) {
    assert_held(&engine->ready->lock);
    const struct device *device = engine->device;
    const rigel_cuda_body *cuda = &task->codelet->cuda;
    text_add(text, "stall: %s has run on %s (%s) for %s", task_label(task).chars,
             task->extra.issue.stamp.stream->name, device->model, duration_of(duration).chars);
    add_usual_time(text, task, device);
    if (task->is_child) {
        GRAPH_LOCK_SCOPE;
        frame_describe_ancestors(task, text);
    }
    if (cuda->kernel_count)
        text_add(text, "\n  its kernel%s: %s", plural(cuda->kernel_count), cuda->kernel_names);
    const struct stream_queue *queue = queue_of(task->extra.issue.stamp.stream);
    struct suspects suspects = {0};
    suspects_add(&suspects, task);
    for (const struct task *last = task, *next; (next = engine_next_sharer(queue, last));
         last = next) {
        suspects_add(&suspects, next);
        if (!tasks_look_alike(next, last))
            text_add(text, "\n  or it is %s, as brief tasks are watched together",
                     task_label(next).chars);
    }
    suspects_add_hint(&suspects, text);
    if (engine->launching == task)
        text_add(text, "\n  its body has not returned: it waits for its own kernel, or for another "
                       "on that GPU");
    else if (engine->launching)
        text_add(text, "\n  the device's thread is blocked in the body of %s",
                 task_label(engine->launching).chars);
    add_device_waiters(text, task);
}
