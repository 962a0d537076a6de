/* Each program of examples/mistakes fails, in the words that docs/troubleshooting.md quotes. */
#include "support/fatbins/fixtures.h"

#include <regex.h>

/* The lines of the page between a command and the end of that block. */
static const char *after_command(const char *words) {
    static char page[1 << 16];
    int folder = (int)(strlen(__FILE__) - strlen("/mistakes.c"));
    const char *path = format("%.*s/../../../docs/troubleshooting.md", folder, __FILE__);
    FILE *file = fopen(*path == '/' ? path : built(path), "re");
    assert_non_null(file);
    page[fread(page, 1, sizeof page - 1, file)] = '\0';
    fclose(file);
    const char *command = format("$ build/%s\n", words);
    const char *start = strstr(page, command);
    assert_non_null(start);
    start += strlen(command);
    char *end = strstr(start, "```");
    assert_non_null(end);
    *end = '\0';
    return start;
}

static const char *quotation(const char *program) {
    return after_command(format("examples/mistakes/%s", program));
}

/* Without thread ids, times and worker names. */
static const char *steady(const char *text) {
    regex_t varying;
    assert_int_equal(regcomp(&varying,
                             "thread [0-9]+|[0-9.]+ m?s\\b|(cpu|(sim|cuda)[0-9]+\\.)[0-9]+",
                             REG_EXTENDED),
                     0);
    const char *done = "";
    for (regmatch_t match; regexec(&varying, text, 1, &match, 0) == 0; text += match.rm_eo)
        done = format("%s%.*s*", done, (int)match.rm_so, text);
    regfree(&varying);
    return format("%s%s", done, text);
}

static const char *run_mistake(const char *program, int wanted_status) {
    int status;
    const char *output =
        run_command(wrapped(format("'%s/%s'", built("examples/mistakes"), program)), &status);
    if (status != wanted_status)
        fail_msg("%s gave %d and not %d:\n%s", program, status, wanted_status, output);
    return output;
}

static void check_mistake(const char *program, const char *words) {
    set_environment("RIGEL_NCUDA=0");
    const char *output = run_mistake(program, 1);
    must_contain(output, words);
    char *got = strdup(steady(output));
    assert_string_equal(got, steady(quotation(program)));
    free(got);
}

#define MISTAKE(program, words)         \
    TEST(mistake_##program) {           \
        check_mistake(#program, words); \
    }

MISTAKE(unregister_while_holding, "release it first")
MISTAKE(shutdown_while_holding, "release it first")
MISTAKE(wait_behind_own_hold, "waits for task \"update\"")
MISTAKE(double_acquire, "RIGEL_EDEADLOCK")
MISTAKE(opposite_orders, "that thread is in rigel_acquire")
MISTAKE(dependency_cycle, "which the same task signals")
MISTAKE(blocking_in_task, "must not block")
MISTAKE(unwritten_data, "nothing has written it")
MISTAKE(stale_handle, "stale")
MISTAKE(failing_body, "zero has no inverse")
MISTAKE(ignored_status, "never read why")
MISTAKE(stalled_task, "stall: task \"slow\"")
MISTAKE(timed_out_task, "RIGEL_ETIMEOUT")
MISTAKE(check_guard, "byte offset 400")
MISTAKE(check_unwritten, "index 96")
MISTAKE(check_readonly, "index 7")
MISTAKE(check_holds, "element 50000")
MISTAKE(check_nan, "index 42")
MISTAKE(check_cross, "index 99")
MISTAKE(check_serial, "nothing is loaded")

TEST(mistake_wrong_gpu) {
    need_fixtures();
    check_mistake("wrong_gpu", "code=sm_90");
}

/* These messages carry the card's model and limits, so only their main words are compared. */
TEST(mistake_unsignalled_event) {
#ifdef __SANITIZE_THREAD__
    skip_test("ThreadSanitizer's own thread might signal the event, for all Rigel knows");
#endif
    check_mistake("unsignalled_event", "no thread is left to signal it");
}

static void check_gpu_mistake(const char *program, const char *status, const char *words) {
    set_devices(1, "64M", ""); /* skips without a GPU */
    if (is_wrapped && strcmp(status, "RIGEL_EDEVICE") == 0)
        skip_test("it faults on purpose");
    set_environment("RIGEL_NCUDA=1");
    must_contain(run_mistake(program, 1), status, words);
    must_contain(quotation(program), status, words);
}

GPU_TEST(mistake_too_many_registers) {
    check_gpu_mistake("too_many_registers", "RIGEL_ELAUNCH", "registers a thread");
}

GPU_TEST(mistake_wild_pointer) {
    check_gpu_mistake("wild_pointer", "RIGEL_EDEVICE", "task \"scatter\"");
}

GPU_TEST(mistake_check_sync) {
    check_gpu_mistake("check_sync", "RIGEL_EDEVICE", "task \"stray\"");
}

TEST(mistakes_that_need_a_gpu_say_so) {
    static const char *const programs[] = {"too_many_registers", "wild_pointer", "check_sync"};
    need_fixtures();
    set_environment("RIGEL_NCUDA=0");
    for (size_t i = 0; i < COUNT(programs); i++)
        must_contain(run_mistake(programs[i], 77), "needs a GPU");
}

TEST(the_page_quotes_the_inspect_tool) {
    need_fixtures();
    const char *options = "--arch sm_86 --arch sm_90";
    assert_string_equal(
        tool(format("inspect '%s' %s", built("examples/mistakes/wrong_gpu"), options), 1),
        after_command(format("tools/rigel inspect build/examples/mistakes/wrong_gpu %s", options)));
}
