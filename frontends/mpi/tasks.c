/* Submitting a task across ranks: rigel_mpi_submit, and the same in two steps.
 *
 * Every rank chooses the same rank to run the task, logs the step, and posts its ends of the
 * messages before and after the task. It does so even if the task is refused where it runs, so the
 * ranks' records stay in step. All of it runs on the replicated thread. */
#include "copies.h"
#include "halos.h"
#include "outcomes.h"
#include "overlaps.h"
#include "partials.h"
#include "replicated.h"
#include "transfer.h"

#include <stdlib.h>

/* A task's accesses, in up to two arrays. */
struct accesses {
    const rigel_access *first, *more;
    size_t first_count, count;
};

static const rigel_access *access_at(const struct accesses *accesses, size_t index) {
    return index < accesses->first_count ? &accesses->first[index]
                                         : &accesses->more[index - accesses->first_count];
}

static rigel_mode mode_of(const rigel_access *access) {
    return (rigel_mode)(access->mode & ~(unsigned)(RIGEL_LOOSE | RIGEL_BYPASS));
}

/* NULL for scratch space and halos. */
static struct record *record_of(const rigel_access *access) {
    return access->mode == RIGEL_SCRATCH_SPACE ? NULL : record_find(access->handle);
}

/* How strongly an access favours running the task on the handle's owner. The first of the strongest
 * wins. */
enum preference {
    NO_PREFERENCE,
    REDUCES,
    READS,
    WRITES_EVERYWHERE,
    WRITES
};

static enum preference preference_of(const struct record *record, rigel_mode mode) {
    bool is_everywhere = record->owner == RIGEL_MPI_EVERY_RANK;
    if (mode & (RIGEL_WRITE | RIGEL_COMMUTING_WRITE))
        return is_everywhere ? WRITES_EVERYWHERE : WRITES;
    return is_everywhere ? NO_PREFERENCE : mode == RIGEL_REDUCTION ? REDUCES : READS;
}

static bool is_mode(rigel_mode mode) {
    return (mode >= RIGEL_READ && mode <= RIGEL_READ_WRITE) || mode == RIGEL_REDUCTION ||
           mode == RIGEL_COMMUTING_WRITE;
}

/* A task on the data of the body that submits it would be that body's child. It would then run
 * before its own messages, which are holds and so follow the body's task. The runtime runs no
 * access check for a child, so such data looks like a handle that has ended. */
static rigel_status check_no_child(const struct record *record, struct site site) {
    if (is_program_thread() || !overlaps_has_ended(record))
        return RIGEL_OK;
    return refuse(RIGEL_EINVAL, site,
                  "%s is unregistered, or is data of the calling body, whose children cannot cross "
                  "ranks; use rigel_submit for a child, or set the body's codelet's .no_children",
                  record_quoted_name(record).chars);
}

/* Chooses the rank, unless the program has. It also checks the accesses, since only one rank will
 * submit them and all must refuse a bad one. */
static rigel_status choose_rank(const struct accesses *accesses, int *rank, struct site site) {
    enum preference strongest = NO_PREFERENCE;
    int choice = 0;
    for (size_t i = 0; i < accesses->count; i++) {
        const rigel_access *access = access_at(accesses, i);
        if (access->mode == RIGEL_SCRATCH_SPACE)
            continue;
        if (!is_mode(mode_of(access)))
            return refuse(RIGEL_EINVAL, site, "access %zu: %d is not a mode", i, (int)access->mode);
        struct record *record;
        rigel_status status = halos_find_operand(access->handle, mode_of(access), &record, site);
        if (status || (status = check_no_child(record, site)))
            return status;
        enum preference preference = preference_of(record, mode_of(access));
        choice = preference > strongest ? record->owner : choice;
        strongest = MAX(preference, strongest);
    }
    if (*rank != RIGEL_MPI_NO_RANK)
        return check_rank(*rank, true, site);
    *rank = choice;
    return RIGEL_OK;
}

static bool runs_here(int rank) {
    return rank == world.rank || rank == RIGEL_MPI_EVERY_RANK;
}

/* Chooses the rank, logs the step, and posts the messages that bring the task its data. `task` is
 * NULL for rigel_mpi_before_task. */
static rigel_status prepare(struct step *step, const char *name, const rigel_task *task,
                            const struct accesses *accesses, int *rank, struct site site) {
    rigel_status status = check_agreement(site);
    if (status || (status = choose_rank(accesses, rank, site)))
        return status;
    step_begin(step, site, name ? name : "", *rank);
    for (size_t i = 0; i < accesses->count; i++) {
        const rigel_access *access = access_at(accesses, i);
        if (access->mode != RIGEL_SCRATCH_SPACE)
            halos_add_operand(step, access->handle, mode_of(access));
        /* Ranks whose reductions differ could otherwise wait for messages that never come. */
        size_t lanes =
            mode_of(access) == RIGEL_REDUCTION ? partials_counted_lanes(record_of(access)) : 0;
        if (lanes) {
            step->remark = "into a floating-point sum";
            step->digest = mix(step->digest, lanes);
        }
    }
    if (task && outcome_travels(task, *rank)) {
        step->remark = "with `done` or `signals`";
        step->digest = mix(step->digest, 1);
    }
    history_add(step);
    for (size_t i = 0; i < accesses->count; i++) {
        const rigel_access *access = access_at(accesses, i);
        if (access->mode != RIGEL_SCRATCH_SPACE)
            halos_prepare_operand(step, access->handle, mode_of(access), *rank);
    }
    return check_agreement(site);
}

static void conclude(const struct step *step, const struct accesses *accesses) {
    for (size_t i = 0; i < accesses->count; i++) {
        const rigel_access *access = access_at(accesses, i);
        if (record_of(access))
            copies_conclude(step, record_of(access), mode_of(access), step->rank);
    }
}

/* The runtime has refused the task, but the other ranks take it for submitted. So what it would
 * have written is poisoned, and they get that failure in place of the old values. */
static void conclude_refused(const struct step *step, const struct accesses *accesses,
                             rigel_status status) {
    struct text cause = {0};
    text_add(&cause, "%s", rigel_error_message());
    for (size_t i = 0; runs_here(step->rank) && i < accesses->count; i++) {
        const rigel_access *access = access_at(accesses, i);
        if (!record_of(access) || mode_of(access) == RIGEL_READ)
            continue;
        rigel_handle written = mode_of(access) == RIGEL_REDUCTION
                                   ? partials_target(record_of(access))
                                   : access->handle;
        struct transfer *transfer = transfer_new(POISON, written, step->site);
        transfer_fail(transfer, status, cause.chars);
        transfer_post(transfer);
    }
    conclude(step, accesses);
    rigel_refuse(status, cause.chars);
}

/* ---- In one call ----------------------------------------------------------------------------- */

static rigel_status list_accesses(const rigel_task *task, struct accesses *accesses,
                                  struct site site) {
    /* The struct must reach past `done`, which is read here. The runtime checks the rest. */
    if (!task || task->size < offsetof(rigel_task, callback) || task->size > LARGEST_STRUCT ||
        !task->codelet)
        return refuse(
            RIGEL_EINVAL, site,
            "the task has no size or no codelet; start it with RIGEL_TASK_FIELDS(&codelet)");
    if (task->more_count && !task->more_data)
        return refuse(RIGEL_EINVAL, site, "more_data has a count and no array");
    size_t count = RIGEL_INLINE_DATA;
    while (count && !task->data[count - 1].mode && !task->data[count - 1].handle.generation)
        count--;
    *accesses = (struct accesses){task->data, task->more_data, count, count + task->more_count};
    return RIGEL_OK;
}

/* On a rank that does not run the task: sees to its `done` and `signals`. */
static rigel_status pass_over(const rigel_task *task, const struct step *step) {
    struct site site = step->site;
    if (outcome_travels(task, step->rank)) {
        outcome_expect(task, step);
        return RIGEL_OK;
    }
    if (task->done)
        *task->done = (rigel_event){0};
    return task->signals.serial
               ? rigel_event_signal_at(task->signals, RIGEL_OK, site.file, site.line)
               : RIGEL_OK;
}

static rigel_status submit(const rigel_task *task, int rank, struct site site) {
    struct accesses accesses = {0};
    struct step step;
    rigel_status status = list_accesses(task, &accesses, site);
    if (status || (status = prepare(&step, task->codelet->name, task, &accesses, &rank, site)))
        return status;
    if (!runs_here(rank))
        status = pass_over(task, &step);
    else if (outcome_is_needed(task, rank))
        status = CALL_AS(site, outcome_submit(task, &step));
    else
        status = CALL_AS(site, rigel_submit_at(task, site.file, site.line));
    if (status)
        conclude_refused(&step, &accesses, status);
    else
        conclude(&step, &accesses);
    return status;
}

rigel_status rigel_mpi_submit_at(const rigel_task *task, int rank, const char *file, int line) {
    struct site site = {"rigel_mpi_submit", file, line};
    rigel_status status = replicated_enter(site);
    return status ? status : replicated_leave(submit(task, rank, site), site);
}

/* ---- In steps -------------------------------------------------------------------------------- */

/* What rigel_mpi_before_task leaves for rigel_mpi_after_task: the step, and a digest of the
 * accesses. */
static struct step planned;
static uint64_t planned_accesses;

static uint64_t digest_of(const struct accesses *accesses) {
    uint64_t digest = 0;
    for (size_t i = 0; i < accesses->count; i++)
        digest =
            mix(mix(digest, access_at(accesses, i)->handle.index), access_at(accesses, i)->mode);
    return digest;
}

/* While the plan is open, the rank that runs the task may write its handles by calls of rigel.h. */
static void set_open(const struct accesses *accesses, bool is_open) {
    for (size_t i = 0; runs_here(planned.rank) && i < accesses->count; i++) {
        const rigel_access *access = access_at(accesses, i);
        if (record_of(access) && mode_of(access) != RIGEL_READ)
            record_of(access)->is_planned = is_open;
    }
    replicated_expect_after_task(is_open ? &planned.site : NULL);
}

static rigel_status read_plan(rigel_mpi_plan *plan, struct accesses *accesses,
                              const rigel_mpi_plan *given, size_t size, struct site site) {
    if (!given)
        return refuse(RIGEL_EINVAL, site, "the plan is NULL");
    rigel_status status = read_sized(plan, sizeof *plan, given, size, site);
    if (status)
        return status;
    if (plan->count && !plan->data)
        return refuse(RIGEL_EINVAL, site, "the plan has a count and no array");
    *accesses = (struct accesses){plan->data, NULL, plan->count, plan->count};
    return RIGEL_OK;
}

rigel_status rigel_mpi_before_task_at(rigel_mpi_plan *given, size_t size, const char *file,
                                      int line) {
    struct site site = {"rigel_mpi_before_task", file, line};
    struct accesses accesses = {0};
    rigel_status status = replicated_enter(site);
    if (status)
        return status;
    rigel_mpi_plan plan = {0};
    if (!(status = read_plan(&plan, &accesses, given, size, site)) &&
        !(status = prepare(&planned, plan.name, NULL, &accesses, &plan.rank, site))) {
        given->rank = plan.rank;
        given->runs_here = runs_here(plan.rank);
        planned_accesses = digest_of(&accesses);
        set_open(&accesses, true);
    }
    return replicated_leave(status, site);
}

rigel_status rigel_mpi_after_task_at(const rigel_mpi_plan *given, size_t size,
                                     rigel_status submitted, const char *file, int line) {
    struct site site = {"rigel_mpi_after_task", file, line};
    struct accesses accesses = {0};
    rigel_status status = replicated_resume(site);
    if (status)
        return status;
    rigel_mpi_plan plan = {0};
    if (!(status = read_plan(&plan, &accesses, given, size, site)) &&
        (!planned.is_task || planned.rank != plan.rank || planned_accesses != digest_of(&accesses)))
        status = refuse(RIGEL_ESTATE, site, "it must follow rigel_mpi_before_task, with that plan");
    if (status)
        return replicated_leave(status, site);
    set_open(&accesses, false);
    if (submitted)
        conclude_refused(&planned, &accesses, submitted);
    else
        conclude(&planned, &accesses);
    planned.is_task = false;
    return replicated_leave(submitted, site);
}
