/* The table of devices: filled by the drivers at init, then fixed until shutdown. */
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
    int *late_statuses;        /* by ticket modulo STREAM_DEPTH; NULL if bodies run on the CPU */
    void *state;               /* the driver's */
};

/* A point in a stream. A zeroed stamp is long past. */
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
    int capability;
    int cuda_driver; /* as in rigel_machine_info */
    size_t memory, memory_limit;
    struct stream *streams;
    int stream_count;

    _Atomic uint64_t graph_captures, graph_launches;
    atomic_bool lost;
    /* Lost because the process exits. Its blocks that matter lie in host memory, and copies go on.
     */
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

/* A thread calls the driver only between these two. RIGEL_EDEVICE if the device is lost. */
rigel_status device_enter(struct device *device);
void device_leave(struct device *device);
rigel_status device_make_current(struct device *device); /* device_enter, even if it is lost */

/* The facts that never change, and `lost`. */
rigel_device_info device_info(const struct device *device);

/* Whether it is a real one, and not simulated. Those come first in the table. */
static inline bool device_is_gpu(const struct device *device) {
    return !device->driver->runs_cpu_bodies;
}

static inline bool device_is_lost(const struct device *device) {
    return load_acquire(&device->lost);
}

static inline bool device_is_evacuated(const struct device *device) {
    return load_acquire(&device->evacuated);
}

static inline bool stamp_is_retired(struct stamp stamp) {
    return !stamp.stream || load_acquire(&stamp.stream->retired) >= stamp.ticket;
}

/* Whether the device has finished it, recorded or not. Makes no driver call. */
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
