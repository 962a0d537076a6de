#include "program.h"

enum {
    MOST_PROGRAMS = 256,
    EXIT_SKIPPED = 77
};

/* ---- Checking -------------------------------------------------------------------------------- */

void fail(const char *what, const char *file, int line) {
    fflush(stdout);
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
    _exit(EXIT_FAILURE);
}

void skip(const char *reason) {
    printf("skipped: %s\n", reason);
    exit(EXIT_SKIPPED);
}

void equal(long got, long wanted, const char *what, const char *file, int line) {
    if (got == wanted)
        return;
    fprintf(stderr, "got %ld and not %ld\n", got, wanted);
    fail(what, file, line);
}

void show(long got, long wanted, const char *what, const char *file, int line) {
    equal(got, wanted, what, file, line);
    printf("%s: %ld\n", what, got);
}

static void show_text(const char *got, const char *wanted, const char *what, const char *file,
                      int line) {
    if (strcmp(got, wanted) != 0) {
        fprintf(stderr, "got \"%s\" and not \"%s\"\n", got, wanted);
        fail(what, file, line);
    }
    printf("%s: %s\n", what, got);
}

void show_ints(const int *values, int count, const char *wanted, const char *what, const char *file,
               int line) {
    char text[1024] = "";
    for (int i = 0; i < count; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), i ? " %d" : "%d", values[i]);
    show_text(text, wanted, what, file, line);
}

/* ---- Notes ----------------------------------------------------------------------------------- */

static pthread_mutex_t notes_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t noted = PTHREAD_COND_INITIALIZER;
static char notes[1024];

void note(void *text) {
    pthread_mutex_lock(&notes_lock);
    size_t used = strlen(notes);
    snprintf(notes + used, sizeof notes - used, used ? " %s" : "%s", (const char *)text);
    pthread_cond_broadcast(&noted);
    pthread_mutex_unlock(&notes_lock);
}

void await_note(const char *text) {
    pthread_mutex_lock(&notes_lock);
    while (!strstr(notes, text))
        pthread_cond_wait(&noted, &notes_lock);
    pthread_mutex_unlock(&notes_lock);
}

void show_notes(const char *wanted, const char *file, int line) {
    pthread_mutex_lock(&notes_lock);
    show_text(notes, wanted, "notes", file, line);
    notes[0] = '\0';
    pthread_mutex_unlock(&notes_lock);
}

void linger(void) {
    usleep(4000);
}

/* ---- Data and codelets ----------------------------------------------------------------------- */

starpu_data_handle_t variable(int *value) {
    starpu_data_handle_t handle;
    starpu_variable_data_register(&handle, value ? STARPU_MAIN_RAM : -1, (uintptr_t)value,
                                  sizeof *value);
    return handle;
}

starpu_data_handle_t vector(int *values, int count) {
    starpu_data_handle_t handle;
    starpu_vector_data_register(&handle, values ? STARPU_MAIN_RAM : -1, (uintptr_t)values, count,
                                sizeof *values);
    return handle;
}

int value_of(starpu_data_handle_t handle) {
    OK(starpu_data_acquire(handle, STARPU_R));
    int value = *(int *)starpu_variable_get_local_ptr(handle);
    starpu_data_release(handle);
    return value;
}

void count_up(int *values, int count) {
    for (int i = 0; i < count; i++)
        values[i] = i;
}

int *new_int(int value) {
    int *made = malloc(sizeof *made);
    CHECK(made);
    *made = value;
    return made;
}

static int only_value(void *arg) {
    int value;
    starpu_codelet_unpack_args(arg, &value);
    return value;
}

/* Every interface starts with its id. */
static struct starpu_block_interface as_block(void *buffer) {
    const struct starpu_vector_interface *v = buffer;
    const struct starpu_matrix_interface *m = buffer;
    switch (*(enum starpu_data_interface_id *)buffer) {
    case STARPU_VECTOR_INTERFACE_ID:
        return (struct starpu_block_interface){.ptr = v->ptr, .nx = v->nx, .ny = 1, .nz = 1};
    case STARPU_MATRIX_INTERFACE_ID:
        return (struct starpu_block_interface){
            .ptr = m->ptr, .nx = m->nx, .ny = m->ny, .nz = 1, .ldy = m->ld};
    case STARPU_BLOCK_INTERFACE_ID: return *(struct starpu_block_interface *)buffer;
    default: fail("the buffer is a vector, a matrix or a block", __FILE__, __LINE__);
    }
}

static int *element(const struct starpu_block_interface *block, size_t index) {
    size_t x = index % block->nx, y = index / block->nx % block->ny;
    return (int *)block->ptr + x + y * block->ldy + index / block->nx / block->ny * block->ldz;
}

BODY(note_body) {
    note(arg);
}

BODY(set_body) {
    VARIABLE(0) = only_value(arg);
}

BODY(append_body) {
    VARIABLE(0) = 10 * VARIABLE(0) + only_value(arg);
}

BODY(copy_body) {
    VARIABLE(0) = VARIABLE(1);
}

BODY(add_body) {
    struct starpu_block_interface block = as_block(buffers[0]);
    for (size_t i = 0; i < (size_t)block.nx * block.ny * block.nz; i++)
        *element(&block, i) += only_value(arg);
}

BODY(sum_body) {
    struct starpu_block_interface block = as_block(buffers[1]);
    VARIABLE(0) = 0;
    for (size_t i = 0; i < (size_t)block.nx * block.ny * block.nz; i++)
        VARIABLE(0) += *element(&block, i);
}

struct starpu_codelet note_cl = {.cpu_funcs = {note_body}, .name = "note"};
struct starpu_codelet set_cl = {
    .cpu_funcs = {set_body}, .nbuffers = 1, .modes = {STARPU_W}, .name = "set"};
struct starpu_codelet append_cl = {
    .cpu_funcs = {append_body}, .nbuffers = 1, .modes = {STARPU_RW}, .name = "append"};
struct starpu_codelet copy_cl = {
    .cpu_funcs = {copy_body}, .nbuffers = 2, .modes = {STARPU_W, STARPU_R}, .name = "copy"};
struct starpu_codelet add_cl = {
    .cpu_funcs = {add_body}, .nbuffers = 1, .modes = {STARPU_RW}, .name = "add"};
struct starpu_codelet sum_cl = {
    .cpu_funcs = {sum_body}, .nbuffers = 2, .modes = {STARPU_W, STARPU_R}, .name = "sum"};

struct starpu_task *note_task(const char *text) {
    struct starpu_task *task = starpu_task_create();
    task->cl = &note_cl;
    task->cl_arg = (void *)text;
    return task;
}

void insert_set(starpu_data_handle_t variable, int value) {
    OK(starpu_task_insert(&set_cl, STARPU_W, variable, INT_VALUE(value), 0));
}

void insert_append(starpu_data_handle_t variable, int digit) {
    OK(starpu_task_insert(&append_cl, STARPU_RW, variable, INT_VALUE(digit), 0));
}

void insert_copy(starpu_data_handle_t to, starpu_data_handle_t from) {
    OK(starpu_task_insert(&copy_cl, STARPU_W, to, STARPU_R, from, 0));
}

void insert_add(starpu_data_handle_t array, int value) {
    OK(starpu_task_insert(&add_cl, STARPU_RW, array, INT_VALUE(value), 0));
}

int sum_of(starpu_data_handle_t array) {
    int sum = 0;
    starpu_data_handle_t result = variable(&sum);
    OK(starpu_task_insert(&sum_cl, STARPU_W, result, STARPU_R, array, 0));
    starpu_data_unregister(result);
    return sum;
}

/* ---- Running --------------------------------------------------------------------------------- */

static struct program {
    const char *name;
    void (*run)(void);
    int traits;
} programs[MOST_PROGRAMS];
static int program_count;

void add_program(const char *name, void (*run)(void), int traits) {
    CHECK(program_count < MOST_PROGRAMS);
    programs[program_count++] = (struct program){name, run, traits};
}

static void run(const struct program *program) {
    if (program->traits & STARTS_ITSELF) {
        program->run();
        return;
    }
    OK(starpu_init(NULL));
    program->run();
    starpu_shutdown();
}

int main(int argc, char **argv) {
    int lists = argc == 2 && strcmp(argv[1], "--list") == 0;
    for (const struct program *program = programs; program < programs + program_count; program++) {
        if (lists)
            printf("%s%s\n", program->name, program->traits & CPU_ONLY ? " cpu-only" : "");
        if (argc == 2 && strcmp(argv[1], program->name) == 0) {
            run(program);
            return EXIT_SUCCESS;
        }
    }
    if (!lists)
        fprintf(stderr, "usage: %s --list | PROGRAM\n", argv[0]);
    return !lists;
}
