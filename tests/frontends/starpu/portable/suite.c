/* Two tests for each program of this folder (see program.h):
 *
 *     NAME                 prints the same on Rigel's CPU workers and on simulated devices alone
 *     NAME_like_starpu     prints the same on Rigel and on the StarPU that configure found
 */
#include "support/harness.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define ON_RIGEL "tests/frontends/starpu/portable/on_rigel"
#define ON_STARPU "tests/frontends/starpu/portable/on_starpu"
#define STARPU_FILES "tests/frontends/starpu/portable/home"
#define LIKE_STARPU "_like_starpu"

enum {
    MOST_PROGRAMS = 256,
    NAME_ROOM = 64
};

static struct program {
    char name[NAME_ROOM];
    char comparison[NAME_ROOM + sizeof LIKE_STARPU];
    bool cpu_only;
} programs[MOST_PROGRAMS];
static const struct program *chosen;

/* Gives what the program printed. Its stderr goes to ours, which is shown after a failure. */
static char *output_of(const char *variables, const char *executable, const char *name) {
    int status, errors = dup(STDERR_FILENO);
    fprintf(stderr, "%s %s %s\n", variables, built(executable), name);
    const char *output = run_command(
        format("%s exec '%s' %s 2>>/dev/fd/%d", variables, built(executable), name, errors),
        &status);
    close(errors);
    fputs(output, status == EXIT_SKIPPED ? stdout : stderr);
    if (status == EXIT_SKIPPED)
        exit(EXIT_SKIPPED);
    assert_int_equal(status, 0);
    assert_true(*output);
    return strdup(output);
}

static char *output_on_cpus(void) {
    return output_of("STARPU_NCPU=2 RIGEL_NCUDA=0", ON_RIGEL, chosen->name);
}

static char *output_on_devices(void) {
    return output_of("STARPU_NCPU=0 RIGEL_NCUDA=0 RIGEL_SIM=sm_90:64M,sm_90:64M", ON_RIGEL,
                     chosen->name);
}

static char *output_on_starpu(const char *name) {
    return output_of(format("STARPU_HOME='%s' STARPU_SILENT=1 STARPU_NCPU=2 STARPU_NCUDA=0 "
                            "STARPU_NOPENCL=0 STARPU_WORKERS_NOBIND=1",
                            built(STARPU_FILES)),
                     ON_STARPU, name);
}

/* StarPU measures the buses when it first starts on a host. One test does that; the others wait. */
static void calibrate_once(void) {
    char host[256] = "";
    assert_int_equal(gethostname(host, sizeof host - 1), 0);
    mkdir(built(STARPU_FILES), 0777);
    int stamp = open(format("%s/%s.calibrated", built(STARPU_FILES), host),
                     O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    assert_true(stamp >= 0);
    assert_int_equal(flock(stamp, LOCK_EX), 0);
    if (lseek(stamp, 0, SEEK_END) == 0) {
        free(output_on_starpu("init_nests"));
        assert_int_equal(write(stamp, "\n", 1), 1);
    }
    close(stamp);
}

static void compare_with_devices(void) {
    char *on_cpus = output_on_cpus();
    if (!chosen->cpu_only) {
        char *on_devices = output_on_devices();
        assert_string_equal(on_devices, on_cpus);
        free(on_devices);
    }
    free(on_cpus);
}

static void compare_with_starpu(void) {
    if (!HAVE_REFERENCE_STARPU)
        skip_test("needs StarPU 1.3 (libstarpu-dev), and a build without a sanitizer");
    calibrate_once();
    char *on_starpu = output_on_starpu(chosen->name), *on_rigel = output_on_cpus();
    assert_string_equal(on_rigel, on_starpu);
    free(on_starpu);
    free(on_rigel);
}

static void forget_starpu_variables(void) {
    for (char **entry = environ; *entry;) {
        if (strncmp(*entry, "STARPU_", 7) == 0) {
            unsetenv(format("%.*s", (int)strcspn(*entry, "="), *entry));
            entry = environ;
        } else {
            entry++;
        }
    }
}

/* glibc gives constructors the arguments of main. */
__attribute__((constructor)) static void add_tests(int argc, char **argv) {
    forget_starpu_variables();
    int status;
    const char *line = run_command(format("exec '%s' --list", built(ON_RIGEL)), &status);
    if (status != 0) {
        fputs(line, stderr);
        exit(EXIT_FAILURE);
    }
    for (struct program *program = programs; *line; program++, line = strchr(line, '\n') + 1) {
        assert_true(program < programs + MOST_PROGRAMS);
        int length = (int)strcspn(line, " \n");
        snprintf(program->name, sizeof program->name, "%.*s", length, line);
        snprintf(program->comparison, sizeof program->comparison, "%.*s" LIKE_STARPU, length, line);
        program->cpu_only = line[length] == ' ';
        add_test(program->name, compare_with_devices, false);
        add_test(program->comparison, compare_with_starpu, false);
        if (argc == 2 && (!strcmp(argv[1], program->name) || !strcmp(argv[1], program->comparison)))
            chosen = program;
    }
}
