#include "base/frame.h"

#include <pthread.h>

_Thread_local struct frame *this_frame;

/* After a pthread_exit the task would never end or free its handles, and StarPU has no way to fail
 * a task. So the program ends. */
static void on_thread_exit(void *arg) {
    const struct frame *frame = arg;
    if (!frame->descriptor)
        die((call_site){.call = "a callback"},
            "its function called pthread_exit instead of returning");
    const rigel_codelet *codelet = frame->call->context; /* a codelet_record starts with it */
    die((call_site){.call = "a task"},
        "codelet \"%.100s\" called pthread_exit instead of returning", codelet->name);
}

void frame_run(struct frame *frame, void (*run)(void *arg), void *arg) {
    struct frame *outer = this_frame;
    this_frame = frame;
    pthread_cleanup_push(on_thread_exit, frame);
    run(arg);
    pthread_cleanup_pop(0);
    this_frame = outer;
}

bool this_body_has(starpu_data_handle_t handle) {
    const struct frame *frame = this_frame;
    for (size_t i = 0; frame && frame->descriptor && i < frame->call->count; i++)
        if (frame->descriptor->operands[i].handle == handle &&
            (frame->descriptor->operands[i].mode & STARPU_RW))
            return true;
    return false;
}

int check_may_block(call_site site) {
    return this_frame ? refuse(site, EDEADLK, "a task or callback must not block") : 0;
}

int starpu_task_get_current_data_node(unsigned index) {
    const struct frame *frame = this_frame;
    if (!frame || !frame->descriptor || index >= frame->call->count)
        return -1;
    return frame->descriptor->operands[index].is_on_host ? STARPU_MAIN_RAM
                                                         : (int)node_of(frame->call->device);
}
