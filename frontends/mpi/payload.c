#include "payload.h"

#include <inttypes.h>
#include <string.h>

size_t payload_size(const struct payload *payload) {
    if (!payload->layout)
        return buffer_bytes(payload->buffer);
    size_t bytes = 0;
    for (size_t i = 0; i < payload->layout->array_count; i++)
        bytes += payload->used[i];
    return bytes;
}

static struct run run_in_arrays(const struct payload *payload, size_t offset, size_t most) {
    size_t i = 0;
    for (; offset >= payload->used[i]; i++)
        offset -= payload->used[i];
    char *array;
    memcpy(&array, (char *)payload->buffer.ptr + payload->layout->arrays[i].offset, sizeof array);
    return (struct run){array + offset, MIN(payload->used[i] - offset, most), 1, 0};
}

/* Joins the rows, and then the planes, that have no gap between them. */
static rigel_buffer simplified(rigel_buffer buffer) {
    for (int i = 0; i < 2 && (buffer.ny == 1 || buffer.ldy == buffer.nx); i++) {
        buffer.nx *= buffer.ny;
        buffer.ny = buffer.nz;
        buffer.ldy = buffer.ldz;
        buffer.nz = 1;
    }
    return buffer;
}

struct run payload_run(const struct payload *payload, size_t offset, size_t end) {
    size_t most = end - offset;
    if (payload->layout)
        return run_in_arrays(payload, offset, most);
    rigel_buffer buffer = simplified(payload->buffer);
    size_t width = buffer.nx * buffer.element_size, row = offset / width, within = offset % width;
    size_t y = row % buffer.ny, z = row / buffer.ny;
    char *start = (char *)buffer.ptr + (y * buffer.ldy + z * buffer.ldz) * buffer.element_size;
    if (within || most < width)
        return (struct run){start + within, MIN(width - within, most), 1, 0};
    return (struct run){start, width, MIN(buffer.ny - y, most / width),
                        buffer.ldy * buffer.element_size};
}

/* Copies the payload's bytes from `start` up to `end` to dense memory, or else from it. */
static void copy_range(const struct payload *payload, size_t start, size_t end, char *dense,
                       bool is_to_dense) {
    for (size_t offset = start; offset < end;) {
        struct run run = payload_run(payload, offset, end);
        for (size_t row = 0; row < run.rows; row++, offset += run.width) {
            char *strided = run.start + row * run.pitch, *packed = dense + (offset - start);
            memcpy(is_to_dense ? packed : strided, is_to_dense ? strided : packed, run.width);
        }
    }
}

void payload_read(const struct payload *payload, char *to) {
    copy_range(payload, 0, payload_size(payload), to, true);
}

void payload_write(const struct payload *payload, char *from) {
    copy_range(payload, 0, payload_size(payload), from, false);
}

enum {
    SAMPLE_BYTES = 256
};

uint32_t payload_fingerprint(const rigel_buffer *buffer, size_t most) {
    struct payload payload = {.buffer = *buffer};
    size_t size = payload_size(&payload),
           stride = SAMPLE_BYTES * (size ? (size - 1) / most + 1 : 1);
    uint64_t hash = 0;
    for (size_t start = 0; start < size; start += stride) {
        char sample[SAMPLE_BYTES] = {0};
        size_t end = MIN(start + SAMPLE_BYTES, size);
        copy_range(&payload, start, end, sample, true);
        hash = mix_bytes(hash, sample, end - start);
    }
    return (uint32_t)(hash ^ hash >> 32);
}

size_t metadata_size(const rigel_layout *layout) {
    return layout->array_count * sizeof(uint64_t) + layout->descriptor_size;
}

static bool fits(const rigel_layout *layout, const uint64_t *used, struct text *reason) {
    for (size_t i = 0; i < layout->array_count; i++) {
        if (used[i] > layout->arrays[i].capacity) {
            text_add(reason, "array %zu uses %" PRIu64 " bytes, and its capacity is %zu", i,
                     used[i], layout->arrays[i].capacity);
            return false;
        }
    }
    return true;
}

bool metadata_make(const rigel_layout *layout, const void *descriptor, uint64_t *metadata,
                   struct text *reason) {
    for (size_t i = 0; i < layout->array_count; i++)
        metadata[i] = layout->used ? layout->used(descriptor, i) : layout->arrays[i].capacity;
    memcpy(metadata + layout->array_count, descriptor, layout->descriptor_size);
    return fits(layout, metadata, reason);
}

bool metadata_apply(const rigel_layout *layout, void *descriptor, uint64_t *metadata,
                    struct text *reason) {
    if (!fits(layout, metadata, reason))
        return false;
    char *theirs = (char *)(metadata + layout->array_count);
    for (size_t i = 0; i < layout->array_count; i++) {
        size_t offset = layout->arrays[i].offset;
        memcpy(theirs + offset, (char *)descriptor + offset, sizeof(void *));
    }
    memcpy(descriptor, theirs, layout->descriptor_size);
    return true;
}
