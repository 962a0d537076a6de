/* Usage: program SCENE [STEPS]. Each scene submits tasks for some steps, and that of step 7 fails
 * with a digest of all that it was given. So a task that runs alone must fail in the same words. */
#include <rigel/cuda_body.h>
#include <rigel/ext.h>

#include <fenv.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    BAD_STEP = 7,
    SIDE = 12
};

static int steps = 10, cells[SIDE][SIDE];
static rigel_handle grid;

static void must(rigel_status status) {
    if (status == RIGEL_OK)
        return;
    fprintf(stderr, "%s: %s\n", rigel_status_name(status), rigel_error_message());
    _Exit(3);
}

static unsigned mix(unsigned digest, size_t value) {
    return digest * 1000003U + (unsigned)value;
}

static int *cell(const rigel_buffer *buffer, size_t index) {
    return (int *)buffer->ptr + index / buffer->nx * buffer->ldy + index % buffer->nx;
}

static int verdict(const rigel_call *call, int step, unsigned digest) {
    char words[64];
    snprintf(words, sizeof words, "digest %08x on a %s", digest,
             call->device < 0 ? "CPU" : "device");
    return step == BAD_STEP ? rigel_fail(words) : 0;
}

/* ---- A body for any plain operands ----------------------------------------------------------- */

struct job {
    int step;
    char modes[12]; /* for each operand: r to read it, w to write it, u for both */
};

static int probe(const rigel_call *call) {
    const struct job *job = call->arg;
    unsigned digest = mix((unsigned)fegetround(), call->context ? *(int *)call->context : 0);
    for (size_t i = 0; i < call->count; i++) {
        const rigel_buffer *buffer = &call->data[i];
        digest = mix(mix(mix(digest, buffer->nx), buffer->ny), buffer->ldy);
        for (size_t k = 0; k < buffer->nx * buffer->ny; k++) {
            if (job->modes[i] != 'w')
                digest = mix(digest, (size_t)*cell(buffer, k));
            if (job->modes[i] != 'r')
                *cell(buffer, k) = (int)(digest % 1000);
        }
    }
    return verdict(call, job->step, digest);
}

static int no_error(void) {
    return 0;
}

static const char *no_text(int error) {
    return error ? "an error" : "";
}

/* The mock driver's memory is the host's, so there the same function serves. */
static const rigel_cuda_body probe_on_mock = {
    .size = sizeof probe_on_mock, .body = probe, .take_error = no_error, .error_text = no_text};
static const rigel_codelet probing = {.name = "probe", .cpu = probe, .cuda = &probe_on_mock};

#define PROBE(step, modes, ...)                        \
    must(rigel_submit(&probing, .data = {__VA_ARGS__}, \
                      .arg = RIGEL_VALUE(((struct job){step, modes}))))

/* ---- Scenes ---------------------------------------------------------------------------------- */

static void plain(void) {
    for (int step = 1; step <= steps; step++)
        PROBE(step, "u", RIGEL_RW(grid));
}

static void operands(void) {
    static int total = 5;
    rigel_handle pieces[4], halo, out, scratch, sum, empty;
    must(rigel_partition(grid, pieces, &(rigel_grid){.parts = {2, 2}}));
    must(rigel_halo(&halo, pieces[3], 1, 1, 0));
    must(rigel_register_vector(&out, "out", NULL, 9, sizeof(int)));
    must(rigel_register_vector(&scratch, NULL, NULL, 5, sizeof(int)));
    must(rigel_register_vector(&empty, "empty", &total, 0, sizeof(int)));
    must(rigel_register_variable(&sum, "sum", &total, sizeof total));
    /* A minimum starts from other bytes than zeros, but the mock driver can only add. */
    must(rigel_set_reduction(sum, getenv("ON_MOCK") ? RIGEL_SUM : RIGEL_MIN, RIGEL_INT32));
    for (int step = 1; step <= steps; step++) {
        if (step % 2 == 0) {
            PROBE(step, "uu", RIGEL_RW(pieces[0]), RIGEL_COMMUTE(pieces[3]));
            continue;
        }
        PROBE(step, "rrwrwurr", RIGEL_R(halo), RIGEL_R(pieces[0]), RIGEL_W(out), RIGEL_R(empty),
              RIGEL_SCRATCH(scratch), RIGEL_REDUCE(sum), RIGEL_R(halo), RIGEL_R(pieces[1]));
    }
}

/* The second operand shows what the body has just written through the first. */
static void twice(void) {
    for (int step = 1; step <= steps; step++)
        PROBE(step, "ur", RIGEL_W(grid), RIGEL_R(grid));
}

static void overlapping(void) {
    rigel_handle corner, row;
    must(rigel_register_matrix(&corner, "corner", &cells[1][3], 4, 4, SIDE, sizeof(int)));
    must(rigel_register_vector(&row, "row", &cells[4][0], 2 * (size_t)SIDE, sizeof(int)));
    for (int step = 1; step <= steps; step++)
        PROBE(step, "ur", RIGEL_RW(corner), RIGEL_R(row));
}

static void rounding(void) {
    PROBE(0, "u", RIGEL_RW(grid));
    fesetround(FE_UPWARD);
    plain();
}

/* Of the codelets with one name, the first 64 contexts each make one, and the later ones share. */
static void contexts(void) {
    static int values[80];
    for (int i = 0; i < 80; i++)
        values[i] = i;
    for (int i = 0; i < 80; i++) {
        rigel_codelet codelet = probing;
        struct job job = {i == steps ? BAD_STEP : 0, "u"};
        codelet.context = &values[i];
        must(rigel_submit(&codelet, .data = {RIGEL_RW(grid)}, .arg = RIGEL_VALUE(job)));
    }
}

static void replayed(void) {
    rigel_codelet codelet = probing;
    struct job job = {0, "u"};
    rigel_recording recording;
    codelet.capturable = true;
    must(rigel_record_begin());
    for (int i = 0; i < 3; i++)
        must(rigel_submit(&codelet, .data = {RIGEL_RW(grid)}, .arg = RIGEL_VALUE(job)));
    must(rigel_record_end(&recording));
    must(rigel_replay(recording));
    must(rigel_replay(recording));
    job.step = BAD_STEP;
    must(rigel_submit(&codelet, .data = {RIGEL_RW(grid)}, .arg = RIGEL_VALUE(job)));
}

struct list {
    int step;
    int *values;
    size_t count;
};

static size_t list_used(const void *descriptor, size_t array) {
    return array == 0 ? ((const struct list *)descriptor)->count * sizeof(int) : 0;
}

static int append(const rigel_call *call) {
    struct list *list = call->data[0].ptr;
    unsigned digest = (unsigned)list->count;
    for (size_t i = 0; i < list->count; i++)
        digest = mix(digest, (size_t)list->values[i]);
    list->values[list->count++] = (int)(digest % 1000) + 1;
    return verdict(call, ++list->step, digest);
}

static void custom(void) {
    static int values[100];
    static struct list list = {0, values, 0};
    rigel_array array = {offsetof(struct list, values), sizeof values};
    rigel_layout layout = {
        .descriptor_size = sizeof list, .arrays = &array, .array_count = 1, .used = list_used};
    rigel_handle handle;
    must(rigel_register_custom(&handle, "list", &list, &layout));
    for (int step = 1; step <= steps; step++)
        must(rigel_submit(&(rigel_codelet){.name = "append to list", .cpu = append},
                          .data = {RIGEL_RW(handle)}));
}

static int copy_nothing(void *arg, rigel_place to, rigel_place from) {
    return !arg || to.device == from.device;
}

static void managed(void) {
    rigel_handle handle;
    must(rigel_register_managed(
        &handle, "opaque",
        &(rigel_managed){
            .arg = cells, .block_bytes = 8, .has_contents = true, .copy = copy_nothing}));
    PROBE(1, "r", RIGEL_R(handle));
}

struct pointers {
    int step;
    unsigned (*function)(unsigned);
    const char *text;
    const int *shared, *own;
};

static unsigned doubled(unsigned value) {
    return 2 * value;
}

static unsigned tripled(unsigned value) {
    return 3 * value;
}

static int follow(const rigel_call *call) {
    const struct pointers *given = call->arg;
    return verdict(call, given->step, mix(given->function((unsigned)*given->shared), *given->text));
}

/* No task follows `own`, which is different for each. */
static void submit_pointers(bool has_own) {
    int *heap = calloc((size_t)steps + 1, sizeof *heap);
    *heap = 1234;
    for (int step = 1; step <= steps; step++) {
        struct pointers given;
        memset(&given, 0, sizeof given);
        given.step = step;
        given.function = step == 1 ? doubled : tripled;
        given.text = &"abcdefghijklmnop"[step % 16];
        given.shared = heap;
        given.own = has_own ? heap + step : NULL;
        must(rigel_submit(&(rigel_codelet){.cpu = follow}, .data = {RIGEL_RW(grid)},
                          .arg = RIGEL_VALUE(given)));
    }
    must(rigel_wait_all());
    free(heap);
}

static void pointers(void) {
    submit_pointers(false);
}

static void own_pointers(void) {
    submit_pointers(true);
}

struct family {
    int step;
    rigel_handle child_data;
};

static int beget(const rigel_call *call) {
    const struct family *family = call->arg;
    struct job job = {family->step, "u"};
    return rigel_submit(&probing, .data = {RIGEL_RW(family->child_data)},
                        .arg = RIGEL_VALUE(job)) ||
           rigel_wait_children();
}

/* The data of each step is new, so its handle does not exist yet when the codelet becomes known. */
static void submit_parents(bool uses_piece) {
    for (int step = 1; step <= steps; step++) {
        rigel_handle row, pieces[2];
        must(rigel_register_vector(&row, "row", cells[step % SIDE], SIDE, sizeof(int)));
        must(rigel_partition(row, pieces, &(rigel_grid){.parts = {2}}));
        struct family family = {step, uses_piece ? pieces[1] : row};
        must(rigel_submit(&(rigel_codelet){.name = "parent", .cpu = beget}, .on = RIGEL_ON_CPU,
                          .data = {RIGEL_RW(row)}, .arg = RIGEL_VALUE(family)));
    }
}

static void children(void) {
    submit_parents(false);
}

static void children_on_pieces(void) {
    submit_parents(true);
}

static void *submit_own_row(void *row) {
    rigel_handle handle;
    must(rigel_register_vector(&handle, NULL, row, SIDE, sizeof(int)));
    for (int step = 1; step <= steps; step++)
        PROBE(row == cells[2] ? step : 0, "u", RIGEL_RW(handle));
    return NULL;
}

static void threads(void) {
    pthread_t others[3];
    for (size_t i = 0; i < COUNT(others); i++)
        pthread_create(&others[i], NULL, submit_own_row, cells[i]);
    for (size_t i = 0; i < COUNT(others); i++)
        pthread_join(others[i], NULL);
}

static int misbehave(const rigel_call *call) {
    const struct job *job = call->arg;
    int *first = call->data[0].ptr;
    if (++*first != BAD_STEP)
        return 0;
    if (*job->modes == 'c')
        abort();
    if (*job->modes == 'o')
        first[-1] = 1;
    while (*job->modes == 'h')
        pause();
    return 0;
}

static void submit_misbehaving(char how) {
    struct job job = {0, {how}};
    rigel_handle inner;
    must(rigel_register_vector(&inner, "inner", &cells[SIDE - 1][4], 4, sizeof(int)));
    cells[SIDE - 1][4] = 0;
    for (int step = 1; step <= steps; step++)
        must(rigel_submit(&(rigel_codelet){.name = "bad", .cpu = misbehave},
                          .data = {RIGEL_RW(inner)}, .arg = RIGEL_VALUE(job)));
}

static void crashing(void) {
    submit_misbehaving('c');
}

static void hanging(void) {
    submit_misbehaving('h');
}

static void overrunning(void) {
    submit_misbehaving('o');
}

static int rest(const rigel_call *call) {
    return call->count ? 0 : usleep(20000);
}

/* Independent tasks of two codelets, so that a device has several at once. */
static void crowd(void) {
    for (int step = 1; step <= steps; step++)
        must(rigel_submit(&(rigel_codelet){.name = step % 2 ? "odd" : "even", .cpu = rest}));
}

#define SCENE(name) \
    { #name, name }

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {SCENE(plain),
                  SCENE(operands),
                  SCENE(twice),
                  SCENE(overlapping),
                  SCENE(rounding),
                  SCENE(contexts),
                  SCENE(replayed),
                  SCENE(custom),
                  SCENE(managed),
                  SCENE(pointers),
                  SCENE(own_pointers),
                  SCENE(children),
                  SCENE(children_on_pieces),
                  SCENE(threads),
                  SCENE(crashing),
                  SCENE(hanging),
                  SCENE(overrunning),
                  SCENE(crowd)};
    if (count > 2)
        steps = (int)strtol(words[2], NULL, 10);
    for (int i = 0; i < SIDE * SIDE; i++)
        cells[i / SIDE][i % SIDE] = i;
    must(rigel_init(NULL));
    must(rigel_register_matrix(&grid, "grid", cells, SIDE - 2, SIDE - 2, SIDE, sizeof(int)));
    for (size_t i = 0; count > 1 && i < COUNT(scenes); i++)
        if (strcmp(words[1], scenes[i].name) == 0)
            scenes[i].run();
    must(rigel_wait_all());
    must(rigel_shutdown());
    puts("the program has ended");
}
