/* Seeded programs that leave conflicting accesses unordered. Any order is right, but no access may
 * see half a write, and no write may be lost. */
#include "scene.h"

enum {
    HANDLES = 2,
    CELLS = 64,
    STEPS = 60
};

static int cells[HANDLES][CELLS], writes[HANDLES];
static starpu_data_handle_t handles[HANDLES];

static void check(const int *values) {
    int first = values[0];
    sched_yield();
    for (int i = 0; i < CELLS; i++)
        assert_int_equal(values[i], first);
}

static void add_one_to(int *values) {
    check(values);
    for (int i = 0; i < CELLS; i++) {
        values[i]++;
        if (i == CELLS / 2)
            sched_yield();
    }
}

static void visit(void *buffers[], void *cl_arg) {
    (void)cl_arg;
    struct starpu_task *self = starpu_task_get_current();
    for (int i = 0; i < self->nbuffers; i++) {
        int *values = (int *)STARPU_VECTOR_GET_PTR(buffers[i]);
        if (self->modes[i] & STARPU_W)
            add_one_to(values);
        else
            check(values);
    }
}

static struct starpu_task *random_task(uint64_t *random, bool by_flag) {
    static struct starpu_codelet cl = {.cpu_funcs = {visit}, .nbuffers = STARPU_VARIABLE_NBUFFERS};
    struct starpu_task *task = starpu_task_create();
    task->cl = &cl;
    task->nbuffers = 1 + (int)random_below(random, HANDLES);
    size_t first = random_below(random, HANDLES);
    for (size_t i = 0; i < (size_t)task->nbuffers; i++) {
        size_t which = (first + i) % HANDLES;
        task->handles[i] = handles[which];
        task->modes[i] = random_below(random, 2) ? STARPU_RW : STARPU_R;
        writes[which] += task->modes[i] == STARPU_RW;
    }
    task->sequential_consistency = !by_flag || random_below(random, 2);
    task->execute_on_a_specific_worker = 1;
    task->workerid = (unsigned)random_below(random, starpu_worker_get_count());
    /* Writers that meet on two devices get an error, unless it is the handle that is inconsistent.
     */
    if (by_flag && starpu_worker_get_memory_node(task->workerid) > 1)
        task->workerid = starpu_cpu_worker_get_count();
    return task;
}

static void add_one_and_release(void *values) {
    add_one_to(values);
    starpu_data_release(handles[(int(*)[CELLS])values - cells]);
}

static void random_hold(uint64_t *random, bool by_flag) {
    size_t which = random_below(random, HANDLES);
    bool writes_too = random_below(random, 2);
    writes[which] += writes_too;
    if (writes_too && random_below(random, 2)) {
        OK(starpu_data_acquire_cb_sequential_consistency(
            handles[which], STARPU_RW, add_one_and_release, cells[which], !by_flag));
        return;
    }
    OK(starpu_data_acquire(handles[which], writes_too ? STARPU_RW : STARPU_R));
    if (writes_too)
        add_one_to(cells[which]);
    else
        check(cells[which]);
    starpu_data_release(handles[which]);
}

/* Most tasks wait for a gate, and so become ready together and in no order. */
static void run_program(uint64_t random, bool by_flag) {
    for (int i = 0; i < HANDLES; i++) {
        starpu_vector_data_register(&handles[i], STARPU_MAIN_RAM, (uintptr_t)cells[i], CELLS,
                                    sizeof(int));
        starpu_data_set_sequential_consistency_flag(handles[i], by_flag);
    }
    for (int step = 0; step < STEPS; step += 6) {
        struct starpu_task *gate = starpu_task_create();
        for (int i = 0; i < 6; i++) {
            struct starpu_task *task = random_task(&random, by_flag);
            if (random_below(&random, 4))
                starpu_task_declare_deps(task, 1, gate);
            OK(starpu_task_submit(task));
        }
        OK(starpu_task_submit(gate));
        random_hold(&random, by_flag);
    }
    OK(starpu_task_wait_for_all());
    for (int i = 0; i < HANDLES; i++) {
        starpu_data_unregister(handles[i]);
        check(cells[i]);
        assert_int_equal(cells[i][0], writes[i]);
    }
}

static void run_programs(const char *assignments) {
    const char *wanted = getenv("SEEDS");
    start_starpu(assignments);
    for (uint64_t seed = 0; seed < (wanted ? strtoul(wanted, NULL, 10) : 6); seed++) {
        fprintf(stderr, "seed %llu\n", (unsigned long long)seed);
        run_program(seed, seed % 2);
    }
    starpu_shutdown();
}

TEST(unordered_accesses_exclude_each_other_on_cpus) {
    run_programs("");
}

TEST(unordered_accesses_exclude_each_other_beside_a_device) {
    run_programs("RIGEL_SIM=sm_90:jitter=30us");
}

TEST(unordered_accesses_exclude_each_other_beside_two_devices) {
    run_programs("RIGEL_SIM=sm_90:jitter=30us,sm_90 STARPU_NWORKER_PER_CUDA=2");
}

TEST(unordered_accesses_exclude_each_other_on_a_device_alone) {
    run_programs("STARPU_NCPU=0 RIGEL_SIM=sm_90 STARPU_NWORKER_PER_CUDA=2");
}

TEST(a_check_does_not_undo_a_write_under_an_acquire) {
    start_starpu("RIGEL_CHECK=guard");
    starpu_data_set_default_sequential_consistency_flag(0);
    handles[0] = register_int(cells[0]);
    for (int i = 0; i < 5; i++) {
        OK(starpu_data_acquire_cb(handles[0], STARPU_RW, add_one_and_release, cells[0]));
        OK(starpu_task_wait_for_all());
    }
    starpu_data_unregister(handles[0]);
    starpu_shutdown();
    assert_int_equal(cells[0][0], 5);
}
