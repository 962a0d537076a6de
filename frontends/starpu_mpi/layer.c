#include "layer.h"

struct job job;

void warn(call_site site, const char *pattern, ...) {
    char text[1024] = "";
    int length = job.is_up ? snprintf(text, sizeof text, "on rank %d: ", job.me) : 0;
    va_list list;
    va_start(list, pattern);
    vsnprintf(text + length, sizeof text - (size_t)length, pattern, list);
    va_end(list);
    starpu_rigel_report(site, text);
}

void out_of_memory(size_t count, size_t size) {
    die((call_site){.call = "StarPU-MPI"}, "out of memory for %zu items of %zu bytes", count, size);
}

void count_bytes_sent(int peer, starpu_data_handle_t handle) {
    if (job.counts_bytes)
        job.bytes_sent[peer] += starpu_data_get_size(handle);
}

void starpu_mpi_comm_stats_retrieve(size_t *bytes) {
    require_up(UNSITED);
    for (int peer = 0; peer < job.size; peer++)
        bytes[peer] = job.bytes_sent[peer];
}

void starpu_mpi_comm_amounts_retrieve(size_t *bytes) {
    starpu_mpi_comm_stats_retrieve(bytes);
}

void starpu_mpi_comm_stats_enable(void) {
    job.counts_bytes = true;
}

void starpu_mpi_comm_stats_disable(void) {
    job.counts_bytes = false;
}

void starpu_mpi_coop_sends_set_use(int is_used) {
    job.coop_sends = is_used;
}

int starpu_mpi_coop_sends_get_use(void) {
    return job.coop_sends;
}

void starpu_mpi_coop_sends_data_handle_nb_sends(starpu_data_handle_t handle, int count) {
    (void)handle;
    (void)count;
}
