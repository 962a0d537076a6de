#include "settings.h"

#include "base/environment.h"
#include "base/mixing.h"

#include <ctype.h>

enum {
    UNSET = -1,
    MALFORMED = -2,
    LARGEST_ID = 9999
};

static double number_in(const char *name) {
    double value = UNSET;
    return read_number(name, true, &value) && value >= UNSET ? value : MALFORMED;
}

static int count_in(const char *name) {
    double value = number_in(name);
    return value < 0 || value > INT_MAX ? UNSET : (int)value;
}

static int cpus_in_environment(void) {
    return count_in("STARPU_NCPU") != UNSET ? count_in("STARPU_NCPU") : count_in("STARPU_NCPUS");
}

int starpu_conf_init(struct starpu_conf *conf) {
    if (!layer_is_up())
        refuse_mixing(UNSITED); /* every init comes here, before any struct is touched */
    if (!conf)
        return refuse(UNSITED, EINVAL, "the conf is NULL");
    *conf = (struct starpu_conf){.magic = STARPU_RIGEL_MAGIC,
                                 .sched_policy_name = getenv("STARPU_SCHED"),
                                 .ncpus = cpus_in_environment(),
                                 .reserve_ncpus = count_in("STARPU_RESERVE_NCPU"),
                                 .ncuda = count_in("STARPU_NCUDA"),
                                 .nhip = UNSET,
                                 .nopencl = UNSET,
                                 .nmax_fpga = UNSET,
                                 .nmic = UNSET,
                                 .nmpi_ms = UNSET,
                                 .ntcpip_ms = UNSET,
                                 .global_sched_ctx_min_priority = UNSET,
                                 .global_sched_ctx_max_priority = UNSET};
    return 0;
}

int starpu_conf_noworker(struct starpu_conf *conf) {
    if (!conf)
        return refuse(UNSITED, EINVAL, "the conf is NULL");
    conf->ncpus = conf->ncuda = conf->nhip = conf->nopencl = conf->nmax_fpga = conf->nmic =
        conf->nmpi_ms = conf->ntcpip_ms = 0;
    return 0;
}

static int check_numbers(call_site site) {
    static const char *const names[] = {"STARPU_NCPU",
                                        "STARPU_NCPUS",
                                        "STARPU_RESERVE_NCPU",
                                        "STARPU_NCUDA",
                                        "STARPU_NWORKER_PER_CUDA",
                                        "STARPU_LIMIT_CUDA_MEM",
                                        "STARPU_LIMIT_CPU_MEM",
                                        "STARPU_DISK_SWAP_SIZE",
                                        "STARPU_LIMIT_MAX_SUBMITTED_TASKS",
                                        "STARPU_LIMIT_MIN_SUBMITTED_TASKS",
                                        "STARPU_WORKERS_NOBIND",
                                        "STARPU_SILENT",
                                        "STARPU_WORKER_STATS",
                                        "STARPU_PROFILING",
                                        "STARPU_FXT_TRACE"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (number_in(names[i]) == MALFORMED || number_in(names[i]) > INT_MAX)
            return refuse(site, EINVAL, "%s is \"%.100s\", which is no count", names[i],
                          getenv(names[i]));
    if (number_in("STARPU_WATCHDOG_TIMEOUT") == MALFORMED)
        return refuse(site, EINVAL,
                      "STARPU_WATCHDOG_TIMEOUT is \"%.100s\", which is no count of microseconds",
                      getenv("STARPU_WATCHDOG_TIMEOUT"));
    return 0;
}

/* Chooses between a field of the conf and the value of its variable. */
static int either(const struct starpu_conf *conf, int field, int variable) {
    return variable == UNSET || conf->precedence_over_environment_variables ? field : variable;
}

/* StarPU says -1 for the default and 0 for none, where Rigel says 0 and RIGEL_NONE. */
static int as_count(int count) {
    return count == 0 ? RIGEL_NONE : STARPU_MAX(count, 0);
}

/* The variable's numbers may be parted by spaces or commas, and may be ranges such as 0-3. */
static int read_ids(call_site site, const char *name, const char *things, unsigned *ids, int room,
                    int *count) {
    const char *text = getenv(name);
    for (const char *rest = text ? text : ""; *(rest += strspn(rest, " ,\t\r\n"));) {
        char *end;
        long first = strtol(rest, &end, 10), last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtol(end + 1, &end, 10);
        if (!isdigit((unsigned char)*rest) || last < first || last > LARGEST_ID ||
            last - first >= room - *count)
            return refuse(site, EINVAL, "%s is \"%.100s\", which is no list of up to %d %s", name,
                          text, room, things);
        while (first <= last)
            ids[(*count)++] = (unsigned)first++;
        rest = end;
    }
    return 0;
}

static int choose_bindids(call_site site, const struct starpu_conf *conf,
                          struct settings *settings) {
    if (count_in("STARPU_WORKERS_NOBIND") > 0 || getenv("RIGEL_BIND"))
        return 0;
    int error = read_ids(site, "STARPU_WORKERS_CPUID", "hardware threads", settings->bindids,
                         STARPU_NMAXWORKERS, &settings->bindid_count);
    if (conf->use_explicit_workers_bindid &&
        (!settings->bindid_count || conf->precedence_over_environment_variables)) {
        memcpy(settings->bindids, conf->workers_bindid, sizeof settings->bindids);
        settings->bindid_count = STARPU_NMAXWORKERS;
    }
    return error;
}

static int choose_devices(call_site site, const struct starpu_conf *conf, int wanted,
                          struct settings *settings) {
    const char *text = getenv("STARPU_WORKERS_CUDAID");
    unsigned listed[STARPU_MAXCUDADEVS];
    const unsigned *ids = listed;
    int count = 0, error = 0;
    if (conf->use_explicit_workers_cuda_gpuid &&
        (!text || conf->precedence_over_environment_variables)) {
        ids = conf->workers_cuda_gpuid;
        count = STARPU_MIN(wanted, STARPU_MAXCUDADEVS);
        /* Without a count of GPUs, the list ends at the first 0 after its first entry. */
        for (count = STARPU_MAX(count, 1); wanted < 0 && count < STARPU_MAXCUDADEVS && ids[count];)
            count++;
    } else if ((error = read_ids(site, "STARPU_WORKERS_CUDAID", "GPUs", listed, STARPU_MAXCUDADEVS,
                                 &count))) {
        return error;
    }
    size_t length = 0;
    for (int i = 0; i < (wanted < 0 ? count : STARPU_MIN(count, wanted)); i++)
        length +=
            (size_t)snprintf(settings->cuda_devices + length,
                             sizeof settings->cuda_devices - length, i ? ",%u" : "%u", ids[i]);
    settings->rigel.cuda_devices = length ? settings->cuda_devices : NULL;
    return 0;
}

static int choose_trace(call_site site, struct settings *settings) {
    const char *folder = getenv("STARPU_FXT_PREFIX");
    if (count_in("STARPU_FXT_TRACE") <= 0)
        return 0;
    if (snprintf(settings->trace, sizeof settings->trace, "%s/rigel.pftrace",
                 folder && *folder ? folder : ".") >= (int)sizeof settings->trace)
        return refuse(site, EINVAL, "STARPU_FXT_PREFIX is too long");
    settings->rigel.trace = settings->trace;
    return 0;
}

int settings_read(call_site site, const struct starpu_conf *conf, struct settings *settings) {
    if (conf->magic != STARPU_RIGEL_MAGIC)
        return refuse(site, EINVAL, "the conf has not been through starpu_conf_init");
    if (conf->sched_policy)
        return refuse(site, EINVAL, "a scheduler of the program's own is not supported");
    int error = check_numbers(site);
    if (error)
        return error;
    int cpus = either(conf, conf->ncpus, cpus_in_environment());
    int gpus = either(conf, conf->ncuda, count_in("STARPU_NCUDA"));
    const char *scheduler = getenv("STARPU_SCHED");
    if (!scheduler || (conf->precedence_over_environment_variables && conf->sched_policy_name))
        scheduler = conf->sched_policy_name;
    *settings = (struct settings){
        .rigel = {.cpu_workers = as_count(cpus),
                  .cuda_count = as_count(gpus),
                  /* One stream by default: programs expect a GPU's tasks not to overlap. */
                  .cuda_streams = STARPU_MAX(count_in("STARPU_NWORKER_PER_CUDA"), 1),
                  .cuda_memory = (size_t)STARPU_MAX(count_in("STARPU_LIMIT_CUDA_MEM"), 0) << 20,
                  .host_memory = (size_t)STARPU_MAX(count_in("STARPU_LIMIT_CPU_MEM"), 0) << 20,
                  .bind = count_in("STARPU_WORKERS_NOBIND") == 0 ? "core" : NULL,
                  .log = count_in("STARPU_SILENT") > 0 ? "error" : NULL,
                  .stats = count_in("STARPU_WORKER_STATS") > 0,
                  .window = STARPU_MAX(count_in("STARPU_LIMIT_MAX_SUBMITTED_TASKS"), 0),
                  .stall_time = 1e-6 * STARPU_MAX(number_in("STARPU_WATCHDOG_TIMEOUT"), 0),
                  .sched = scheduler && strcmp(scheduler, "eager") == 0 ? "eager" : NULL},
        .reserved_cpus =
            cpus < 0 ? either(conf, conf->reserve_ncpus, count_in("STARPU_RESERVE_NCPU")) : 0,
        .scheduler = scheduler,
        .swap_folder = getenv("STARPU_DISK_SWAP"),
        .swap_bytes = count_in("STARPU_DISK_SWAP_SIZE") * (1L << 20),
        .is_profiling = count_in("STARPU_PROFILING") > 0};
    if ((error = choose_devices(site, conf, gpus, settings)) ||
        (error = choose_bindids(site, conf, settings)))
        return error;
    return choose_trace(site, settings);
}
