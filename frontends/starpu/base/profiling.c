#include "base/profiling.h"

static struct counter {
    pthread_mutex_t lock;
    double since, busy, flops;
    int tasks;
} counters[STARPU_NMAXWORKERS]; /* a zeroed mutex is unlocked, on Linux */

static pthread_mutex_t bus_lock = PTHREAD_MUTEX_INITIALIZER;
static struct reading {
    double time;
    uint64_t bytes, copies;
} readings[2 * STARPU_MAXNODES];

struct timespec timespec_of(double microseconds) {
    long long nanoseconds = (long long)(1e3 * microseconds);
    return (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
}

void starpu_profiling_init(void) {
    for (int i = 0; i < layer.workers; i++)
        starpu_profiling_worker_get_info(i, NULL);
    for (int i = 0; i < starpu_bus_get_count(); i++)
        starpu_bus_get_profiling_info(i, NULL);
}

int starpu_profiling_status_set(int status) {
    if (status != STARPU_PROFILING_DISABLE)
        starpu_profiling_init();
    return atomic_exchange(&layer.is_profiling, status != STARPU_PROFILING_DISABLE);
}

int starpu_profiling_status_get(void) {
    return is_profiling();
}

/* ---- Workers --------------------------------------------------------------------------------- */

void profiling_count_task(int worker, double microseconds, double flops) {
    struct counter *counter = &counters[worker];
    pthread_mutex_lock(&counter->lock);
    counter->busy += microseconds;
    counter->flops += flops;
    counter->tasks++;
    pthread_mutex_unlock(&counter->lock);
}

int starpu_profiling_worker_get_info(int worker, struct starpu_profiling_worker_info *info) {
    if (check_worker(UNSITED, worker))
        return -EINVAL;
    struct counter *counter = &counters[worker];
    pthread_mutex_lock(&counter->lock);
    double now = starpu_timing_now(), total = now - counter->since;
    if (info)
        *info = (struct starpu_profiling_worker_info){
            .start_time = timespec_of(counter->since),
            .total_time = timespec_of(total),
            .executing_time = timespec_of(counter->busy),
            .sleeping_time = timespec_of(STARPU_MAX(total - counter->busy, 0)),
            .executed_tasks = counter->tasks,
            .flops = counter->flops};
    counter->since = now;
    counter->busy = counter->flops = 0;
    counter->tasks = 0;
    pthread_mutex_unlock(&counter->lock);
    return 0;
}

void starpu_profiling_worker_helper_display_summary(void) {
    for (int i = 0; starpu_getenv_number("STARPU_WORKER_STATS") > 0 && i < layer.workers; i++) {
        char name[128];
        struct starpu_profiling_worker_info info = {0};
        starpu_worker_get_name(i, name, sizeof name);
        starpu_profiling_worker_get_info(i, &info);
        fprintf(stderr, "%s: %d tasks, busy for %.3f of %.3f ms\n", name, info.executed_tasks,
                1e-3 * starpu_timing_timespec_to_us(&info.executing_time),
                1e-3 * starpu_timing_timespec_to_us(&info.total_time));
    }
}

/* ---- Buses. Bus 2i leads into device i, and bus 2i + 1 out of it ----------------------------- */

int starpu_bus_get_count(void) {
    return 2 * layer.devices;
}

int starpu_bus_get_id(int from_node, int to_node) {
    if (!node_exists(from_node) || !node_exists(to_node) || !from_node == !to_node)
        return -1;
    return to_node ? 2 * (to_node - 1) : 2 * (from_node - 1) + 1;
}

int starpu_bus_get_src(int bus) {
    return bus % 2 ? (int)node_of(bus / 2) : STARPU_MAIN_RAM;
}

int starpu_bus_get_dst(int bus) {
    return bus % 2 ? STARPU_MAIN_RAM : (int)node_of(bus / 2);
}

int starpu_bus_get_profiling_info(int bus, struct starpu_profiling_bus_info *info) {
    if (bus < 0 || bus >= starpu_bus_get_count())
        return refuse(UNSITED, EINVAL, "there is no bus %d among the %d", bus,
                      starpu_bus_get_count());
    rigel_device_info device;
    pthread_mutex_lock(&bus_lock);
    require(rigel_get_device(bus / 2, &device));
    struct reading last = readings[bus];
    struct reading now = {starpu_timing_now(), bus % 2 ? device.bytes_out : device.bytes_in,
                          bus % 2 ? device.copies_out : device.copies_in};
    readings[bus] = now;
    pthread_mutex_unlock(&bus_lock);
    if (info)
        *info = (struct starpu_profiling_bus_info){
            timespec_of(last.time), timespec_of(now.time - last.time),
            (long long)(now.bytes - last.bytes), (int)(now.copies - last.copies)};
    return 0;
}

void starpu_display_stats(void) {
    starpu_profiling_bus_helper_display_summary();
    starpu_profiling_worker_helper_display_summary();
}

void starpu_profiling_bus_helper_display_summary(void) {
    for (int i = 0; starpu_getenv_number("STARPU_BUS_STATS") > 0 && i < 2 * layer.devices; i++) {
        char from[32], to[32];
        struct starpu_profiling_bus_info info = {0};
        starpu_memory_node_get_name((unsigned)starpu_bus_get_src(i), from, sizeof from);
        starpu_memory_node_get_name((unsigned)starpu_bus_get_dst(i), to, sizeof to);
        starpu_bus_get_profiling_info(i, &info);
        fprintf(stderr, "%s to %s: %lld bytes in %d copies\n", from, to, info.transferred_bytes,
                info.transfer_count);
    }
}
