/* What a trace, its picture and the task graph show of tasks inside tasks. */
#include "support/viewer.h"

#include <inttypes.h>

static rigel_handle counter;

static int middle_cpu(const rigel_call *call) {
    (void)call;
    must(rigel_submit(&dawdle, .data = {RIGEL_RW(counter)}, .arg = MILLISECONDS(5)));
    return (int)rigel_wait_children();
}

static int top_cpu(const rigel_call *call) {
    static const rigel_codelet middle = {.name = "middle", .cpu = middle_cpu};
    (void)call;
    must(rigel_submit(&middle, .data = {RIGEL_RW(counter)}));
    must(rigel_submit(NAMED("sibling"), .data = {RIGEL_R(counter)}));
    return (int)rigel_wait_children();
}

/* With one worker, each parent runs its descendants itself. */
static void run_three_generations(void) {
    static const rigel_codelet top = {.name = "top", .cpu = top_cpu};
    enter_scratch_folder();
    start("RIGEL_NCPU=1 RIGEL_TRACE=t RIGEL_GRAPH=g");
    counter = numbers("counter", (uint32_t[1]){0}, 1);
    must(rigel_submit(&top, .data = {RIGEL_RW(counter)}));
    must(rigel_shutdown());
    view("t");
}

static void must_be_child(const struct slice *child, const struct slice *parent) {
    assert_ptr_equal(child->parent, parent);
    assert_string_equal(child->lane, "cpu0");
    must_contain(child->notes, format("parent=%" PRIu64 ";", parent->serial), "=counter;");
    must_contain(read_file("g", NULL), format("\nn%" PRIu64 " -> n%" PRIu64 " [style=dotted];",
                                              parent->serial, child->serial));
}

TEST(children_lie_inside_their_waiting_parent_and_name_it) {
    run_three_generations();
    const struct slice *top = only_slice("top"), *middle = only_slice("middle");
    const struct slice *sibling = only_slice("sibling");
    assert_null(strstr(top->notes, "parent="));
    must_be_child(middle, top);
    must_be_child(sibling, top);
    must_be_child(only_slice("dawdle"), middle);
    assert_true(has_arrow(middle, sibling));
    const char *graph = read_file("g", NULL);
    assert_int_equal(occurrences(graph, "dotted"), 3);
    must_contain(graph, format("\nn%" PRIu64 " -> n%" PRIu64 " [label=\"counter\"", middle->serial,
                               sibling->serial));
}

/* What the picture's key gives a codelet of one task, in nanoseconds. */
static double time_in_key(const char *picture, const char *name) {
    const char *start = format(">%s: 1 in ", name);
    must_contain(picture, start);
    char *unit;
    double time = strtod(strstr(picture, start) + strlen(start), &unit);
    return time * (unit[1] == 'n' ? 1 : unit[1] == 'm' ? 1e6 : unit[1] == 's' ? 1e9 : 1e3);
}

static double time_of(const char *name) {
    return (double)(only_slice(name)->end - only_slice(name)->begin);
}

TEST(the_picture_gives_a_parent_only_its_own_time) {
    run_three_generations();
    const char *picture = succeed(format("%s timeline t", built("tools/rigel")));
    const struct {
        const char *name;
        double time;
    } wanted[] = {{"top", time_of("top") - time_of("middle") - time_of("sibling")},
                  {"middle", time_of("middle") - time_of("dawdle")},
                  {"dawdle", time_of("dawdle")}};
    for (size_t i = 0; i < COUNT(wanted); i++) {
        double ratio = time_in_key(picture, wanted[i].name) / wanted[i].time;
        assert_in_range(100 * ratio, 98, 101); /* the key has three digits */
    }
    assert_int_equal(occurrences(picture, "class=\"around\""), 1);
    must_contain(picture, "class=\"around\"><title>top, ");
}

TEST(a_body_that_blocks_or_has_several_cores_has_a_lane_of_its_own) {
    enter_scratch_folder();
    start("RIGEL_NCPU=2 RIGEL_TRACE=t");
    must(rigel_submit(&(rigel_codelet){.name = "reader", .cpu = nothing.cpu, .blocks = true}));
    must(rigel_submit(&(rigel_codelet){.name = "team", .cpu = nothing.cpu, .cores = 2}));
    must(rigel_shutdown());
    view("t");
    const char *picture = succeed(format("%s timeline t", built("tools/rigel")));
    static const char *const names[] = {"reader", "team"};
    for (size_t i = 0; i < COUNT(names); i++) {
        const struct slice *task = only_slice(names[i]);
        assert_true(task->end && !task->parent);
        assert_true(strcmp(task->lane, "cpu0") != 0 && strcmp(task->lane, "cpu1") != 0);
        must_contain(picture, format(">%s: 1 in ", names[i]),
                     format("%s<", task->lane + strlen("rigel-")));
    }
}
