/* Waiting for other ranks. A meeting is made of derived messages, up and down a binomial tree, so
 * it compares the ranks' digests, shows in stall reports and fails with a verdict as they all do.
 */
#include "collectives.h"

#include "copies.h"
#include "divergence.h"
#include "invalidations.h"
#include "replicated.h"
#include "transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What a subtree has to say. */
struct opinion {
    uint64_t balance;    /* see history_balance */
    size_t notice_count; /* these follow in a message of their own */
    int rank;            /* the lowest with a failure */
    rigel_status status;
    char message[2000];
};

static void keep_first(struct opinion *opinion, rigel_status status) {
    const char *message = status ? rigel_error_message() : "";
    if (!status || opinion->status)
        return;
    opinion->rank = world.rank;
    opinion->status = status;
    snprintf(opinion->message, sizeof opinion->message, "%s", message);
}

/* A receive replaces `*notices`, which the caller frees. */
static rigel_status pass(enum duty duty, const struct step *step, int peer, struct opinion *opinion,
                         struct notice **notices) {
    rigel_status status =
        transfer_await(transfer_of_bytes(duty, step, peer, opinion, sizeof *opinion));
    if (status || opinion->notice_count == 0)
        return status;
    if (duty == RECEIVE)
        *notices = reallocate(*notices, opinion->notice_count, sizeof **notices);
    return transfer_await(
        transfer_of_bytes(duty, step, peer, *notices, opinion->notice_count * sizeof **notices));
}

static rigel_status hear_child(const struct step *step, int child, struct opinion *opinion,
                               struct notice **notices) {
    struct opinion heard = {0};
    struct notice *more = NULL;
    rigel_status status = pass(RECEIVE, step, child, &heard, &more);
    uint64_t balance = opinion->balance ^ heard.balance;
    size_t count = opinion->notice_count;
    if (!status && more) {
        *notices = reallocate(*notices, count + heard.notice_count, sizeof *more);
        memcpy(*notices + count, more, heard.notice_count * sizeof *more);
        count += heard.notice_count;
    }
    free(more);
    if (!opinion->status)
        *opinion = heard;
    opinion->balance = balance;
    opinion->notice_count = count;
    return status;
}

/* Leaves the root's opinion with every rank, and the notices of all. */
static rigel_status go_round(const struct step *step, struct opinion *opinion,
                             struct notice **notices) {
    rigel_status status = RIGEL_OK;
    int rank = world.rank, bit = 1;
    for (; !status && bit < world.size && !(rank & bit); bit *= 2)
        if (rank + bit < world.size)
            status = hear_child(step, rank + bit, opinion, notices);
    if (!status && rank && !(status = pass(SEND, step, rank - bit, opinion, notices)))
        status = pass(RECEIVE, step, rank - bit, opinion, notices);
    while (!status && (bit /= 2))
        if (rank + bit < world.size)
            status = pass(SEND, step, rank + bit, opinion, notices);
    return status;
}

/* Some pair of ranks differs that the tree does not join. A message between every pair finds it,
 * and keeps the next round from ending before the verdict. */
static rigel_status seek_difference(const struct step *step, struct notice **notices) {
    struct opinion blank = {0};
    rigel_status status = RIGEL_OK;
    for (int peer = 0; !status && peer < world.size; peer++)
        if (peer != world.rank)
            status = pass(peer < world.rank ? RECEIVE : SEND, step, peer, &blank, notices);
    return status ? status : go_round(step, &blank, notices);
}

static rigel_status meet(const struct step *step, const struct opinion *own) {
    struct opinion all = *own;
    all.balance = history_balance();
    struct notice *notices = notices_collect(&all.notice_count);
    rigel_status status = go_round(step, &all, &notices);
    if (!status && all.balance)
        status = seek_difference(step, &notices);
    else if (!status)
        notices_apply(notices, all.notice_count, step->site);
    free(notices);
    ignore(status); /* only a verdict fails those */
    if ((status = check_agreement(step->site)))
        return status;
    if (own->status)
        rigel_fail(own->message);
    else if (all.status)
        refuse(all.status, step->site, "rank %d failed: %s", all.rank, all.message);
    /* From a wait, that would say that it is not over. */
    return own->status ? own->status : all.status == RIGEL_EDEADLOCK ? RIGEL_ETASK : all.status;
}

rigel_status collective_meet(const struct step *step) {
    history_add_collective(step);
    return meet(step, &(struct opinion){0});
}

/* Returns only what keeps it from waiting. Callbacks of messages may submit more tasks. */
static rigel_status wait_for_own(struct site site, struct opinion *opinion) {
    uint64_t finished;
    do {
        finished = transfers_finished();
        const char *outer = call_as(site);
        rigel_status status = rigel_wait_all_at(site.file, site.line);
        rigel_set_call_name(outer);
        if (status == RIGEL_EDEADLOCK)
            return status;
        keep_first(opinion, status);
        if ((status = progress_settle(site)))
            return status;
    } while (transfers_finished() != finished);
    keep_first(opinion, transfers_collect_failure());
    return RIGEL_OK;
}

static rigel_status check_may_block(struct site site) {
    rigel_status status = check_up(site);
    if (!status && (status = rigel_wait((rigel_event){0})) && rigel_error_message())
        refuse(status, site,
               "a task, a callback or a recording thread must not wait for other ranks");
    return status;
}

rigel_status rigel_mpi_wait_local_at(const char *file, int line) {
    struct site site = {"rigel_mpi_wait_local", file, line};
    struct opinion own = {0};
    rigel_status status = check_may_block(site);
    if (status || (status = wait_for_own(site, &own)) || (status = check_agreement(site)))
        return status;
    if (own.status)
        rigel_fail(own.message);
    return own.status;
}

rigel_status collective_wait(struct site site, bool is_last, bool *has_met) {
    static bool is_resumed; /* after a deadlock, which the other ranks know nothing of */
    struct opinion own = {0};
    struct step step;
    *has_met = false;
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
            divergence_retire();
        status = meet(&step, &own);
        progress_settle(site);
        *has_met = true;
    }
    return replicated_leave(status, site);
}

rigel_status rigel_mpi_wait_all_at(const char *file, int line) {
    bool has_met;
    return collective_wait((struct site){"rigel_mpi_wait_all", file, line}, false, &has_met);
}

rigel_status rigel_mpi_agree_at(rigel_status given, const char *file, int line) {
    struct site site = {"rigel_mpi_agree", file, line};
    struct opinion own = {0};
    struct step step;
    keep_first(&own, given);
    rigel_status status = check_may_block(site);
    if (status || (status = replicated_enter(site)))
        return status;
    step_begin(&step, site, NULL, RIGEL_MPI_NO_RANK);
    history_add_collective(&step);
    return replicated_leave(meet(&step, &own), site);
}
