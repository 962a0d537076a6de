#include "base/report.h"

#include "../../common/memory.h"

enum {
    REPORT_ROOM = 4096
};

static pthread_mutex_t last_lock = PTHREAD_MUTEX_INITIALIZER; /* protects `last_returned` */
static char last_returned[REPORT_ROOM];

/* A message of Rigel's may end in advice that names Rigel's API. If so, this takes the advice off
 * `length` and gives the same advice in StarPU's terms. Otherwise it gives "". */
static const char *translate_advice(const char *text, size_t *length) {
    static const char *const names[][2] = {
        {"with RIGEL_W", "with STARPU_W"},
        {"use rigel_unregister_async", "use starpu_data_unregister_submit"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t count = strlen(names[i][0]);
        if (*length >= count && strcmp(text + *length - count, names[i][0]) == 0) {
            *length -= count;
            return names[i][1];
        }
    }
    return "";
}

/* One write and no stdio, since a stuck thread may hold stderr's lock. */
static void print_line(const char *text) {
    char line[REPORT_ROOM + 64];
    size_t kept = strnlen(text, REPORT_ROOM);
    const char *ending = translate_advice(text, &kept);
    int length = snprintf(line, sizeof line, "rigel: %.*s%s\n", (int)kept, text, ending);
    while (write(STDERR_FILENO, line, (size_t)length) < 0 && errno == EINTR) {
    }
}

static void flush_output(void) {
    if (!layer.is_forked && ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
}

/* No exit handler runs: a destructor that calls starpu_shutdown would meet the same trouble. */
void starpu_rigel_die(const char *message) {
    if (message)
        print_line(message);
    flush_output();
    _exit(EXIT_FAILURE);
}

static void print_at(call_site site, const char *what, const char *pattern, va_list list)
    __attribute__((format(printf, 3, 0)));

static void print_at(call_site site, const char *what, const char *pattern, va_list list) {
    char text[REPORT_ROOM];
    int length = site.file ? snprintf(text, sizeof text, "%.200s at %.1000s:%d: %.1000s", site.call,
                                      basename(site.file), site.line, what)
                           : snprintf(text, sizeof text, "%.200s: %.1000s", site.call, what);
    if (*what && *pattern)
        length += snprintf(text + length, sizeof text - (size_t)length, ": ");
    vsnprintf(text + length, sizeof text - (size_t)length, pattern, list);
    print_line(text);
}

void warn(call_site site, const char *pattern, ...) {
    va_list list;
    va_start(list, pattern);
    print_at(site, "", pattern, list);
    va_end(list);
}

void out_of_memory(size_t count, size_t size) {
    die((call_site){.call = "the StarPU layer"}, "out of memory for %zu items of %zu bytes", count,
        size);
}

static void remember(const char *message) {
    pthread_mutex_lock(&last_lock);
    snprintf(last_returned, sizeof last_returned, "%s", message);
    pthread_mutex_unlock(&last_lock);
}

/* A message starts with the call that met the failure, which differs each time, so only the cause
 * that follows is compared. */
bool was_reported(const char *message) {
    const char *start = strstr(message, ": ");
    char cause[256];
    start = start ? start + 2 : message;
    snprintf(cause, sizeof cause, "%.*s", (int)strcspn(start, "\n"), start);
    pthread_mutex_lock(&last_lock);
    bool found = strstr(last_returned, cause) != NULL;
    pthread_mutex_unlock(&last_lock);
    return found;
}

int report_failure(rigel_status status) {
    /* Programs do not test what a wait returns, and would go on with data that is not there. */
    if (status == RIGEL_EDEADLOCK)
        starpu_rigel_die(rigel_error_message());
    const char *message = rigel_error_message();
    print_line(message);
    switch (status) {
    case RIGEL_EINVAL: return -EINVAL;
    case RIGEL_ESTATE: return layer_is_up() ? -EDEADLK : -EINVAL;
    case RIGEL_ENOMEM: return -ENOMEM;
    case RIGEL_ESYSTEM:
    case RIGEL_EBUSY: return -EAGAIN;
    case RIGEL_ENOWORKER: return -ENODEV;
    default: remember(message); return -EIO;
    }
}

int refuse_while_down(call_site site) {
    return refuse(site, EINVAL, "%s",
                  layer.is_forked ? "this process was forked after starpu_init and has none of the "
                                    "workers; fork before init, or exec"
                                  : "the runtime is not running: call starpu_init first");
}

int check_node(call_site site, long node) {
    if (node_exists(node))
        return 0;
    return refuse(site, EINVAL, "there is no memory node %ld among the %d", node,
                  layer.devices + 1);
}

int check_worker(call_site site, int worker) {
    if (worker >= 0 && worker < layer.workers)
        return 0;
    return refuse(site, EINVAL, "there is no worker %d among the %d", worker, layer.workers);
}

int fail_with(const char *pattern, ...) {
    char text[1024];
    va_list list;
    va_start(list, pattern);
    vsnprintf(text, sizeof text, pattern, list);
    va_end(list);
    return rigel_fail(text);
}

/* ---- The program's assertions, which abort so that a debugger stops there -------------------- */

PRINTF(3) void starpu_rigel_abort(call_site site, const char *what, const char *pattern, ...) {
    va_list list;
    va_start(list, pattern);
    print_at(site, what, pattern, list);
    va_end(list);
    flush_output();
    abort();
}

PRINTF(3) void starpu_rigel_abort_on(call_site site, long result, const char *pattern, ...) {
    char what[160];
    snprintf(what, sizeof what, "unexpected result %ld (%s) from", result,
             strerror((int)labs(result)));
    va_list list;
    va_start(list, pattern);
    print_at(site, what, pattern, list);
    va_end(list);
    flush_output();
    abort();
}

int starpu_rigel_check_pthread(call_site site, int result, int tolerated) {
    if (result != 0 && result != tolerated)
        starpu_rigel_abort(site, "it failed", "%s", strerror(result));
    return result;
}
