/* rigel timeline. */
#include "support/viewer.h"

#include <fcntl.h>
#include <unistd.h>

/* Every release must read this file as it is. It shows a run on two CPU workers and a simulated
 * device, in which a task fails and the program exits from another. */
#define STORED SOURCE_FOLDER "/tests/runtime/trace/format1.pftrace"

static const char *timeline(const char *arguments, int status) {
    return shell(status, format("%s timeline %s", built("tools/rigel"), arguments));
}

TEST(a_stored_trace_of_format_1_is_drawn) {
    must_contain(timeline(STORED, 0), ">sample (process ", ">cpu1<", ">sim0.0<", ">to sim0<",
                 ">main thread<", ">holds<", ">fill: 1 in ", ">scale: 4 in ", ">copies: 2 in ",
                 ">failed: 1 in ", ">skipped: 1 in ", ">did not end: 1 in ", "</svg>\n");
    view(STORED);
    assert_int_equal(count_slices(NULL, "scale"), 4);
}

TEST(on_a_terminal_the_picture_goes_beside_the_trace) {
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    if (terminal < 0 || unlockpt(terminal) != 0)
        skip_test("needs a pseudo-terminal");
    enter_scratch_folder();
    shell(0, format("cp " STORED " t && (%s timeline t >%s)", built("tools/rigel"),
                    ptsname(terminal)));
    char said[6] = "";
    assert_int_equal(read(terminal, said, sizeof said - 1), sizeof said - 1);
    assert_string_equal(said, "t.svg");
    assert_string_equal(read_file("t.svg", NULL), timeline("t", 0));
    close(terminal);
}

TEST(several_traces_share_one_picture_and_one_clock) {
    enter_scratch_folder();
    for (int rank = 0; rank < 2; rank++) {
        setenv("OMPI_COMM_WORLD_RANK", format("%d", rank), 1);
        start("RIGEL_NCPU=1 RIGEL_TRACE=t%r");
        must(rigel_submit(&dawdle, .arg = MILLISECONDS(20)));
        must(rigel_shutdown());
    }
    run_command("cat t1 t0 >both", &(int){0});
    view("both");
    assert_true(nth_slice(NULL, "dawdle", 0)->end < nth_slice(NULL, "dawdle", 1)->begin);
    timeline("t1 t0 -o apart.svg", 0);
    const char *joined = timeline("both", 0);
    must_contain(joined, "rank 0", "rank 1", "dawdle: 2 in");
    assert_string_equal(joined, read_file("apart.svg", NULL));
    must_contain(timeline("both --to 10ms", 0), "rank 1");
    assert_null(strstr(timeline("both --to 10ms", 0), "dawdle: 2 in"));
}

TEST(a_picture_stays_small_however_many_tasks_ran) {
    enter_scratch_folder();
    start("RIGEL_NCPU=1 RIGEL_TRACE=t");
    for (int i = 0; i < 20000; i++)
        must(rigel_submit(i == 10000 ? &failing : &nothing));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "returned 7");
    must(rigel_shutdown());
    const char *picture = timeline("t", 0);
    must_contain(picture, "nothing: 19999 in", "failed: 1 in");
    assert_true(strlen(picture) < 200000);
    assert_true(occurrences(picture, "class=\"p16\"") >= 2); /* the failure, and its key */
}

TEST(a_bad_file_or_command_line_gets_its_reason) {
    static const char *const cases[][2] = {
        {"", "a trace is missing"},
        {"absent", "cannot read absent: No such file"},
        {".", "cannot read .: Is a directory"},
        {"empty", "empty is not a trace of Rigel's; it is empty"},
        {"json", "json is not a trace of Rigel's"},
        {"graph", "Graphviz"},
        {"packed", "unpack it first"},
        {"foreign", "another program's"},
        {"/dev/zero", "not a trace of Rigel's"},
        {"future", "in trace format 2, and this release reads up to 1"},
        {"t empty", "it is empty"},
        {"t -o ./t", "would overwrite the trace"},
        {"-o future t", "would overwrite the trace: future"},
        {"t -o t.PNG", "is an SVG file"},
        {"t -o no/such", "cannot write no/such"},
        {"t -o /dev/full", "No space left"},
        {"t -o", "a value is missing after: -o"},
        {"t --wide", "no such option: --wide"},
        {"t --from 1,5ms", "expected a time"},
        {"t --from=", "expected a time"},
        {"t --from=2ms --to=1ms", "--to must be later"},
        {"t --from nan", "expected a time"},
        {"t --from 2ms --to 1ms", "--to must be later"},
        {"t --from 1h", "past the end"}};
    enter_scratch_folder();
    run_command("cp " STORED
                " t; : >empty; echo '{\"traceEvents\":[]}' >json; echo 'digraph {}' >graph; "
                "printf '\\37\\213' >packed; printf '\\n\\2\\100\\1' >foreign; "
                "LC_ALL=C sed 's/trace format 1/trace format 2/' t >future",
                &(int){0});
    for (size_t i = 0; i < COUNT(cases); i++)
        must_contain(timeline(cases[i][0], 2), cases[i][1]);
}

TEST(a_cut_or_damaged_trace_is_drawn_as_far_as_it_goes) {
    static char bytes[1 << 16];
    enter_scratch_folder();
    size_t size;
    const char *stored = read_file(STORED, &size);
    write_bytes("t", stored, size - 1);
    must_contain(timeline("t", 1), "t is cut short at byte ", ">cpu1<", "</svg>");
    write_bytes("t", memcpy(bytes, stored, size), size + 100);
    must_contain(timeline("t", 1), format("t is damaged at byte %zu", size), ">scale: 4 in ");

    uint64_t seed = 1;
    for (int round = 0; round < (SANITIZED ? 12 : 150); round++) {
        memcpy(bytes, stored, size);
        for (int i = 0; i <= round % 3; i++)
            bytes[random_below(&seed, size)] = (char)random_next(&seed);
        write_bytes("t", bytes, round % 4 ? size : random_below(&seed, size));
        int status;
        const char *output = run_command(format("%s timeline t", built("tools/rigel")), &status);
        assert_in_range(status, 0, 2);
        must_contain(output, status == 2 ? "rigel: t is" : "</svg>\n");
    }
}
