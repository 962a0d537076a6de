/* Gets data to where a task runs, and records what the task did to it. The thread that owns a node
 * makes its claim, and every function here takes the data lock itself.
 *
 * The graph releases a task as soon as its device predecessors are issued. A claim supplies the
 * rest of the order from the handles' stamps. On the same device that is a wait between streams;
 * anywhere else the task is parked until they retire, so a fault never spreads past its device.
 *
 * Poison is read and written when a task's outcome is recorded. Conflicting tasks are recorded in
 * program order, so each sees exactly the version that it ran on. */
#ifndef RIGEL_DATA_COHERENCE_H
#define RIGEL_DATA_COHERENCE_H

#include "data/eviction.h"

struct claim {
    struct operand *operands;
    size_t count;
    struct parked *parked; /* once parked, the task belongs to whoever wakes it */
    struct cause **cause;  /* set if the task must not run */
    int priority; /* of copies to a device; those to the host always go first, as someone waits */
    uint64_t serial; /* with `depth`: see struct precedence */
    unsigned depth;
    struct host_claim **room; /* gets its host claim, if the node will touch that memory */
    bool may_overwrite;       /* a pure write needs nothing that the host memory holds */
    struct phrase (*label_of)(struct parked *parked); /* names the task in a failure; or NULL */
};

enum claim_result {
    CLAIM_DONE, /* the task can run, or has a cause */
    CLAIM_PARKED,
    CLAIM_GROW, /* these three: see enum reservation in eviction.h */
    CLAIM_LATER,
    CLAIM_NEVER,
    CLAIM_ELSEWHERE /* the device may not run the task after all */
};

enum host_purpose {
    TO_USE,            /* by a body or a hold, which fails if it reads poisoned data */
    TO_MOVE,           /* poison in one operand does not keep the others from coming to the host */
    TO_MOVE_TO_BUFFERS /* likewise, but a handle that was registered on a device goes there */
};

/* Brings the operands to the host, and returns DONE or PARKED. A task that already has a cause
 * still waits its turn, so that its outcome is recorded in order. */
enum claim_result data_claim_on_host(const struct claim *claim, enum host_purpose purpose);
/* Lets go of the host memory that a claim has got, before the node releases its successors. */
void data_leave_host(struct host_claim **room);
/* Whether a claim on the host would find no unretired device task in its way. */
bool data_is_settled(const struct operand *operand);

/* Parks on a device task or a transfer that a write to the handle would wait for; says whether. */
bool data_park_on_users(struct handle *handle, struct parked *parked);

/* Whether the host has the value, and that is not poisoned. */
bool data_is_good_on_host(const struct handle *handle);

/* For unregister: waits for everything, and brings the contents to the buffer or the file. DONE
 * (with a cause if they are poisoned), PARKED, or NEVER (with a cause) while the handle is seized.
 */
enum claim_result data_claim_last(struct handle *handle, bool has_contents, struct parked *parked,
                                  struct cause **cause);

/* Waits for the tasks and transfers on the handle itself and on its scratch copies, but not for
 * those on other pieces over its cells. The results are those of data_claim_last. */
enum claim_result data_settle(struct handle *handle, struct parked *parked, struct cause **cause);

/* Frees every copy but the program's own. */
void data_destroy(struct handle *handle);

/* Makes the device buffer in a new handle's traits its replica on that device. */
rigel_status data_adopt_device_buffer(struct handle *handle);

/* These give the handle addresses on the host, if it has none yet. */
rigel_status data_allocate_host(struct handle *handle);
rigel_status data_allocate_for_pieces(struct handle *whole);

/* See rigel_trim. */
void data_trim(struct handle *handle);

/* Readies a base for pieces that are boxes of it: see regions.h. */
rigel_status data_open_regions(struct handle *base);

void data_poison(struct handle *handle, struct cause *cause);

struct device_claim {
    struct device *device;
    uint64_t serial; /* the task's, against which the next uses of other data are weighed */
    bool waits_for_retirement; /* park on this device's unretired tasks too */
    bool is_reserved; /* the operands are pinned; the caller keeps this from claim to claim */
    uint64_t *waits;  /* by stream of the device: raised to the tickets that the task must follow */
    struct shortage shortage;
    struct inner_copy *copies; /* that the stream must make first; NULL before the claim */
};

/* Reserves the operands' memory and starts their copies. They stay pinned until data_retire or
 * data_unreserve, also while the claim is parked. */
enum claim_result data_claim_on_device(const struct claim *claim, struct device_claim *place);
/* Ends every claim on a device, whether its task was issued or not. */
void data_drop_copies(struct device_claim *place);
void data_unreserve(const struct operand *operands, size_t count, struct device *device);

/* The claimed task is about to be issued as `stamp`. */
void data_issue(const struct operand *operands, size_t count, const struct device_claim *place,
                struct stamp stamp);

/* Records the outcome of a task. Unless it has a cause, it inherits the poison of what it read.
 * What it wrote is then poisoned by that cause, or healed if there is none. */
void data_record(const struct operand *operands, size_t count, struct cause **cause);

/* After data_record for a device task: unpins its operands, and returns what was parked on it. */
struct parked *data_retire(const struct operand *operands, size_t count, struct stamp stamp);

/* Gives `*cause` the poison of an input, if there is one. */
void data_inherit_poison(const struct operand *operands, size_t count, struct cause **cause);

/* Starts a write-back that nobody has asked for yet, unless an earlier such one was wasted. */
void data_speculate(struct handle *handle);

void data_discard(struct handle *handle);

/* The block that a task on the device, or on the host for NULL, would find the handle in; or NULL.
 * The caller holds the data lock. */
struct block *data_block_of(struct handle *handle, const struct device *device);

/* See rigel_get_replica and rigel_evict. `device` is NULL for the host. */
rigel_replica_info data_describe(struct handle *handle, const struct device *device);
rigel_status data_evict(struct handle *handle, struct device *device);

/* While a timed-out task may still touch its operands, nothing may write or unregister them. */
void data_seize(const struct operand *operands, size_t count, struct cause *cause);
void data_unseize(const struct operand *operands, size_t count);

/* Lists the handles that have no good copy outside the device. */
void data_list_endangered(const struct device *device, struct text *text);

/* Marks the device lost, forgets its copies, and poisons the handles that had no other. */
void data_lose_device(struct device *device, struct cause *cause);

#endif
