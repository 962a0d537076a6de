#include "program.h"

#include <ftw.h>
#include <unistd.h>

static char scratch[] = "/tmp/rigel-test-XXXXXX";

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void enter_scratch(void) {
    assert_non_null(mkdtemp(scratch));
    atexit(remove_scratch);
    assert_int_equal(chdir(scratch), 0);
    set_environment("RIGEL_NCPU=2 RIGEL_NCUDA=0");
}

const char *shell(int status, const char *command) {
    int got;
    const char *output = run_command(command, &got);
    if (got != status)
        fail_msg("%s\nexited with %d, not %d:\n%s", command, got, status, output);
    return output;
}

const char *rigel_sph(int status, const char *arguments) {
    return shell(status, format("%s %s", built("tools/rigel-sph"), arguments));
}

const char *listing(const char *path) {
    return shell(0, format("LC_ALL=C ls -A %s | tr '\\n' ' '", path));
}

void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

const char *read_file(const char *path, size_t *size) {
    static char contents[1 << 20];
    FILE *file = fopen(path, "r");
    if (!file)
        fail_msg("there is no %s", path);
    size_t length = fread(contents, 1, sizeof contents - 1, file);
    fclose(file);
    contents[length] = '\0';
    if (size)
        *size = length;
    return contents;
}

double number_after(const char *text, const char *words) {
    must_contain(text, words);
    return strtod(strstr(text, words) + strlen(words), NULL);
}
