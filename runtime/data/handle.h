/* A handle: the shape of some data, and where good copies of it are. */
#ifndef RIGEL_DATA_HANDLE_H
#define RIGEL_DATA_HANDLE_H

#include "base/cause.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/pool.h"
#include "data/custom.h"
#include "data/history.h"

/* Guards replicas, stamps, poison, transfers and device memory. CPU tasks on plain handles never
 * take it. */
extern struct lock data_lock;

/* A piece of device memory. Data lock. */
struct block {
    void *ptr;
    size_t bytes; /* 0 if the memory is the program's */
    struct block *next_spare;
    bool is_rescued; /* `ptr` is host memory: see rescue.h */
};

/* The copy of a handle in one memory. Data lock. */
struct replica {
    struct handle *handle;
    struct device *device;  /* NULL for the host */
    struct block *block;    /* on a device: its memory, or NULL */
    struct list recency;    /* among the device's replicas that have a block */
    struct replica *source; /* while a transfer fills this one */
    struct replica *next_transfer;
    unsigned pins;      /* tasks and transfers that rely on the block */
    bool valid;         /* holds the latest write, once `writer` has retired */
    bool outdated;      /* a write or a discard overtook the transfer */
    unsigned char list; /* which of memory.c's lists `recency` is in */
};

/* Something that waits for a transfer or a retirement. It is handed back when it should look again.
 */
struct parked {
    struct parked *next;
    uint64_t ticket;
};

/* Made when a device first touches the handle. Data lock. */
struct replica_set {
    struct stamp writer; /* the last task that wrote on a device */
    uint64_t *last_use;  /* by stream id */
    unsigned transfers;
    int transfer_priority; /* of the latest */
    bool speculated;       /* a write-back that nobody asked for has not been used yet */
    bool speculation_wasted;
    struct parked *parked; /* until a transfer ends */
    uint64_t next_use; /* serial of the next submitted task that a device may run, as last seen */
    struct replica replicas[]; /* by device */
};

/* What a few handles have from birth. It never changes. */
struct traits {
    struct custom *custom;      /* a layout of the program's own */
    struct device *home_device; /* where the program's buffer is, if not on the host */
    rigel_buffer home_buffer;
    struct view *view;     /* that it is a piece of */
    struct handle *root;   /* whose memory a piece lies in */
    struct handle *origin; /* that it is one worker's private copy of */
    bool is_scratch;
};

/* See graph/rights.h. Graph lock. */
struct rights {
    bool may_read, may_write;
    uint64_t written_at;  /* these three: by rights_clock */
    uint64_t followed_at; /* its accesses come after all that was written before */
    uint64_t found_by;
    uint64_t listed_by; /* the last submission */
};

/* A priority queue of tasks; zeroed, it is empty. graph/task_heap.h has the operations. */
struct heap {
    struct task *top;
    uint32_t count;
    uint32_t overtakes; /* by tasks that bodies submitted, since the others last moved up */
};

/* Something that one task at a time may have. sched/exclusion.c has the lock. */
struct exclusion {
    const struct task *owner;
    struct heap contenders;
};

/* What a few handles acquire later, under the graph lock. */
struct features {
    _Atomic(struct privates *) privates;

    struct view *views; /* this group: graph lock */
    uint64_t named_by;  /* the last submission to name it or a piece, by which view, and how */
    const struct view *named_through;
    bool named_twice, named_to_write;
    const struct handle *named_handle;

    void (*ended)(void *arg); /* see rigel_set_end_callback; graph lock */
    void *ended_arg;
    rigel_access_check *access_check; /* see rigel_set_access_check; graph lock */
    void *access_check_arg;
    bool has_managed_pieces; /* at any depth, now or before; graph lock */
    struct rights rights;
    struct handle *unsettled_handle; /* its own, while it is on the list of api/settle.h */
    struct list unsettled;
    struct watch *watch; /* checks/unheld.c */

    _Atomic double tolerance; /* see rigel_set_tolerance */

    struct exclusion commuting;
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
    SHARED_BY_COMMUTERS
};

/* How much of a handle has been written. Only a whole, or a piece that was cut from such a whole,
 * can be partly filled. That cannot be read, but what it has is kept, and so is its poison. */
enum contents {
    CONTENTS_NONE,
    CONTENTS_PARTIAL,
    CONTENTS_FULL
};

/* What graph/ keeps for each handle. Graph lock. */
struct ordering {
    struct task *writer; /* the last one submitted, if its slot still has this serial */
    uint64_t writer_serial;
    struct readers *readers; /* their shared counter */
    int64_t reader_count;    /* since that writer */
    uint64_t listed_by;      /* the submission that last named this handle, and in which place */
    uint32_t listed_at;
    unsigned char contents;    /* once everything submitted has run */
    bool closing : 1;          /* an unregister is submitted */
    bool has_access_check : 1; /* see rigel_set_access_check */
    bool
        needs_admission : 1; /* each access must pass api/admit.c, even if it needs no other node */
    unsigned char sharers;
    bool needs_implicit_tasks; /* an access may need other nodes before it: see graph/implicit.h */
};

/* Submitters write the first line and workers read the second, so they share no line. */
struct handle {
    LINE_ALIGNED uint32_t generation; /* 0 when free; graph lock */
    uint32_t index;
    struct ordering order;
    union {
        struct task *holds; /* the granted ones; graph lock */
        struct handle *next_free;
    };

    LINE_ALIGNED rigel_buffer host; /* `ptr` is set once, under the data lock */
    /* The host has the only good copy, and nothing is in flight or poisoned. */
    atomic_bool plain;
    bool owns_host;
    _Atomic unsigned char type;        /* a rigel_type */
    _Atomic unsigned char recent_uses; /* placed tasks since the data last had to come home */

    LINE_ALIGNED struct replica home;
    struct replica_set *replica_set; /* these four: data lock */
    struct cause *poison;
    struct cause *seizure; /* why a task that timed out may still touch the data */
    unsigned seizures;
    int line;
    const char *file;
    char *_Atomic name;                  /* it may come late, but never changes */
    struct traits *traits;               /* NULL for most */
    _Atomic(struct features *) features; /* likewise */
};

/* How an access stands to the others on its handle. */
enum rank {
    RANK_NONE,     /* it bypasses the order, or an earlier entry of the task speaks for both */
    RANK_SHARED,   /* after the last exclusive one */
    RANK_EXCLUSIVE /* after all */
};

/* One access of a node. */
struct operand {
    struct handle *handle; /* a worker's private copy, once a scratch or reduction task is placed */
    uint8_t mode;          /* RIGEL_READ and RIGEL_WRITE: what happens to the contents */
    uint8_t rank;
    uint8_t role; /* what else the access's mode says, such as RIGEL_REDUCTION; or 0 */
};

static inline bool operand_is_private(const struct operand *operand) {
    return operand->role & (RIGEL_SCRATCH_SPACE | RIGEL_REDUCTION);
}

/* Whether it writes in no set order, but never beside another such write. */
static inline bool operand_commutes(const struct operand *operand) {
    return (operand->role & (RIGEL_COMMUTING_WRITE | RIGEL_LOOSE)) && (operand->mode & RIGEL_WRITE);
}

static inline struct custom *handle_custom(const struct handle *handle) {
    return handle->traits ? handle->traits->custom : NULL;
}

/* What a copy takes on a device. */
static inline size_t handle_bytes(const struct handle *handle) {
    return handle_custom(handle) ? handle_custom(handle)->bytes : shape_bytes(&handle->host);
}

static inline struct device *handle_home_device(const struct handle *handle) {
    return handle->traits ? handle->traits->home_device : NULL;
}

static inline struct handle *handle_root(struct handle *handle) {
    return handle->traits && handle->traits->root ? handle->traits->root : handle;
}

/* Whether the program will look for the last value in a buffer of its own. */
static inline bool handle_has_home(const struct handle *handle) {
    return !handle->owns_host || handle_home_device(handle);
}

/* Made on first use; NULL with a message if memory runs out. Graph lock. */
struct features *handle_features(struct handle *handle);

/* Fills a handle that is in no table. */
void handle_init(struct handle *handle, const rigel_buffer *shape, struct site site);

/* The table of handles. The caller holds the graph lock. */
struct handle *handle_new(const rigel_buffer *shape, char *name, struct site site);
void handle_free(struct handle *handle);
struct handle *handle_next(const struct handle *handle); /* from NULL to NULL */
#define EACH_HANDLE(each) for (struct handle * (each) = NULL; ((each) = handle_next(each));)
void handles_close(void);

extern struct pool handle_pool;

/* Sets the message that says what is wrong with `value`, and returns NULL. */
struct handle *handle_reject(rigel_handle value);

static inline struct handle *handle_at(size_t index) {
    return pool_at(&handle_pool, index, sizeof(struct handle));
}

static inline struct handle *handle_find(rigel_handle value) {
    if (unlikely(value.index >= handle_pool.count || value.generation == 0))
        return handle_reject(value);
    struct handle *handle = handle_at(value.index);
    return likely(handle->generation == value.generation) ? handle : handle_reject(value);
}

/* "\"v\"", or "the handle of main.c:12" if it has no name. */
struct phrase handle_label(const struct handle *handle);

/* The replica on `device`, or on the host for NULL. For a device, the spread must exist. */
static inline struct replica *handle_replica(struct handle *handle, const struct device *device) {
    return device ? &handle->replica_set->replicas[device->index] : &handle->home;
}

/* The handle that the program named, of which this may be a worker's private copy. */
static inline struct handle *handle_origin(struct handle *handle) {
    return unlikely(handle->traits) && handle->traits->origin ? handle->traits->origin : handle;
}

/* Only if history_is_kept, and not for a private copy. */
static inline struct history *handle_history(const struct handle *handle) {
    return &((struct features_with_history *)(void *)load_relaxed(&handle->features))->history;
}

/* What the program calls it. */
static inline rigel_handle handle_value(const struct handle *handle) {
    return (rigel_handle){handle->index, handle->generation};
}

#endif
