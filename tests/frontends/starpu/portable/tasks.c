/* Codelets, and tasks that are built by hand. */
#include "program.h"

#include <math.h> /* StarPU 1.3 needs it for STARPU_TASK_INITIALIZER */
#include <stdatomic.h>

BODY(scale) {
    for (size_t i = 0; i < STARPU_VECTOR_GET_NX(buffers[0]); i++)
        VECTOR(0)[i] *= *(int *)arg;
}

BODY(increment) {
    VARIABLE(0)++;
}

BODY(negate) {
    VARIABLE(0) = -VARIABLE(0);
}

BODY(never_runs) {
    CHECK(!"this body runs");
}

static struct starpu_codelet increment_cl = {
    .cpu_funcs = {increment}, .nbuffers = 1, .modes = {STARPU_RW}, .name = "increment"};

PROGRAM(vector_scale) {
    struct starpu_codelet scale_cl = {.cpu_funcs = {scale},
                                      .cpu_funcs_name = {"scale"},
                                      .nbuffers = 1,
                                      .modes = {STARPU_RW},
                                      .flags = STARPU_CODELET_SIMGRID_EXECUTE,
                                      .color = 0xff8000};
    int values[6], factor = 3;
    starpu_data_handle_t handle = vector(values, COUNT(values));
    count_up(values, COUNT(values)); /* after registering, as many programs do */
    struct starpu_task *task = starpu_task_create();
    task->cl = &scale_cl;
    task->handles[0] = handle;
    task->cl_arg = &factor;
    task->cl_arg_size = sizeof factor;
    task->synchronous = 1;
    OK(starpu_task_submit(task));

    task = starpu_task_create();
    task->cl = &scale_cl;
    STARPU_TASK_SET_HANDLE(task, handle, 0);
    task->cl_arg = new_int(-2);
    task->cl_arg_size = sizeof(int);
    task->cl_arg_free = 1;
    OK(starpu_task_submit(task));
    starpu_data_unregister(handle);
    SHOW_INTS(values, "0 -6 -12 -18 -24 -30");
    OK(starpu_task_wait_for_all());
}

static void show_defaults(const struct starpu_task *task, int destroy) {
    int flags[] = {task->detach, task->sequential_consistency, task->synchronous, task->use_tag,
                   task->regenerate};
    SHOW_INTS(flags, "1 1 0 0 0");
    SHOW(task->destroy, destroy);
    CHECK(!task->cl && !task->cl_arg && !task->cl_arg_free && !task->callback_func);
    CHECK(task->priority == STARPU_DEFAULT_PRIO && task->status == STARPU_TASK_INIT);
}

PROGRAM(task_submitted_again) {
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    struct starpu_task *task = starpu_task_build(&append_cl, STARPU_RW, handle, INT_VALUE(4), 0);
    task->detach = task->destroy = 0;
    for (int round = 0; round < 3; round++) {
        OK(starpu_task_submit(task));
        OK(starpu_task_wait(task));
    }
    starpu_task_destroy(task);
    starpu_data_unregister(handle);
    SHOW(x, 444);
}

PROGRAM(task_lifetimes) {
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    struct starpu_task *made = starpu_task_create(), own, constant = STARPU_TASK_INITIALIZER;
    starpu_task_init(&own);
    show_defaults(made, 1);
    show_defaults(&own, 0);
    show_defaults(&constant, 0);

    struct starpu_task *tasks[] = {made, &own, &constant, NULL};
    for (int i = 0; i < 3; i++) {
        tasks[i]->cl = &increment_cl;
        tasks[i]->handles[0] = handle;
        tasks[i]->detach = 0;
    }
    tasks[3] = starpu_task_dup(made);
    for (int i = 0; i < COUNT(tasks); i++)
        OK(starpu_task_submit(tasks[i]));
    OK(starpu_task_wait_array(tasks, COUNT(tasks)));
    SHOW(value_of(handle), 4);

    for (int round = 0; round < 3; round++) {
        CHECK(own.status == STARPU_TASK_FINISHED && starpu_task_finished(&own));
        starpu_task_clean(&own);
        starpu_task_init(&own);
        own.cl = &increment_cl;
        own.handles[0] = handle;
        own.detach = 0;
        OK(starpu_task_submit(&own));
        OK(starpu_task_wait(&own));
    }
    starpu_task_clean(&own);
    starpu_task_clean(&constant);
    starpu_data_unregister(handle);
    SHOW(x, 7);
}

BODY(inspect_own_task) {
    struct starpu_task *task = starpu_task_get_current();
    CHECK(task == *(struct starpu_task **)arg && task->cl_arg == arg);
    EQUAL(STARPU_TASK_GET_NBUFFERS(task), 1);
    CHECK(STARPU_TASK_GET_MODE(task, 0) == STARPU_RW);
    EQUAL(starpu_task_get_current_data_node(0), starpu_worker_get_local_memory_node());
    EQUAL(starpu_variable_get_local_ptr(task->handles[0]), &VARIABLE(0));
    EQUAL(starpu_data_get_local_ptr(task->handles[0]), &VARIABLE(0));
    note((void *)starpu_task_get_name(task));
}

static void inspect_from_callback(void *task) {
    CHECK(starpu_task_get_current() == task);
    note("callback");
}

PROGRAM(current_task) {
    struct starpu_codelet cl = {
        .cpu_funcs = {inspect_own_task}, .nbuffers = 1, .modes = {STARPU_RW}, .name = "codelet"};
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    CHECK(!starpu_task_get_current());
    for (int named = 0; named < 2; named++) {
        struct starpu_task *task = starpu_task_create(), *late = NULL;
        task->cl = &cl;
        task->name = named ? "task" : NULL;
        task->handles[0] = handle;
        task->cl_arg = &late;
        task->cl_arg_size = sizeof late;
        task->callback_func = inspect_from_callback;
        task->callback_arg = task;
        OK(starpu_data_acquire(handle, STARPU_W));
        OK(starpu_task_submit(task));
        late = task; /* cl_arg is not copied */
        starpu_data_release(handle);
        OK(starpu_task_wait_for_all());
    }
    SHOW_NOTES("codelet callback task callback");
    starpu_data_unregister(handle);
}

PROGRAM(codelets_edited_in_place) {
    int x = 1;
    starpu_data_handle_t handle = variable(&x);
    struct starpu_codelet cl;
    for (int round = 0; round < 6; round++) {
        starpu_codelet_init(&cl);
        if (round % 3 == 0) {
            cl.cpu_func = increment;
        } else {
            cl.cpu_func = round % 3 == 1 ? NULL : STARPU_MULTIPLE_CPU_IMPLEMENTATIONS;
            cl.cpu_funcs[0] = round % 3 == 1 ? increment : negate;
        }
        cl.nbuffers = 1;
        OK(starpu_task_insert(&cl, STARPU_RW, handle, 0));
        CHECK(cl.modes[0] == STARPU_RW);
        OK(starpu_task_wait_for_all());
    }
    SHOW(value_of(handle), 1);
    cl.cpu_funcs[0] = increment;
    OK(starpu_task_insert(&cl, STARPU_RW, handle, 0));
    OK(starpu_task_wait_for_all());
    starpu_data_unregister(handle);
    SHOW(x, 2);
}

PROGRAM(one_function_under_many_names) {
    static char names[100][24];
    static struct starpu_codelet codelets[COUNT(names)];
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    for (int i = 0; i < COUNT(names); i++) {
        snprintf(names[i], sizeof *names, "tile %d", i / 2);
        codelets[i] = (struct starpu_codelet){.cpu_funcs = {i % 2 ? negate : increment},
                                              .nbuffers = 1,
                                              .modes = {STARPU_RW},
                                              .name = names[i]};
    }
    for (int i = 0; i < 2 * COUNT(names) + 1; i++)
        OK(starpu_task_insert(&codelets[i % COUNT(names)], STARPU_RW, handle, 0));
    starpu_data_unregister(handle);
    SHOW(x, 1);
}

PROGRAM_THAT(CPU_ONLY, no_usable_worker) {
    struct starpu_codelet gpu_cl = {.cuda_funcs = {never_runs}, .cuda_flags = {STARPU_CUDA_ASYNC}};
    struct starpu_codelet opencl_cl = {.where = STARPU_OPENCL,
                                       .opencl_funcs = {never_runs},
                                       .opencl_flags = {STARPU_OPENCL_ASYNC}};
    struct starpu_codelet either_cl = {
        .where = ALL_WORKERS, .cpu_funcs = {note_cl.cpu_funcs[0]}, .cuda_funcs = {never_runs}};
    struct starpu_task *task = starpu_task_create();
    task->cl = &gpu_cl;
    SHOW(starpu_task_submit(task), -ENODEV);
    task->destroy = 0;
    starpu_task_destroy(task);
    SHOW(starpu_task_insert(&gpu_cl, INT_VALUE(1), 0), -ENODEV);
    SHOW(starpu_task_insert(&opencl_cl, 0), -ENODEV);
    SHOW(starpu_task_insert(&either_cl, STARPU_EXECUTE_WHERE, STARPU_CUDA, 0), -ENODEV);
    OK(starpu_task_insert(&either_cl, STARPU_CL_ARGS_NFREE, "cpu", sizeof "cpu",
                          STARPU_EXECUTE_WHERE, STARPU_CPU, 0));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("cpu");
}

BODY(store_worker) {
    *(int *)arg = starpu_worker_get_id();
}

static int only_last_worker(unsigned worker, struct starpu_task *task, unsigned implementation) {
    CHECK(task->cl_arg);
    return implementation == 0 && worker == starpu_worker_get_count() - 1;
}

PROGRAM(can_execute_picks_workers) {
    struct starpu_codelet cl = {.can_execute = only_last_worker, .cpu_funcs = {store_worker}};
    int ran_on[20], on_last = 0;
    for (int i = 0; i < COUNT(ran_on); i++)
        OK(starpu_task_insert(&cl, STARPU_CL_ARGS_NFREE, &ran_on[i], sizeof(int), 0));
    OK(starpu_task_wait_for_all());
    for (int i = 0; i < COUNT(ran_on); i++)
        on_last += ran_on[i] == (int)starpu_worker_get_count() - 1;
    SHOW(on_last, 20);
}

static int only_asked_for(unsigned worker, struct starpu_task *task, unsigned implementation) {
    (void)worker;
    return (int)implementation == *(int *)task->cl_arg;
}

PROGRAM_THAT(CPU_ONLY, can_execute_picks_implementations) {
    struct starpu_codelet cl = {.can_execute = only_asked_for,
                                .cpu_funcs = {increment, negate},
                                .nbuffers = 1,
                                .modes = {STARPU_RW}};
    int x = 5, choices[] = {0, 1, 0, STARPU_MAXIMPLEMENTATIONS};
    starpu_data_handle_t handle = variable(&x);
    for (int i = 0; i < COUNT(choices); i++)
        EQUAL(starpu_task_insert(&cl, STARPU_RW, handle, STARPU_CL_ARGS_NFREE, &choices[i],
                                 sizeof(int), 0),
              i < 3 ? 0 : -ENODEV);
    starpu_data_unregister(handle);
    SHOW(x, -5);
    OK(starpu_task_wait_for_all());
}

/* ---- Callbacks ------------------------------------------------------------------------------- */

static void note_late(void *text) {
    linger();
    note(text);
}

static void replace_codelet(void *cl) {
    starpu_task_get_current()->cl = cl;
}

BODY(stand_in) {
    note("replaced");
}

PROGRAM(a_prologue_replaces_the_codelet) {
    struct starpu_codelet other = {.cpu_funcs = {stand_in}}, *replacements[] = {NULL, &other};
    for (int i = 0; i < 2; i++) {
        struct starpu_task *task = note_task("planned");
        task->prologue_callback_func = replace_codelet;
        task->prologue_callback_arg = replacements[i];
        OK(starpu_task_submit(task));
        OK(starpu_task_wait_for_all());
    }
    SHOW_NOTES("replaced");
}

static void choose_worker(void *worker) {
    struct starpu_task *task = starpu_task_get_current();
    task->execute_on_a_specific_worker = 1;
    task->workerid = *(int *)worker;
}

BODY(check_worker) {
    EQUAL(starpu_worker_get_id(), *(int *)arg);
    VARIABLE(0)++;
}

PROGRAM_THAT(CPU_ONLY, a_prologue_chooses_the_worker) {
    struct starpu_codelet cl = {.cpu_funcs = {check_worker}, .nbuffers = 1, .modes = {STARPU_RW}};
    int x = 0, workers[] = {0, 1, 0, 1, 1, 0};
    starpu_data_handle_t handle = variable(&x);
    for (int i = 0; i < COUNT(workers); i++) {
        struct starpu_task *task = starpu_task_build(&cl, STARPU_RW, handle, 0);
        task->prologue_callback_func = choose_worker;
        task->prologue_callback_arg = task->cl_arg = &workers[i];
        OK(starpu_task_submit(task));
    }
    OK(starpu_task_wait_for_all());
    starpu_data_unregister(handle);
    SHOW(x, 6);
}

PROGRAM(callbacks_and_prologues) {
    struct starpu_task *task = note_task("body");
    task->prologue_callback_func = note;
    task->prologue_callback_arg = "prologue";
    task->prologue_callback_pop_func = note;
    task->prologue_callback_pop_arg = strdup("pop");
    task->prologue_callback_pop_arg_free = 1;
    task->callback_func = note_late;
    task->callback_arg = strdup("callback");
    task->callback_arg_free = 1;
    struct starpu_task *first = note_task("first");
    starpu_task_declare_deps(task, 1, first);
    OK(starpu_task_submit(task));
    linger();
    OK(starpu_task_submit(first));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("first prologue pop body callback");

    struct starpu_codelet cl = {.cpu_funcs = {note_cl.cpu_funcs[0]}, .callback_func = note};
    task = note_task("body");
    task->cl = &cl;
    task->callback_arg = "codelet's";
    OK(starpu_task_submit(task));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("body codelet's");
}

static void wait_for_unregister(void *unused) {
    (void)unused;
    await_note("unregistered");
    note("callback");
}

PROGRAM(unregister_does_not_wait_for_callbacks) {
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    OK(starpu_task_insert(&increment_cl, STARPU_RW, handle, STARPU_CALLBACK, wait_for_unregister,
                          0));
    starpu_data_unregister(handle);
    note("unregistered");
    OK(starpu_task_wait_for_all());
    SHOW(x, 1);
    SHOW_NOTES("unregistered callback");
}

static void count_down(void *rounds) {
    struct starpu_task *task = starpu_task_get_current();
    if (--*(int *)rounds == 0) {
        task->regenerate = 0;
        task->destroy = !task->name;
    }
}

PROGRAM(regenerate) {
    int x = 0, rounds[] = {5, 3};
    starpu_data_handle_t handle = variable(&x);
    starpu_data_set_sequential_consistency_flag(handle, 0);
    struct starpu_task kept, *tasks[] = {&kept, starpu_task_create()};
    starpu_task_init(&kept);
    kept.name = "kept";
    for (int i = 0; i < COUNT(tasks); i++) {
        tasks[i]->cl = &increment_cl;
        tasks[i]->handles[0] = handle;
        tasks[i]->regenerate = 1;
        tasks[i]->destroy = 0;
        tasks[i]->callback_func = count_down;
        tasks[i]->callback_arg = &rounds[i];
        OK(starpu_task_submit(tasks[i]));
    }
    OK(starpu_task_wait_for_all());
    starpu_task_clean(&kept);
    starpu_data_unregister(handle);
    SHOW(x, 8);
}

static atomic_int leaves;

BODY(branch) {
    int depth;
    starpu_codelet_unpack_args(arg, &depth);
    leaves += depth == 0;
    for (int i = 0; depth > 0 && i < 2; i++)
        OK(starpu_task_insert(starpu_task_get_current()->cl, INT_VALUE(depth - 1), 0));
}

static void insert_next(void *handle) {
    if (--leaves > 0)
        OK(starpu_task_insert(&increment_cl, STARPU_RW, handle, STARPU_CALLBACK_WITH_ARG_NFREE,
                              insert_next, handle, 0));
}

PROGRAM(tasks_submit_tasks) {
    struct starpu_codelet branch_cl = {.cpu_funcs = {branch}};
    OK(starpu_task_insert(&branch_cl, INT_VALUE(6), 0));
    OK(starpu_task_wait_for_all());
    SHOW(leaves, 64);

    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    insert_next(handle);
    OK(starpu_task_wait_for_all());
    starpu_data_unregister(handle);
    SHOW(x, 63);
}

static void *submit_many(void *handle) {
    for (int i = 0; i < 100; i++)
        OK(starpu_task_insert(&increment_cl, STARPU_RW, handle, 0));
    OK(starpu_task_wait_for_all());
    return NULL;
}

PROGRAM(threads_submit_tasks) {
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    starpu_pthread_t threads[3];
    for (int i = 0; i < COUNT(threads); i++)
        STARPU_PTHREAD_CREATE(&threads[i], NULL, submit_many, handle);
    for (int i = 0; i < COUNT(threads); i++)
        STARPU_PTHREAD_JOIN(threads[i], NULL);
    starpu_data_unregister(handle);
    SHOW(x, 300);
}

/* ---- Performance models, which change no result ---------------------------------------------- */

static double flat_cost(struct starpu_task *task, unsigned implementation) {
    return task->flops + implementation + 1;
}

static double cost_on(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                      unsigned implementation) {
    CHECK(arch->ndevices == 1 && arch->devices[0].ncores == 1);
    return flat_cost(task, implementation) * (arch->devices[0].type == STARPU_CPU_WORKER ? 2 : 1);
}

static size_t size_of_first(struct starpu_task *task, unsigned implementation) {
    return starpu_data_get_size(task->handles[0]) + implementation;
}

PROGRAM(performance_models) {
    static struct starpu_perfmodel models[] = {
        {.type = STARPU_HISTORY_BASED,
         .footprint = starpu_task_data_footprint,
         .symbol = "history"},
        {.type = STARPU_REGRESSION_BASED, .size_base = size_of_first, .symbol = "linear"},
        {.type = STARPU_NL_REGRESSION_BASED, .symbol = "nonlinear"},
        {.type = STARPU_COMMON, .cost_function = flat_cost, .symbol = "common"},
        {.type = STARPU_PER_ARCH, .arch_cost_function = cost_on, .symbol = "per_arch"}};
    int values[4] = {0}, others[4];
    starpu_data_handle_t handles[] = {vector(values, 4), vector(others, 4), vector(NULL, 5)};
    for (int i = 0; i <= COUNT(models); i++) {
        struct starpu_codelet cl = {.cpu_funcs = {add_cl.cpu_funcs[0]}, .nbuffers = 1};
        cl.model = i < COUNT(models) ? &models[i] : &starpu_perfmodel_nop;
        OK(starpu_task_insert(&cl, STARPU_RW, handles[0], INT_VALUE(i), 0));
        OK(starpu_task_wait_for_all());
    }
    uint32_t footprints[COUNT(handles)];
    for (int i = 0; i < COUNT(handles); i++) {
        struct starpu_task *task = starpu_task_build(&add_cl, STARPU_RW, handles[i], 0);
        footprints[i] = starpu_task_data_footprint(task);
        task->destroy = 0;
        starpu_task_destroy(task);
        starpu_data_unregister(handles[i]);
    }
    CHECK(footprints[0] == footprints[1] && footprints[0] != footprints[2]);
    SHOW_INTS(values, "15 15 15 15");
}
