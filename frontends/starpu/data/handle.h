/* The record behind a starpu_data_handle_t. registry.h makes and ends records.
 *
 * Built-in dense data and void handles are plain: Rigel knows their shape and moves them, and an
 * interface struct is made from Rigel's buffer (shapes.h). Any other handle is managed: its own
 * operations allocate and copy it, when Rigel says so (managed.h). So is an array with gaps along
 * more than two axes, which no buffer of Rigel's can describe.
 *
 * Any thread may use a record. Each group of fields says what protects it. */
#ifndef RIGEL_STARPU_DATA_HANDLE_H
#define RIGEL_STARPU_DATA_HANDLE_H

#include "base/events.h"
#include "base/loaded.h"

typedef struct _starpu_data_state data_record;

enum {
    MOST_COORDINATES = 8
};

/* Bits of `flags`. An access to a handle that has none of them takes the fast path. */
enum {
    IS_UNINITIALIZED = 1 << 0, /* it has no contents, and no write has been submitted */
    IS_LOOSE = 1 << 1,         /* sequential consistency is off */
    WRITES_THROUGH = 1 << 2,   /* it has a write-through mask */
    IS_GUARDED = 1 << 3,       /* some access has had sequential consistency off: see guard.h */
    STAYS_ON_HOST = 1 << 4,    /* its operations cannot copy it to every device */
    LOSES_OPS = 1 << 5,        /* see `ops_unload` */
    IS_ABANDONED = 1 << 6,     /* it was still registered at shutdown */
    HAS_SHADOWS = 1 << 7,      /* it has a `halo_keeper` */
    HAS_SNAPSHOT = 1 << 8,     /* it has not been written since `snapshot` was made */
    IS_SNAPSHOT = 1 << 9,      /* it has not been written since it was made as one */
    IS_NEUTRAL = 1 << 10       /* only its init codelet has written it, for a read */
};

/* A managed handle's memory on one node. */
struct node_memory {
    void *block; /* Rigel's block, which the arrays are in; may be NULL on the host */
    bool is_allocated;
};

/* The copy that an acquire on a device makes there. See acquire.c. */
struct held_copy {
    void *interface; /* NULL unless the node is held */
    unsigned holds;
    bool writes;
};

/* Who is using a handle now, and who waits to. See guard.h. */
struct guard {
    /* The first two count the bodies and holds that have the guard, and the next two only the
     * holds. All fields change under the lock of guard.c, up to `last_waiting`. The atomic ones are
     * also read without it. */
    unsigned readers, writers;
    _Atomic unsigned read_holds, write_holds;
    rigel_event no_write_hold, no_hold; /* signalled when that is so; zero unless awaited */
    struct guard_request *first_waiting, *last_waiting;
    atomic_bool knows_all_bodies; /* guard_start has completed */
    _Atomic uint32_t stale_nodes; /* a bit for each node whose copy missed the last write */
};

/* The ends of the latest accesses that later ones must follow. See fifo.h. */
struct fifo {
    uint64_t submitter; /* in `nested_fifo`: the id of the body's frame */
    rigel_event write;
    struct events reads;
};

/* A reduction codelet that Rigel has been given, and the context of the tasks that Rigel makes of
 * it. See tasks/reduction.h. Atomic, since two first submitters may both store the same values. */
struct reducer {
    const struct codelet_record *_Atomic codelet;
    struct starpu_codelet *_Atomic cl;
    void *_Atomic arg;
    data_record *_Atomic handle;
    /* The codelet's functions, for the check of what an unloaded library had. */
    _Atomic uintptr_t cpu, cuda;
};

/* The indices from `first` to `end`, among `extent`, along one of Rigel's axes. */
struct slice {
    int axis;
    size_t first, end, extent;
};

/* The other handles of a piece with shadows. See halos.h. */
struct halo {
    rigel_handle rigel;
    rigel_handle core;         /* the piece that it surrounds */
    rigel_handle box;          /* the same cells, to be cut; zero until they are */
    struct slice slice;        /* of the whole */
    atomic_bool is_half_ended; /* Rigel has ended either the halo or the piece's own handle */
};

struct _starpu_data_state {
    /* Fixed at registration, except for `ops` and `flags`. */
    rigel_handle rigel;
    /* A host buffer of Rigel's with this `ptr` is described by `main_interface` as it stands. */
    void *host_ptr;
    /* The interface of the program's buffer. Without one, an interface that has only the shape. */
    void *main_interface;
    struct starpu_data_interface_ops *ops; /* NULL once the handle has ended */
    _Atomic unsigned flags;
    bool is_managed;
    bool is_flat;       /* it has spare room, so Rigel sees it as `allocsize` bytes */
    bool keeps_strides; /* every copy has the same layout: it is flat, or has no gaps */
    int home_node;
    data_record *whole; /* if it is a piece */
    char *interfaces;   /* a slot for each node: see handle_slot */
    size_t interface_stride;
    size_t block_bytes; /* if it is managed */
    void *host_block;   /* if it is managed and may be spilled: see managed.h */
    unsigned interface_count;
    struct halo *halo; /* or NULL */
    /* If it has a halo, or lies in a piece that has: the first piece of the outermost such cut. */
    data_record *halo_keeper;

    /* No lock: the program must order the calls that set and use these. */
    data_record **children;           /* from starpu_data_partition */
    unsigned child_count, view_count; /* views: partitions in force, planned ones included */
    struct starpu_codelet *_Atomic merge_cl, *_Atomic init_cl;
    void *merge_arg, *init_arg;
    struct reducer merge, init;
    atomic_bool has_reducers; /* Rigel has taken those two */
    uint32_t write_through_mask;
    void *user_data;
    bool is_out_of_core;
    unsigned coordinate_count;
    int coordinates[MOST_COORDINATES];

    /* These only ever become true. */
    atomic_bool was_cut;
    atomic_bool gives_up_halos;    /* of a `halo_keeper`: one of its pieces was written */
    atomic_bool is_exported;       /* it may be written through Rigel's API */
    atomic_bool is_distributed;    /* of a root: StarPU-MPI knows it, or one of its pieces */
    atomic_bool has_met_snapshots; /* the next group has been used */

    /* These change under the lock of snapshots.c. */
    data_record *snapshot, *snapshot_of;
    _Atomic unsigned other_users; /* of a snapshot, besides the first */

    struct guard guard;
    /* A write hold has the host's slot, which may therefore be newer than `main_interface`. */
    atomic_bool host_slot_is_held;
    /* A body or callback has submitted a task on it, or on a piece. See handle_drain. */
    atomic_bool has_nested_submits;

    /* Protects this group, and the slots other than `main_interface`. */
    pthread_mutex_t lock;
    struct node_memory *memories;  /* by node, if it is managed */
    struct proxy *proxies;         /* granted holds without sequential consistency */
    struct held_copy *held_copies; /* by node; NULL until the first acquire on a device */
    struct events bypasses;        /* the ends of tasks that may be outside Rigel's order */
    struct fifo fifo, nested_fifo;

    /* For the libraries with its `ops`, its reduction codelets and its reducers: 0 until the
     * library has run its destructors, and then the number of the unload that takes its code away.
     * See base/loaded.h. */
    _Atomic uint64_t ops_unload, methods_unload, reducers_unload;

    struct starpu_rigel_attachment *_Atomic attachment;

    data_record *previous, *next; /* under the lock of registry.c */
};

static inline unsigned handle_flags(const data_record *handle) {
    return atomic_load_explicit(&handle->flags, memory_order_relaxed);
}

static inline void handle_set_flag(data_record *handle, unsigned flag, bool is_set) {
    if (is_set)
        atomic_fetch_or(&handle->flags, flag);
    else
        atomic_fetch_and(&handle->flags, ~flag);
}

/* Where the handle keeps its interface struct for a node. */
static inline void *handle_slot(const data_record *handle, unsigned node) {
    return handle->interfaces + node * handle->interface_stride;
}

static inline data_record *handle_root(data_record *handle) {
    while (handle->whole)
        handle = handle->whole;
    return handle;
}

static inline bool has_lost_ops(const data_record *handle) {
    return unload_has_happened(handle->ops_unload);
}

/* Gives 0, or a negative errno and a report if the handle is NULL, has ended or has lost its
 * operations. */
int check_handle(call_site site, const data_record *handle);

static inline void require_handle(call_site site, const data_record *handle) {
    if (check_handle(site, handle) || !handle)
        starpu_rigel_die(NULL);
}

/* A void handle that replaces STARPU_NONE operands, so that the others keep their index. It lasts
 * from init to shutdown. */
extern data_record *dummy_handle;

/* Call before anything that changes the contents is submitted. */
void handle_note_write(call_site site, data_record *handle);

/* Whether every write passes through that for this very handle, in its order. */
bool handle_shows_its_writes(const data_record *handle);

/* Whether another handle has some of its memory, or has had. */
bool handle_is_shared(const data_record *handle);

/* Whether all its cells have contents, once everything submitted has run. */
bool has_contents(rigel_handle handle);

/* Call before a read. StarPU lets a whole be read although some piece has no contents, and Rigel
 * must be told so. True if this is a whole or a piece that has no contents at all. */
bool handle_fill_gaps(call_site site, data_record *handle);

/* Whether the handle's host memory may be on the disk, unless a CPU task or a hold has it. */
bool handle_may_spill(data_record *handle);
/* The same, but false while the program has acquired it or a whole above it. */
bool handle_may_be_on_disk(data_record *handle);

/* What Rigel knows now of the handle's copy on a device, or on RIGEL_HOST. */
rigel_replica_info replica_of(const data_record *handle, int device);

/* Waits for the accesses that conflict with `mode`. If that reads, it also brings the data to main
 * memory. */
rigel_status acquire_and_release(call_site site, const data_record *handle, rigel_mode mode);

#endif
