/* Which tasks of one device may overlap, and handles that overlap in memory. */
#include "scene.h"

#include <rigel/ext.h>

#include <sys/mman.h>

enum {
    TASKS = 24
};

static atomic_int in_workspace[STARPU_NMAXWORKERS], clashes, running, most_running;

static void use_workspace(int index) {
    clashes += in_workspace[index]++ > 0;
    int now = ++running;
    if (now > most_running)
        most_running = now;
    sleep_ms(2);
    running--;
    in_workspace[index]--;
}

static void with_one_workspace(void **buffers, void *arg) {
    (void)buffers, (void)arg;
    use_workspace(0);
}

static void with_one_for_each_device(void **buffers, void *arg) {
    (void)buffers, (void)arg;
    use_workspace(starpu_worker_get_devid(starpu_worker_get_id()));
}

static void with_one_for_each_worker(void **buffers, void *arg) {
    (void)buffers, (void)arg;
    use_workspace(starpu_worker_get_id());
}

static void run_on_device(starpu_cpu_func_t function) {
    struct starpu_codelet cl = {.cpu_funcs = {function}};
    for (int i = 0; i < TASKS; i++)
        OK(starpu_task_insert(&cl, 0));
    OK(starpu_task_wait_for_all());
}

TEST(functions_that_do_not_go_by_workers_never_overlap) {
    start_starpu("STARPU_NCPU=0 RIGEL_SIM=sm_90");
    for (int round = 0; round < 3; round++) {
        run_on_device(with_one_workspace);
        run_on_device(with_one_for_each_device);
    }
    assert_int_equal(most_running, 1);
    starpu_shutdown();
}

TEST(functions_that_go_by_workers_overlap_by_default) {
    start_starpu("STARPU_NCPU=0 RIGEL_SIM=sm_90");
    assert_int_equal(starpu_cuda_worker_get_count(), 4);
    while (most_running < 2)
        run_on_device(with_one_for_each_worker);
    assert_int_equal(clashes, 0);
    starpu_shutdown();
}

TEST(all_functions_overlap_on_workers_that_were_asked_for) {
    start_starpu("STARPU_NCPU=0 RIGEL_SIM=sm_90 STARPU_NWORKER_PER_CUDA=2");
    while (most_running < 2)
        run_on_device(with_one_workspace);
    assert_int_equal(most_running, 2);
    starpu_shutdown();
}

/* ---- Shared memory --------------------------------------------------------------------------- */

static int value_of(starpu_data_handle_t handle) {
    OK(starpu_data_acquire(handle, STARPU_R));
    int value = *(int *)starpu_data_get_local_ptr(handle);
    starpu_data_release(handle);
    return value;
}

TEST(a_snapshot_follows_a_write_through_another_handle) {
    start_starpu("STARPU_NCPU=2");
    int value = 0;
    starpu_data_handle_t source = register_int(&value), before, after;
    OK(starpu_data_dup_ro(&before, source, 1));
    starpu_data_handle_t other = register_int(&value);
    OK(starpu_task_submit(task_on(&increment, other)));
    starpu_data_unregister(other);
    OK(starpu_data_dup_ro(&after, source, 1));
    assert_int_equal(value_of(before), 0);
    assert_int_equal(value_of(after), 1);
    starpu_shutdown();
}

TEST(shared_memory_may_be_freed_once_its_handles_have_been_ended) {
    start_starpu("STARPU_NCPU=0 RIGEL_SIM=sm_90:jitter=300us");
    for (int round = 0; round < 20; round++) {
        int *value = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        starpu_data_handle_t written = register_int(value), other = register_int(value);
        struct starpu_task *task = task_on(&increment, written);
        task->synchronous = 1;
        OK(starpu_task_submit(task));
        starpu_data_unregister_submit(written);
        starpu_data_unregister_submit(other);
        assert_int_equal(*value, 1);
        OK(mprotect(value, 1, PROT_NONE));
    }
    starpu_shutdown();
}
