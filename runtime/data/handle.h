/* A handle: the shape of some data, and where good copies of it are. */
#ifndef RIGEL_DATA_HANDLE_H
#define RIGEL_DATA_HANDLE_H

#include "base/cause.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/pool.h"
#include "device/device.h"

struct task;
struct readers;
struct block;

/* Guards replicas, stamps, poison, transfers and device memory. CPU tasks on plain handles never
 * take it. */
extern struct lock data_lock;

/* The copy of a handle in one memory. Data lock. */
struct replica {
    struct handle *handle;
    struct device *device;  /* NULL for the host */
    struct block *block;    /* on a device: its memory, or NULL */
    struct list recency;    /* among the device's replicas that have a block */
    struct replica *source; /* while a transfer fills this one */
    struct replica *next_transfer;
    unsigned pins; /* tasks and transfers that rely on the block */
    bool valid;    /* holds the latest write, once `writer` has retired */
    bool outdated; /* a write or a discard overtook the transfer */
};

/* Something that waits for a transfer or a retirement. It is handed back when it should look again.
 */
struct parked {
    struct parked *next;
    uint64_t ticket;
};

/* Made when a device first touches the handle. Data lock. */
struct spread {
    struct stamp writer; /* the last task that wrote on a device */
    uint64_t *last_use;  /* by stream id */
    unsigned transfers;
    struct parked *parked;     /* until a transfer ends */
    struct replica replicas[]; /* by device */
};

/* What graph/ keeps for each handle. Graph lock. */
struct ordering {
    struct task *writer; /* the last one submitted, if its slot still has this serial */
    uint64_t writer_serial;
    struct readers *readers; /* their shared counter */
    int64_t reader_count;    /* since that writer */
    uint64_t listed_by;      /* the submission that last named this handle, and in which place */
    uint32_t listed_at;
    bool has_contents; /* once everything submitted has run */
    bool closing;      /* an unregister is submitted */
};

/* Submitters write the first line and workers read the second, so they share no line. */
struct handle {
    LINE_ALIGNED uint32_t generation; /* 0 when free; graph lock */
    uint32_t index;
    struct ordering order;
    union {
        struct task *holds; /* graph lock */
        struct handle *next_free;
    };

    LINE_ALIGNED rigel_buffer host; /* `ptr` is set once, under the data lock */
    /* The host has the only good copy, and nothing is in flight or poisoned. */
    atomic_bool plain;
    bool owns_host;
    _Atomic unsigned char type; /* a rigel_type */

    LINE_ALIGNED struct replica home;
    struct spread *spread; /* these four: data lock */
    struct cause *poison;
    struct cause *seizure; /* why a task that timed out may still touch the data */
    unsigned seizures;
    int line;
    const char *file;
    char *name;
};

/* One access of a task. */
struct operand {
    struct handle *handle;
    unsigned mode; /* 0 where the task lists the handle again: the first entry has the sum */
};

/* Checks a shape, and fills in the strides that are zero. */
rigel_status shape_check(rigel_buffer *shape);
size_t shape_bytes(const rigel_buffer *shape); /* without the gaps */
rigel_buffer shape_dense(const rigel_buffer *shape, void *ptr);
struct copy shape_copy(const rigel_buffer *to, bool to_host, const rigel_buffer *from,
                       bool from_host);

size_t type_width(rigel_type type); /* in bytes; 1 if untyped */

/* The table of handles. The caller holds the graph lock. */
struct handle *handle_new(const rigel_buffer *shape, char *name, struct site site);
void handle_free(struct handle *handle);
struct handle *handle_next(size_t *cursor); /* iterates from a cursor of 0 */
void handles_close(void);

extern struct pool handle_pool;

/* Sets the message that says what is wrong with `value`, and returns NULL. */
struct handle *handle_reject(rigel_handle value);

static inline struct handle *handle_find(rigel_handle value) {
    if (unlikely(value.index >= handle_pool.count || value.generation == 0))
        return handle_reject(value);
    struct handle *handle = pool_at(&handle_pool, value.index, sizeof *handle);
    return likely(handle->generation == value.generation) ? handle : handle_reject(value);
}

/* "\"v\"", or "the handle of main.c:12" if it has no name. */
struct phrase handle_label(const struct handle *handle);

/* The replica on `device`, or on the host for NULL. For a device, the spread must exist. */
static inline struct replica *handle_replica(struct handle *handle, const struct device *device) {
    return device ? &handle->spread->replicas[device->index] : &handle->home;
}

rigel_buffer replica_buffer(const struct replica *replica);

#endif
