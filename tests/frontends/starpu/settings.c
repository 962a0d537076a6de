/* StarPU's variables and conf, and what wins over what. */
#include "scene.h"

#include <rigel/ext.h>

static const char *setting(const char *wanted) {
    const char *name, *value, *source;
    for (int i = 0; rigel_get_setting(i, &name, &value, &source); i++)
        if (strcmp(name, wanted) == 0)
            return value;
    return "no such setting";
}

static unsigned cpus_with(const char *assignments, int ncpus, int precedence) {
    struct starpu_conf conf;
    OK(starpu_conf_init(&conf));
    conf.ncpus = ncpus;
    conf.reserve_ncpus = -1;
    conf.precedence_over_environment_variables = precedence;
    OK(try_starpu(assignments, &conf));
    unsigned count = starpu_cpu_worker_get_count();
    starpu_shutdown();
    return count;
}

TEST(rigel_variables_beat_starpu_ones_which_beat_the_conf) {
    assert_int_equal(cpus_with("", 3, 0), 3);
    assert_int_equal(cpus_with("STARPU_NCPU=4", 3, 0), 4);
    assert_int_equal(cpus_with("STARPU_NCPUS=5", 3, 0), 5);
    assert_int_equal(cpus_with("STARPU_NCPU=4", 3, 1), 3);
    assert_int_equal(cpus_with("STARPU_NCPU=0", -1, 1), cpus_with("", -1, 0));
    assert_int_equal(cpus_with("STARPU_NCPU=4 RIGEL_NCPU=6", 3, 0), 6);
    assert_int_equal(cpus_with("STARPU_NCPU=4 RIGEL_NCPU=6", 3, 1), 6);
}

TEST(reserved_cores_come_off_the_default) {
    unsigned all = cpus_with("", -1, 0);
    assert_int_equal(cpus_with("STARPU_RESERVE_NCPU=1", -1, 0), all > 1 ? all - 1 : 1);
    assert_int_equal(cpus_with("STARPU_RESERVE_NCPU=1 STARPU_NCPU=3", -1, 0), 3);
}

TEST(variables_become_rigels_settings) {
    start_starpu("STARPU_SCHED=eager STARPU_SILENT=1 STARPU_WORKERS_NOBIND=0 "
                 "STARPU_NWORKER_PER_CUDA=3 STARPU_LIMIT_CUDA_MEM=512 STARPU_WORKER_STATS=1 "
                 "STARPU_LIMIT_MAX_SUBMITTED_TASKS=77 STARPU_WATCHDOG_TIMEOUT=2500000 "
                 "RIGEL_SIM=sm_90");
    assert_string_equal(setting("RIGEL_SCHED"), "eager");
    assert_string_equal(setting("RIGEL_LOG"), "error");
    assert_string_equal(setting("RIGEL_BIND"), "core");
    assert_string_equal(setting("RIGEL_WINDOW"), "77");
    must_contain(setting("RIGEL_CUDA_MEMORY"), "536870912");
    assert_string_equal(setting("RIGEL_STALL_TIME"), "2500000us");
    assert_int_equal(starpu_cuda_worker_get_count(), 3);
    OK(starpu_task_insert(&increment, STARPU_RW, register_int(&(int){0}), 0));
    capture_stderr();
    starpu_shutdown();
    must_contain(captured(), "increment");

    start_starpu("STARPU_SCHED=dmdas RIGEL_SIM=sm_90");
    assert_string_equal(setting("RIGEL_SCHED"), "default");
    assert_int_equal(starpu_cuda_worker_get_count(), 1);
    starpu_shutdown();
}

TEST(the_list_of_gpus_is_cut_to_their_count) {
    start_starpu("STARPU_WORKERS_CUDAID=3,0-2 STARPU_NCUDA=3");
    assert_string_equal(setting("RIGEL_CUDA_DEVICES"), "3,0,1");
    starpu_shutdown();
}

TEST(a_list_of_gpus_does_not_stop_a_machine_that_has_none) {
    capture_stderr();
    start_starpu("STARPU_WORKERS_CUDAID=1 RIGEL_NCUDA=all CUDA_VISIBLE_DEVICES=-1");
    must_contain(captured(), "the list of GPUs is ignored");
    assert_int_equal(starpu_cuda_worker_get_count(), 0);
    starpu_shutdown();
}

TEST(a_trace_goes_into_the_prefix) {
    const char *folder = enter_scratch_folder();
    int x = 0;
    assert_int_equal(chdir("/"), 0); /* the default prefix is the current folder */
    start_starpu(format("STARPU_FXT_TRACE=1 STARPU_FXT_PREFIX=%s", folder));
    OK(starpu_task_insert(&increment, STARPU_RW, register_int(&x), 0));
    starpu_shutdown();
    succeed(format("grep -q increment %s/rigel.pftrace", folder));
}

TEST(bad_settings_fail_init_by_name) {
    static const char *const bad[] = {"STARPU_NCPU=two",
                                      "STARPU_NCUDA=-4",
                                      "STARPU_LIMIT_CUDA_MEM=1G",
                                      "STARPU_WORKERS_CUDAID=0,x",
                                      "STARPU_WATCHDOG_TIMEOUT=1s",
                                      "RIGEL_WINDOW=wide"};
    for (size_t i = 0; i < COUNT(bad); i++) {
        capture_stderr();
        assert_int_equal(try_starpu(bad[i], NULL), -EINVAL);
        must_contain(captured(), format("%.*s", (int)strcspn(bad[i], "="), bad[i]));
        assert_false(starpu_is_initialized());
    }
    assert_int_equal(try_starpu("STARPU_NCPU=0", NULL), -ENODEV);
}

static atomic_int most_pending;

static void watch_pending(void *buffers[], void *cl_arg) {
    (void)buffers, (void)cl_arg;
    most_pending = STARPU_MAX(most_pending, starpu_task_nsubmitted());
    starpu_usleep(50);
}

TEST(the_submission_limit_can_change) {
    struct starpu_codelet watch = {.cpu_funcs = {watch_pending}, .nbuffers = 1};
    start_starpu("");
    starpu_data_handle_t handle;
    starpu_void_data_register(&handle);
    starpu_set_limit_max_submitted_tasks(16);
    for (int i = 0; i < 300; i++)
        OK(starpu_task_insert(&watch, STARPU_RW, handle, 0));
    starpu_data_unregister(handle);
    starpu_shutdown();
    assert_in_range(most_pending, 1, 32);
}

TEST(the_layer_shares_a_running_rigel) {
    int x = 0;
    start("RIGEL_NCPU=3");
    OK(starpu_init(NULL));
    assert_int_equal(starpu_worker_get_count(), 3);
    OK(starpu_task_insert(&increment, STARPU_RW, register_int(&x), 0));
    starpu_shutdown();
    assert_int_equal(rigel_worker_count(), 3);
    must(rigel_shutdown());
    assert_int_equal(x, 1);
}

static void store_cpuset(void *sets) {
    hwloc_get_cpubind(starpu_get_hwloc_topology(), ((hwloc_cpuset_t *)sets)[starpu_worker_get_id()],
                      HWLOC_CPUBIND_THREAD);
}

TEST(workers_have_their_own_cpusets_unless_cpuid_says_otherwise) {
    start_starpu("STARPU_NCPU=2");
    hwloc_cpuset_t sets[] = {starpu_worker_get_hwloc_cpuset(0), starpu_worker_get_hwloc_cpuset(1)};
    bool overlap = hwloc_bitmap_intersects(sets[0], sets[1]);
    int last = starpu_worker_get_bindid(1);
    hwloc_cpuset_t wanted = hwloc_bitmap_dup(sets[1]);
    OK(hwloc_get_cpubind(starpu_get_hwloc_topology(), sets[0], HWLOC_CPUBIND_THREAD));
    assert_int_equal(overlap, hwloc_bitmap_weight(sets[0]) == 1);
    starpu_shutdown();

    start_starpu(format("STARPU_NCPU=2 STARPU_WORKERS_CPUID=%d", last));
    starpu_execute_on_each_worker(store_cpuset, sets, STARPU_CPU);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(starpu_worker_get_bindid(i), last);
        assert_true(hwloc_bitmap_isequal(sets[i], wanted));
        hwloc_bitmap_free(sets[i]);
    }
    hwloc_bitmap_free(wanted);
    starpu_shutdown();
    assert_int_equal(try_starpu("STARPU_WORKERS_CPUID=first", NULL), -EINVAL);
}

TEST(all_nodes_add_up_the_devices) {
    start_starpu("RIGEL_SIM=sm_90:16M,sm_90:32M");
    assert_int_equal(starpu_memory_get_total_all_nodes(),
                     starpu_memory_get_total(1) + starpu_memory_get_total(2));
    uintptr_t block = starpu_malloc_on_node(2, 4096);
    assert_int_equal(starpu_memory_get_total_all_nodes() - starpu_memory_get_available_all_nodes(),
                     4096);
    starpu_free_on_node(2, block, 4096);
    starpu_shutdown();
}
