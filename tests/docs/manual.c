#include "manual.h"

#include <limits.h>
#include <unistd.h>

void enter_source_tree(void) {
    char folder[PATH_MAX];
    if (SANITIZED)
        skip_test("the manual is checked in the plain build");
    assert_non_null(realpath(built(""), folder));
    setenv("BUILT", folder, 1);
    setenv("SOURCE", SOURCE_FOLDER, 1);
    setenv("LC_ALL", "C", 1);
    setenv("RIGEL_NCUDA", "0", 1);
    assert_int_equal(chdir(SOURCE_FOLDER), 0);
}

void complain(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    vprintf(pattern, arguments);
    va_end(arguments);
    putchar('\n');
    abort();
}

char *text_of(const char *pattern, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    if (length < 0)
        complain("out of memory");
    return text;
}

char *contents_of(const char *path) {
    return text_of("%s", read_file(path, NULL));
}

char *output_of(const char *command) {
    int status;
    const char *output = run_command(command, &status);
    if (status != 0)
        complain("%s\ngave the exit status %d, and:\n%s", command, status, output);
    return text_of("%s", output);
}

char *next_line(char **rest) {
    return *rest && **rest ? strsep(rest, "\n") : NULL;
}

char *list_pages(void) {
    return output_of("ls README.md docs/*.md");
}

char *section(const char *page, const char *heading) {
    return text_of("awk -v heading='%s' '/^#+ / && length($1) <= level { exit } level { print } "
                   "$0 == heading { level = length($1) }' %s",
                   heading, page);
}

static char *sorted_lines(const char *command) {
    char *lines = output_of(format("{ %s; } | sort -u", command));
    if (!*lines)
        complain("this lists nothing: %s", command);
    return lines;
}

static void print_missing(const char *lines, const char *others, const char *command) {
    const char *framed = text_of("\n%s", others);
    char *rest = text_of("%s", lines);
    printf("Only this lists the lines below: %s\n", command);
    for (const char *line; (line = next_line(&rest));)
        if (!strstr(framed, format("\n%s\n", line)))
            printf("    %s\n", line);
}

void must_list_the_same(const char *one, const char *other) {
    const char *these = sorted_lines(one), *those = sorted_lines(other);
    if (strcmp(these, those) == 0)
        return;
    print_missing(these, those, one);
    print_missing(those, these, other);
    complain("The two lists differ.");
}
