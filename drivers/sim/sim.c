/* Simulated devices: memory of their own, a thread for each stream, and CPU bodies for kernels.
 * They are as asynchronous as a GPU, so a missing dependency shows as a wrong result or a race.
 *
 * The device thread queues operations, and each stream's thread performs them in order. One mutex
 * for each device guards all its queues, and is dropped while a body runs. */
#include "drivers.h"

#include "base/settings.h"
#include "base/status.h"
#include "base/thread.h"
#include "device/device.h"
#include "device/kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    QUEUE_ROOM = 1024,
    FRESH_BYTE = 0xcd /* new memory is not zero, as on a GPU */
};

struct operation {
    enum {
        WAIT,
        COPY,
        RUN,
        FAULT,
        MARK
    } kind;
    uint64_t ticket;
    struct stream *other; /* for WAIT: the stream whose `ticket` is awaited */
    struct launch launch;
    struct copy copy;
};

struct sim_stream {
    struct stream *stream;
    struct thread thread;
    struct operation queue[QUEUE_ROOM]; /* a ring; the device's mutex guards it and its counts */
    uint64_t queued, done;
    _Atomic uint32_t reached;
    struct launch_time times[STREAM_DEPTH]; /* these two by ticket; published by `reached` */
    char results[STREAM_DEPTH][SMALL_RESULT];
};

struct sim {
    struct sim_spec spec;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool faulted, closing;         /* guarded by the mutex */
    _Atomic int tasks, operations; /* counted to inject failures */
    _Atomic uint64_t jitter_draws;
    struct sim_stream streams[];
};

/* Sleeps for the delay and the jitter that RIGEL_SIM asks for. */
static void inject_delay(struct sim *sim) {
    nanos duration = sim->spec.delay;
    if (sim->spec.jitter) {
        uint64_t mixed = (atomic_fetch_add(&sim->jitter_draws, 1) + 1) * 0x9e3779b97f4a7c15U;
        duration += (nanos)((mixed >> 20) % (uint64_t)sim->spec.jitter);
    }
    if (duration)
        clock_sleep(duration);
}

static bool can_perform(const struct sim *sim, const struct sim_stream *own) {
    if (own->done == own->queued)
        return false;
    const struct operation *next = &own->queue[own->done % QUEUE_ROOM];
    return sim->faulted || next->kind != WAIT ||
           stamp_is_reached((struct stamp){next->other, next->ticket});
}

/* Called with the mutex held. The release store of a ticket pairs with the load in
 * stamp_is_reached, and publishes what the bodies before it wrote. */
static void perform(struct sim *sim, struct sim_stream *own, const struct operation *operation) {
    if (operation->kind == FAULT)
        sim->faulted = true;
    if (operation->kind == MARK)
        store_release(&own->reached, (uint32_t)operation->ticket);
    if (operation->kind == COPY)
        copy_on_host(&operation->copy);
    if (operation->kind == RUN) {
        pthread_mutex_unlock(&sim->mutex);
        nanos start = clock_now();
        inject_delay(sim);
        operation->launch.call(operation->launch.context);
        nanos end = clock_now();
        own->times[operation->ticket % STREAM_DEPTH] = (struct launch_time){end - start, end};
        pthread_mutex_lock(&sim->mutex);
    }
}

static void stream_main(void *arg) {
    struct sim_stream *own = arg;
    struct device *device = own->stream->device;
    struct sim *sim = device->state;
    pthread_mutex_lock(&sim->mutex);
    while (!sim->closing) {
        if (!can_perform(sim, own)) {
            thread_close_signals();
            pthread_cond_wait(&sim->changed, &sim->mutex);
            continue;
        }
        const struct operation *operation = &own->queue[own->done % QUEUE_ROOM];
        if (!sim->faulted) /* a fault ends every stream of the device */
            perform(sim, own, operation);
        own->done++;
        pthread_cond_broadcast(&sim->changed);
        if (operation->kind == MARK || operation->kind == FAULT)
            /* The device thread need not wait for its next poll. */
            event_count_notify(&device->wakeup);
    }
    pthread_mutex_unlock(&sim->mutex);
}

static rigel_status sim_probe(struct device *device) {
    struct sim *sim = device->state;
    pthread_mutex_lock(&sim->mutex);
    bool faulted = sim->faulted;
    pthread_mutex_unlock(&sim->mutex);
    return faulted ? fail(RIGEL_EDEVICE, "a simulated fault") : RIGEL_OK;
}

/* Fails if this is the operation that RIGEL_SIM asks to fail, or if the device has faulted. */
static rigel_status begin_operation(struct device *device, const char *what) {
    struct sim *sim = device->state;
    if (sim->spec.fail_at && atomic_fetch_add(&sim->operations, 1) + 1 == sim->spec.fail_at)
        return fail(RIGEL_EDEVICE, "a simulated failure to %s", what);
    return sim_probe(device);
}

static rigel_status enqueue(struct stream *stream, const char *what, struct operation operation) {
    rigel_status status = begin_operation(stream->device, what);
    if (status)
        return status;
    struct sim *sim = stream->device->state;
    struct sim_stream *own = stream->state;
    pthread_mutex_lock(&sim->mutex);
    while (own->queued - own->done == QUEUE_ROOM)
        pthread_cond_wait(&sim->changed, &sim->mutex);
    own->queue[own->queued++ % QUEUE_ROOM] = operation;
    pthread_cond_broadcast(&sim->changed);
    pthread_mutex_unlock(&sim->mutex);
    return RIGEL_OK;
}

static rigel_status sim_wait(struct stream *stream, struct stream *other, uint64_t ticket) {
    return enqueue(stream, "order two streams",
                   (struct operation){.kind = WAIT, .ticket = ticket, .other = other});
}

static rigel_status sim_launch(struct stream *stream, uint64_t ticket,
                               const struct launch *launch) {
    struct sim *sim = stream->device->state;
    bool injects = sim->spec.refuse_at || sim->spec.fault_at;
    int number = injects ? atomic_fetch_add(&sim->tasks, 1) + 1 : -1;
    if (number == sim->spec.refuse_at) {
        struct sim_stream *own = stream->state;
        own->times[ticket % STREAM_DEPTH] = (struct launch_time){0};
        return fail(RIGEL_ELAUNCH, "a simulated refusal");
    }
    struct operation operation = {
        .kind = number == sim->spec.fault_at ? FAULT : RUN, .ticket = ticket, .launch = *launch};
    return enqueue(stream, "launch", operation);
}

static rigel_status sim_mark(struct stream *stream, uint64_t ticket) {
    return enqueue(stream, "write a ticket", (struct operation){.kind = MARK, .ticket = ticket});
}

static struct launch_time sim_time_of(struct stream *stream, uint64_t ticket, bool wants_end) {
    (void)wants_end;
    return ((struct sim_stream *)stream->state)->times[ticket % STREAM_DEPTH];
}

static rigel_status sim_check(struct device *device, bool waits) {
    if (!waits)
        return sim_probe(device);
    struct sim *sim = device->state;
    pthread_mutex_lock(&sim->mutex);
    for (int i = 0; i < device->stream_count; i++)
        while (sim->streams[i].done != sim->streams[i].queued)
            pthread_cond_wait(&sim->changed, &sim->mutex);
    pthread_mutex_unlock(&sim->mutex);
    return begin_operation(device, "synchronise");
}

static rigel_status sim_allocate(struct device *device, size_t bytes, void **ptr) {
    if (begin_operation(device, "allocate"))
        return RIGEL_ENOMEM;
    if (posix_memalign(ptr, 256, bytes) != 0)
        return fail(RIGEL_ENOMEM, "the host has no memory left to simulate it with");
    memset(*ptr, FRESH_BYTE, bytes);
    return RIGEL_OK;
}

static void sim_free(struct device *device, void *ptr) {
    (void)device;
    free(ptr);
}

static rigel_status sim_copy(struct device *device, enum lane lane, const struct copy *copy) {
    (void)lane;
    rigel_status status = begin_operation(device, "copy");
    if (!status) {
        inject_delay(device->state);
        copy_on_host(copy);
    }
    const struct sim *sim = device->state;
    if (!status && sim->spec.peer == PEER_CORRUPT && !copy->from.on_host && !copy->to.on_host &&
        copy->row_bytes)
        copy->to.ptr[copy->row_bytes / 2] ^= 1;
    return status;
}

static rigel_status sim_copy_on_stream(struct stream *stream, const struct copy *copy) {
    if (!copy->to.on_host)
        return enqueue(stream, "copy", (struct operation){.kind = COPY, .copy = *copy});
    copy_on_host(copy); /* this is the stream's own thread */
    return RIGEL_OK;
}

static rigel_status sim_drain(struct device *device, enum lane lane) {
    (void)lane;
    return begin_operation(device, "finish a copy");
}

static bool sim_connect(struct device *device, struct device *peer) {
    (void)peer;
    return ((const struct sim *)device->state)->spec.peer != PEER_NONE;
}

static rigel_status sim_accepts(struct device *device, const rigel_cuda_body *cuda) {
    return kernels_fit_by_binary(cuda, device->capability, device->cuda_driver);
}

static void sim_close(struct device *device) {
    struct sim *sim = device->state;
    if (!sim)
        return;
    pthread_mutex_lock(&sim->mutex);
    sim->closing = true;
    pthread_cond_broadcast(&sim->changed);
    pthread_mutex_unlock(&sim->mutex);
    for (int i = 0; i < device->stream_count; i++)
        thread_join(&sim->streams[i].thread);
    pthread_cond_destroy(&sim->changed);
    pthread_mutex_destroy(&sim->mutex);
    free(sim);
}

static const struct driver sim_driver = {
    .runs_cpu_bodies = true,
    .close = sim_close,
    .accepts = sim_accepts,
    .allocate = sim_allocate,
    .free = sim_free,
    .copy = sim_copy,
    .drain = sim_drain,
    .connect = sim_connect,
    .wait = sim_wait,
    .launch = sim_launch,
    .copy_on_stream = sim_copy_on_stream,
    .mark = sim_mark,
    .time_of = sim_time_of,
    .check = sim_check,
};

static rigel_status open_one(const struct sim_spec *spec, int number) {
    struct device *device = device_add(&sim_driver, "sim", number);
    if (!device)
        return RIGEL_ENOMEM;
    snprintf(device->model, sizeof device->model, "simulated");
    device->capability = spec->capability;
    device->cuda_driver = spec->cuda_driver;
    device->memory = device->memory_limit = spec->memory;

    struct sim *sim = calloc(1, sizeof *sim + (size_t)device->stream_count * sizeof *sim->streams);
    if (!sim)
        return fail(RIGEL_ENOMEM, "out of memory for %s", device->name);
    sim->spec = *spec;
    pthread_mutex_init(&sim->mutex, NULL);
    pthread_cond_init(&sim->changed, NULL);
    device->state = sim;
    rigel_status status = RIGEL_OK;
    for (int i = 0; !status && i < device->stream_count; i++) {
        struct sim_stream *own = &sim->streams[i];
        own->stream = &device->streams[i];
        own->stream->state = own;
        own->stream->reached = &own->reached;
        own->stream->results = own->results;
        status = thread_start(&own->thread, own->stream->name, stream_main, own);
    }
    return status;
}

rigel_status sim_open(void) {
    rigel_status status = RIGEL_OK;
    for (int i = 0; !status && i < settings.sim_count; i++)
        status = open_one(&settings.sims[i], i);
    return status;
}
