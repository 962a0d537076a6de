/* The record behind a starpu_data_handle_t.
 *
 * Variables, vectors, matrices, blocks and void handles are plain: Rigel knows their shape, and an
 * interface struct is made from its buffer. Any other is managed: the program's operations allocate
 * and copy it, when Rigel says so.
 */
#ifndef RIGEL_STARPU_DATA_HANDLE_H
#define RIGEL_STARPU_DATA_HANDLE_H

#include "base/events.h"
#include "base/loaded.h"

typedef struct _starpu_data_state data_record;

enum {
    MOST_COORDINATES = 8
};

/* Bits of `traits`. An access to a handle that has none needs no thought. */
enum {
    IS_UNINITIALIZED = 1 << 0, /* no write has been submitted, and it has no contents */
    IS_LOOSE = 1 << 1,         /* sequential consistency is off */
    WRITES_THROUGH = 1 << 2,   /* it has a write-through mask */
    IS_GUARDED = 1 << 3,       /* some access has had sequential consistency off: see guard.h */
    STAYS_ON_HOST = 1 << 4,    /* its operations cannot copy it to every device */
    LOSES_OPS = 1 << 5,        /* see `ops_unload` */
    IS_ABANDONED = 1 << 6      /* it was still registered at shutdown */
};

/* A managed handle's memory on one node, or the memory that a hold on a device has borrowed. */
struct node_memory {
    void *block;
    bool is_allocated;
};

struct held_copy {
    void *interface; /* NULL unless the node is held */
    unsigned holds;
    bool writes;
};

/* Who is using a handle now, and who waits to. See guard.h. */
struct guard {
    unsigned readers, writers; /* holds among them; the lock of the guards */
    _Atomic unsigned read_holds, write_holds;
    rigel_event no_write_hold, no_hold; /* zero unless something waits for that */
    struct guard_request *first_waiting, *last_waiting;
    atomic_bool knows_all_bodies; /* also those that began before the handle was guarded */
    _Atomic uint32_t stale_nodes; /* a bit for each device whose copy missed the last write */
};

/* The ends of the latest accesses that later ones must follow. See arrivals.h. */
struct fifo {
    uint64_t submitter; /* the id of a frame, or 0 */
    rigel_event write;
    struct events reads;
};

/* What Rigel's merges call. */
struct reducer {
    starpu_cpu_func_t _Atomic function;
    void *_Atomic arg;
};

struct _starpu_data_state {
    /* Fixed at registration. */
    rigel_handle rigel;
    void *host_ptr;       /* a buffer with this `ptr` is described by `model` as it stands */
    void *main_interface; /* the host's interface, or else one that has the shape and no memory */
    struct starpu_data_interface_ops *ops;
    _Atomic unsigned flags;
    bool is_managed;
    bool is_flat;       /* a matrix that Rigel sees as `allocsize` bytes */
    bool keeps_strides; /* it is flat or dense, so every copy of it has the same layout */
    int home_node;
    data_record *whole;
    char *interfaces;
    size_t interface_stride;
    size_t block_bytes; /* if it is managed */
    unsigned interface_count;

    /* The program orders its own calls on these. */
    data_record **children; /* from starpu_data_partition */
    unsigned child_count, view_count;
    struct starpu_codelet *_Atomic merge_cl, *_Atomic init_cl;
    void *merge_arg, *init_arg;
    struct reducer merge, init;
    uint32_t write_through_mask;
    void *user_data;
    bool is_out_of_core;
    unsigned coordinate_count;
    int coordinates[MOST_COORDINATES];

    struct guard guard;
    atomic_bool host_slot_is_held;  /* by a write hold, so it may be newer than `model` */
    atomic_bool has_nested_submits; /* a body or callback has submitted on it, or on a piece */

    pthread_mutex_t lock;          /* these, and the interfaces other than `model` */
    struct node_memory *memories;  /* by node, if it is managed */
    struct proxy *proxies;         /* holds that are outside the order */
    struct held_copy *held_copies; /* by node, once one has been made */
    struct events bypasses;        /* the ends of tasks that took no place in its order */
    struct fifo fifo, nested_fifo;

    /* If the library with its `ops`, its reduction codelets or its reducers has run its
     * destructors: the number of the unload that takes that code away. Otherwise 0. */
    _Atomic uint64_t ops_unload, methods_unload, reducers_unload;

    struct starpu_rigel_annex *_Atomic annex; /* see hooks.h */

    data_record *previous, *next; /* the lock of the records */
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

static inline void *handle_slot(const data_record *handle, unsigned node) {
    return handle->interfaces + node * handle->interface_stride;
}

static inline bool has_lost_ops(const data_record *handle) {
    return unload_has_happened(handle->ops_unload);
}

/* 0, or a negative errno and a report if it is NULL, has ended or has lost its operations. */
int check_handle(call_site site, const data_record *handle);

static inline void require_handle(call_site site, const data_record *handle) {
    if (check_handle(site, handle) || !handle)
        die_quietly();
}

/* A handle that is always there and holds nothing. */
extern data_record *dummy_handle;

/* What Rigel knows now of the handle's copy on a device, or on RIGEL_HOST. */
rigel_replica_info replica_of(const data_record *handle, int device);

/* Waits for the accesses that conflict with `mode`. If that reads, it also brings the data to main
 * memory. */
rigel_status acquire_and_release(call_site site, const data_record *handle, rigel_mode mode);

#endif
