/* Init, shutdown and fork.
 *
 * These run on the program's threads. Calls nest: the first init starts Rigel, and the last
 * shutdown stops it. `lock` protects the count and is held throughout both, which is safe because
 * bodies and callbacks may call neither. */
#include "base/contexts.h"
#include "base/frame.h"
#include "base/workers.h"
#include "cuda_libraries.h"
#include "data/memory.h"
#include "data/registry.h"
#include "settings.h"
#include "tasks/bound.h"
#include "tasks/pause.h"
#include "tasks/tags.h"
#include "tasks/usage.h"
#include "tasks/worker_order.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t started = PTHREAD_COND_INITIALIZER;
static int users;

/* The child has none of Rigel's threads, so the layer refuses all calls there. */
static void after_fork_in_child(void) {
    layer.is_forked = layer.is_forked || atomic_exchange(&layer.is_up, false);
}

__attribute__((constructor)) static void at_load(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

/* ---- Starting -------------------------------------------------------------------------------- */

/* Only a running Rigel knows how many cores the process may use, so this starts a small one to
 * ask. */
static rigel_status reserve_cpus(call_site site, struct settings *settings) {
    rigel_config probe = {.cpu_workers = 1, .cuda_count = RIGEL_NONE, .log = "error"};
    rigel_machine_info machine;
    rigel_status status = AS(site, rigel_init_at, &probe, sizeof probe);
    if (status)
        return status;
    require(rigel_get_machine(&machine));
    int cores = machine.allowed_cores;
    if (machine.cpu_quota > 0 && machine.cpu_quota < cores)
        cores = (int)machine.cpu_quota;
    settings->rigel.cpu_workers = STARPU_MAX(cores - settings->reserved_cpus, 1);
    return AS(site, rigel_shutdown_at);
}

/* StarPU ignores a list of GPUs on a machine that has none, and job scripts rely on that. So after
 * a failure this tries again without the list, to see whether there is any GPU. */
static int start_rigel(call_site site, rigel_config config) {
    rigel_status status = AS(site, rigel_init_at, &config, sizeof config);
    if (!status || !config.cuda_devices)
        return result_of(status);
    char cause[1024];
    snprintf(cause, sizeof cause, "%s", rigel_error_message());
    config.cuda_devices = NULL;
    if (!tolerate(AS(site, rigel_init_at, &config, sizeof config))) {
        rigel_machine_info machine;
        require(rigel_get_machine(&machine));
        if (machine.no_cuda) {
            if (starpu_getenv_number("STARPU_SILENT") <= 0)
                warn(site, "the list of GPUs is ignored: %s", machine.no_cuda);
            return 0;
        }
        require(AS(site, rigel_shutdown_at));
    }
    rigel_fail(cause);
    return report_failure(status);
}

static void bind_worker(void *arg) {
    const struct settings *settings = arg;
    int worker = starpu_worker_get_id();
    /* In StarPU the CUDA workers take the first places of the list. */
    unsigned bindid =
        settings->bindids[(worker + layer.workers - layer.cpus) % settings->bindid_count];
    if (!worker_bind(bindid) && starpu_getenv_number("STARPU_SILENT") <= 0)
        warn((call_site){.call = "starpu_init"},
             "worker %d stays unpinned, since the process may not use hardware thread %u", worker,
             bindid);
}

static void stop(call_site site);

static int add_swap_disk(call_site site, const struct settings *settings) {
    starpu_disk_swap_node = -1;
    if (!settings->swap_folder || !*settings->swap_folder)
        return 0;
    int node = starpu_disk_register(&starpu_disk_unistd_ops, (char *)settings->swap_folder,
                                    settings->swap_bytes);
    if (node >= 0) {
        starpu_disk_swap_node = node;
        return 0;
    }
    stop(site);
    return refuse(site, EINVAL, "STARPU_DISK_SWAP or its size cannot be used");
}

static int start(call_site site, struct starpu_conf *conf) {
    struct settings settings;
    int error = settings_read(site, conf, &settings);
    if (!error && settings.reserved_cpus > 0)
        error = result_of(reserve_cpus(site, &settings));
    if (error || (error = start_rigel(site, settings.rigel)))
        return error;
    if ((error = workers_open(site))) {
        require(AS(site, rigel_shutdown_at));
        return error;
    }
    layer.epoch++;
    const char *checks = setting_value("RIGEL_CHECK");
    layer.has_checks = strcasecmp(checks, "none") != 0;
    layer.checks_unwritten = strcasestr(checks, "unwritten") || strcasestr(checks, "all");
    layer.shares_handles = false;
    layer.started_at += starpu_timing_now();
    bool has_bounds =
        conf->global_sched_ctx_min_priority != -1 || conf->global_sched_ctx_max_priority != -1;
    starpu_sched_set_min_priority(has_bounds ? conf->global_sched_ctx_min_priority : INT_MIN);
    starpu_sched_set_max_priority(has_bounds ? conf->global_sched_ctx_max_priority : INT_MAX);
    contexts_open(settings.scheduler);
    atomic_store(&layer.is_up, true);
    starpu_data_set_default_sequential_consistency_flag(1);
    starpu_void_data_register_at(site, &dummy_handle);
    if (settings.bindid_count)
        starpu_execute_on_each_worker_at(site, bind_worker, &settings, STARPU_CPU);
    starpu_profiling_init();
    starpu_profiling_status_set(settings.is_profiling);
    return add_swap_disk(site, &settings);
}

int starpu_init_at(call_site site, struct starpu_conf *conf) {
    if (layer.is_forked)
        return refuse_while_down(site);
    int error = check_may_block(site);
    if (error)
        return error;
    struct starpu_conf defaults;
    starpu_conf_init(&defaults);
    pthread_mutex_lock(&lock);
    error = users ? 0 : start(site, conf ? conf : &defaults);
    users += !error;
    pthread_cond_broadcast(&started);
    pthread_mutex_unlock(&lock);
    return error;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is StarPU's */
int starpu_initialize_at(call_site site, struct starpu_conf *conf, int *argc, char ***argv) {
    (void)argc, (void)argv;
    return starpu_init_at(site, conf);
}

int starpu_is_initialized(void) {
    return layer_is_up();
}

void starpu_wait_initialized(void) {
    pthread_mutex_lock(&lock);
    while (!users)
        pthread_cond_wait(&started, &lock);
    pthread_mutex_unlock(&lock);
}

/* ---- Stopping -------------------------------------------------------------------------------- */

/* StarPU runs what can run, and drops tasks whose dependencies will never be met. */
static void finish_tasks(call_site site) {
    bool has_dropped = false;
    for (rigel_status status; (status = AS(site, rigel_wait_all_at));) {
        char *message = strdup(rigel_error_message());
        if (!message)
            starpu_rigel_die(rigel_error_message());
        if (status == RIGEL_EDEADLOCK && sync_points_cancel()) {
            if (starpu_getenv_number("STARPU_SILENT") <= 0)
                warn(site, "tasks that can never run are dropped; %s", message);
            has_dropped = true;
        } else if (!(has_dropped && status == RIGEL_ECANCELED) && !was_reported(message)) {
            starpu_rigel_die(message);
        }
        free(message);
    }
}

/* The second wait is for the unregisters of the handles that the program left. */
static void stop(call_site site) {
    pause_cancel(site);
    finish_tasks(site);
    die_if(contexts_wait(site, true));
    handles_abandon(site);
    finish_tasks(site);
    sync_points_cancel();
    tags_close();
    worker_orders_close();
    libraries_close();
    memory_close();
    handles_close();
    contexts_close();
    bound_close();
    usage_close();
    atomic_store(&layer.is_up, false);
    require(AS(site, rigel_shutdown_at));
    workers_close();
}

void starpu_shutdown_at(call_site site) {
    die_if(check_up(site) || check_may_block(site));
    pthread_mutex_lock(&lock);
    if (users > 0 && --users == 0)
        stop(site);
    pthread_mutex_unlock(&lock);
}
