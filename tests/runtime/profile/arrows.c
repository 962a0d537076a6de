/* Dependencies, as arrows of the trace and as edges of the graph. */
#include "support/viewer.h"

enum {
    TASKS = 300,
    HANDLES = 5,
    DRAWN_READERS = 16
};

/* By the order of submission. */
static bool is_direct[TASKS][TASKS], conflicts[TASKS][TASKS];

static void note_access(unsigned char (*modes)[HANDLES], int task, size_t handle) {
    bool writes = modes[task][handle] & RIGEL_WRITE, is_near = true, has_readers = false;
    for (int earlier = task; earlier-- > 0;) {
        unsigned mode = modes[earlier][handle];
        bool is_conflict = mode && (writes || (mode & RIGEL_WRITE));
        conflicts[earlier][task] |= is_conflict;
        is_direct[earlier][task] |=
            is_conflict && is_near && !(has_readers && (mode & RIGEL_WRITE));
        has_readers |= writes && mode == RIGEL_READ;
        is_near &= !(mode & RIGEL_WRITE);
    }
}

static void submit_random_program(uint64_t seed) {
    static uint32_t values[HANDLES][8];
    static unsigned char modes[TASKS][HANDLES];
    rigel_handle handles[HANDLES];
    int readers[HANDLES] = {0};
    for (size_t i = 0; i < HANDLES; i++)
        handles[i] = numbers(format("h%zu", i), values[i], COUNT(values[i]));
    for (int task = 0; task < TASKS; task++) {
        rigel_task given = {RIGEL_TASK_FIELDS(&dawdle), .arg = MILLISECONDS(0),
                            .on = random_below(&seed, 3) ? RIGEL_ON_CPU : RIGEL_ON_GPU};
        for (size_t i = 0, count = 0; i < HANDLES; i++) {
            if (random_below(&seed, 5) >= 2)
                continue;
            bool writes = random_below(&seed, 2 + 2 * i) == 0 || readers[i] == DRAWN_READERS;
            readers[i] = writes ? 0 : readers[i] + 1;
            modes[task][i] = writes ? RIGEL_READ_WRITE : RIGEL_READ;
            given.data[count++] = (rigel_access){handles[i], modes[task][i]};
            note_access(modes, task, i);
        }
        must(rigel_submit_at(&given, __FILE__, __LINE__));
        if (random_below(&seed, 50) == 0)
            must(rigel_wait_all());
    }
}

static void check_arrows(uint64_t first) {
    static bool is_drawn[TASKS][TASKS];
    for (size_t i = 0; i < viewer.arrow_count; i++) {
        const struct slice *from = viewer.arrows[i].from, *to = viewer.arrows[i].to;
        assert_true(conflicts[from->serial - first][to->serial - first]);
        is_drawn[from->serial - first][to->serial - first] = true;
    }
    for (int from = 0; from < TASKS; from++)
        for (int to = 0; to < TASKS; to++)
            assert_true(is_drawn[from][to] || !is_direct[from][to]);
}

static void check_edges(uint64_t first) {
    static bool is_drawn[TASKS][TASKS];
    const char *graph = read_file("g", NULL);
    for (const char *line = graph; (line = strchr(line, '\n')); line++) {
        char *rest;
        uint64_t from = strtoull(line + 1 + (line[1] == 'n'), &rest, 10);
        if (line[1] != 'n' || strncmp(rest, " -> ", 4) != 0)
            continue;
        const char *target = rest + 4;
        if (*target == 'j')
            target = strstr(graph, format("\n%.*s -> ", (int)strcspn(target, " "), target));
        if (target && *target == '\n')
            target = strstr(target, " -> ") + 4;
        if (target)
            is_drawn[from - first][strtoull(target + 1, NULL, 10) - first] = true;
    }
    assert_memory_equal(is_drawn, is_direct, sizeof is_direct);
}

DEVICE_TEST(a_random_program_has_all_its_dependencies_and_no_others) {
    enter_scratch_folder();
    start_devices(2, "1M", "RIGEL_NCPU=3 RIGEL_TRACE=t RIGEL_GRAPH=g");
    submit_random_program(7);
    must(rigel_shutdown());
    view("t");
    assert_int_equal(count_slices(NULL, "dawdle"), TASKS);
    uint64_t first = UINT64_MAX;
    for (size_t i = 0; i < TASKS; i++) {
        const struct slice *task = nth_slice(NULL, "dawdle", i);
        assert_true(task->end && !task->parent);
        first = task->serial < first ? task->serial : first;
    }
    check_arrows(first);
    check_edges(first);
}

TEST(a_huge_fan_in_is_bounded_and_counted) {
    enum {
        READERS = 1000
    };
    static rigel_access many[READERS];
    enter_scratch_folder();
    start("RIGEL_NCPU=2 RIGEL_TRACE=t RIGEL_GRAPH=g");
    rigel_handle x = numbers("x", NULL, 1);
    must(rigel_submit(NAMED("first"), .data = {RIGEL_W(x)}));
    for (int i = 0; i < READERS; i++) {
        many[i] = (rigel_access){numbers(format("part %d", i), NULL, 1), RIGEL_READ};
        must(rigel_submit(NAMED("reader"), .data = {RIGEL_R(x), RIGEL_W(many[i].handle)}));
    }
    must(rigel_submit(NAMED("next"), .data = {RIGEL_RW(x)}));
    must(rigel_submit(NAMED("gather"), .more_data = many, .more_count = READERS));
    must(rigel_shutdown());

    view("t");
    assert_int_equal(viewer.arrow_count, 2 * DRAWN_READERS + 256);
    must_contain(only_slice("next")->notes, "arrows not drawn=984;");
    must_contain(only_slice("gather")->notes, "15 read=part 15;", "handles not listed=984;",
                 "arrows not drawn=744;");
    assert_int_equal(occurrences(read_file("g", NULL), " -> "), 3 * READERS + 1);
}

TEST(arrows_pass_through_events) {
    enter_scratch_folder();
    start("RIGEL_NCPU=2 RIGEL_TRACE=t RIGEL_GRAPH=g");
    rigel_event events[3];
    must(rigel_submit(NAMED("yields"), .done = &events[0]));
    must(rigel_wait_all());
    must(rigel_event_create(&events[1], "later"));
    must(rigel_event_create(&events[2], "go"));
    must(rigel_submit(NAMED("last"), .after = events, .after_count = 3));
    must(rigel_submit(NAMED("signals"), .signals = events[1]));
    must(rigel_event_signal(events[2], RIGEL_OK));
    must(rigel_shutdown());

    view("t");
    assert_int_equal(viewer.arrow_count, 3);
    assert_true(has_arrow(only_slice("yields"), only_slice("last")));
    assert_true(has_arrow(only_slice("signals"), only_slice("last")));
    assert_true(has_arrow(only_slice("signal \"go\""), only_slice("last")));
    must_contain(read_file("g", NULL), "n2 [label=\"event later", "n1 -> n4", "n2 -> n4",
                 "n3 -> n4", "n5 -> n2");
}

static bool leads(const struct slice *from, const struct slice *to) {
    for (size_t i = 0; from != to && i < viewer.arrow_count; i++)
        if (viewer.arrows[i].from == from && leads(viewer.arrows[i].to, to))
            return true;
    return from == to;
}

DEVICE_TEST(arrows_pass_through_merges_and_changes_of_view) {
    enter_scratch_folder();
    start_devices(1, "1M", "RIGEL_NCPU=2 RIGEL_TRACE=t RIGEL_GRAPH=g");
    rigel_handle whole = numbers("whole", (uint32_t[8]){0}, 8), halves[2];
    rigel_handle sum = numbers("sum", (uint32_t[1]){0}, 1);
    must(rigel_set_reduction(sum, RIGEL_SUM, RIGEL_INT32));
    must(rigel_partition(whole, halves, &(rigel_grid){.parts = {2}}));
    must(rigel_submit(&fill, .data = {RIGEL_W(whole)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    for (int i = 0; i < 2; i++)
        must(rigel_submit(&add, .data = {RIGEL_REDUCE(sum), RIGEL_RW(halves[i])}, .arg = NUMBER(2),
                          .on = i ? RIGEL_ON_GPU : RIGEL_ON_CPU));
    must(rigel_submit(NAMED("total"), .data = {RIGEL_R(sum)}, .on = RIGEL_ON_CPU));
    must(rigel_submit(NAMED("all"), .data = {RIGEL_R(whole)}, .on = RIGEL_ON_CPU));
    must(rigel_unpartition(halves[0]));
    assert_int_equal(value_of(sum), 4);
    must(rigel_shutdown());

    view("t");
    for (size_t i = 0; i < 2; i++) {
        const struct slice *part = nth_slice(NULL, "add", i);
        must_contain(part->notes, "0 reduce=sum;", "1 read-write=whole[");
        assert_true(leads(only_slice("fill"), part));
        assert_true(has_arrow(part, only_slice("merge")));
        assert_true(leads(part, only_slice("all")));
    }
    assert_true(has_arrow(only_slice("merge"), only_slice("total")));
    assert_false(leads(nth_slice(NULL, "add", 0), nth_slice(NULL, "add", 1)));
    must_contain(read_file("g", NULL), "\"merge\\n", "\"change of view\\n");
}

TEST(commuting_writes_are_joined_in_the_order_that_they_took) {
    enter_scratch_folder();
    start("RIGEL_NCPU=2 RIGEL_TRACE=t");
    rigel_handle x = numbers("x", (uint32_t[1]){0}, 1);
    must(rigel_submit(NAMED("before"), .data = {RIGEL_R(x)}));
    for (int i = 0; i < 20; i++)
        must(rigel_submit(&nothing, .data = {RIGEL_COMMUTE(x)}));
    must(rigel_submit(NAMED("after"), .data = {RIGEL_R(x)}));
    must(rigel_shutdown());
    view("t");
    assert_int_equal(viewer.arrow_count, 21);
    assert_true(leads(only_slice("before"), only_slice("after")));
}
