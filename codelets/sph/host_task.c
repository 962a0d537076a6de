#include "host_task.h"

#include "ranks.h"
#include "refuse.h"

#include <stdlib.h>

int sph_cpu_workers(void) {
    int count = 0;
    rigel_worker_info info;
    while (count < rigel_worker_count() && rigel_get_worker(count, &info) == RIGEL_OK &&
           info.device < 0)
        count++;
    return count;
}

static rigel_status call_here(const rigel_codelet *codelet, const rigel_access *data, size_t count,
                              rigel_value arg) {
    rigel_buffer *buffers = calloc(count + 1, sizeof *buffers);
    rigel_status status = buffers ? RIGEL_OK : sph_out_of_memory("a task");
    size_t held = 0;
    while (!status && held < count &&
           !(status = rigel_acquire(data[held].handle, data[held].mode, &buffers[held])))
        held++;
    rigel_call call = {.data = buffers,
                       .count = count,
                       .arg = arg.ptr,
                       .arg_size = arg.size,
                       .worker = -1,
                       .device = -1};
    if (!status)
        rigel_fail("its body failed"); /* unless it says why */
    if (!status && codelet->cpu(&call) != 0)
        status =
            sph_refuse(RIGEL_ETASK, "task \"%s\" failed: %s", codelet->name, rigel_error_message());
    while (held > 0)
        rigel_release(data[--held].handle);
    free(buffers);
    return status;
}

static rigel_status run_on_this_rank(const rigel_codelet *codelet, const rigel_access *data,
                                     size_t count, rigel_value arg, rigel_event *last) {
    if (sph_cpu_workers() == 0)
        return call_here(codelet, data, count, arg);
    rigel_event before = last ? *last : (rigel_event){0};
    return rigel_submit(codelet, .more_data = data, .more_count = count, .arg = arg,
                        .on = RIGEL_ON_CPU, .after = &before, .after_count = 1, .done = last);
}

rigel_status sph_host_task(int rank, const rigel_codelet *codelet, const rigel_access *data,
                           size_t count, rigel_value arg, rigel_event *last) {
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < count; i++)
        if (data[i].mode & RIGEL_READ)
            status = sph_fetch(data[i].handle, rank);
    if (status || rank != sph_rank())
        return status;
    return sph_defer(run_on_this_rank(codelet, data, count, arg, last));
}
