/* What a trace, its picture, the statistics and the task graph show of tasks inside tasks. */
#include "support/viewer.h"

#include <inttypes.h>
#include <time.h>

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
    assert_string_equal(child->parent->name, "rigel_wait_children");
    assert_string_equal(child->parent->category, "wait");
    assert_ptr_equal(child->parent->parent, parent);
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

/* The time that follows the words, in nanoseconds. */
static double time_after(const char *text, const char *words) {
    must_contain(text, words);
    char *unit;
    double time = strtod(strstr(text, words) + strlen(words), &unit);
    return time * (unit[1] == 'n' ? 1 : unit[1] == 'm' ? 1e6 : unit[1] == 's' ? 1e9 : 1e3);
}

/* What the picture's key gives a codelet of one task. */
static double time_in_key(const char *picture, const char *name) {
    return time_after(picture, format(">%s: 1 in ", name));
}

static double time_in(const struct slice *slice) {
    return (double)(slice->end - slice->begin);
}

static double time_of(const char *name) {
    return time_in(only_slice(name));
}

TEST(the_picture_gives_a_parent_only_its_own_time) {
    run_three_generations();
    const char *picture = succeed(format("%s timeline t", built("tools/rigel")));
    const struct {
        const char *name;
        double time;
    } wanted[] = {{"top", time_of("top") - time_in(only_slice("middle")->parent)},
                  {"middle", time_of("middle") - time_in(only_slice("dawdle")->parent)},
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

/* ---- Statistics ------------------------------------------------------------------------------ */

/* The statistics have three digits. */
static void must_lie_between(double time, double least, double most) {
    if (time < 0.99 * least || time > 1.01 * most)
        fail_msg("%g ns is not between %g and %g, in:\n%s", time, least, most, captured());
}

static double larger(double a, double b) {
    return a > b ? a : b;
}

static double nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Returns how long it took. */
static double work_a_while(void) {
    double start = nanoseconds_now();
    sleep_ms(5);
    return nanoseconds_now() - start;
}

#define DAWDLES(text) (&(rigel_codelet){.name = (text), .cpu = dawdle.cpu})

static double before_submit, after_submit, after_wait;

static int fork_cpu(const rigel_call *call) {
    int on = *(const int *)call->arg;
    before_submit = work_a_while();
    must(rigel_submit(DAWDLES("left"), .arg = MILLISECONDS(15), .on = on));
    must(rigel_submit(DAWDLES("right"), .arg = MILLISECONDS(10), .on = on));
    after_submit = work_a_while();
    must(rigel_wait_children());
    after_wait = work_a_while();
    return rigel_submit(DAWDLES("last"), .arg = MILLISECONDS(10), .on = on);
}

static int call_fork_cpu(const rigel_call *call) {
    static const rigel_codelet fork = {.name = "fork", .cpu = fork_cpu};
    return rigel_submit(&fork, .arg = {call->arg, sizeof(int)});
}

/* A trace does not have the moment of a submit, but the body's own readings enclose it. So the
 * bounds hold however long anything took. */
static void check_critical_path(bool has_caller, bool follows_event, int on) {
    const rigel_codelet top = {.name = has_caller ? "caller" : "fork",
                               .cpu = has_caller ? call_fork_cpu : fork_cpu};
    rigel_event done;
    enter_scratch_folder();
    capture_stderr();
    start("RIGEL_NCPU=1 RIGEL_STATS=1 RIGEL_TRACE=t");
    rigel_handle x = numbers("x", (uint32_t[1]){0}, 1);
    must(rigel_submit(DAWDLES("first"), .data = {RIGEL_RW(x)}, .arg = MILLISECONDS(5)));
    must(rigel_submit(&top, .data = {RIGEL_R(x)}, .arg = RIGEL_VALUE(on),
                      .done = follows_event ? &done : NULL));
    if (follows_event)
        must(rigel_submit(DAWDLES("next"), .arg = MILLISECONDS(5), .after = &done,
                          .after_count = 1));
    else
        must(rigel_submit(DAWDLES("next"), .data = {RIGEL_RW(x)}, .arg = MILLISECONDS(5)));
    must(rigel_shutdown());

    view("t");
    const struct slice *fork = only_slice("fork"), *wait = only_slice("rigel_wait_children");
    double children = larger(time_of("left"), time_of("right"));
    double others = time_of("first") + time_of("last") + time_of("next");
    double until_wait = (double)(wait->begin - fork->begin);
    must_lie_between(time_after(captured(), "critical path "),
                     others + larger(before_submit + children, until_wait) + after_wait,
                     others + larger(until_wait - after_submit + children, until_wait) +
                         (double)(fork->end - wait->end) + (has_caller ? time_of("caller") : 0));
}

TEST(the_critical_path_forks_at_a_submit_and_joins_at_a_wait_and_at_the_end) {
    check_critical_path(false, false, 0);
}

TEST(the_critical_path_passes_through_children_with_options_and_a_parents_event) {
    check_critical_path(false, true, RIGEL_ON_WORKER(0));
}

TEST(the_critical_path_passes_through_two_parents_that_have_returned) {
    check_critical_path(true, false, 0);
}

/* Checks that the statistics and the picture both have the worker busy for that long. */
static void must_be_busy(const char *worker, int tasks, double time) {
    const char *row = strstr(captured(), format("  %s ", worker));
    assert_non_null(row);
    must_lie_between(time_after(row + strlen(worker) + 2, format(" %d ", tasks)), time, time);
    int64_t last = 0;
    for (size_t i = 0; i < viewer.slice_count; i++)
        last = viewer.slices[i].end > last ? viewer.slices[i].end : last;
    const char *picture = succeed(format("%s timeline t", built("tools/rigel")));
    const char *label = strstr(picture, format(">%s</text>", worker));
    assert_non_null(label);
    double share = strtod(strstr(label, "\"end\">") + strlen("\"end\">"), NULL);
    double error = share - 100 * time / (double)(last - viewer.slices->begin);
    assert_true(error > -1 && error < 1);
}

static int wait_for_the_other_worker(const rigel_call *call) {
    (void)call;
    work_a_while();
    must(rigel_submit(&dawdle, .arg = MILLISECONDS(20), .on = RIGEL_ON_WORKER(1)));
    return (int)rigel_wait_children();
}

TEST(a_worker_with_nothing_to_run_in_a_wait_is_idle) {
    enter_scratch_folder();
    capture_stderr();
    start("RIGEL_NCPU=2 RIGEL_STATS=1 RIGEL_TRACE=t");
    must(rigel_submit(&(rigel_codelet){.name = "parent", .cpu = wait_for_the_other_worker},
                      .on = RIGEL_ON_WORKER(0)));
    must(rigel_shutdown());
    view("t");
    must_be_busy("cpu0", 1, time_of("parent") - time_of("rigel_wait_children"));
    must_be_busy("cpu1", 1, time_of("dawdle"));
}

TEST(all_the_workers_of_a_team_are_busy_with_its_task) {
    enter_scratch_folder();
    capture_stderr();
    start("RIGEL_NCPU=3 RIGEL_STATS=1 RIGEL_TRACE=t");
    must(rigel_submit(&(rigel_codelet){.name = "team", .cpu = dawdle.cpu, .cores = 3},
                      .arg = MILLISECONDS(20), .on = RIGEL_ON_WORKER(0)));
    must(rigel_shutdown());
    view("t");
    for (int worker = 1; worker < 3; worker++) {
        const struct slice *slice = nth_slice(format("cpu%d", worker), "team", 0);
        assert_string_equal(slice->category, "occupied");
        assert_int_equal(slice->serial, only_slice("team")->serial);
        assert_true(time_in(slice) > 0.99 * time_of("team"));
        must_be_busy(slice->lane, 0, time_in(slice));
    }
    const struct slice *leaders = nth_slice("cpu0", "team", 0);
    assert_true(leaders->begin < only_slice("team")->begin);
    assert_true(leaders->end > only_slice("team")->end);
}

static int branch_cpu(const rigel_call *call) {
    uint32_t levels = *(const uint32_t *)call->arg;
    for (int cores = 0; levels && cores <= 3; cores++)
        must(rigel_submit(
            &(rigel_codelet){.name = "branch", .cpu = branch_cpu, .cores = cores, .blocks = !cores},
            .arg = NUMBER(levels - 1)));
    return (int)rigel_wait_children();
}

TEST(teams_that_wait_for_children_leave_whole_slices_on_every_lane) {
    enter_scratch_folder();
    capture_stderr();
    start("RIGEL_NCPU=3 RIGEL_STATS=1 RIGEL_TRACE=t");
    for (int i = 0; i < 2; i++)
        must(rigel_submit(&(rigel_codelet){.name = "branch", .cpu = branch_cpu}, .arg = NUMBER(3)));
    must(rigel_shutdown());
    view("t");
    for (const struct slice *slice = viewer.slices; slice < viewer.slices + viewer.slice_count;
         slice++) {
        assert_true(slice->end);
        if (slice->parent) /* a worker does one thing at a time, so only a wait has tasks in it */
            assert_true((strcmp(slice->category, "wait") == 0) !=
                        (strcmp(slice->parent->category, "wait") == 0));
    }
    must_contain(succeed(format("%s timeline t", built("tools/rigel"))), ">branch: 170 in ");
}
