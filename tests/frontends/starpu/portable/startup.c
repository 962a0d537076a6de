/* Starting and stopping, settings, workers, and the small helpers. */
#include "program.h"

#include <signal.h>
#include <starpu_fxt.h>
#include <starpu_profiling.h>
#include <starpu_scheduler.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>

static int append_twice(void) {
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    insert_append(handle, 1);
    insert_append(handle, 2);
    starpu_data_unregister(handle);
    return x;
}

PROGRAM_THAT(STARTS_ITSELF, init_nests) {
    SHOW(starpu_is_initialized(), 0);
    OK(starpu_init(NULL));
    OK(starpu_initialize(NULL, NULL, NULL));
    starpu_shutdown();
    SHOW(starpu_is_initialized(), 1);
    SHOW(append_twice(), 12);
    starpu_shutdown();
    SHOW(starpu_is_initialized(), 0);

    OK(starpu_init(NULL));
    SHOW(append_twice(), 12);
    starpu_shutdown();
}

static unsigned workers_with(struct starpu_conf *conf) {
    OK(starpu_init(conf));
    unsigned count = starpu_cpu_worker_get_count();
    EQUAL(append_twice(), 12);
    starpu_shutdown();
    return count;
}

PROGRAM_THAT(STARTS_ITSELF | CPU_ONLY, conf_and_environment) {
    struct starpu_conf conf = {0};
    SHOW(starpu_init(&conf), -EINVAL);
    SHOW(starpu_conf_init(NULL), -EINVAL);

    unsetenv("STARPU_NCPU");
    OK(starpu_conf_init(&conf));
    CHECK(conf.magic != 0);
    SHOW(conf.ncpus, -1);
    conf.ncpus = conf.ncuda = conf.nopencl = conf.nmpi_ms = 0;
    SHOW(starpu_init(&conf), -ENODEV);
    conf.ncpus = 1;
    conf.calibrate = 0;
    conf.use_explicit_workers_bindid = 1;
    conf.workers_bindid[0] = 0;
    SHOW(workers_with(&conf), 1);

    OK(starpu_conf_init(&conf));
    conf.ncpus = 1;
    setenv("STARPU_NCPU", "2", 1);
    SHOW(workers_with(&conf), 2);
    conf.ncpus = 1;
    conf.precedence_over_environment_variables = 1;
    SHOW(workers_with(&conf), 1);

    unsetenv("STARPU_NCPU");
    setenv("STARPU_NCPUS", "1", 1);
    SHOW(workers_with(NULL), 1);
}

PROGRAM_THAT(STARTS_ITSELF, any_scheduler_name) {
    const char *names[] = {"eager", "dmda", "lws", "no-such-policy"};
    for (int i = 0; i < COUNT(names); i++) {
        struct starpu_conf conf;
        OK(starpu_conf_init(&conf));
        conf.sched_policy_name = names[i];
        OK(starpu_init(&conf));
        SHOW(append_twice(), 12);
        starpu_shutdown();
    }
}

PROGRAM_THAT(STARTS_ITSELF, shutdown_finishes_tasks) {
    /* Both stay reachable, since StarPU frees no handle at shutdown. */
    static int x;
    static starpu_data_handle_t left_registered;
    OK(starpu_init(NULL));
    left_registered = variable(&x);
    insert_append(left_registered, 1);
    OK(starpu_task_wait_for_all());
    for (int i = 0; i < 5; i++)
        OK(starpu_task_submit(note_task("ran")));
    starpu_shutdown();
    SHOW_NOTES("ran ran ran ran ran");
}

PROGRAM(pause_and_resume) {
    starpu_pause();
    starpu_pause();
    linger();
    OK(starpu_task_submit(note_task("task")));
    SHOW(starpu_task_nsubmitted(), 1);
    starpu_resume();
    linger();
    note("resume");
    starpu_resume();
    starpu_do_schedule();
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("resume task");
    SHOW(starpu_task_nsubmitted(), 0);

    starpu_pause();
    OK(starpu_task_insert(NULL, STARPU_CALLBACK_WITH_ARG_NFREE, note, "no codelet", 0));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("no codelet");
    starpu_resume();

    /* The calls are counted, so these two cancel. */
    starpu_resume();
    starpu_pause();
    OK(starpu_task_submit(note_task("unpaused")));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("unpaused");
}

BODY(run_into_the_pause) {
    note("first");
    await_note("pause");
}

PROGRAM(a_pause_holds_back_earlier_tasks) {
    struct starpu_codelet cl = {.cpu_funcs = {run_into_the_pause}, .nbuffers = 1};
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    OK(starpu_task_insert(&cl, STARPU_RW, handle, 0));
    OK(starpu_task_insert(&append_cl, STARPU_RW, handle, INT_VALUE(1),
                          STARPU_CALLBACK_WITH_ARG_NFREE, note, "second", 0));
    starpu_tag_declare_deps(2, 1, (starpu_tag_t)1);
    OK(starpu_task_insert(&append_cl, STARPU_RW, handle, INT_VALUE(2), STARPU_TAG, (starpu_tag_t)2,
                          0));
    await_note("first");
    starpu_pause();
    note("pause");
    linger();
    starpu_tag_notify_from_apps(1);
    linger();
    note("resume");
    starpu_resume();
    OK(starpu_task_wait_for_all());
    starpu_data_unregister(handle);
    SHOW_NOTES("first pause resume second");
    SHOW(x, 12);
}

PROGRAM_THAT(STARTS_ITSELF | CPU_ONLY, higher_priority_first) {
    setenv("STARPU_NCPU", "1", 1);
    setenv("STARPU_SCHED", "prio", 1);
    OK(starpu_init(NULL));
    CHECK(STARPU_MIN_PRIO < STARPU_DEFAULT_PRIO && STARPU_DEFAULT_PRIO < STARPU_MAX_PRIO);
    const int priorities[] = {STARPU_DEFAULT_PRIO, STARPU_MIN_PRIO, 3, STARPU_MAX_PRIO, -2};
    const char *names[] = {"default", "min", "3", "max", "-2"};
    starpu_pause();
    linger();
    for (int i = 0; i < COUNT(names); i++)
        OK(starpu_task_insert(&note_cl, STARPU_CL_ARGS_NFREE, names[i], strlen(names[i]) + 1,
                              STARPU_PRIORITY, priorities[i], 0));
    starpu_resume();
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("max 3 default -2 min");
    starpu_shutdown();
}

/* ---- Workers --------------------------------------------------------------------------------- */

static int check_workers_of(enum starpu_worker_archtype type, enum starpu_node_kind memory) {
    int ids[STARPU_NMAXWORKERS];
    int count = starpu_worker_get_ids_by_type(type, ids, STARPU_NMAXWORKERS);
    EQUAL(starpu_worker_get_count_by_type(type), count);
    EQUAL(starpu_worker_get_by_type(type, count), -1);
    for (int i = 0; i < count; i++) {
        char name[64] = "";
        CHECK(ids[i] >= 0 && ids[i] < (int)starpu_worker_get_count());
        EQUAL(starpu_worker_get_by_type(type, i), ids[i]);
        EQUAL(starpu_worker_get_type(ids[i]), type);
        EQUAL(starpu_worker_get_by_devid(type, starpu_worker_get_devid(ids[i])), ids[i]);
        unsigned node = starpu_worker_get_memory_node(ids[i]);
        CHECK(node < starpu_memory_nodes_get_count());
        EQUAL(starpu_node_get_kind(node), memory);
        starpu_worker_get_name(ids[i], name, sizeof name);
        CHECK(strstr(name, type == STARPU_CPU_WORKER ? "CPU" : "CUDA") == name);
        starpu_worker_get_name(ids[i], name, 3);
        EQUAL(strlen(name), 2);
        starpu_memory_node_get_name(node, name, sizeof name);
        CHECK(strlen(name) > 2);
    }
    return count;
}

PROGRAM(worker_queries) {
    int cpus = check_workers_of(STARPU_CPU_WORKER, STARPU_CPU_RAM);
    int gpus = check_workers_of(STARPU_CUDA_WORKER, STARPU_CUDA_RAM);
    EQUAL(starpu_cpu_worker_get_count(), cpus);
    EQUAL(starpu_cuda_worker_get_count(), gpus);
    EQUAL(starpu_worker_get_count(), cpus + gpus);
    EQUAL(starpu_worker_get_count_by_type(STARPU_ANY_WORKER), cpus + gpus);
    EQUAL(starpu_memory_nodes_get_count(), starpu_memory_nodes_get_numa_count() + gpus);
    SHOW(starpu_worker_get_count_by_type(STARPU_OPENCL_WORKER), 0);
    SHOW(starpu_opencl_worker_get_count() + starpu_mpi_ms_worker_get_count(), 0);
    SHOW(starpu_worker_get_id(), -1);
    SHOW(STARPU_MAIN_RAM, 0);
    CHECK(starpu_node_get_kind(STARPU_MAIN_RAM) == STARPU_CPU_RAM);
    CHECK(strstr(starpu_worker_get_type_as_string(STARPU_CUDA_WORKER), "CUDA"));

    FILE *file = tmpfile();
    starpu_worker_display_names(file, cpus ? STARPU_CPU_WORKER : STARPU_CUDA_WORKER);
    long names_end = ftell(file);
    starpu_topology_print(file);
    CHECK(names_end > 0 && ftell(file) > names_end);
    fclose(file);
}

PROGRAM_THAT(STARTS_ITSELF | CPU_ONLY, worker_binding) {
    unsetenv("STARPU_WORKERS_NOBIND");
    OK(starpu_init(NULL));
    for (unsigned worker = 0; worker < starpu_worker_get_count(); worker++) {
        CHECK(starpu_worker_get_bindid(worker) >= 0);
#ifdef STARPU_HAVE_HWLOC
        hwloc_cpuset_t cpus = starpu_worker_get_hwloc_cpuset(worker);
        CHECK(hwloc_bitmap_weight(cpus) > 0);
        hwloc_bitmap_free(cpus);
#endif
    }
    SHOW(append_twice(), 12);
    starpu_shutdown();
}

static void visit(void *visits) {
    ((int *)visits)[starpu_worker_get_id_check()]++;
}

BODY(visit_alone) {
    static atomic_int inside[STARPU_NMAXWORKERS];
    int worker = starpu_worker_get_id();
    EQUAL(atomic_fetch_add(&inside[worker], 1), 0);
    EQUAL(starpu_worker_get_local_memory_node(), starpu_worker_get_memory_node(worker));
    visit(arg);
    usleep(100);
    atomic_fetch_sub(&inside[worker], 1);
}

static struct starpu_codelet visit_cl = {.cpu_funcs = {visit_alone}};

PROGRAM(run_on_each_worker) {
    int visits[STARPU_NMAXWORKERS] = {0}, workers = starpu_worker_get_count();
    unsigned last = workers - 1;
    starpu_execute_on_each_worker(visit, visits, ALL_WORKERS);
    starpu_execute_on_each_worker_ex(visit, visits, ALL_WORKERS, "visit");
    starpu_execute_on_each_worker(visit, visits, STARPU_OPENCL);
    starpu_execute_on_each_worker(visit, visits, STARPU_CPU);
    starpu_execute_on_each_worker(visit, visits, STARPU_CUDA);
    starpu_execute_on_specific_workers(visit, visits, 1, &last, "last");
    for (int i = 0; i < workers - 1; i++)
        EQUAL(visits[i], 3);
    SHOW(visits[last], 4);
}

PROGRAM(tasks_on_chosen_workers) {
    int visits[STARPU_NMAXWORKERS] = {0}, workers = starpu_worker_get_count(), total = 0;
    for (int i = 0; i < 5 * workers; i++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = &visit_cl;
        task->cl_arg = visits;
        task->execute_on_a_specific_worker = 1;
        task->workerid = i / 5;
        OK(starpu_task_submit(task));
    }
    for (int i = 0; i < 7; i++)
        OK(starpu_task_insert(&visit_cl, STARPU_CL_ARGS_NFREE, visits, sizeof visits,
                              STARPU_EXECUTE_ON_WORKER, workers - 1, 0));
    OK(starpu_task_wait_for_all());
    SHOW(visits[0], 5);
    SHOW(visits[workers - 1], 12);

    memset(visits, 0, sizeof visits);
    for (int i = 0; i < 40; i++)
        OK(starpu_task_insert(&visit_cl, STARPU_CL_ARGS_NFREE, visits, sizeof visits,
                              STARPU_EXECUTE_ON_WORKER, -1, 0));
    OK(starpu_task_wait_for_all());
    for (int i = 0; i < workers; i++)
        total += visits[i];
    SHOW(total, 40);
}

/* ---- Profiling and helpers ------------------------------------------------------------------- */

BODY(nap) {
    starpu_usleep(2000);
}

static void check_buses(void) {
    for (int bus = 0; bus < starpu_bus_get_count(); bus++) {
        struct starpu_profiling_bus_info info;
        CHECK(starpu_bus_get_src(bus) != starpu_bus_get_dst(bus));
        CHECK(starpu_bus_get_dst(bus) < (int)starpu_memory_nodes_get_count());
        OK(starpu_bus_get_profiling_info(bus, &info));
        EQUAL(info.transferred_bytes, 0);
    }
    starpu_profiling_bus_helper_display_summary();
}

BODY(see_profiling) {
    CHECK(starpu_task_get_current()->profiling_info);
}

PROGRAM(profiling) {
    struct starpu_codelet nap_cl = {.cpu_funcs = {nap}};
    starpu_profiling_init();
    SHOW(starpu_profiling_status_set(STARPU_PROFILING_ENABLE), STARPU_PROFILING_DISABLE);
    SHOW(starpu_profiling_status_get(), STARPU_PROFILING_ENABLE);
    starpu_fxt_start_profiling();
    for (int i = 0; i < 3; i++) {
        starpu_iteration_push(i);
        struct starpu_task *task = starpu_task_build(&nap_cl, STARPU_FLOPS, 1000.0, 0);
        task->synchronous = 1;
        task->destroy = 0;
        OK(starpu_task_submit(task));
        struct starpu_profiling_task_info *info = task->profiling_info;
        CHECK(info && info->workerid >= 0 && info->workerid < (int)starpu_worker_get_count());
        CHECK(starpu_timing_timespec_delay_us(&info->submit_time, &info->start_time) >= 0);
        CHECK(starpu_timing_timespec_delay_us(&info->start_time, &info->end_time) >= 1900);
        starpu_task_destroy(task);
        starpu_iteration_pop();
    }
    starpu_fxt_stop_profiling();
    OK(starpu_task_wait_for_all());

    double busy = 0, flops = 0;
    int executed = 0;
    for (unsigned worker = 0; worker < starpu_worker_get_count(); worker++) {
        struct starpu_profiling_worker_info info;
        OK(starpu_profiling_worker_get_info(worker, &info));
        CHECK(starpu_timing_timespec_delay_us(&info.executing_time, &info.total_time) >= 0);
        busy += starpu_timing_timespec_to_us(&info.executing_time);
        executed += info.executed_tasks;
        flops += info.flops;
        OK(starpu_profiling_worker_get_info(worker, &info));
        EQUAL(info.executed_tasks, 0);
    }
    CHECK(busy >= 3 * 1900);
    SHOW(executed, 3);
    SHOW(flops, 3000);
    check_buses();
    struct starpu_codelet see_cl = {.cpu_funcs = {see_profiling}};
    OK(starpu_task_insert(&see_cl, 0));
    OK(starpu_task_wait_for_all());
    SHOW(starpu_profiling_status_set(STARPU_PROFILING_DISABLE), STARPU_PROFILING_ENABLE);
}

PROGRAM_THAT(STARTS_ITSELF, hashes) {
    const uint32_t word = 0x12345678;
    SHOW(starpu_hash_crc32c_be(0, 0), 0);
    SHOW(starpu_hash_crc32c_be(word, 0), 2647372727);
    SHOW(starpu_hash_crc32c_be(7, word), 2173601613);
    SHOW(starpu_hash_crc32c_string("123456789", 0), 3226642632);
    EQUAL(starpu_hash_crc32c_be_n(&word, sizeof word, 5), starpu_hash_crc32c_be(word, 5));
    EQUAL(starpu_hash_crc32c_be_n("6789", 4, starpu_hash_crc32c_be_n("12345", 5, 0)),
          starpu_hash_crc32c_string("123456789", 0));
}

PROGRAM(helpers) {
    setenv("STARPU_TEST_NUMBER", "42", 1);
    SHOW(strcmp(starpu_getenv("STARPU_TEST_NUMBER"), "42"), 0);
    SHOW(starpu_get_env_number("STARPU_TEST_UNSET"), -1);
    SHOW(starpu_get_env_number_default("STARPU_TEST_NUMBER", 7), 42);
    SHOW(starpu_get_env_number_default("STARPU_TEST_UNSET", 7), 7);

    unsigned word STARPU_ATTRIBUTE_ALIGNED(64) = 1;
    SHOW((uintptr_t)&word % 64, 0);
    SHOW(STARPU_ATOMIC_ADD(&word, 4), 5);
    SHOW(STARPU_ATOMIC_OR(&word, 2), 5);
    SHOW(STARPU_MAX(word, 3) * 10 + STARPU_MIN(word, 3), 73);
    STARPU_ASSERT(word == 7);
    STARPU_ASSERT_MSG(!STARPU_UNLIKELY(word != 7), "the word is %u", word);
    STARPU_CHECK_RETURN_VALUE(starpu_task_wait_for_all(), "waiting, with %u", word);

    starpu_srand48(2024);
    long drawn = starpu_lrand48();
    double fraction = starpu_drand48();
    srand48(2024);
    CHECK(drawn == lrand48() && fraction == drand48());

    double before = starpu_timing_now();
    starpu_sleep(0.002F);
    CHECK(starpu_timing_now() - before >= 1900);
    struct timespec early = {1, 999999000}, late = {3, 1000};
    SHOW(starpu_timing_timespec_to_us(&late), 3000001);
    SHOW(starpu_timing_timespec_delay_us(&early, &late), 1000002);

    int major, minor, release;
    starpu_get_version(&major, &minor, &release);
    CHECK(major == STARPU_MAJOR_VERSION && minor == STARPU_MINOR_VERSION);

    starpu_cublas_init();
    SHOW(append_twice(), 12);
    starpu_cublas_shutdown();
}

static int signal_from(int mistake) {
    fflush(stdout);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        STARPU_ASSERT(mistake != 1);
        STARPU_ASSERT_MSG(mistake != 2, "mistake %d", mistake);
        int status = mistake == 3 ? -ENODEV : 0;
        STARPU_CHECK_RETURN_VALUE(status, "mistake %d", mistake);
        if (mistake == 4)
            STARPU_ABORT();
        _exit(EXIT_SUCCESS);
    }
    int status;
    EQUAL(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

PROGRAM_THAT(STARTS_ITSELF, assertions_abort) {
    SHOW(signal_from(0), 0);
    for (int mistake = 1; mistake <= 4; mistake++)
        SHOW(signal_from(mistake), SIGABRT);
}

PROGRAM(the_environment_replaces_a_seed) {
    SHOW(starpu_seed(42), 42);
    starpu_srand48(7);
    long first = starpu_lrand48(), again;
    setenv("STARPU_RAND_SEED", "7", 1);
    SHOW(starpu_seed(42), 7);
    starpu_srand48(42);
    SHOW(starpu_lrand48(), first);
    starpu_drand48_data state;
    starpu_srand48_r(42, &state);
    starpu_lrand48_r(&state, &again);
    SHOW(again, first);
}
