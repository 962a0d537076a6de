#include "base/contexts.h"

#include "base/frame.h"

struct context {
    bool is_used, has_policy, combines_workers;
    bool has_bound[2];
    int bounds[2]; /* the lowest and the highest priority */
    char name[64];
    bool has[STARPU_NMAXWORKERS];
    int workers, cpus, cores;
    unsigned inheritor;
    void *user_data;
    rigel_scope *scopes; /* the last is for new tasks, unless `lacks_scope` */
    size_t scope_count;
    bool lacks_scope;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context contexts[STARPU_NMAX_SCHED_CTXS];
static _Thread_local unsigned threads_context = THREADS_CONTEXT;
static _Thread_local unsigned threads_epoch; /* in which that was set */

/* As in StarPU, only these two policies run parallel tasks on several workers. */
static bool combines_workers(const char *policy) {
    return policy && (strcmp(policy, "peager") == 0 || strcmp(policy, "pheft") == 0);
}

static void set_member(struct context *context, int worker, bool is_member) {
    int change = is_member - context->has[worker];
    context->has[worker] = is_member;
    context->workers += change;
    context->cpus += worker < layer.cpus ? change : 0;
    context->lacks_scope |= change != 0;
}

void contexts_open(const char *scheduler) {
    contexts[0] = (struct context){.is_used = true,
                                   .has_policy = true,
                                   .combines_workers = combines_workers(scheduler),
                                   .inheritor = THREADS_CONTEXT};
    for (int worker = 0; worker < layer.workers; worker++)
        set_member(contexts, worker, true);
    layer.is_divided = contexts[0].combines_workers;
}

void contexts_close(void) {
    for (size_t i = 0; i < COUNT_OF(contexts); i++) {
        free(contexts[i].scopes);
        contexts[i] = (struct context){0};
    }
}

/* ---- Finding a context ----------------------------------------------------------------------- */

unsigned starpu_sched_ctx_get_context(void) {
    return threads_epoch == layer.epoch ? threads_context : THREADS_CONTEXT;
}

/* NULL and a report if there is none. The caller has the lock. */
static struct context *find(call_site site, unsigned id) {
    unsigned own = starpu_sched_ctx_get_context();
    if (id == THREADS_CONTEXT)
        id = own < THREADS_CONTEXT && contexts[own].is_used ? own : 0;
    if (id < COUNT_OF(contexts) && contexts[id].is_used)
        return &contexts[id];
    warn(site, "there is no context %u; it was never created, or has been deleted", id);
    return NULL;
}

static struct context *find_or_die(call_site site, unsigned id) {
    die_if(check_up(site));
    struct context *context = find(site, id);
    die_if(!context);
    return context;
}

static void unlock(struct context *const *context) {
    (void)context;
    pthread_mutex_unlock(&lock);
}

/* Declares `context`, and holds the lock to the end of the block. */
#define WITH_CONTEXT(site, id) \
    pthread_mutex_lock(&lock); \
    __attribute__((cleanup(unlock))) struct context *const context = find_or_die(site, id)

unsigned context_resolve(call_site site, unsigned id) {
    WITH_CONTEXT(site, id);
    return (unsigned)(context - contexts);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is StarPU's */
void starpu_sched_ctx_set_context(unsigned *id) {
    threads_context =
        id && *id != THREADS_CONTEXT ? context_resolve(UNSITED, *id) : THREADS_CONTEXT;
    threads_epoch = layer.epoch;
}

/* ---- Tasks ----------------------------------------------------------------------------------- */

/* `workers` has room for all. */
static unsigned list_workers(const struct context *context, int *workers) {
    unsigned count = 0;
    for (int worker = 0; worker < layer.workers; worker++)
        if (context->has[worker])
            workers[count++] = worker;
    return count;
}

static int add_scope(call_site site, struct context *context) {
    int workers[STARPU_NMAXWORKERS];
    if (context->workers == 0)
        return refuse(site, ENODEV, "context \"%s\" has no worker", context->name);
    size_t count = context->workers == layer.workers ? 0 : list_workers(context, workers);
    rigel_scope scope;
    int error = result_of(
        AS(site, rigel_scope_create_at, &scope, context->name, count ? workers : NULL, count));
    if (error)
        return error;
    require(rigel_scope_stop_inheritance(scope));
    context->scopes = reallocate(context->scopes, context->scope_count + 1, sizeof scope);
    context->scopes[context->scope_count++] = scope;
    context->lacks_scope = false;
    return 0;
}

int context_look_up(call_site site, unsigned id, struct context_view *view) {
    pthread_mutex_lock(&lock);
    struct context *context = find(site, id);
    int error = !context                                      ? -EINVAL
                : context != contexts && context->lacks_scope ? add_scope(site, context)
                                                              : 0;
    if (!error)
        *view = (struct context_view){
            .id = (unsigned)(context - contexts),
            .scope = context->scopes ? context->scopes[context->scope_count - 1] : (rigel_scope){0},
            .cpus = context->cpus,
            .cores = context->has_policy ? context->cores : context->cpus,
            .combines_workers = context->combines_workers};
    pthread_mutex_unlock(&lock);
    return error;
}

void contexts_set_cores(int cores) {
    WITH_CONTEXT(UNSITED, 0);
    context->cores = cores;
    layer.is_divided = true;
}

/* False past the last, and once the context has been deleted. */
static bool get_scope(unsigned id, size_t index, rigel_scope *scope) {
    pthread_mutex_lock(&lock);
    bool exists = index < contexts[id].scope_count;
    if (exists)
        *scope = contexts[id].scopes[index];
    pthread_mutex_unlock(&lock);
    return exists;
}

/* Tasks submit only to the newest scope, so the earlier ones stay empty. A stale scope is one that
 * another thread has deleted, after its own wait. */
int context_wait(call_site site, unsigned id, bool is_last) {
    int first = 0;
    rigel_scope scope;
    for (size_t i = 0; get_scope(id, i, &scope); i++) {
        rigel_status status = AS(site, rigel_scope_wait_for_at, scope, RIGEL_NO_LIMIT);
        rigel_scope now;
        if (tolerate(status) == RIGEL_EINVAL &&
            !(get_scope(id, i, &now) && now.generation == scope.generation))
            break;
        if (is_last && status && (status == RIGEL_ECANCELED || was_reported(rigel_error_message())))
            continue;
        int error = result_of(status);
        first = first ? first : error;
    }
    return first;
}

int contexts_wait(call_site site, bool is_last) {
    int first = 0;
    for (unsigned id = 1; layer.is_divided && id < COUNT_OF(contexts); id++) {
        int error = context_wait(site, id, is_last);
        first = first ? first : error;
    }
    return first;
}

/* ---- Creating and deleting ------------------------------------------------------------------- */

static void set_members(call_site site, struct context *context, const int *workers, size_t count,
                        bool is_member) {
    if (count && !workers)
        die(site, "the list of workers is NULL");
    for (size_t i = 0; i < count; i++) {
        die_if(check_worker(site, workers[i]));
        set_member(context, workers[i], is_member);
    }
}

static void read_options(call_site site, struct context *context, va_list list) {
    for (int keyword; (keyword = va_arg(list, int));) {
        bool is_highest = keyword == STARPU_SCHED_CTX_POLICY_MAX_PRIO;
        if (keyword == STARPU_SCHED_CTX_POLICY_NAME) {
            const char *policy = va_arg(list, const char *);
            context->has_policy = true;
            context->combines_workers =
                policy && *policy ? combines_workers(policy) : contexts[0].combines_workers;
        } else if (keyword == STARPU_SCHED_CTX_POLICY_MIN_PRIO || is_highest) {
            context->bounds[is_highest] = va_arg(list, int);
            context->has_bound[is_highest] = true;
        } else if (keyword == STARPU_SCHED_CTX_USER_DATA) {
            context->user_data = va_arg(list, void *);
        } else {
            die(site, "%#x is no keyword; does the list end with 0?", (unsigned)keyword);
        }
    }
}

unsigned starpu_sched_ctx_create(int *workers, int count, const char *name, ...) {
    WITH_CONTEXT(UNSITED, 0);
    struct context *made = context;
    while (made->is_used)
        if (++made == contexts + COUNT_OF(contexts))
            die(UNSITED, "there can be only %d contexts at a time, with context 0",
                STARPU_NMAX_SCHED_CTXS);
    *made = (struct context){.is_used = true, .inheritor = THREADS_CONTEXT, .lacks_scope = true};
    snprintf(made->name, sizeof made->name, "%s", name ? name : "unnamed");
    for (int worker = 0; count < 0 && worker < layer.workers; worker++)
        set_member(made, worker, true);
    set_members(UNSITED, made, workers, (size_t)STARPU_MAX(count, 0), true);
    va_list list;
    va_start(list, name);
    read_options(UNSITED, made, list);
    va_end(list);
    layer.is_divided = true;
    return (unsigned)(made - contexts);
}

static void change_members(call_site site, unsigned id, const int *workers, size_t count,
                           bool is_member) {
    WITH_CONTEXT(site, id);
    if (context == contexts && !is_member && count)
        die(site, "context 0 always has all workers; create a context for the others");
    set_members(site, context, workers, count, is_member);
}

void starpu_sched_ctx_add_workers(int *workers, unsigned count, unsigned id) {
    change_members(UNSITED, id, workers, count, true);
}

void starpu_sched_ctx_remove_workers(int *workers, unsigned count, unsigned id) {
    change_members(UNSITED, id, workers, count, false);
}

void starpu_sched_ctx_set_inheritor(unsigned id, unsigned inheritor) {
    WITH_CONTEXT(UNSITED, id);
    context->inheritor = (unsigned)(find_or_die(UNSITED, inheritor) - contexts);
}

unsigned starpu_sched_ctx_get_inheritor(unsigned id) {
    WITH_CONTEXT(UNSITED, id);
    return context->inheritor;
}

void starpu_sched_ctx_finished_submit(unsigned id) {
    WITH_CONTEXT(UNSITED, id);
    for (int worker = 0; context->inheritor != THREADS_CONTEXT && worker < layer.workers; worker++)
        if (context->has[worker])
            set_member(&contexts[context->inheritor], worker, true);
}

void starpu_sched_ctx_delete(unsigned id) {
    if ((id = context_resolve(UNSITED, id)) == 0)
        die(UNSITED, "context 0 cannot be deleted");
    die_if(check_may_block(UNSITED) || context_wait(UNSITED, id, true));
    starpu_sched_ctx_finished_submit(id);
    WITH_CONTEXT(UNSITED, id);
    for (size_t i = 0; i < context->scope_count; i++)
        require(AS(UNSITED, rigel_scope_free_at, context->scopes[i]));
    free(context->scopes);
    *context = (struct context){0};
    for (struct context *other = contexts; other < contexts + COUNT_OF(contexts); other++)
        if (other->inheritor == id)
            other->inheritor = THREADS_CONTEXT;
    if (starpu_sched_ctx_get_context() == id)
        threads_context = THREADS_CONTEXT;
}

/* ---- Questions ------------------------------------------------------------------------------- */

unsigned starpu_sched_ctx_get_nworkers(unsigned id) {
    WITH_CONTEXT(UNSITED, id);
    return (unsigned)context->workers;
}

unsigned starpu_sched_ctx_get_workers_list(unsigned id, int **workers) {
    WITH_CONTEXT(UNSITED, id);
    *workers = allocate((size_t)layer.workers, sizeof **workers);
    return list_workers(context, *workers);
}

unsigned starpu_sched_ctx_get_nshared_workers(unsigned id, unsigned other_id) {
    WITH_CONTEXT(UNSITED, id);
    const struct context *other = find_or_die(UNSITED, other_id);
    unsigned count = 0;
    for (int worker = 0; worker < layer.workers; worker++)
        count += context->has[worker] && other->has[worker];
    return count;
}

unsigned starpu_sched_ctx_contains_worker(int worker, unsigned id) {
    WITH_CONTEXT(UNSITED, id);
    return worker >= 0 && worker < layer.workers && context->has[worker];
}

unsigned starpu_sched_ctx_contains_type_of_worker(enum starpu_worker_archtype type, unsigned id) {
    WITH_CONTEXT(UNSITED, id);
    return type == STARPU_CPU_WORKER    ? context->cpus > 0
           : type == STARPU_CUDA_WORKER ? context->workers > context->cpus
                                        : type == STARPU_ANY_WORKER && context->workers > 0;
}

void starpu_sched_ctx_display_workers(unsigned id, FILE *output) {
    WITH_CONTEXT(UNSITED, id);
    fprintf(output, "context %td has %d workers\n", context - contexts, context->workers);
    for (int worker = 0; worker < layer.workers; worker++) {
        char name[128];
        starpu_worker_get_name(worker, name, sizeof name);
        if (context->has[worker])
            fprintf(output, "\t%s\n", name);
    }
}

void starpu_sched_ctx_get_available_cpuids(unsigned id, int **cpuids, int *count) {
    WITH_CONTEXT(UNSITED, id);
    *cpuids = allocate((size_t)layer.workers, sizeof **cpuids);
    list_workers(context, *cpuids);
    for (*count = 0; *count < context->cpus; ++*count)
        (*cpuids)[*count] = starpu_worker_get_bindid((*cpuids)[*count]);
}

void *starpu_sched_ctx_get_user_data(unsigned id) {
    WITH_CONTEXT(UNSITED, id);
    return context->user_data;
}

void starpu_sched_ctx_set_user_data(unsigned id, void *data) {
    WITH_CONTEXT(UNSITED, id);
    context->user_data = data;
}

/* ---- The bounds of priorities, which are kept only to be read back --------------------------- */

static int get_bound(call_site site, unsigned id, bool is_highest) {
    WITH_CONTEXT(site, id);
    return context->has_bound[is_highest] ? context->bounds[is_highest]
           : is_highest                   ? starpu_sched_get_max_priority()
                                          : starpu_sched_get_min_priority();
}

static int set_bound(call_site site, unsigned id, bool is_highest, int priority) {
    WITH_CONTEXT(site, id);
    context->bounds[is_highest] = priority;
    context->has_bound[is_highest] = true;
    return 0;
}

int starpu_sched_ctx_get_min_priority(unsigned id) {
    return get_bound(UNSITED, id, false);
}

int starpu_sched_ctx_get_max_priority(unsigned id) {
    return get_bound(UNSITED, id, true);
}

int starpu_sched_ctx_set_min_priority(unsigned id, int priority) {
    return set_bound(UNSITED, id, false, priority);
}

int starpu_sched_ctx_set_max_priority(unsigned id, int priority) {
    return set_bound(UNSITED, id, true, priority);
}

int starpu_sched_ctx_min_priority_is_set(unsigned id) {
    WITH_CONTEXT(UNSITED, id);
    return context->has_bound[false];
}

int starpu_sched_ctx_max_priority_is_set(unsigned id) {
    WITH_CONTEXT(UNSITED, id);
    return context->has_bound[true];
}
