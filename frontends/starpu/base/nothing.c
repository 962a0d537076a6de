#include "base/nothing.h"

#include "base/cuda.h"

static int empty_body(const rigel_call *call) {
    (void)call;
    return 0;
}

static rigel_cuda_body empty_cuda_body;

__attribute__((constructor)) static void describe_empty_body(void) {
    empty_cuda_body = cuda_body_of(empty_body);
}

rigel_status submit_nothing(call_site site, rigel_task *task) {
    static const rigel_codelet nothing = {.size = sizeof nothing,
                                          .name = "synchronisation",
                                          .cpu = empty_body,
                                          .cuda = &empty_cuda_body,
                                          .settled = true};
    task->size = sizeof *task;
    task->codelet = &nothing;
    task->priority = INT_MAX;
    if (!task->on && !task->data[0].mode && layer.cpus && layer.devices)
        task->on = RIGEL_ON_CPU;
    return AS(site, rigel_submit_at, task);
}
