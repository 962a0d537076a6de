#include "device/device.h"

#include "base/lock.h"
#include "base/pool.h"
#include "base/settings.h"
#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct device_table devices;

static bool make_room(size_t new_streams) {
    if (!MAKE_ROOM(devices.at, (size_t)devices.count, devices.room))
        return false;
    size_t stream_count = (size_t)devices.stream_count + new_streams;
    struct stream **streams = realloc(devices.streams, stream_count * sizeof(struct stream *));
    if (streams)
        devices.streams = streams;
    return streams != NULL;
}

struct device *device_add(const struct driver *driver, const char *prefix, int number) {
    size_t stream_count = (size_t)settings.streams;
    struct device *device = NULL;
    if (make_room(stream_count))
        device = calloc(1, sizeof *device + stream_count * sizeof(struct stream));
    if (!device) {
        fail(RIGEL_ENOMEM, "out of memory for the table of devices");
        return NULL;
    }
    device->driver = driver;
    device->index = devices.count;
    device->cuda_ordinal = -1;
    snprintf(device->name, sizeof device->name, "%s%d", prefix, number);
    device->streams = (struct stream *)(device + 1);
    device->stream_count = settings.streams;
    for (int i = 0; i < device->stream_count; i++) {
        struct stream *stream = &device->streams[i];
        stream->device = device;
        stream->index = i;
        stream->id = devices.stream_count;
        snprintf(stream->name, sizeof stream->name, "%s%d.%d", prefix, number, i);
        devices.streams[devices.stream_count++] = stream;
    }
    devices.at[devices.count++] = device;
    return device;
}

void devices_close(void) {
    for (int i = 0; i < devices.count; i++) {
        devices.at[i]->driver->close(devices.at[i]);
        free(devices.at[i]);
    }
    free(devices.at);
    free(devices.streams);
    devices = (struct device_table){0};
}

rigel_status device_make_current(struct device *device) {
    assert_no_lock_held();
    return device->driver->enter ? device->driver->enter(device) : RIGEL_OK;
}

rigel_status device_enter(struct device *device) {
    if (device_is_lost(device) && !device_is_evacuated(device))
        return fail(RIGEL_EDEVICE, "%s is lost", device->name);
    return device_make_current(device);
}

void device_leave(struct device *device) {
    if (device->driver->leave)
        device->driver->leave(device);
}

rigel_device_info device_info(const struct device *device) {
    return (rigel_device_info){.size = sizeof(rigel_device_info),
                               .name = device->name,
                               .model = device->model,
                               .index = device->index,
                               .cuda_ordinal = device->cuda_ordinal,
                               .capability = device->capability,
                               .lost = device_is_lost(device),
                               .memory = device->memory,
                               .memory_limit = device->memory_limit,
                               .graph_captures = load_relaxed(&device->graph_captures),
                               .graph_launches = load_relaxed(&device->graph_launches)};
}

struct copy copy_simplified(struct copy copy) {
    if (copy.to.plane_pitch == copy.rows * copy.to.row_pitch &&
        copy.from.plane_pitch == copy.rows * copy.from.row_pitch) {
        copy.rows *= copy.planes;
        copy.planes = 1;
    }
    if (copy.to.row_pitch == copy.row_bytes && copy.from.row_pitch == copy.row_bytes) {
        copy.row_bytes *= copy.rows;
        copy.rows = 1;
    }
    return copy;
}

rigel_status copy_now(struct device *device, enum lane lane, struct copy copy) {
    if (!device) {
        copy_on_host(&copy);
        return RIGEL_OK;
    }
    assert_no_lock_held();
    rigel_status status = device->driver->copy(device, lane, &copy);
    return status ? status : device->driver->drain(device, lane);
}

void copy_on_host(const struct copy *copy) {
    for (size_t z = 0; z < copy->planes && copy->row_bytes; z++)
        for (size_t y = 0; y < copy->rows; y++)
            memcpy(copy->to.ptr + z * copy->to.plane_pitch + y * copy->to.row_pitch,
                   copy->from.ptr + z * copy->from.plane_pitch + y * copy->from.row_pitch,
                   copy->row_bytes);
}
