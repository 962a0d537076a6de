#include "hints.h"

/* Keeps a string reachable, so that it is not reported as a leak. */
static const char *kept(const char *text, size_t length) {
    static char *all[512];
    static size_t count;
    assert_true(count < COUNT(all));
    return all[count++] = strndup(text, length);
}

const char *run(int status, const char *variables, const char *program) {
    enter_scratch_folder();
    const char *output = shell(status, format("ulimit -c 0; %s '%s'/%s; exit $?", variables,
                                              built("tests/runtime/taskfile"), program));
    return kept(output, strlen(output));
}

const char *line_from(const char *output, const char *start) {
    must_contain(output, start);
    const char *found = strstr(output, start);
    return kept(found, strcspn(found, "\n"));
}

const char *files(void) {
    return succeed("LC_ALL=C ls | tr '\\n' ' '");
}

const char *reproduce(const char *variables, const char *program, int status, int status_alone) {
    const char *failure = run(status, variables, program);
    const char *saving =
        run(status, format("%s %s", variables, line_from(failure, "RIGEL_SAVE_TASK=")), program);
    const char *setting = line_from(saving, "RIGEL_RUN_TASK=");
    const char *alone = run(status_alone, format("%s %s", variables, setting), program);
    assert_string_equal(line_from(alone, "digest"), line_from(failure, "digest"));
    assert_null(strstr(alone, "RIGEL_SAVE_TASK"));
    return alone;
}
