#include "engine/engine.h"

#include "base/arena.h"

struct engine *engines;

static rigel_status open_one(struct engine *engine, struct device *device) {
    engine->device = device;
    engine->ready = &device_queues[device->index];
    engine->copy_threads[0] = (struct copy_thread){.engine = engine, .lane = LANE_IN};
    engine->copy_threads[1] = (struct copy_thread){.engine = engine, .lane = LANE_OUT};
    rigel_status status = ARENA_ALLOC(engine->queues, device->stream_count);
    for (int i = 0; !status && i < device->stream_count; i++) {
        struct stream *stream = &device->streams[i];
        engine->queues[i].where =
            (struct execution_place){stream_worker(stream), stream->name, stream};
        status = ARENA_ALLOC(engine->queues[i].waits, STREAM_DEPTH * device->stream_count);
        if (!status)
            status = ARENA_ALLOC(engine->queues[i].waited, device->stream_count);
    }
    return status ? status : ARENA_ALLOC(engine->waits, device->stream_count);
}

rigel_status engines_open(void) {
    rigel_status status = ARENA_ALLOC(engines, devices.count);
    for (int i = 0; !status && i < devices.count; i++)
        status = open_one(&engines[i], devices.at[i]);
    return status;
}
