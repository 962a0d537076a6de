#include "collectives.h"

#include "copies.h"
#include "divergence.h"
#include "invalidations.h"
#include "progress.h"
#include "replicated.h"
#include "transfer.h"

#include <stdlib.h>
#include <string.h>

/* What the barrier gathers from a subtree of ranks, and then broadcasts from the root. */
struct summary {
    uint64_t checksum;         /* see history_checksum */
    size_t invalidation_count; /* these follow in a message of their own */
    int rank;                  /* the lowest rank with a failure */
    struct failure failure;
};

/* Sends or receives a summary and its invalidations, and waits for that. A receive reallocates
 * `*invalidations`, which the caller frees. */
static rigel_status pass_summary(enum transfer_kind kind, const struct step *step, int peer,
                                 struct summary *summary, struct invalidation **invalidations) {
    rigel_status status =
        transfer_await(transfer_of_bytes(kind, step, peer, summary, sizeof *summary));
    if (status || summary->invalidation_count == 0)
        return status;
    if (kind == RECEIVE)
        *invalidations =
            reallocate(*invalidations, summary->invalidation_count, sizeof **invalidations);
    return transfer_await(transfer_of_bytes(kind, step, peer, *invalidations,
                                            summary->invalidation_count * sizeof **invalidations));
}

/* Receives a child's summary, and merges it into this rank's. */
static rigel_status receive_from_child(const struct step *step, int child, struct summary *summary,
                                       struct invalidation **invalidations) {
    struct summary received = {0};
    struct invalidation *more = NULL;
    rigel_status status = pass_summary(RECEIVE, step, child, &received, &more);
    uint64_t checksum = summary->checksum ^ received.checksum;
    size_t count = summary->invalidation_count;
    if (!status && more) {
        *invalidations =
            reallocate(*invalidations, count + received.invalidation_count, sizeof *more);
        memcpy(*invalidations + count, more, received.invalidation_count * sizeof *more);
        count += received.invalidation_count;
    }
    free(more);
    if (!summary->failure.status)
        *summary = received;
    summary->checksum = checksum;
    summary->invalidation_count = count;
    return status;
}

/* Leaves every rank with the summary and the invalidations of all ranks. */
static rigel_status reduce_and_broadcast(const struct step *step, struct summary *summary,
                                         struct invalidation **invalidations) {
    rigel_status status = RIGEL_OK;
    int rank = world.rank, bit = 1;
    for (; !status && bit < world.size && !(rank & bit); bit *= 2)
        if (rank + bit < world.size)
            status = receive_from_child(step, rank + bit, summary, invalidations);
    if (!status && rank && !(status = pass_summary(SEND, step, rank - bit, summary, invalidations)))
        status = pass_summary(RECEIVE, step, rank - bit, summary, invalidations);
    while (!status && (bit /= 2))
        if (rank + bit < world.size)
            status = pass_summary(SEND, step, rank + bit, summary, invalidations);
    return status;
}

/* The checksum says that two ranks differ, but they are not neighbours in the tree. A message
 * between every pair finds them. Those two then stall the barrier that follows, until the diagnosis
 * ends it. */
static rigel_status compare_all_pairs(const struct step *step,
                                      struct invalidation **invalidations) {
    struct summary blank = {0};
    rigel_status status = RIGEL_OK;
    for (int peer = 0; !status && peer < world.size; peer++)
        if (peer != world.rank)
            status =
                pass_summary(peer < world.rank ? RECEIVE : SEND, step, peer, &blank, invalidations);
    return status ? status : reduce_and_broadcast(step, &blank, invalidations);
}

static rigel_status barrier(const struct step *step, const struct failure *own) {
    struct summary all = {.checksum = history_checksum(), .rank = world.rank, .failure = *own};
    struct invalidation *invalidations = invalidations_collect(&all.invalidation_count);
    divergence_note_barrier();
    rigel_status status = reduce_and_broadcast(step, &all, &invalidations);
    divergence_note_barrier();
    if (!status && all.checksum)
        status = compare_all_pairs(step, &invalidations);
    else if (!status)
        invalidations_apply(invalidations, all.invalidation_count, step->site);
    free(invalidations);
    tolerate(status); /* those messages fail only if the job has, which is checked next */
    if ((status = check_agreement(step->site)))
        return status;
    if (own->status || !all.failure.status)
        return failure_restore(own);
    refuse(all.failure.status, step->site, "rank %d failed: %s", all.rank,
           all.failure.message.chars);
    /* RIGEL_EDEADLOCK would tell the caller that its own wait is not over. */
    return all.failure.status == RIGEL_EDEADLOCK ? RIGEL_ETASK : all.failure.status;
}

rigel_status collective_barrier(const struct step *step) {
    history_add_collective(step);
    return barrier(step, &(struct failure){0});
}

/* Waits for this rank's tasks and messages, and keeps their first failure in `first`. It returns a
 * failure only if the wait itself cannot go on. It repeats while messages end, since their
 * callbacks may submit more tasks. */
static rigel_status wait_for_own(struct site site, struct failure *first) {
    uint64_t finished;
    do {
        finished = transfers_finished();
        rigel_status status = CALL_AS(site, rigel_wait_all_at(site.file, site.line));
        if (status == RIGEL_EDEADLOCK)
            return status;
        failure_keep(first, status);
        if ((status = progress_wait_idle(site)))
            return status;
    } while (transfers_finished() != finished);
    failure_keep(first, transfers_collect_failure());
    return RIGEL_OK;
}

/* A wait for no event returns at once, and fails on a thread that must not block. */
static rigel_status check_may_block(struct site site) {
    rigel_status status = check_up(site);
    if (!status && (status = tolerate(rigel_wait((rigel_event){0}))))
        refuse(status, site,
               "a task, a callback or a recording thread must not wait for other ranks");
    return status;
}

rigel_status rigel_mpi_wait_local_at(const char *file, int line) {
    struct site site = {"rigel_mpi_wait_local", file, line};
    struct failure own = {0};
    rigel_status status = check_may_block(site);
    if (status || (status = wait_for_own(site, &own)) || (status = check_agreement(site)))
        return status;
    return failure_restore(&own);
}

rigel_status collective_wait(struct site site, bool is_last, bool *is_over) {
    /* The last call ended in a deadlock on this rank alone, and has logged the step already. */
    static bool is_resumed;
    struct failure own = {0};
    struct step step;
    *is_over = false;
    rigel_status status = check_may_block(site);
    if (status || (status = replicated_enter(site)))
        return status;
    step_begin(&step, site, NULL, RIGEL_MPI_NO_RANK);
    if (!is_resumed)
        history_add_collective(&step);
    copies_merge_all(&step);
    is_resumed = (status = wait_for_own(site, &own)) != RIGEL_OK;
    if (!status) {
        if (is_last)
            divergence_note_shutdown();
        status = barrier(&step, &own);
        progress_wait_idle(site);
        *is_over = true;
    }
    return replicated_leave(status, site);
}

rigel_status rigel_mpi_wait_all_at(const char *file, int line) {
    bool is_over;
    return collective_wait((struct site){"rigel_mpi_wait_all", file, line}, false, &is_over);
}

rigel_status rigel_mpi_agree_at(rigel_status given, const char *file, int line) {
    struct site site = {"rigel_mpi_agree", file, line};
    struct failure own = {0};
    struct step step;
    failure_keep(&own, given);
    rigel_status status = check_may_block(site);
    if (status || (status = replicated_enter(site)))
        return status;
    step_begin(&step, site, NULL, RIGEL_MPI_NO_RANK);
    history_add_collective(&step);
    return replicated_leave(barrier(&step, &own), site);
}
