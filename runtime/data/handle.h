/* A handle: the shape of some data, where good copies of it are, and its place in the order of
 * tasks. Every thread uses handles, so each field names its lock: the graph lock for the table of
 * handles and the order, and the data lock for the copies. A freed handle's memory is reused with a
 * new generation, which is how a stale rigel_handle is recognised. */
#ifndef RIGEL_DATA_HANDLE_H
#define RIGEL_DATA_HANDLE_H

#include "base/box.h"
#include "base/cause.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/pool.h"
#include "data/custom.h"
#include "data/history.h"

/* Guards replicas, stamps, poison, transfers and device memory. CPU tasks on plain handles never
 * take it. */
extern struct lock data_lock;

/* One allocation of device memory, or the pages of a host block (host_blocks.h). Data lock. */
struct block {
    void *ptr;
    size_t bytes; /* 0 if the memory is the program's */
    struct block *next_spare;
    /* The serial of the next reader that may run there, as policy/lookahead.c last saw it.
     * UINT64_MAX if there was none, and 0 if the block has been used since. */
    uint64_t next_use;
    unsigned leaving; /* transfers from it to the host */
    bool is_rescued;  /* `ptr` is host memory: see rescue.h */
};

/* The copy of a handle in one memory. Data lock. */
struct replica {
    struct handle *handle;
    struct device *device;     /* NULL for the host */
    struct block *block;       /* on a device: its memory, or NULL */
    struct list recency;       /* among the device's replicas that have a block */
    struct transfer *arriving; /* that is filling it, unless its handle is cut */
    unsigned regions_held;     /* if its handle is cut: see regions.h */
    unsigned pins;             /* tasks and transfers that rely on the block */
    bool valid;                /* holds the latest write, once `writer` has retired */
    bool outdated;             /* a write or a discard overtook the transfer */
    bool has_identity;         /* see data_issue */
    bool is_store;             /* see stores.h */
    bool is_counted;           /* for eviction.c, within one call */
    bool is_charged;           /* of a handle's `home`: see host_memory_charge */
    bool is_modified;          /* of a host block: its pages may differ from the disk's */
    unsigned char list;        /* the enum replica_list that `recency` is in: see memory.h */
};

/* A copy of some cells from one replica to another: see transfer.h. Data lock. */
struct transfer {
    struct replica *target, *source; /* pinned */
    struct handle *handle;           /* that it is made for, and which lasts until it has ended */
    struct box box;
    int priority;
    struct transfer *next;         /* in the queue of its lane */
    struct host_claim *host_claim; /* if its end on the host needs one */
};

/* The list entry of a node that waits for a transfer or a retirement. Whoever ends that gets the
 * entry back, and has the node make its claim again. */
struct parked {
    struct parked *next;
    uint64_t ticket; /* of the task that must retire */
};

/* When the program reads a small handle, for engine/delivery.c. It is only a hint, and has no lock.
 */
struct read_pattern {
    _Atomic uint32_t last_writer; /* on a device: the low half of its serial */
    _Atomic uint32_t writes;      /* on devices, since the last one that a hold read from */
    _Atomic uint32_t period;      /* the same count, as that hold found it */
};

/* A handle's replicas on all devices, made when a device first touches the handle. Data lock. */
struct replica_set {
    struct stamp writer;     /* the last task that wrote on a device */
    uint64_t *last_use;      /* by stream id: the ticket of the last task that used the handle */
    unsigned transfers;      /* suspended, queued or under way */
    unsigned suspensions;    /* see transfers_suspend */
    bool speculated;         /* a write-back that nobody asked for has not been used yet */
    bool speculation_wasted; /* the data was rewritten before such a write-back was used */
    struct parked *parked;   /* until a transfer ends */
    /* Free while its `target` is NULL. With it, data can come home when memory has run out. */
    struct transfer spare;
    struct found_regions *found; /* of a base or a piece, once a device has had it: see regions.c */
    struct regions *regions;     /* of a base that has pieces: see regions.h */
    struct read_pattern reads;

    /* These are for host memory that Rigel allocates: see host_memory.h. */
    struct mapping *mapping; /* of a root */
    struct host_block *host_block;
    size_t host_charge; /* of a root */
    struct cause
        *refusal; /* of a transfer's host claim; until `refused_until`, the next get it too */
    nanos refused_until;

    struct replica replicas[]; /* by device */
};

/* The properties that few handles have. Those that name no lock are fixed when it is made. */
struct traits {
    struct custom *custom;      /* a layout of the program's own */
    struct device *home_device; /* where the program's buffer is, if not on the host */
    rigel_buffer home_buffer;
    struct file_range *file; /* its home, if that is no buffer: see home_file.h */
    struct view *view;       /* of a piece: the view that it belongs to */
    struct handle *root;     /* of a piece: the outermost whole, whose memory it lies in */
    struct handle *origin;   /* of a worker's scratch copy: the handle that it stands for */

    /* These are for a shadow: see graph/shadows.h. */
    rigel_handle stands_for;
    struct span **span_sets; /* its frame's, in which it is listed apart from all other handles */

    /* These are for a piece that is a box of its base, the nearest handle above that is none. */
    struct handle *base;
    struct box box;
    struct box reach;          /* `box` and those of its halos; data lock */
    bool is_for_stencil;       /* it is a halo, or has one; data lock */
    struct handle *next_plain; /* see struct regions */
    struct choice {            /* where it last lay on a device: see stores.c; data lock */
        struct replica *replica;
        uint64_t grounds;
    } choice;
    struct kin *kin; /* see graph/relatives.h; graph lock */
};

/* What a handle that overlaps others may do without a node: see graph/rights.h. Graph lock. */
struct rights {
    bool may_read, may_write;
    uint64_t written_at;  /* when it was last listed as written; these three by rights_clock */
    uint64_t followed_at; /* its accesses are ordered after all writes before this time */
    uint64_t found_by;    /* the last search for neighbours that found it */
    uint64_t listed_by;   /* the last submission that had it as an operand */
};

/* A priority queue of tasks; zeroed, it is empty. graph/task_heap.h has the operations. */
struct heap {
    struct task *top;
    uint32_t count;
    uint32_t overtakes; /* pops of tasks that bodies submitted: see task_heap.h */
};

/* A resource that one task at a time may own. sched/exclusion.c has the lock. */
struct exclusion {
    const struct task *owner;
    struct heap contenders;
};

/* The state that few handles need. handle_features adds it on first use, under the graph lock. */
struct features {
    _Atomic(struct handle *) *_Atomic scratch; /* by worker; see scratch.h */
    struct reduction *reduction;               /* see graph/reduction.h; graph lock */
    struct builtin_reduction builtin;          /* set once, on a reduced handle and on its lanes */
    struct handle *lane_of;   /* of a lane: the handle that it is a partial result of */
    struct handle *next_lane; /* for the reducer that has just been admitted; graph lock */

    /* Graph lock for these three. */
    struct view *views;        /* the partitions and halos of this handle */
    struct view *opaque_views; /* of a base: those of itself and its pieces; see view.h */
    struct family *family;     /* of a base: see graph/relatives.h */

    /* api/admit.c uses these to find a task that reaches a whole by two ways and writes there. They
     * hold the last submission to name the whole or a piece of it, the first view by which it did
     * so, whether there was a second way, and whether it writes. Graph lock. */
    uint64_t named_by;
    const struct view *named_through;
    bool named_twice, named_to_write;

    void (*ended)(void *arg); /* see rigel_set_end_callback; graph lock */
    void *ended_arg;
    rigel_access_check *access_check; /* see rigel_set_access_check; graph lock */
    void *access_check_arg;
    bool has_managed_pieces;    /* of a root: at any depth, now or earlier; graph lock */
    uint64_t registered_by;     /* the serial of the task whose body did that, or 0; graph lock */
    struct handle *lent_handle; /* this handle, while it is in a frame's `lent` */
    struct list lent;
    struct rights rights;
    struct handle *unsettled_handle; /* this handle, while it is in `graph.unsettled` */
    struct list unsettled;
    struct watch *watch; /* for checks/unheld.c */

    _Atomic double tolerance; /* see rigel_set_tolerance */

    struct exclusion commuting; /* keeps the handle's commuting writers apart */
};

/* With a trace, a drawn graph or statistics, every handle has features, and its history follows. */
struct features_with_history {
    struct features features;
    struct history history;
};

/* Who shares the current readers' counter. */
enum sharers {
    SHARED_BY_READERS,
    SHARED_BY_REDUCERS,
    SHARED_BY_COMMUTERS /* from here on, the sharers write the data itself */
};

/* How much of a handle has been written. Only a whole, or a piece that was cut from such a whole,
 * can be partly filled. That cannot be read, but what it has is kept, and so is its poison. The
 * values ascend from 0, so that graph/family.h can add them up. */
enum contents {
    CONTENTS_NONE,
    CONTENTS_PARTIAL,
    CONTENTS_FULL
};

/* What graph/ keeps for each handle. Graph lock. */
struct ordering {
    struct task *writer; /* the last one submitted, if its slot still has this serial */
    uint64_t writer_serial;
    struct readers *readers; /* the counter that the readers since that writer share */
    int64_t reader_count;    /* how many have joined that counter */
    uint64_t listed_by;      /* the submission that last named this handle, and in which place */
    uint32_t listed_at;
    unsigned char contents;    /* enum contents, once everything submitted has run */
    bool closing : 1;          /* an unregister is submitted */
    bool has_access_check : 1; /* see rigel_set_access_check */
    /* Each access must pass api/admit.c, even if it needs no other node. */
    bool needs_admission : 1;
    /* An access may need other nodes before it: see graph/implicit.h. */
    bool needs_implicit_tasks : 1;
    unsigned char sharers; /* enum sharers */
    /* The shard that may change the rest without the graph lock, or 0. Any shard may read this. */
    _Atomic unsigned char shard;
};

/* Submitters write the first cache line and workers read the second, so they share no line. */
struct handle {
    LINE_ALIGNED uint32_t generation; /* 0 when free; graph lock */
    uint32_t index;
    struct ordering order;
    union {
        struct task *holds; /* the granted ones; graph lock */
        struct handle *next_free;
    };

    LINE_ALIGNED rigel_buffer host; /* `ptr` is set once, under the data lock */
    /* The host has the only good copy, and nothing is in flight or poisoned. coherence.c stores
     * this with release order under the data lock. cpu/execute.c loads it with acquire order and no
     * lock, and if it is set uses `host` without a claim. A conflicting device task cannot clear it
     * meanwhile, since the graph orders the two. */
    atomic_bool plain;
    bool owns_host;                    /* Rigel allocates and frees the host memory */
    _Atomic unsigned char type;        /* a rigel_type */
    _Atomic unsigned char recent_uses; /* placed tasks since the data last had to come home */
    /* The low half of the serial of the last writer that a hold was to read from. It is only a
     * hint, for engine/delivery.h. */
    _Atomic uint32_t awaited_writer;

    LINE_ALIGNED struct replica home; /* the replica on the host */
    struct replica_set *replica_set;  /* these four: data lock */
    struct cause *poison;
    struct cause *seizure; /* why a task that timed out may still touch the data */
    unsigned seizures;     /* how many operands of such tasks lie in it */
    int line;              /* with `file`: where the handle was registered */
    const char *file;
    char *_Atomic name;                  /* may be set late, but then never changes */
    struct traits *traits;               /* NULL for most */
    _Atomic(struct features *) features; /* likewise */
};

/* How an access is ordered against the others on its handle. */
enum rank {
    RANK_NONE,     /* it bypasses the order, or an earlier entry of the task speaks for both */
    RANK_SHARED,   /* follows the last exclusive access */
    RANK_EXCLUSIVE /* follows all earlier accesses */
};

/* One access of a node. */
struct operand {
    struct handle *handle; /* a reducer's lane; or a worker's scratch copy, once it is placed */
    uint8_t mode;          /* RIGEL_READ and RIGEL_WRITE: what happens to the contents */
    uint8_t rank;
    uint8_t role;   /* what else the access's mode says, such as RIGEL_REDUCTION; or 0 */
    uint32_t store; /* where a piece lies on the device, once that is reserved: see stores.h */
};

static inline bool operand_is_scratch(const struct operand *operand) {
    return operand->role == RIGEL_SCRATCH_SPACE;
}

/* Whether the operand is a partial result that must be set to the identity before the body runs. */
static inline bool operand_starts_partial(const struct operand *operand) {
    return operand->role == RIGEL_REDUCTION && operand->mode == RIGEL_WRITE;
}

/* Whether the operand writes in no set order, but never beside another such write. */
static inline bool operand_commutes(const struct operand *operand) {
    return (operand->role & (RIGEL_COMMUTING_WRITE | RIGEL_LOOSE)) && (operand->mode & RIGEL_WRITE);
}

/* Whether it is a partial result of another handle: see graph/reduction.h. */
static inline bool handle_is_lane(const struct handle *handle) {
    return handle->features && handle->features->lane_of;
}

static inline bool handle_is_shadow(const struct handle *handle) {
    return handle->traits && handle->traits->span_sets;
}

static inline struct custom *handle_custom(const struct handle *handle) {
    return handle->traits ? handle->traits->custom : NULL;
}

static inline bool handle_is_managed(const struct handle *handle) {
    return handle_custom(handle) && handle_custom(handle)->managed.copy;
}

/* The size of a replica on a device. */
static inline size_t handle_bytes(const struct handle *handle) {
    return handle_custom(handle) ? handle_custom(handle)->bytes : shape_bytes(&handle->host);
}

static inline struct device *handle_home_device(const struct handle *handle) {
    return handle->traits ? handle->traits->home_device : NULL;
}

static inline struct handle *handle_root(struct handle *handle) {
    return handle->traits && handle->traits->root ? handle->traits->root : handle;
}

/* The handle whose cells a piece's box counts in; any other handle is its own base. */
static inline struct handle *handle_base(const struct handle *handle) {
    return unlikely(handle->traits) && handle->traits->base ? handle->traits->base
                                                            : (struct handle *)(uintptr_t)handle;
}

/* The handle's cells within its base. Along x they are bytes, so elements may differ in size. */
static inline struct box handle_box(const struct handle *handle) {
    const rigel_buffer *shape = &handle->host;
    return handle->traits && handle->traits->base
               ? handle->traits->box
               : (struct box){.high = {shape->nx * shape->element_size, shape->ny, shape->nz}};
}

static inline struct file_range *handle_file(const struct handle *handle) {
    return handle->traits ? handle->traits->file : NULL;
}

/* Whether each use of the handle's host memory needs a host claim, because that memory is not
 * counted yet or can go to a disk: see host_memory.h. Data lock. */
static inline bool handle_needs_host_claim(struct handle *handle) {
    const struct handle *root = handle_root(handle);
    return root->owns_host && !root->home.is_charged && !handle->home.is_charged;
}

/* Whether the program will look for the last value in a buffer of its own. */
static inline bool handle_has_home(const struct handle *handle) {
    return !handle->owns_host || handle_home_device(handle);
}

/* The same for a buffer or a file. */
static inline bool handle_keeps_last_value(const struct handle *handle) {
    return handle_has_home(handle) || handle_file(handle);
}

/* Returns the handle's features, making them if need be; NULL with a message if memory runs out.
 * Graph lock. */
struct features *handle_features(struct handle *handle);

/* Initialises everything but `index`. A scratch copy, which is in no table, needs only this. */
void handle_init(struct handle *handle, const rigel_buffer *shape, struct site site);

/* The table of handles. The caller holds the graph lock. */
struct handle *handle_new(const rigel_buffer *shape, char *name, struct site site);
void handle_free(struct handle *handle);
struct handle *handle_next(const struct handle *handle); /* from NULL to NULL; no shadows */
#define EACH_HANDLE(each) for (struct handle * (each) = NULL; ((each) = handle_next(each));)
void handles_close(void);

extern struct pool handle_pool;

/* Sets the message that says what is wrong with `value`, and returns NULL. */
struct handle *handle_reject(rigel_handle value);

static inline struct handle *handle_at(size_t index) {
    return pool_at(&handle_pool, index, sizeof(struct handle));
}

/* NULL with a message if the value is stale or was never a handle. Graph lock. */
static inline struct handle *handle_find(rigel_handle value) {
    if (unlikely(value.index >= handle_pool.count || value.generation == 0))
        return handle_reject(value);
    struct handle *handle = handle_at(value.index);
    return likely(handle->generation == value.generation) ? handle : handle_reject(value);
}

/* "\"v\"", or "the handle of main.c:12" if it has no name. */
struct phrase handle_label(const struct handle *handle);

/* The replica on `device`, or on the host for NULL. For a device, the replica set must exist. */
static inline struct replica *handle_replica(struct handle *handle, const struct device *device) {
    return device ? &handle->replica_set->replicas[device->index] : &handle->home;
}

/* The handle that the program named, of which this may be a worker's scratch copy. */
static inline struct handle *handle_origin(struct handle *handle) {
    return unlikely(handle->traits) && handle->traits->origin ? handle->traits->origin : handle;
}

/* Gives the handle its replica set, if it has none yet. Data lock. */
rigel_status handle_open_replicas(struct handle *handle);

/* Only if history_is_kept, and not for a scratch copy. */
static inline struct history *handle_history(const struct handle *handle) {
    return &((struct features_with_history *)(void *)load_relaxed(&handle->features))->history;
}

/* The value by which the program knows the handle. */
static inline rigel_handle handle_value(const struct handle *handle) {
    return (rigel_handle){handle->index, handle->generation};
}

#endif
