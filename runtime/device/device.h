/* The table of devices and their streams, and copies that are described the same way for any
 * device. The drivers fill the table at init. It is then fixed until shutdown, apart from its
 * atomic fields, so any thread may read it without a lock. */
#ifndef RIGEL_DEVICE_DEVICE_H
#define RIGEL_DEVICE_DEVICE_H

#include "base/event_count.h"
#include "device/driver.h"

/* A stream numbers its tasks with tickets from 1. */
struct stream {
    struct device *device;
    int index; /* among its device's streams */
    int id;    /* among the streams of all devices */
    char name[32];
    struct CUstream_st *native;
    _Atomic uint32_t *reached; /* the device writes the low half of each finished ticket here */
    _Atomic uint64_t retired;  /* the outcome of tasks up to here is recorded; data lock to write */
    /* Each task's rigel_call.late_status, by ticket modulo STREAM_DEPTH; NULL on a simulated
     * device. */
    int *late_statuses;
    char (*results)[SMALL_RESULT]; /* likewise by ticket: where `copy_on_stream` puts them */
    void *state;                   /* the driver's */
};

/* A point in a stream. A zeroed stamp counts as reached and retired. */
struct stamp {
    struct stream *stream;
    uint64_t ticket;
};

struct device {
    const struct driver *driver;
    void *state; /* the driver's */
    int index;
    char name[16], model[96];
    char pci_address[32]; /* empty if simulated */
    int cuda_ordinal;
    int capability;  /* 90 for sm_90 */
    int cuda_driver; /* as in rigel_machine_info */
    size_t memory, memory_limit;
    struct stream *streams;
    int stream_count;

    _Atomic uint64_t graph_captures, graph_launches;

    atomic_bool lost;
    /* The device is lost because the process is exiting. The blocks that matter have been moved to
     * host memory (data/rescue.h), so copies from it still work. */
    atomic_bool evacuated;
    atomic_bool suspect;       /* asks the device's thread to probe it */
    struct event_count wakeup; /* wakes the device's thread */
};

struct device_table {
    struct device **at;
    int count;
    int stream_count;
    struct stream **streams; /* by id */
    size_t room;
};

extern struct device_table devices;

/* For a driver's open: a new device named `prefix` and `number`, or NULL with the message set. */
struct device *device_add(const struct driver *driver, const char *prefix, int number);
void devices_close(void);

/* A thread calls the driver only between device_enter and device_leave. Entering fails with
 * RIGEL_EDEVICE if the device is lost. */
rigel_status device_enter(struct device *device);
void device_leave(struct device *device);
rigel_status device_make_current(struct device *device); /* device_enter, even if it is lost */

/* What the public API tells about a device, as far as `struct device` knows it. */
rigel_device_info device_info(const struct device *device);

/* CUDA's devices come first in the table. */
static inline bool device_is_cuda(const struct device *device) {
    return device->cuda_ordinal >= 0;
}

static inline bool device_is_lost(const struct device *device) {
    return load_acquire(&device->lost);
}

static inline bool device_is_evacuated(const struct device *device) {
    return load_acquire(&device->evacuated);
}

/* The acquire load pairs with the store in parking_retire, so a caller that gets true also sees the
 * task's outcome. */
static inline bool stamp_is_retired(struct stamp stamp) {
    return !stamp.stream || load_acquire(&stamp.stream->retired) >= stamp.ticket;
}

/* Whether the device has finished the stamp's task, retired or not. Makes no driver call: the
 * driver's `mark` has the stream store each ticket in `reached` after the work before it. That
 * holds only 32 bits, and the signed difference stays right when they wrap. */
static inline bool stamp_is_reached(struct stamp stamp) {
    return stamp_is_retired(stamp) ||
           (int32_t)(load_acquire(stamp.stream->reached) - (uint32_t)stamp.ticket) >= 0;
}

/* Folds dimensions without gaps into longer rows. */
struct copy copy_simplified(struct copy copy);

/* Performs a copy between two places that the CPU can address. */
void copy_on_host(const struct copy *copy);

/* Performs a copy and waits for it. `device` is NULL if both ends are on the host. */
rigel_status copy_now(struct device *device, enum lane lane, struct copy copy);

#endif
