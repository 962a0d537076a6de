/* Inserting a task across ranks: messages before it, the task on one rank, and messages after.
 *
 * Any thread may insert. The messages are derived under the order lock (records.h), which is
 * released while the task itself is submitted. */
#include "data.h"
#include "placement.h"
#include "reduction.h"

#define REDUCES (STARPU_REDUX | STARPU_MPI_REDUX)

typedef void task_hook(struct starpu_task *task);
static task_hook *_Atomic pre_submit_hook;

/* The record of one of the task's handles. NULL for scratch space or a NULL handle, which need no
 * message. */
static struct record *record_at(const struct placement *placement, int index) {
    const struct starpu_data_descr *descr = &placement->descrs[index];
    bool is_shared = descr->handle && (descr->mode & (STARPU_RW | REDUCES));
    return is_shared ? record_in(placement->site, placement->group, descr->handle) : NULL;
}

static void before_task(const struct placement *placement) {
    call_site site = placement->site;
    order_lock(site);
    for (int i = 0; placement->rank != NOT_SET && i < placement->count; i++) {
        struct record *record = record_at(placement, i);
        unsigned mode = placement->descrs[i].mode;
        if (record && (mode & REDUCES)) {
            reduction_contribute(site, placement->group, record, placement->rank);
        } else if (record) {
            reduction_merge(site, record);
            if (mode & STARPU_R)
                record_bring(site, placement->group, record, placement->rank);
        }
    }
    order_unlock();
}

static bool was_written_before(const struct placement *placement, int index) {
    for (int i = 0; i < index; i++)
        if (placement->descrs[i].handle == placement->descrs[index].handle &&
            (placement->descrs[i].mode & STARPU_W))
            return true;
    return false;
}

/* A rank that cannot tell where the task runs still learns that its copies are out of date. */
static void after_task(const struct placement *placement, const struct starpu_codelet *cl,
                       const char *failure) {
    call_site site = placement->site;
    order_lock(site);
    for (int i = 0; i < placement->count; i++) {
        unsigned mode = placement->descrs[i].mode;
        bool writes = (mode & STARPU_W) && !(mode & REDUCES) && !was_written_before(placement, i);
        struct record *record = writes ? record_at(placement, i) : NULL;
        if (record && placement->rank == NOT_SET)
            record_flush(site, record);
        else if (record)
            record_written(site, placement->group, record, placement->rank, cl ? cl->name : NULL,
                           failure);
    }
    for (int i = 0; !job.keeps_copies && i < placement->count; i++)
        drop_received(site, placement->descrs[i].handle);
    order_unlock();
}

static struct starpu_task *build(call_site site, struct starpu_codelet *cl, va_list list) {
    struct starpu_task *task = starpu_task_create();
    die_if(starpu_rigel_task_vset(site, task, cl, list));
    return task;
}

static int submit(call_site site, struct starpu_codelet *cl, va_list list) {
    task_hook *hook = pre_submit_hook;
    if (!hook)
        return starpu_rigel_task_vinsert(site, cl, list);
    struct starpu_task *task = build(site, cl, list);
    hook(task);
    return starpu_rigel_submit_built(site, task);
}

/* It returns -ENODEV if no worker can run the task, since programs test for that. What the task
 * would write is then poisoned, so the other ranks fail when they use it. Any other error ends the
 * program. */
static int insert(call_site site, MPI_Comm comm, struct starpu_codelet *cl, va_list list) {
    struct placement placement;
    placement_open(&placement, site, comm, cl, list);
    before_task(&placement);
    int error = runs_here(&placement) ? submit(site, cl, list) : 0;
    die_if(error && error != -ENODEV);
    char failure[512];
    if (error)
        snprintf(failure, sizeof failure, "no worker can run the task of %s at %s:%d", site.call,
                 site.file ? site.file : "?", site.line);
    after_task(&placement, cl, error ? failure : NULL);
    placement_close(&placement);
    return error;
}

struct starpu_task *starpu_mpi_task_build_v_at(call_site site, MPI_Comm comm,
                                               struct starpu_codelet *cl, va_list list) {
    struct placement placement;
    placement_open(&placement, site, comm, cl, list);
    before_task(&placement);
    struct starpu_task *task = runs_here(&placement) ? build(site, cl, list) : NULL;
    placement_close(&placement);
    return task;
}

int starpu_mpi_task_post_build_v_at(call_site site, MPI_Comm comm, struct starpu_codelet *cl,
                                    va_list list) {
    struct placement placement;
    placement_open(&placement, site, comm, cl, list);
    after_task(&placement, cl, NULL);
    placement_close(&placement);
    return 0;
}

int starpu_mpi_pre_submit_hook_register(task_hook *hook) {
    pre_submit_hook = hook;
    return 0;
}

int starpu_mpi_pre_submit_hook_unregister(void) {
    pre_submit_hook = NULL;
    return 0;
}

/* ---- Copying --------------------------------------------------------------------------------- */

int starpu_mpi_data_cpy_priority_at(call_site site, starpu_data_handle_t to,
                                    starpu_data_handle_t from, MPI_Comm comm, int async,
                                    callback_function *callback, void *arg, int priority) {
    struct starpu_data_descr descrs[] = {{to, STARPU_W}, {from, STARPU_R}};
    struct placement placement = {.site = site,
                                  .group = group_of(site, comm),
                                  .rank = to ? record_of(site, to)->rank : NOT_SET,
                                  .descrs = descrs,
                                  .count = 2};
    before_task(&placement);
    if (runs_here(&placement))
        die_if(starpu_data_cpy_priority_at(site, to, from, async, callback, arg, priority));
    after_task(&placement, NULL, NULL);
    return 0;
}

int starpu_mpi_data_cpy_at(call_site site, starpu_data_handle_t to, starpu_data_handle_t from,
                           MPI_Comm comm, int async, callback_function *callback, void *arg) {
    return starpu_mpi_data_cpy_priority_at(site, to, from, comm, async, callback, arg,
                                           STARPU_DEFAULT_PRIO);
}

/* ---- The calls that take a list -------------------------------------------------------------- */

/* The body of a variadic call whose last named parameters are `comm` and `cl`. */
#define PASS_LIST(type, function, site)           \
    va_list list;                                 \
    va_start(list, cl);                           \
    type result = function(site, comm, cl, list); \
    va_end(list);                                 \
    return result

int starpu_mpi_task_insert_at(call_site site, MPI_Comm comm, struct starpu_codelet *cl, ...) {
    PASS_LIST(int, insert, site);
}

int(starpu_mpi_task_insert)(MPI_Comm comm, struct starpu_codelet *cl, ...) {
    PASS_LIST(int, insert, UNSITED);
}

int(starpu_mpi_insert_task)(MPI_Comm comm, struct starpu_codelet *cl, ...) {
    PASS_LIST(int, insert, UNSITED);
}

struct starpu_task *starpu_mpi_task_build_at(call_site site, MPI_Comm comm,
                                             struct starpu_codelet *cl, ...) {
    PASS_LIST(struct starpu_task *, starpu_mpi_task_build_v_at, site);
}

struct starpu_task *(starpu_mpi_task_build)(MPI_Comm comm, struct starpu_codelet *cl, ...) {
    PASS_LIST(struct starpu_task *, starpu_mpi_task_build_v_at, UNSITED);
}

int starpu_mpi_task_post_build_at(call_site site, MPI_Comm comm, struct starpu_codelet *cl, ...) {
    PASS_LIST(int, starpu_mpi_task_post_build_v_at, site);
}

int(starpu_mpi_task_post_build)(MPI_Comm comm, struct starpu_codelet *cl, ...) {
    PASS_LIST(int, starpu_mpi_task_post_build_v_at, UNSITED);
}
