#include "support/shell.h"

#include <ftw.h>
#include <limits.h>
#include <unistd.h>

static char scratch[] = "/tmp/rigel-test-XXXXXX";
static pid_t scratch_owner;

const char *shell(int status, const char *command) {
    int got;
    const char *output = run_command(command, &got);
    if (got != status)
        fail_msg("%s\nexited with %d, not %d:\n%s", command, got, status, output);
    return output;
}

const char *succeed(const char *command) {
    return shell(0, command);
}

void require_program(const char *name) {
    if (!*succeed(format("command -v %s || true", name)))
        skip_test(format("needs %s", name));
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

/* A forked child inherits the exit handler. */
static void remove_scratch(void) {
    if (getpid() == scratch_owner)
        nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *enter_scratch_folder(void) {
    if (!scratch_owner) {
        assert_non_null(mkdtemp(scratch));
        scratch_owner = getpid();
        atexit(remove_scratch);
    }
    assert_int_equal(chdir(scratch), 0);
    return scratch;
}

const char *install_in_scratch_folder(void) {
    static char libraries[PATH_MAX];
    if (SANITIZED)
        skip_test("a sanitized library needs a sanitized program");
    if (access(built("libtool"), X_OK) != 0)
        skip_test("needs the whole build tree");
    const char *root = enter_scratch_folder();
    unsetenv("MAKEFLAGS");
    /* One at a time, since libtool may relink in the build tree. */
    succeed(format("flock %s make -s -C %s install DESTDIR=%s", built(""), built(""), root));
    snprintf(libraries, sizeof libraries, "%s",
             succeed(format("find %s -name librigel.so -printf %%h", root)));
    setenv("LD_LIBRARY_PATH", libraries, 1);
    setenv("PKG_CONFIG_PATH", format("%s/pkgconfig", libraries), 1);
    setenv("RIGEL_NCUDA", "0", 1);
    return libraries;
}

void write_bytes(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wbe");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void write_file(const char *path, const char *text) {
    write_bytes(path, text, strlen(text));
}

char *read_file(const char *path, size_t *size) {
    static char *contents;
    FILE *file = fopen(path, "rbe");
    if (!file || fseek(file, 0, SEEK_END) != 0) {
        fail_msg("there is no %s", path);
        abort();
    }
    size_t length = (size_t)ftell(file);
    rewind(file);
    free(contents);
    contents = calloc(1, length + 1);
    assert_int_equal(fread(contents, 1, length, file), length);
    fclose(file);
    if (size)
        *size = length;
    return contents;
}
