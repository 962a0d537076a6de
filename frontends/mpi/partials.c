#include "partials.h"

#include "transfer.h"

#include <stdlib.h>

/* A round whose reducers are counted. It is current while the record has a COUNTED_ROUND. */
struct round {
    size_t lanes, reducers;
    bool is_steered;     /* this rank has called rigel_begin_lanes */
    bool is_submitting;  /* a task that lists the handle twice counts once */
    rigel_handle target; /* the lane that reducers go to, while it is steered */
    int holders[];       /* the rank that has each lane, or RIGEL_MPI_NO_RANK */
};

static struct round *round_of(const struct record *record) {
    return record->has_any[COUNTED_ROUND] ? record->round : NULL;
}

/* A rank that prunes misses reducers, so it cannot count them. And the program of a lenient handle
 * may look for a partial result in its rank's copy. */
size_t partials_counted_lanes(const struct record *record) {
    rigel_handle_info info;
    if (round_of(record))
        return record->round->lanes;
    if (world.prunes || record->is_lenient || record->owner == RIGEL_MPI_EVERY_RANK ||
        tolerate(rigel_get_handle(record->handle, &info)))
        return 0;
    return info.order_shows ? info.lanes : 0;
}

/* ---- The runtime's lanes --------------------------------------------------------------------- */

/* Apart from memory, steering fails only if the handle has ended or has no reduction. Then so does
 * rigel_get_lane for each message, which reports it. */
static rigel_status survive(rigel_status status) {
    if (status == RIGEL_ENOMEM)
        abort_job("has no memory left for a partial result", EXIT_FAILURE);
    return tolerate(status);
}

static void begin_lanes(const struct record *record, size_t reducers, struct site site) {
    survive(rigel_begin_lanes_at(record->handle, reducers, site.file, site.line));
}

static void end_lanes(const struct record *record, struct site site) {
    survive(rigel_end_lanes_at(record->handle, site.file, site.line));
}

static void steer_to(const struct record *record, size_t lane, struct site site) {
    survive(rigel_get_lane_at(record->handle, lane, RIGEL_REDUCTION, &record->round->target,
                              site.file, site.line));
}

/* ---- Messages -------------------------------------------------------------------------------- */

/* A partial result travels by its shape, even if the handle has a packing. */
static struct transfer *new_transfer(enum transfer_kind kind, const struct step *step,
                                     const struct record *record, rigel_handle partial, int peer) {
    struct transfer *transfer = transfer_new(kind, partial, step->site);
    transfer->packing = (rigel_mpi_packing){0};
    transfer_derive(transfer, step, record, peer);
    return transfer;
}

/* Posts this rank's end of a lane's move. If there is no such lane, the failure takes its place. */
static void post_lane(enum transfer_kind kind, const struct step *step, const struct record *record,
                      size_t index, int peer) {
    struct site site = step->site;
    struct failure failure = {0};
    rigel_handle lane = record->handle;
    rigel_mode mode = kind == SEND ? RIGEL_READ : RIGEL_WRITE;
    failure_keep(&failure, survive(CALL_AS(site, rigel_get_lane_at(record->handle, index, mode,
                                                                   &lane, site.file, site.line))));
    struct transfer *transfer = new_transfer(kind, step, record, lane, peer);
    if (failure.status)
        transfer_fail_message(transfer, failure.status, failure.message.chars);
    transfer_post(transfer);
    if (kind == SEND)
        tolerate(rigel_discard_at(lane, site.file, site.line));
}

static void move_lane(const struct step *step, const struct record *record, size_t lane, int from,
                      int to) {
    if (from == to || from == RIGEL_MPI_NO_RANK)
        return;
    if (from == world.rank)
        post_lane(SEND, step, record, lane, to);
    if (to == world.rank)
        post_lane(RECEIVE, step, record, lane, from);
}

/* ---- Reducers -------------------------------------------------------------------------------- */

static struct round *begin_round(struct record *record, size_t lanes) {
    if (!record->round)
        record->round = allocate_bytes(sizeof *record->round + lanes * sizeof(int));
    struct round *round = record->round;
    *round = (struct round){.lanes = lanes, .target = record->handle};
    for (size_t lane = 0; lane < lanes; lane++)
        round->holders[lane] = lane == 0 ? record->owner : RIGEL_MPI_NO_RANK;
    record_add(record, COUNTED_ROUND, world.rank);
    return round;
}

/* A rank has given a lane away, so its local reducers need another. The spare one costs a message
 * unless the rank is the owner. */
static void redirect_local_reducers(struct record *record, int rank, struct site site) {
    const struct round *round = record->round;
    size_t lane = 0;
    while (lane < round->lanes && round->holders[lane] != rank)
        lane++;
    if (lane == round->lanes)
        record_add(record, SPARE_LANE, rank);
    if (rank == world.rank)
        steer_to(record, lane, site);
}

static void count_reducer(const struct step *step, struct record *record, int rank) {
    struct round *round = record->round;
    size_t lane = round->reducers++ % round->lanes;
    int holder = round->holders[lane];
    round->holders[lane] = rank;
    if (holder != rank && holder != RIGEL_MPI_NO_RANK)
        redirect_local_reducers(record, holder, step->site);
    move_lane(step, record, lane, holder, rank);
    if (rank == world.rank && round->is_steered)
        steer_to(record, lane, step->site);
}

/* As long as all reducers run on the owner, the runtime chooses the same lanes by itself, and local
 * calls may go on using the handle. */
void partials_prepare(const struct step *step, struct record *record, int rank) {
    size_t lanes = partials_counted_lanes(record);
    if (lanes == 0)
        return;
    struct round *round = round_of(record) ? record->round : begin_round(record, lanes);
    if (round->is_submitting)
        return;
    round->is_submitting = true;
    bool is_owner = record->owner == world.rank;
    bool is_everywhere = rank == RIGEL_MPI_EVERY_RANK && world.size > 1;
    rank = rank == RIGEL_MPI_EVERY_RANK ? world.rank : rank;
    if (!round->is_steered && (is_everywhere || is_owner != (rank == world.rank))) {
        begin_lanes(record, is_owner ? round->reducers : 0, step->site);
        round->is_steered = true;
    }
    if (!is_everywhere) {
        count_reducer(step, record, rank);
        return;
    }
    for (int each = 0; each < world.size; each++)
        record_add(record, SPARE_LANE, each);
    steer_to(record, lanes, step->site);
}

void partials_conclude(struct record *record) {
    if (round_of(record))
        record->round->is_submitting = false;
}

rigel_handle partials_target(const struct record *record) {
    return round_of(record) ? record->round->target : record->handle;
}

/* ---- The end of a round ---------------------------------------------------------------------- */

/* On the owner: receives one partial result from each rank in the set. They take turns among the
 * lanes past 0, which the runtime merges whenever it needs room, so memory stays bounded. */
static void receive_from_each(const struct step *step, const struct record *record,
                              enum replica_kind set) {
    rigel_handle_info info = {0};
    tolerate(rigel_get_handle(record->handle, &info));
    size_t room = MAX(info.lanes, 2) - 1, count = 0;
    for (int rank = 0; rank < world.size; rank++)
        if (rank != world.rank && record_has(record, set, rank))
            post_lane(RECEIVE, step, record, 1 + count++ % room, rank);
}

static void bring_lanes_home(const struct step *step, const struct record *record) {
    const struct round *round = record->round;
    for (size_t lane = 0; lane < round->lanes; lane++)
        move_lane(step, record, lane, round->holders[lane], record->owner);
    if (record->owner == world.rank)
        receive_from_each(step, record, SPARE_LANE);
    else if (record_has(record, SPARE_LANE, world.rank))
        post_lane(SEND, step, record, round->lanes, record->owner);
}

void partials_merge(const struct step *step, struct record *record) {
    if (round_of(record)) {
        if (record->round->is_steered)
            bring_lanes_home(step, record);
        partials_abandon(record, step->site);
    } else if (record->owner == world.rank) {
        begin_lanes(record, 0, step->site);
        receive_from_each(step, record, PARTIAL_RESULT);
        end_lanes(record, step->site);
    } else {
        transfer_post(new_transfer(SEND, step, record, record->handle, record->owner));
    }
}

/* The owner ends the runtime's round even if it has not steered it. Otherwise a sum would depend on
 * whether other ranks took part. */
void partials_abandon(struct record *record, struct site site) {
    if (round_of(record) && (record->round->is_steered || record->owner == world.rank))
        end_lanes(record, site);
    record_clear(record, COUNTED_ROUND);
    record_clear(record, SPARE_LANE);
}
