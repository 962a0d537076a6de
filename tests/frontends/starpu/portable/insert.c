/* starpu_task_insert, its keywords, and packed arguments. */
#include "program.h"

struct point {
    short x;
    double y;
};

BODY(unpack_four) {
    char letter, word[6];
    long number;
    struct point point;
    starpu_codelet_unpack_args(arg, &letter, &number, word, &point);
    CHECK(strcmp(word, "hello") == 0);
    VARIABLE(0) = letter + (int)number + point.x + (int)point.y;
}

PROGRAM(values_are_copied) {
    struct starpu_codelet cl = {.cpu_funcs = {unpack_four}, .nbuffers = 1, .modes = {STARPU_W}};
    int x = 0;
    char letter = 1;
    long number = 20;
    struct point point = {300, 4000.0};
    starpu_data_handle_t handle = variable(&x);
    OK(starpu_data_acquire(handle, STARPU_RW));
    OK(starpu_insert_task(&cl, STARPU_VALUE, &letter, sizeof letter, STARPU_VALUE, &number,
                          sizeof number, STARPU_W, handle, STARPU_VALUE, "hello", sizeof "hello",
                          STARPU_VALUE, &point, sizeof point, 0));
    memset(&point, 0, sizeof point);
    starpu_data_release(handle);
    starpu_data_unregister(handle);
    SHOW(x, 4321);
    OK(starpu_task_wait_for_all());
}

/* Notes each value's length and first byte. */
BODY(parse_by_hand) {
    const char *next = arg;
    int count;
    memcpy(&count, next, sizeof count);
    next += sizeof count;
    for (int i = 0; i < count; i++) {
        size_t length;
        char text[32];
        memcpy(&length, next, sizeof length);
        next += sizeof length;
        snprintf(text, sizeof text, "%zu%c", length, *next);
        note(text);
        next += length;
    }
    CHECK(starpu_task_get_current()->cl_arg_size >= (size_t)(next - (const char *)arg));
}

PROGRAM(packed_layout) {
    struct starpu_codelet cl = {.cpu_funcs = {parse_by_hand}};
    static const char large[5000] = "L";
    OK(starpu_task_insert(&cl, STARPU_VALUE, "a", (size_t)1, STARPU_VALUE, "bcd", (size_t)3,
                          STARPU_VALUE, large, sizeof large, STARPU_VALUE, "efghijklm", (size_t)9,
                          STARPU_TASK_SYNCHRONOUS, 1, 0));
    SHOW_NOTES("1a 3b 5000L 9e");

    struct starpu_task *task = starpu_task_create();
    task->cl = &cl;
    task->cl_arg_free = 1;
    starpu_codelet_pack_args(&task->cl_arg, &task->cl_arg_size, STARPU_VALUE, "xy", (size_t)2,
                             STARPU_VALUE, "z", (size_t)1, 0);
    OK(starpu_task_submit(task));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("2x 1z");

    struct starpu_codelet_pack_arg_data state;
    void *packed;
    size_t size;
    starpu_codelet_pack_arg_init(&state);
    starpu_codelet_pack_arg(&state, "pqr", 3);
    starpu_codelet_pack_arg(&state, large, sizeof large);
    starpu_codelet_pack_arg_fini(&state, &packed, &size);
    OK(starpu_task_insert(&cl, STARPU_CL_ARGS, packed, size, 0));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("3p 5000L");
}

PROGRAM(unpack_in_steps) {
    void *packed;
    size_t size;
    int got[4] = {0};
    char rest[256];
    starpu_codelet_pack_args(&packed, &size, INT_VALUE(1), INT_VALUE(2), INT_VALUE(3), INT_VALUE(4),
                             0);
    CHECK(size <= sizeof rest);
    starpu_codelet_unpack_args(packed, &got[0], &got[1], NULL);
    SHOW_INTS(got, "1 2 0 0");
    starpu_codelet_unpack_args_and_copyleft(packed, rest, size, &got[3], NULL);
    starpu_codelet_unpack_args(rest, &got[2], &got[1], &got[0]);
    SHOW_INTS(got, "4 3 2 1");
    free(packed);
}

static void note_no_argument(void *arg) {
    note(arg ? "argument" : "none");
}

/* A leak checker sees whether the first forms free their pointers; the others would crash. */
// NOLINTBEGIN(clang-analyzer-unix.Malloc)
PROGRAM(callback_keywords) {
    OK(starpu_task_insert(&note_cl, STARPU_CL_ARGS, strdup("b"), (size_t)2, STARPU_CALLBACK, note,
                          STARPU_CALLBACK_ARG, strdup("c"), STARPU_PROLOGUE_CALLBACK, note,
                          STARPU_PROLOGUE_CALLBACK_ARG, strdup("p"), STARPU_PROLOGUE_CALLBACK_POP,
                          note, STARPU_PROLOGUE_CALLBACK_POP_ARG, strdup("q"), 0));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("p q b c");
    OK(starpu_task_insert(&note_cl, STARPU_CL_ARGS_NFREE, "B", (size_t)2, STARPU_CALLBACK_ARG_NFREE,
                          "C", STARPU_CALLBACK, note, STARPU_PROLOGUE_CALLBACK, note,
                          STARPU_PROLOGUE_CALLBACK_ARG_NFREE, "P", STARPU_PROLOGUE_CALLBACK_POP,
                          note, STARPU_PROLOGUE_CALLBACK_POP_ARG_NFREE, "Q", 0));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("P Q B C");
    OK(starpu_task_insert(NULL, STARPU_CALLBACK_WITH_ARG, note, strdup("freed"), 0));
    OK(starpu_task_wait_for_all());
    OK(starpu_task_insert(NULL, STARPU_CALLBACK_WITH_ARG_NFREE, note, "kept", 0));
    OK(starpu_task_wait_for_all());
    OK(starpu_task_insert(NULL, STARPU_CALLBACK, note_no_argument, 0));
    OK(starpu_task_wait_for_all());
    SHOW_NOTES("freed kept none");
}
// NOLINTEND(clang-analyzer-unix.Malloc)

BODY(check_fields) {
    const struct starpu_task *task = starpu_task_get_current();
    CHECK(strcmp(task->name, "named") == 0 && task->flops == 2.5e9 && task->color == 0xabcdef);
    CHECK(task->tag_id == 0x100000002 && !task->use_tag && task->priority == 1);
    CHECK(STARPU_TASK_GET_MODE(task, 0) == STARPU_RW && STARPU_TASK_GET_HANDLE(task, 0));
    int value;
    starpu_codelet_unpack_args(task->cl_arg, &value);
    VARIABLE(0) += value;
}

#define FIELD_KEYWORDS(handle, value)                                                          \
    STARPU_NAME, "named", STARPU_FLOPS, 2.5e9, STARPU_TASK_COLOR, 0xabcdef, STARPU_TAG_ONLY,   \
        (starpu_tag_t)0x100000002, STARPU_POSSIBLY_PARALLEL, 0, STARPU_PRIORITY, 1, STARPU_RW, \
        handle, INT_VALUE(value), 0

PROGRAM(keywords_set_fields) {
    struct starpu_codelet cl = {.cpu_funcs = {check_fields}, .nbuffers = 1};
    int x = 0;
    starpu_data_handle_t handle = variable(&x);
    OK(starpu_task_insert(&cl, FIELD_KEYWORDS(handle, 1)));

    struct starpu_task *built = starpu_task_build(&cl, FIELD_KEYWORDS(handle, 20));
    CHECK(built->cl == &cl && built->handles[0] == handle && built->cl_arg_free && built->destroy);
    SHOW(value_of(handle), 1);
    OK(starpu_task_submit(built));

    struct starpu_task *filled = starpu_task_create();
    OK(starpu_task_set(filled, &cl, FIELD_KEYWORDS(handle, 300)));
    OK(starpu_task_submit(filled));
    starpu_data_unregister(handle);
    SHOW(x, 321);
    OK(starpu_task_wait_for_all());
}

/* Adds what it only reads to each buffer that it writes. */
BODY(spread) {
    struct starpu_task *task = starpu_task_get_current();
    int count = STARPU_TASK_GET_NBUFFERS(task), sum = 0;
    for (int i = 0; i < count; i++)
        sum += STARPU_TASK_GET_MODE(task, i) == STARPU_R ? VARIABLE(i) : 0;
    for (int i = 0; i < count; i++)
        if (STARPU_TASK_GET_MODE(task, i) & STARPU_W)
            VARIABLE(i) += sum;
}

static struct starpu_codelet spread_cl = {.cpu_funcs = {spread},
                                          .nbuffers = STARPU_VARIABLE_NBUFFERS};

static void register_each(starpu_data_handle_t *handles, int *values, int count) {
    count_up(values, count);
    for (int i = 0; i < count; i++)
        handles[i] = variable(&values[i]);
}

static void unregister_each(starpu_data_handle_t *handles, int count) {
    OK(starpu_task_wait_for_all());
    for (int i = 0; i < count; i++)
        starpu_data_unregister(handles[i]);
}

PROGRAM(data_arrays) {
    int values[4];
    starpu_data_handle_t handles[4];
    register_each(handles, values, 4);
    struct starpu_codelet fixed_cl = {
        .cpu_funcs = {spread}, .nbuffers = 4, .modes = {STARPU_RW, STARPU_R, STARPU_R, STARPU_R}};
    OK(starpu_task_insert(&fixed_cl, STARPU_DATA_ARRAY, handles, 4, 0));
    OK(starpu_task_insert(&fixed_cl, STARPU_RW, handles[3], STARPU_DATA_ARRAY, handles, 3, 0));
    struct starpu_data_descr pairs[] = {{handles[0], STARPU_R}, {handles[1], STARPU_RW}};
    OK(starpu_task_insert(&spread_cl, STARPU_RW, handles[2], STARPU_DATA_MODE_ARRAY, pairs, 2,
                          STARPU_R, handles[3], 0));
    OK(starpu_task_insert(&spread_cl, STARPU_DATA_MODE_ARRAY, pairs, 0, 0));

    struct starpu_task *task = starpu_task_create();
    task->cl = &spread_cl;
    task->nbuffers = 2;
    for (int i = 0; i < 2; i++) {
        task->handles[i] = handles[i];
        task->modes[i] = i ? STARPU_R : STARPU_RW;
    }
    OK(starpu_task_submit(task));
    unregister_each(handles, 4);
    SHOW_INTS(values, "25 19 20 12");
}

PROGRAM(many_buffers) {
    enum {
        MANY = 40
    };
    _Static_assert(MANY > STARPU_NMAXBUFS, "these must not fit in a task");
    int values[MANY];
    starpu_data_handle_t handles[MANY];
    struct starpu_data_descr pairs[MANY];
    enum starpu_data_access_mode modes[MANY];
    register_each(handles, values, MANY);
    for (int i = 0; i < MANY; i++) {
        modes[i] = i == 0 ? STARPU_RW : STARPU_R;
        pairs[i] = (struct starpu_data_descr){handles[i], i == MANY - 1 ? STARPU_RW : STARPU_R};
    }
    struct starpu_codelet cl = {.cpu_funcs = {spread}, .nbuffers = MANY, .dyn_modes = modes};
    OK(starpu_task_insert(&cl, STARPU_DATA_ARRAY, handles, MANY, 0));
    SHOW(value_of(handles[0]), 780);
    OK(starpu_task_insert(&spread_cl, STARPU_DATA_MODE_ARRAY, pairs, MANY, 0));
    SHOW(value_of(handles[MANY - 1]), 1560);
    OK(starpu_task_insert(&spread_cl, STARPU_R, handles[1], STARPU_R, handles[2], STARPU_R,
                          handles[3], STARPU_R, handles[4], STARPU_R, handles[5], STARPU_R,
                          handles[6], STARPU_R, handles[7], STARPU_R, handles[8], STARPU_R,
                          handles[9], STARPU_RW, handles[10], 0));
    SHOW(value_of(handles[10]), 55);

    /* The task frees both of its arrays. */
    for (int own_modes = 0; own_modes < 2; own_modes++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = own_modes ? &spread_cl : &cl;
        task->dyn_handles = malloc(sizeof handles);
        memcpy(task->dyn_handles, handles, sizeof handles);
        if (own_modes) {
            task->nbuffers = MANY;
            task->dyn_modes = malloc(sizeof modes);
            memcpy(task->dyn_modes, modes, sizeof modes);
        }
        OK(starpu_task_submit(task));
    }
    unregister_each(handles, MANY);
    SHOW(values[0], 780 + 2 * 2346);
}

BODY(add_to_first) {
    CHECK(&VARIABLE(0) == &VARIABLE(2));
    VARIABLE(0) = VARIABLE(1) + VARIABLE(2);
}

PROGRAM(one_handle_twice) {
    struct starpu_codelet cl = {.cpu_funcs = {add_to_first}, .nbuffers = STARPU_VARIABLE_NBUFFERS};
    int values[2];
    starpu_data_handle_t handles[2];
    register_each(handles, values, 2);
    starpu_data_handle_t a = handles[0], b = handles[1];
    OK(starpu_task_insert(&cl, STARPU_RW, a, STARPU_R, b, STARPU_R, a, 0));
    OK(starpu_task_insert(&cl, STARPU_W, b, STARPU_R, a, STARPU_R, b, 0));
    OK(starpu_task_insert(&cl, STARPU_RW, b, STARPU_RW, b, STARPU_RW, b, 0));
    OK(starpu_task_insert(&spread_cl, STARPU_R, b, STARPU_RW, a, STARPU_R, b, 0));
    OK(starpu_task_insert(&spread_cl, STARPU_R, a, STARPU_RW, a, 0));
    unregister_each(handles, 2);
    SHOW_INTS(values, "18 4");
}

PROGRAM(tasks_without_a_body) {
    struct starpu_codelet nowhere_cl = {
        .where = STARPU_NOWHERE, .nbuffers = 2, .modes = {STARPU_R, STARPU_RW}};
    int values[2];
    starpu_data_handle_t handles[2];
    register_each(handles, values, 2);
    OK(starpu_data_acquire(handles[0], STARPU_RW));
    OK(starpu_task_insert(&nowhere_cl, STARPU_R, handles[0], STARPU_RW, handles[1],
                          STARPU_PROLOGUE_CALLBACK, note, STARPU_PROLOGUE_CALLBACK_ARG_NFREE,
                          "ready", 0));
    OK(starpu_task_insert(&append_cl, STARPU_RW, handles[1], INT_VALUE(2),
                          STARPU_CALLBACK_WITH_ARG_NFREE, note, "after", 0));
    linger();
    note("release");
    starpu_data_release(handles[0]);
    unregister_each(handles, 2);
    SHOW_NOTES("release ready after");
    SHOW_INTS(values, "0 12");
}

BODY(count_buffers) {
    int count = 0;
    for (int i = 0; i < STARPU_NMAXBUFS; i++)
        count += buffers[i] != NULL;
    VARIABLE(0) = 10 * VARIABLE(0) + count;
}

PROGRAM(buffers_past_the_count_are_null) {
    struct starpu_codelet cl = {.cpu_funcs = {count_buffers}, .nbuffers = STARPU_VARIABLE_NBUFFERS};
    int x = 0, y = 0;
    starpu_data_handle_t counts = variable(&x), other = variable(&y);
    struct starpu_data_descr operands[] = {
        {counts, STARPU_RW}, {other, STARPU_R}, {other, STARPU_R}, {other, STARPU_R}};
    for (int count = COUNT(operands); count > 0; count--) {
        OK(starpu_task_insert(&cl, STARPU_DATA_MODE_ARRAY, operands, count, 0));
        OK(starpu_task_submit(starpu_task_build(&cl, STARPU_DATA_MODE_ARRAY, operands, count, 0)));
    }
    starpu_data_unregister(counts);
    starpu_data_unregister(other);
    SHOW(x, 44332211);
    OK(starpu_task_wait_for_all());
}
