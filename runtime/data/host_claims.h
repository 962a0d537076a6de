/* Room in host memory for whoever is about to touch what Rigel has allocated there: a CPU task, a
 * hold or a copy. As on a device, all of a claim's needs are reserved at once or not at all.
 *
 *     WAITING -> LOADING -> ANSWERED -> IN_USE        or from the first two: ANSWERED with a cause
 *
 * A claim that needs neither room nor the disk is IN_USE at once, on its caller's thread. Any other
 * is parked here, and the pager's threads move it on (spilling.h). They serve waiting tasks in the
 * order of their priorities and serials, and stay ahead of the workers by an eighth of the memory.
 * Children go before all others, even those whose data is in memory. Their parents keep pins
 * until they end, and more parents would leave no room for any child. Copies go in any order, since
 * a task that has its room may be waiting for one. All of this needs the data lock. */
#ifndef RIGEL_DATA_HOST_CLAIMS_H
#define RIGEL_DATA_HOST_CLAIMS_H

#include "data/host_memory.h"

/* Some cells of a handle's host memory. */
struct host_need {
    struct handle *handle;
    rigel_buffer cells;
    bool is_all;              /* of the handle */
    bool writes, overwrites;  /* with the second, what the cells held is not needed */
    struct host_block *block; /* pinned, once there is room; NULL for resident memory */
    size_t charged;           /* these two are for taking a reservation back */
    bool is_new;
};

enum host_claim_state {
    ROOM_WAITING,
    ROOM_LOADING,
    ROOM_ANSWERED,
    ROOM_IN_USE
};

/* What decides which node is served first. */
struct precedence {
    unsigned depth; /* the number of its ancestors */
    int priority;
    uint64_t serial;
};

struct host_claim {
    struct parked *parked;     /* of its node, or else NULL */
    struct transfer *transfer; /* or NULL */
    struct precedence precedence;
    enum host_claim_state state;
    struct cause *cause; /* why it was refused; it then has no pins */
    size_t lacks;        /* bytes, at the last attempt */
    size_t ahead;        /* the bytes that it has taken, until it is in use */
    struct list link;    /* in one of the lists below, unless it is in the heap */
    size_t count;
    struct host_need needs[];
};

#define EACH_NEED(need, claim)                                                                 \
    for (struct host_need * (need) = (claim)->needs; (need) < (claim)->needs + (claim)->count; \
         (need)++)

struct host_claims {
    struct host_claim **heap; /* the nodes that wait for room; the first is next */
    size_t count, room;
    struct list copies;   /* the copies that wait for room */
    struct list loading;  /* oldest first */
    struct list answered; /* whose owners have yet to be woken */
    struct list served;   /* all others that have pins */
    size_t ahead, ahead_count;
    struct event_count pager_wakeup, reader_wakeup;
};

extern struct host_claims host_claims;

void host_claims_open(void);
void host_claims_close(void);

static inline struct host_claim *host_claim_at(struct list *item) {
    return CONTAINER_OF(item, struct host_claim, link);
}

/* ---- For the owner of a claim ---- */

/* The need for a box of the handle's base, or with NULL for all of the handle. */
struct host_need host_need_of(struct handle *handle, const struct box *box);

/* Whether a pure write of the handle needs nothing that its pages hold. A layout may leave parts of
 * its arrays alone, and the pieces of an opaque view may overlap. */
static inline bool handle_can_be_overwritten(struct handle *handle) {
    return !handle_custom(handle) && handle_base(handle) == handle_root(handle);
}

/* If all the operands are resident and fit, counts them and returns true; no claim is then needed.
 * With `is_forced`, those that are resident are counted whatever the limit. */
bool host_claim_is_needless(const struct operand *operands, size_t count, bool is_forced);

/* With room for `count` needs, and none yet. NULL with a message. */
struct host_claim *host_claim_new(size_t count);

/* Takes over the claim, and leaves it IN_USE or parked. If it can never fit it is freed instead,
 * and so is one that would be parked unless it `may_wait`; the result is then RIGEL_EBUSY. */
rigel_status host_claim_make(struct host_claim *claim, bool may_wait);

/* For a claim that has been answered without a cause. */
void host_claim_use(struct host_claim *claim);
/* Notes that the cells which the claim writes are going to differ from the disk's. */
void host_claim_modify(struct host_claim *claim);
/* Ends and frees a claim that is not parked. */
void host_claim_end(struct host_claim *claim);

/* To be called when host memory has been freed. */
void host_claims_note_room(void);

/* ---- For the pager ---- */

/* Gives room to the claims that are next, for as long as there is some. Returns the one for which
 * something must be evicted, or NULL. */
struct host_claim *host_claims_serve(void);

/* The same for any one claim that fits the limit itself, whatever its turn. Says whether. */
bool host_claims_serve_any(void);

/* Takes as loaded what needs no read, and answers the claim if that is all. Otherwise `*block` is
 * the one that is next, and `to_read` is as for host_block_load. */
enum loading host_claim_load(struct host_claim *claim, struct page_runs *to_read,
                             struct host_block **block);

/* Answers the first claim of the heap, or one in a list, with a cause, which it takes over. */
void host_claim_refuse(struct host_claim *claim, struct cause *cause);

/* "the 2 GiB of \"A\"", for its largest need. */
struct phrase host_claim_label(const struct host_claim *claim);

#endif
