#include "cpu/workers.h"

#include "cpu/execute.h"
#include "device/host.h"
#include "trace/trace.h"

static void work(void *arg) {
    for (struct task *task; (task = cpu_queues_take(arg));)
        execute_chain(arg, task);
}

/* The fast path has no time to guard each body against pthread_exit, so that is caught here. */
static void worker_main(void *arg) {
    struct cpu_worker *worker = this_thread.worker = arg;
    this_thread.running = &worker->running;
    this_thread.tally = worker->tally = &graph.tallies[worker->index];
    this_thread.trace_writer = trace.writers ? &trace.writers[worker->index] : NULL;
    host_place_worker(worker->index);
    while (!thread_survive(work, worker))
        execute_after_exit(worker);
}

rigel_status workers_start(void) {
    rigel_status status = RIGEL_OK;
    for (int i = 0; !status && i < cpus.thread_count; i++)
        status = thread_start(&cpu_queues.workers[i].thread, phrase_of("rigel-cpu%d", i).chars,
                              worker_main, &cpu_queues.workers[i]);
    return status;
}

void workers_stop(void) {
    if (!cpu_queues.workers)
        return;
    cpu_queues_stop();
    for (int i = 0; i < cpus.thread_count; i++)
        thread_join(&cpu_queues.workers[i].thread);
}
