#include "replicated.h"

#include "divergence.h"
#include "overlaps.h"

/* A try-lock. Entering acquires it and leaving releases it, so each replicated call sees what the
 * last one wrote, on whichever thread. A second thread is refused and does not wait: it could be a
 * worker, while the first waits for workers to make room in the submission window. */
static atomic_flag is_entered = ATOMIC_FLAG_INIT;

static const struct site *open_plan;

rigel_status replicated_resume(struct site site) {
    rigel_status status = check_up(site);
    if (!status && rigel_is_recording())
        return refuse(RIGEL_ESTATE, site,
                      "this thread is recording, and a replay would send no messages");
    if (!status && atomic_flag_test_and_set_explicit(&is_entered, memory_order_acquire))
        return refuse(
            RIGEL_ESTATE, site,
            "another thread is in a replicated call, so the ranks could not keep one order");
    if (!status)
        caller = FRONT_END;
    return status;
}

rigel_status replicated_enter(struct site site) {
    rigel_status status = replicated_resume(site);
    if (status)
        return status;
    if (open_plan)
        divergence_report_mistake(
            *open_plan,
            "rank %d made a plan, and went on to %s with no call of rigel_mpi_after_task",
            world.rank, site.call);
    open_plan = NULL;
    overlaps_check_writes_through_wholes(site);
    return RIGEL_OK;
}

void replicated_expect_after_task(const struct site *before) {
    open_plan = before;
}

rigel_status check_agreement(struct site site) {
    const char *diagnosis = divergence_failure();
    return diagnosis ? refuse(RIGEL_ESTATE, site, "%s", diagnosis) : RIGEL_OK;
}

void replicated_end(void) {
    caller = PROGRAM;
    atomic_flag_clear_explicit(&is_entered, memory_order_release);
}

rigel_status replicated_leave(rigel_status status, struct site site) {
    replicated_end();
    return status ? status : check_agreement(site);
}

rigel_status check_rank(int rank, bool may_be_every, struct site site) {
    if ((rank >= 0 && rank < world.size) || (may_be_every && rank == RIGEL_MPI_EVERY_RANK))
        return RIGEL_OK;
    return refuse(RIGEL_EINVAL, site, "there is no rank %d among the %d", rank, world.size);
}

rigel_status find_owned(rigel_handle handle, struct record **record, struct site site) {
    if ((*record = record_find(handle)))
        return RIGEL_OK;
    rigel_handle_info info;
    rigel_status status = rigel_get_handle(handle, &info);
    if (status)
        return refuse(status, site, "%s", rigel_error_message());
    char name[64];
    copy_name(name, sizeof name, info.name);
    if (info.is_halo)
        return refuse(RIGEL_EINVAL, site,
                      "%s%s%s is a halo, which has no owner and can only be read; name a piece",
                      *name ? "\"" : "", *name ? name : "a handle", *name ? "\"" : "");
    return refuse(RIGEL_EINVAL, site,
                  "%s%s%s has no owner: call rigel_mpi_set_owner first, on each piece if it is one",
                  *name ? "\"" : "", *name ? name : "a handle", *name ? "\"" : "");
}
