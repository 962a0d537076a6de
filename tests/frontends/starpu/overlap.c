/* Which tasks of one device may overlap, and handles that overlap in memory. */
#include "scene.h"

#include <starpu_cublas_v2.h>

#include <sys/mman.h>

enum {
    TASKS = 24
};

static struct CUstream_st *_Atomic streams[TASKS];
static atomic_int calls, running, clashes;

static void with_one_workspace(void **buffers, void *arg) {
    (void)buffers, (void)arg;
    clashes += running++ > 0;
    streams[calls++ % TASKS] = starpu_cuda_get_local_stream();
    sleep_ms(1);
    running--;
}

static void with_cublas(void **buffers, void *arg) {
    assert_non_null(starpu_cublas_get_local_handle());
    with_one_workspace(buffers, arg);
}

/* Whether they all had one stream. Tasks with scratch space take the streams in turn if they may.
 */
static bool run_on_device(starpu_cpu_func_t function) {
    starpu_data_handle_t room;
    starpu_vector_data_register(&room, -1, 0, 16, 1);
    struct starpu_codelet cl = {.cpu_funcs = {function},
                                .cuda_funcs = {function},
                                .cuda_flags = {STARPU_CUDA_ASYNC},
                                .where = STARPU_CUDA,
                                .nbuffers = 1};
    for (int i = 0; i < TASKS; i++)
        OK(starpu_task_insert(&cl, STARPU_SCRATCH, room, 0));
    OK(starpu_task_wait_for_all());
    starpu_data_unregister(room);
    int alike = 1;
    while (alike < TASKS && streams[alike] == streams[0])
        alike++;
    return alike == TASKS;
}

DEVICE_TEST(a_device_is_one_worker_whose_tasks_do_not_overlap) {
    set_devices(1, "64M", ""); /* it skips without a GPU */
    start_starpu_with_device("");
    assert_int_equal(starpu_cuda_worker_get_count(), 1);
    for (int round = 0; round < 3; round++)
        assert_true(run_on_device(with_one_workspace));
    assert_int_equal(clashes, 0);
    starpu_shutdown();
}

GPU_TEST(functions_that_call_cublas_do_not_overlap_either) {
    set_devices(1, "64M", "");
    start_starpu_with_device("");
    for (int round = 0; round < 3; round++)
        assert_true(run_on_device(with_cublas));
    starpu_shutdown();
}

TEST(workers_that_were_asked_for_overlap) {
    start_starpu("RIGEL_SIM=sm_90 STARPU_NWORKER_PER_CUDA=2");
    assert_int_equal(starpu_cuda_worker_get_count(), 2);
    while (!clashes)
        run_on_device(with_one_workspace);
    starpu_shutdown();
}

/* ---- Shared memory --------------------------------------------------------------------------- */

TEST(a_snapshot_follows_a_write_through_another_handle) {
    start_starpu("STARPU_NCPU=2");
    int value = 0;
    starpu_data_handle_t source = register_int(&value), before, after;
    OK(starpu_data_dup_ro(&before, source, 1));
    starpu_data_handle_t other = register_int(&value);
    OK(starpu_task_submit(task_on(&increment, other)));
    starpu_data_unregister(other);
    OK(starpu_data_dup_ro(&after, source, 1));
    assert_int_equal(read_int(before), 0);
    assert_int_equal(read_int(after), 1);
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
