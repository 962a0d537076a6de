#include "program.h"

#include <unistd.h>

struct options options;

bool parse(const char *line) {
    static char copy[8192];
    char *words[600] = {0}, *rest = copy;
    snprintf(copy, sizeof copy, "%s", line);
    for (size_t count = 0; rest && *rest;)
        words[count++] = strsep(&rest, " ");
    return parse_options(words, &options);
}

void enter_scratch(void) {
    enter_scratch_folder();
    set_environment("RIGEL_NCPU=2 RIGEL_NCUDA=0");
}

const char *rigel_sph(int status, const char *arguments) {
    return shell(status, format("%s %s", wrapped(built("tools/rigel-sph")), arguments));
}

pid_t start_rigel_sph(const char *arguments, int output) {
    const char *command = format("exec %s %s", built("tools/rigel-sph"), arguments);
    assert_true(output >= 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(127);
    }
    close(output);
    return child;
}

const char *listing(const char *path) {
    return shell(0, format("LC_ALL=C ls -A %s | tr '\\n' ' '", path));
}

double number_after(const char *text, const char *words) {
    must_contain(text, words);
    return strtod(strstr(text, words) + strlen(words), NULL);
}
