#include "harness.h"

#include <rigel/ext.h>

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_TESTS = 512,
    OUTPUT_ROOM = 1 << 22
};

static struct test {
    const char *name;
    void (*run)(void);
    bool gpu;
} tests[MOST_TESTS];
static size_t test_count;

bool on_real_gpu, is_wrapped;
static const struct test *running;
static off_t capture_start;

void add_test(const char *name, void (*run)(void), bool gpu) {
    if (test_count == MOST_TESTS)
        abort();
    tests[test_count++] = (struct test){name, run, gpu};
}

void skip_test(const char *reason) {
    printf("skipped: %s\n", reason);
    exit(EXIT_SKIPPED);
}

void skip_if_a_wrapper_has_threads(void) {
    if (is_wrapped)
        skip_test("the wrapper's threads might end the wait, for all Rigel knows");
}

const char *format(const char *pattern, ...) {
    static _Thread_local char buffers[8][2048];
    static _Thread_local size_t turn;
    char *buffer = buffers[turn++ % COUNT(buffers)];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(buffer, sizeof *buffers, pattern, arguments);
    va_end(arguments);
    return buffer;
}

/* ---- Starting -------------------------------------------------------------------------------- */

void set_environment(const char *assignments) {
    for (char **entry = environ; *entry;) {
        if (strncmp(*entry, "RIGEL_", 6) == 0) {
            unsetenv(format("%.*s", (int)strcspn(*entry, "="), *entry));
            entry = environ;
        } else {
            entry++;
        }
    }
    char *copy = strdup(assignments), *rest = copy;
    for (char *value; (value = strsep(&rest, " "));) {
        const char *name = strsep(&value, "=");
        if (value)
            setenv(name, value, 1);
    }
    free(copy);
}

void start(const char *assignments) {
    set_environment(format("RIGEL_NCUDA=0 %s", assignments));
    must(rigel_init(NULL));
}

static void require_gpu(void) {
    static bool found;
    if (found)
        return;
    rigel_machine_info machine;
    set_environment("RIGEL_NCPU=1");
    must(rigel_init(NULL));
    must(rigel_get_machine(&machine));
    const char *reason = machine.no_cuda ? format("needs a GPU: %s", machine.no_cuda) : NULL;
    must(rigel_shutdown());
    if (reason)
        skip_test(reason);
    found = true;
}

void set_devices(int count, const char *memory, const char *assignments) {
    const char *list = "";
    for (int i = 0; i < count; i++)
        list = on_real_gpu ? format("%s0,", list) : format("%ssm_90:%s:jitter=30us,", list, memory);
    if (!on_real_gpu) {
        set_environment(format("RIGEL_NCUDA=0 RIGEL_SIM=%s %s", list, assignments));
        return;
    }
    char *variables =
        strdup(format("RIGEL_CUDA_DEVICES=%s RIGEL_CUDA_MEMORY=%s %s", list, memory, assignments));
    require_gpu();
    set_environment(variables);
    free(variables);
}

const char *wrapped(const char *command) {
    return is_wrapped ? format("%s %s", getenv("GPU_WRAPPER"), command) : command;
}

/* Not every GPU test is wrapped from the outside, because compute-sanitizer hangs when a process
 * that uses CUDA waits for a child that does too. */
static void restart_wrapped(void) {
    if (!is_wrapped || getenv("TEST_HAS_RESTARTED"))
        return;
    setenv("TEST_HAS_RESTARTED", "1", 1);
    execl("/bin/sh", "sh", "-c", format("exec %s", wrapped(this_test())), NULL);
    abort();
}

void start_devices(int count, const char *memory, const char *assignments) {
    restart_wrapped();
    set_devices(count, memory, assignments);
    must(rigel_init(NULL));
}

/* ---- Checking -------------------------------------------------------------------------------- */

static void give_up(const char *complaint, const char *text, const char *file, int line) {
    printf("%s:%d: %s\n%s\n", file, line, complaint, text);
    abort();
}

void check_words(const char *text, const char *const *words, const char *file, int line) {
    for (; *words; words++)
        if (!strstr(text, *words))
            give_up(format("\"%s\" is missing from:", *words), text, file, line);
}

void check_status(rigel_status got, rigel_status wanted, const char *const *words, const char *call,
                  const char *file, int line) {
    if (got != wanted)
        give_up(format("%s gave %s and not %s", call, rigel_status_name(got),
                       rigel_status_name(wanted)),
                got ? rigel_error_message() : "", file, line);
    if (got)
        check_words(rigel_error_message(), words, file, line);
}

size_t occurrences(const char *text, const char *word) {
    size_t count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

/* tests/run sends stderr to a file already, and shows it after a failure. */
void capture_stderr(void) {
    struct stat facts;
    assert_int_equal(fstat(STDERR_FILENO, &facts), 0);
    capture_start = S_ISREG(facts.st_mode) ? facts.st_size : 0;
    if (S_ISREG(facts.st_mode))
        return;
    FILE *file = tmpfile();
    dup2(fileno(file), STDERR_FILENO);
    fclose(file);
}

const char *captured(void) {
    static char text[OUTPUT_ROOM];
    int descriptor = open("/proc/self/fd/2", O_RDONLY);
    ssize_t length = pread(descriptor, text, sizeof text - 1, capture_start);
    assert_true(length >= 0);
    close(descriptor);
    text[length] = '\0';
    return text;
}

const char *run_command(const char *command, int *exit_status) {
    static char output[OUTPUT_ROOM];
    FILE *pipe = popen(format("(%s) 2>&1", command), "r"); // NOLINT(cert-env33-c)
    assert_non_null(pipe);
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    int status = pclose(pipe);
    *exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return output;
}

static const char *this_program(void) {
    static _Thread_local char path[PATH_MAX];
    assert_true(readlink("/proc/self/exe", path, sizeof path - 1) > 0);
    return path;
}

const char *this_test(void) {
    return format("'%s' %s", this_program(), running->name);
}

const char *built(const char *path) {
    const char *self = this_program();
    return format("%.*s/../%s", (int)(strrchr(self, '/') - self), self, path);
}

/* ---- Odds and ends --------------------------------------------------------------------------- */

void sleep_ms(int milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}

uint64_t tasks_run_on(int device) {
    uint64_t count = 0;
    for (int i = 0; i < rigel_worker_count(); i++) {
        rigel_worker_info worker;
        must(rigel_get_worker(i, &worker));
        count += worker.device == device ? worker.tasks : 0;
    }
    return count;
}

rigel_device_info device_facts(int device) {
    rigel_device_info info;
    must(rigel_get_device(device, &info));
    return info;
}

uint64_t random_next(uint64_t *state) {
    uint64_t value = *state += 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

size_t random_below(uint64_t *state, size_t limit) {
    return random_next(state) % limit;
}

/* ---- Running --------------------------------------------------------------------------------- */

#ifdef __SANITIZE_THREAD__
static void *do_nothing(void *arg) {
    return arg;
}

/* ThreadSanitizer starts a thread of its own with the first one. Rigel would rightly think that it
 * might release a hold; under a name of the CUDA driver's, it is known to run no user code. */
static void disguise_sanitizer_thread(void) {
    pthread_t first;
    pthread_create(&first, NULL, do_nothing, NULL);
    pthread_join(first, NULL);
    DIR *tasks = opendir("/proc/self/task");
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        long id = strtol(entry->d_name, NULL, 10);
        FILE *name =
            id && id != getpid() ? fopen(format("/proc/self/task/%ld/comm", id), "we") : NULL;
        if (name) {
            fputs("cuda-EvtHandlr", name);
            fclose(name);
        }
    }
    closedir(tasks);
}
#else
static void disguise_sanitizer_thread(void) {
}
#endif

static void run_chosen(void **state) {
    const char *wrapper = getenv("GPU_WRAPPER");
    running = *state;
    on_real_gpu = running->gpu;
    is_wrapped = on_real_gpu && wrapper && *wrapper;
    running->run();
}

int main(int argc, char **argv) {
    bool lists = argc == 2 && strcmp(argv[1], "--list") == 0;
    for (size_t i = 0; i < test_count; i++) {
        if (lists)
            puts(tests[i].name);
        if (argc != 2 || strcmp(argv[1], tests[i].name) != 0)
            continue;
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        setvbuf(stdout, NULL, _IONBF, 0); /* an abort would lose what was printed */
        set_environment("");
        disguise_sanitizer_thread();
        const struct CMUnitTest chosen[] = {
            {.name = tests[i].name, .test_func = run_chosen, .initial_state = &tests[i]}};
        return cmocka_run_group_tests(chosen, NULL, NULL);
    }
    if (!lists)
        fprintf(stderr, "usage: %s --list | TEST\n", argv[0]);
    return !lists;
}
