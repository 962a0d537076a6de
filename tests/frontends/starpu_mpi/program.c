#include "program.h"

#include "../mpi/sanitizers.h"

enum {
    MOST_PROGRAMS = 64
};

int me, ranks, last, next, previous;
static FILE *shown;

static struct program {
    const char *name;
    void (*run)(void);
    enum turn turn;
} programs[MOST_PROGRAMS];
static int program_count;
static const char *running = "";

/* ---- Checking -------------------------------------------------------------------------------- */

void equal(long got, long wanted, const char *what, const char *file, int line) {
    if (got == wanted)
        return;
    fprintf(stderr, "%s:%d: on rank %d, %s is %ld and not %ld\n", file, line, me, what, got,
            wanted);
    _exit(EXIT_FAILURE);
}

void show(long got, long wanted, const char *what, const char *file, int line) {
    equal(got, wanted, what, file, line);
    fprintf(shown, "%s: %s: %ld\n", running, what, got);
    fflush(shown);
}

void count_call(void *counter) {
    __atomic_fetch_add((int *)counter, 1, __ATOMIC_SEQ_CST);
}

void await_calls(const int *counter, int count) {
    while (__atomic_load_n(counter, __ATOMIC_SEQ_CST) < count)
        usleep(200);
}

size_t bytes_sent(void) {
    size_t bytes[MOST_RANKS] = {0}, sum = 0;
    starpu_mpi_comm_amounts_retrieve(bytes);
    for (int rank = 0; rank < ranks; rank++)
        sum += bytes[rank];
    return sum;
}

/* ---- Data and codelets ----------------------------------------------------------------------- */

starpu_data_handle_t variable(int *value) {
    starpu_data_handle_t handle;
    starpu_variable_data_register(&handle, value ? STARPU_MAIN_RAM : -1, (uintptr_t)value,
                                  sizeof *value);
    return handle;
}

starpu_data_handle_t owned(int owner, starpu_mpi_tag_t tag, int *value) {
    starpu_data_handle_t handle = variable(owner == me ? value : NULL);
    starpu_mpi_data_register(handle, tag, owner);
    return handle;
}

int value_of(starpu_data_handle_t handle) {
    OK(starpu_data_acquire(handle, STARPU_R));
    int value = *(int *)starpu_variable_get_local_ptr(handle);
    starpu_data_release(handle);
    return value;
}

int common_value(starpu_data_handle_t handle) {
    starpu_mpi_get_data_on_all_nodes_detached(WORLD, handle);
    return value_of(handle);
}

static int only_value(void *arg) {
    int value;
    starpu_codelet_unpack_args(arg, &value);
    return value;
}

BODY(set_body) {
    VARIABLE(0) = only_value(arg);
}

BODY(append_body) {
    VARIABLE(0) = 10 * VARIABLE(0) + only_value(arg);
}

BODY(add_body) {
    VARIABLE(0) += VARIABLE(1);
}

BODY(where_body) {
    VARIABLE(0) = me;
}

BODY(zero_body) {
    VARIABLE(0) = 0;
}

struct starpu_codelet set_cl = {
    .cpu_funcs = {set_body}, .nbuffers = 1, .modes = {STARPU_W}, .name = "set"};
struct starpu_codelet append_cl = {
    .cpu_funcs = {append_body}, .nbuffers = 1, .modes = {STARPU_RW}, .name = "append"};
struct starpu_codelet add_cl = {
    .cpu_funcs = {add_body}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_R}, .name = "add"};
struct starpu_codelet where_cl = {
    .cpu_funcs = {where_body}, .nbuffers = STARPU_VARIABLE_NBUFFERS, .name = "where"};

starpu_data_handle_t halved(int *values, starpu_data_handle_t halves[2], int rank) {
    starpu_data_handle_t whole;
    struct starpu_data_filter filter = {.filter_func = starpu_vector_filter_block, .nchildren = 2};
    starpu_vector_data_register(&whole, STARPU_MAIN_RAM, (uintptr_t)values, 2, sizeof *values);
    starpu_data_partition_plan(whole, &filter, halves);
    starpu_mpi_data_register(whole, 1, 0);
    for (int i = 0; i < 2; i++)
        starpu_mpi_data_register(halves[i], 2 + i, i * rank);
    return whole;
}

BODY(doubling_body) {
    for (size_t i = 0; i < STARPU_VECTOR_GET_NX(buffers[0]); i++)
        ((int *)STARPU_VECTOR_GET_PTR(buffers[0]))[i] *= 2;
}

BODY(total_body) {
    VARIABLE(0) = 0;
    for (size_t i = 0; i < STARPU_VECTOR_GET_NX(buffers[1]); i++)
        VARIABLE(0) += ((int *)STARPU_VECTOR_GET_PTR(buffers[1]))[i];
}

void insert_doubling(starpu_data_handle_t vector) {
    static struct starpu_codelet cl = {
        .cpu_funcs = {doubling_body}, .nbuffers = 1, .modes = {STARPU_RW}};
    OK(starpu_mpi_task_insert(WORLD, &cl, STARPU_RW, vector, 0));
}

void insert_total(starpu_data_handle_t variable, starpu_data_handle_t vector) {
    static struct starpu_codelet cl = {
        .cpu_funcs = {total_body}, .nbuffers = 2, .modes = {STARPU_W, STARPU_R}};
    OK(starpu_mpi_task_insert(WORLD, &cl, STARPU_W, variable, STARPU_R, vector, 0));
}

void insert_add(starpu_data_handle_t to, starpu_data_handle_t from) {
    OK(starpu_mpi_task_insert(WORLD, &add_cl, STARPU_RW, to, STARPU_R, from, 0));
}

void insert_append(starpu_data_handle_t variable, int digit) {
    OK(starpu_mpi_insert_task(WORLD, &append_cl, STARPU_RW, variable, INT_VALUE(digit), 0));
}

void set_sum_methods(starpu_data_handle_t variable) {
    static struct starpu_codelet zero_cl = {
        .cpu_funcs = {zero_body}, .nbuffers = 1, .modes = {STARPU_W}, .name = "zero"};
    starpu_data_set_reduction_methods(variable, &add_cl, &zero_cl);
}

/* ---- Running --------------------------------------------------------------------------------- */

void add_program(const char *name, void (*run)(void), enum turn turn) {
    EQUAL(program_count < MOST_PROGRAMS, 1);
    programs[program_count++] = (struct program){name, run, turn};
}

static void start(const char *way, int *argc, char ***argv) {
    int level;
    __lsan_disable();
    if (strcmp(way, "serialized") == 0) {
        MPI_Init_thread(argc, argv, MPI_THREAD_SERIALIZED, &level);
        OK(starpu_init(NULL));
        OK(starpu_mpi_init(argc, argv, 0));
    } else if (strcmp(way, "late") == 0) {
        OK(starpu_init(NULL));
        OK(starpu_mpi_init_comm(argc, argv, 1, WORLD));
    } else {
        OK(starpu_mpi_init_conf(argc, argv, 1, WORLD, NULL));
    }
    __lsan_enable();
    OK(starpu_mpi_comm_rank(WORLD, &me));
    OK(starpu_mpi_comm_size(WORLD, &ranks));
    EQUAL(ranks <= MOST_RANKS, 1);
    last = ranks - 1;
    next = (me + 1) % ranks;
    previous = (me + last) % ranks;
}

static void stop(const char *way) {
    int has_ended;
    OK(starpu_mpi_shutdown());
    SHOW(starpu_is_initialized(), strcmp(way, "conf") != 0);
    if (starpu_is_initialized())
        starpu_shutdown();
    MPI_Finalized(&has_ended);
    SHOW(has_ended, strcmp(way, "serialized") != 0);
    __lsan_do_leak_check(); /* if it can, while MPI's plug-ins still have names */
    if (!has_ended)
        MPI_Finalize();
}

static void run(const char *name, enum turn turn) {
    for (const struct program *program = programs; program < programs + program_count; program++) {
        if (name ? strcmp(name, program->name) != 0 : program->turn != turn)
            continue;
        running = program->name;
        program->run();
        OK(starpu_mpi_wait_for_all(WORLD));
        starpu_mpi_barrier(WORLD);
    }
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: %s conf|serialized|late FOLDER [PROGRAM]\n", argv[0]);
        return EXIT_FAILURE;
    }
    start(argv[1], &argc, &argv);
    char path[4096];
    snprintf(path, sizeof path, "%s/%d", argv[2], me);
    shown = fopen(path, "w");
    EQUAL(shown != NULL, 1);
    run(argv[3], ANY_TURN);
    if (!argv[3])
        run(NULL, LAST_TURN);
    running = "shutdown";
    stop(argv[1]);
    return fclose(shown) != 0;
}
