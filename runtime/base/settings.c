/* A config field is turned into text and parsed like its variable, so both obey the same rules. */
#include "base/settings.h"

#include "base/log.h"
#include "base/parse.h"
#include "base/status.h"

#include <ctype.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct settings settings;

enum {
    MOST_THREADS = 1 << 16, /* catches a typo before it starts a million threads */
    MOST_STREAMS = 128
};

/* An upper bound: each item takes a character, and all but the last a separator too. */
static size_t most_items(const char *list) {
    return strlen(list) / 2 + 1;
}

static rigel_status read_count_or_automatic(const char *value, int *count) {
    *count = AUTOMATIC;
    if (strcmp(value, "auto") == 0 || strcmp(value, "all") == 0)
        return RIGEL_OK;
    return parse_count(value, 0, MOST_THREADS, count);
}

static rigel_status read_ncpu(char *value) {
    return read_count_or_automatic(value, &settings.cpu_workers);
}

static rigel_status read_ncuda(char *value) {
    return read_count_or_automatic(value, &settings.cuda_count);
}

static rigel_status read_cuda_devices(char *value) {
    if (strcmp(value, "all") == 0)
        return RIGEL_OK;
    settings.cuda_devices = calloc(most_items(value), sizeof *settings.cuda_devices);
    if (!settings.cuda_devices)
        return fail(RIGEL_ENOMEM, "out of memory");
    rigel_status status = RIGEL_OK;
    for (char *item; !status && (item = parse_item(&value, ", "));)
        status = parse_count(item, 0, MOST_THREADS,
                             &settings.cuda_devices[settings.cuda_device_count++]);
    return status;
}

static rigel_status read_cuda_streams(char *value) {
    return parse_count(value, 1, MOST_STREAMS, &settings.streams);
}

static rigel_status read_cuda_memory(char *value) {
    return strcmp(value, "all") == 0 ? RIGEL_OK : parse_bytes(value, &settings.cuda_memory);
}

static rigel_status read_host_memory(char *value) {
    settings.host_memory = strcmp(value, "all") == 0 ? SIZE_MAX : 0;
    return settings.host_memory || strcmp(value, "auto") == 0
               ? RIGEL_OK
               : parse_bytes(value, &settings.host_memory);
}

static rigel_status read_cuda_version(char *value, int *version) {
    int major = 0, minor = 0;
    rigel_status status = parse_count(strsep(&value, "."), 1, 99, &major);
    if (!status && value)
        status = parse_count(value, 0, 99, &minor);
    *version = major * 1000 + minor * 10;
    return status;
}

static rigel_status read_sim_peer(const char *value, struct sim_spec *sim) {
    static const char *const words[] = {"good", "none", "corrupt", NULL};
    int which = PEER_GOOD;
    rigel_status status = parse_word(value, words, &which);
    sim->peer = (unsigned)which;
    return status;
}

static rigel_status read_sim_option(char *key, struct sim_spec *sim) {
    char *value = parse_option(&key);
    if (!value)
        return parse_bytes(key, &sim->memory);
    static const char *const keys[] = {"delay", "jitter", "fault",  "refuse",
                                       "fail",  "peer",   "driver", NULL};
    int which = 0;
    if (parse_word(key, keys, &which))
        return RIGEL_EINVAL;
    switch (which) {
    case 0: return parse_duration(value, &sim->delay);
    case 1: return parse_duration(value, &sim->jitter);
    case 2: return parse_count(value, 1, INT_MAX, &sim->fault_at);
    case 3: return parse_count(value, 1, INT_MAX, &sim->refuse_at);
    case 4: return parse_count(value, 1, INT_MAX, &sim->fail_at);
    case 5: return read_sim_peer(value, sim);
    default: return read_cuda_version(value, &sim->cuda_driver);
    }
}

static rigel_status read_sim(char *value) {
    if (strcmp(value, "none") == 0)
        return RIGEL_OK;
    settings.sims = calloc(most_items(value), sizeof *settings.sims);
    if (!settings.sims)
        return fail(RIGEL_ENOMEM, "out of memory");
    for (char *entry; (entry = parse_item(&value, ","));) {
        struct sim_spec *sim = &settings.sims[settings.sim_count++];
        sim->memory = (size_t)256 << 20;
        const char *model = parse_item(&entry, ":");
        if (!model || strncmp(model, "sm_", 3) != 0 ||
            parse_count(model + 3, 10, 999, &sim->capability))
            return fail(RIGEL_EINVAL, "expected devices such as sm_90:256M,sm_52:64M");
        for (char *option; (option = parse_item(&entry, ":"));)
            if (read_sim_option(option, sim))
                return RIGEL_EINVAL;
    }
    return RIGEL_OK;
}

/* With simulated devices the default is eager placement. They are never faster than the CPUs, so
 * placement by timings would leave them unused. The table reads RIGEL_SIM before this setting. */
static rigel_status read_sched(char *value) {
    static const char *const words[] = {"auto", "eager", "default", NULL};
    int which = 0;
    rigel_status status = parse_word(value, words, &which);
    settings.eager = which == 1 || (which == 2 && settings.sim_count > 0);
    return status;
}

static rigel_status read_bind(char *value) {
    static const char *const words[] = {"none", "core", "cores", NULL};
    int which = 0;
    if (!parse_switch(value, &settings.bind_cores))
        return RIGEL_OK;
    rigel_status status = parse_word(value, words, &which);
    settings.bind_cores = which > 0;
    return status;
}

static rigel_status read_log(char *value) {
    static const char *const levels[] = {"off", "error", "warning", "info", "debug", NULL};
    int level = LOG_WARNING;
    rigel_status status = strcmp(value, "warn") == 0 ? RIGEL_OK : parse_word(value, levels, &level);
    log_set_level((enum log_level)level);
    return status;
}

static rigel_status read_stats(char *value) {
    return parse_switch(value, &settings.stats);
}

static rigel_status read_path(const char *value, const char *what, char **name) {
    static const char *const switches[] = {"none", "off", "no",   "false", "0",
                                           "on",   "yes", "true", "1"};
    enum {
        FIRST_ON = 5
    };
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (strcasecmp(value, switches[i]) == 0)
            return i < FIRST_ON ? RIGEL_OK : fail(RIGEL_EINVAL, "expected the name of %s", what);
    *name = strdup(value);
    return *name ? RIGEL_OK : fail(RIGEL_ENOMEM, "out of memory");
}

static rigel_status read_trace(char *value) {
    return read_path(value, "a file to write", &settings.trace);
}

static rigel_status read_graph(char *value) {
    return read_path(value, "a file to write", &settings.graph);
}

static rigel_status read_spill_dir(char *value) {
    return read_path(value, "a folder", &settings.spill_dir);
}

static rigel_status read_window(char *value) {
    return parse_count(value, 1, 1 << 30, &settings.window);
}

static rigel_status read_stall_time(char *value) {
    return parse_duration(value, &settings.stall_time);
}

static rigel_status read_task_timeout(char *value) {
    return parse_duration(value, &settings.task_timeout);
}

static rigel_status read_dump_signal(char *value) {
    static const char *const names[] = {"none", "usr1", "usr2", "quit", "hup", "int", "term", NULL};
    static const int numbers[] = {0, SIGUSR1, SIGUSR2, SIGQUIT, SIGHUP, SIGINT, SIGTERM};
    if (isdigit((unsigned char)*value))
        return parse_count(value, 0, SIGRTMAX, &settings.dump_signal);
    int which = 0;
    rigel_status status =
        parse_word(value + (strncmp(value, "sig", 3) == 0 ? 3 : 0), names, &which);
    settings.dump_signal = numbers[which];
    return status;
}

static rigel_status read_check(char *value) {
    static const char *const names[] = {"sync",  "guard",  "unwritten", "readonly", "nan", "cross",
                                        "holds", "serial", "all",       "none",     NULL};
    static const unsigned bits[] = {CHECK_SYNC,
                                    CHECK_GUARD,
                                    CHECK_UNWRITTEN,
                                    CHECK_READONLY,
                                    CHECK_NAN,
                                    CHECK_CROSS,
                                    CHECK_HOLDS,
                                    CHECK_SERIAL,
                                    CHECK_SYNC | CHECK_DATA | CHECK_HOLDS,
                                    0};
    for (char *name; (name = parse_item(&value, ","));) {
        const char *tolerance = parse_option(&name);
        int which = 0;
        if (parse_word(name, names, &which))
            return RIGEL_EINVAL;
        if (tolerance && bits[which] != CHECK_CROSS)
            return fail(RIGEL_EINVAL, "only cross takes a value, as in cross=1e-4");
        if (tolerance && parse_real(tolerance, &settings.cross_tolerance))
            return RIGEL_EINVAL;
        settings.checks |= bits[which];
    }
    return RIGEL_OK;
}

/* The task that runs alone is waited for as under the `sync` check, which also prints what its
 * kernels have printed. The table reads this setting before RIGEL_SAVE_TASK. */
static rigel_status read_run_task(char *value) {
    rigel_status status = read_path(value, "a file that RIGEL_SAVE_TASK wrote", &settings.run_task);
    settings.checks |= settings.run_task ? CHECK_SYNC : 0;
    return status;
}

/* It is ignored under RIGEL_RUN_TASK, so that a shell may keep both. */
static rigel_status read_save_task(char *value) {
    char *tasks = NULL;
    rigel_status status =
        settings.run_task
            ? RIGEL_OK
            : read_path(value, "a task as a failure's message gives it, such as solve@17", &tasks);
    if (tasks)
        status = task_choices_parse(tasks, &settings.save_task);
    free(tasks);
    return status;
}

enum field_type {
    FIELD_COUNT,
    FIELD_TEXT,
    FIELD_FILE, /* text that is not turned into lower case */
    FIELD_BYTES,
    FIELD_SWITCH,
    FIELD_SECONDS
};

struct setting {
    const char *name;
    const char *fallback;
    rigel_status (*read)(char *value);
    enum field_type type;
    const char *field;
    size_t offset;
};

#define FIELD(type, member) type, #member, offsetof(rigel_config, member)

static const struct setting table[] = {
    {"RIGEL_NCPU", "auto", read_ncpu, FIELD(FIELD_COUNT, cpu_workers)},
    {"RIGEL_NCUDA", "all", read_ncuda, FIELD(FIELD_COUNT, cuda_count)},
    {"RIGEL_CUDA_DEVICES", "all", read_cuda_devices, FIELD(FIELD_TEXT, cuda_devices)},
    {"RIGEL_CUDA_STREAMS", "4", read_cuda_streams, FIELD(FIELD_COUNT, cuda_streams)},
    {"RIGEL_CUDA_MEMORY", "all", read_cuda_memory, FIELD(FIELD_BYTES, cuda_memory)},
    {"RIGEL_HOST_MEMORY", "auto", read_host_memory, FIELD(FIELD_BYTES, host_memory)},
    {"RIGEL_SPILL_DIR", "none", read_spill_dir, FIELD(FIELD_FILE, spill_dir)},
    {"RIGEL_SIM", "none", read_sim, FIELD(FIELD_TEXT, sim)},
    {"RIGEL_SCHED", "default", read_sched, FIELD(FIELD_TEXT, sched)},
    {"RIGEL_BIND", "none", read_bind, FIELD(FIELD_TEXT, bind)},
    {"RIGEL_LOG", "warning", read_log, FIELD(FIELD_TEXT, log)},
    {"RIGEL_STATS", "off", read_stats, FIELD(FIELD_SWITCH, stats)},
    {"RIGEL_WINDOW", "16384", read_window, FIELD(FIELD_COUNT, window)},
    {"RIGEL_STALL_TIME", "10s", read_stall_time, FIELD(FIELD_SECONDS, stall_time)},
    {"RIGEL_TASK_TIMEOUT", "off", read_task_timeout, FIELD(FIELD_SECONDS, task_timeout)},
    {"RIGEL_DUMP_SIGNAL", "none", read_dump_signal, FIELD(FIELD_COUNT, dump_signal)},
    {"RIGEL_CHECK", "none", read_check, FIELD(FIELD_TEXT, check)},
    {"RIGEL_TRACE", "none", read_trace, FIELD(FIELD_FILE, trace)},
    {"RIGEL_GRAPH", "none", read_graph, FIELD(FIELD_FILE, graph)},
    {"RIGEL_RUN_TASK", "none", read_run_task, FIELD(FIELD_FILE, run_task)},
    {"RIGEL_SAVE_TASK", "none", read_save_task, FIELD(FIELD_FILE, save_task)},
};

static struct {
    char *value;
    const char *source;
} in_force[COUNT_OF(table)];

/* The field as its variable would spell it; empty if it is left at zero. */
static const char *spell_field(const struct setting *setting, const rigel_config *config,
                               struct phrase *scratch) {
    const void *field = (const char *)config + setting->offset;
    *scratch = (struct phrase){""};
    switch (setting->type) {
    case FIELD_TEXT:
    case FIELD_FILE: return *(const char *const *)field;
    case FIELD_SWITCH: return *(const bool *)field ? "on" : "";
    case FIELD_COUNT: {
        int count = *(const int *)field;
        if (count != 0)
            *scratch = phrase_of("%d", count == RIGEL_NONE ? 0 : count);
        break;
    }
    case FIELD_BYTES:
        if (*(const size_t *)field != 0)
            *scratch = phrase_of("%zub", *(const size_t *)field);
        break;
    case FIELD_SECONDS: {
        double seconds = *(const double *)field;
        if (seconds == RIGEL_NONE)
            return "off";
        if (seconds != 0) /* no decimal point, which the locale would choose */
            *scratch = phrase_of("%.0fus", seconds > 0 && seconds < 1e-6 ? 1 : seconds * 1e6);
        break;
    }
    }
    return scratch->chars;
}

static bool is_blank(const char *text) {
    return !text || !text[strspn(text, " \t\r\n")];
}

static rigel_status load_one(size_t index, const rigel_config *config) {
    const struct setting *setting = &table[index];
    struct phrase scratch;
    const char *given = getenv(setting->name);
    bool from_environment = !is_blank(given);
    if (!from_environment)
        given = spell_field(setting, config, &scratch);
    in_force[index].source = from_environment  ? "environment"
                             : is_blank(given) ? "default"
                                               : "config";

    char *copy = strdup(is_blank(given) ? setting->fallback : given);
    if (!copy)
        return fail(RIGEL_ENOMEM, "out of memory");
    char *value = parse_trim(copy);
    for (char *letter = value; *letter && setting->type != FIELD_FILE; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter += 'a' - 'A';
    in_force[index].value = strdup(value);
    rigel_status status =
        in_force[index].value ? setting->read(value) : fail(RIGEL_ENOMEM, "out of memory");
    free(copy);

    if (status == RIGEL_EINVAL && from_environment)
        return fail(status, "%s=%s: %s", setting->name, quoted(given).chars, status_message());
    if (status == RIGEL_EINVAL)
        return fail(status, "rigel_config.%s (%s): %s", setting->field, setting->name,
                    status_message());
    return status;
}

/* Guesses which setting an unknown variable was meant to be: by words that people commonly try, or
 * else by a similar spelling. NULL if none is close. */
static const char *setting_meant_by(const char *entry, size_t length) {
    static const struct {
        const char *word, *setting;
    } guesses[] = {{"GPU", "RIGEL_NCUDA"}, {"THREAD", "RIGEL_NCPU"}, {"WORKER", "RIGEL_NCPU"},
                   {"CORE", "RIGEL_NCPU"}, {"DEBUG", "RIGEL_LOG"},   {"VERBOSE", "RIGEL_LOG"}};
    for (size_t i = 0; i < COUNT_OF(guesses); i++)
        if (memmem(entry, length, guesses[i].word, strlen(guesses[i].word)))
            return guesses[i].setting;
    const char *nearest = table[0].name;
    for (size_t i = 1; i < COUNT_OF(table); i++)
        if (edit_distance(entry, length, table[i].name) < edit_distance(entry, length, nearest))
            nearest = table[i].name;
    return 2 * edit_distance(entry, length, nearest) <= strlen(nearest) - strlen("RIGEL_") ? nearest
                                                                                           : NULL;
}

/* Module systems and build scripts describe an installation in variables such as RIGEL_ROOT, which
 * deserve no warning. */
static bool names_a_place(const char *entry) {
    static const char *const names[] = {
        "ROOT=", "DIR=", "HOME=", "PREFIX=", "VERSION=", "CFLAGS=", "LIBS="};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strncmp(entry + strlen("RIGEL_"), names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

static void warn_of_unknown_names(void) {
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncasecmp(*entry, "RIGEL_", strlen("RIGEL_")) != 0 || names_a_place(*entry))
            continue;
        size_t length = strcspn(*entry, "=");
        const char *meant = setting_meant_by(*entry, length);
        if (!meant || length != strlen(meant) || strncmp(*entry, meant, length) != 0)
            log_line(LOG_WARNING, "%.*s is not a setting and is ignored; %s%s", (int)length, *entry,
                     meant ? "the nearest is " : "`rigel info` lists them", meant ? meant : "");
    }
}

rigel_status settings_load(const rigel_config *config) {
    settings = (struct settings){.cross_tolerance = -1};
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        rigel_status status = load_one(i, config);
        if (status)
            return status;
    }
    warn_of_unknown_names();
    return RIGEL_OK;
}

void settings_list_differences(const rigel_config *config, struct text *text) {
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        struct phrase scratch;
        const char *given = spell_field(&table[i], config, &scratch);
        if (!is_blank(given) && strcmp(in_force[i].source, "environment") != 0 &&
            strcasecmp(given, in_force[i].value) != 0)
            text_add(text, "\n  .%s (%s) stays %s, not %s", table[i].field, table[i].name,
                     quoted(in_force[i].value).chars, quoted(given).chars);
    }
}

void settings_free(void) {
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        free(in_force[i].value);
        in_force[i].value = NULL;
    }
    free(settings.cuda_devices);
    free(settings.sims);
    free(settings.spill_dir);
    free(settings.trace);
    free(settings.graph);
    free(settings.run_task);
    task_choices_free(&settings.save_task);
    settings = (struct settings){0};
}

bool settings_describe(int index, const char **name, const char **value, const char **source) {
    if (index < 0 || (size_t)index >= COUNT_OF(table))
        return false;
    *name = table[index].name;
    *value = in_force[index].value;
    *source = in_force[index].source;
    return true;
}
