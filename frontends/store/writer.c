#include "writer.h"

#include "../common/buffers.h"
#include "bytes.h"
#include "header.h"
#include "reason.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define FLUSH_BYTES (16 * CHUNK_BYTES)

/* Writes to one file exclude each other in the kernel. With two threads, one sums while the other
 * writes. More would only take cores from the program, and keep every handle until the end. */
#define MOST_TAKERS 2

void writer_init(struct writer *writer, size_t memory) {
    writer->draft = (struct draft){.folder = -1, .file = -1};
    writer->memory_left = memory;
    sem_init(&writer->turns, 0, MOST_TAKERS); /* on Linux it needs no sem_destroy */
}

/* ---- Copies ---------------------------------------------------------------------------------- */

static size_t take_memory(struct writer *writer, size_t wanted) {
    size_t left = atomic_load(&writer->memory_left);
    while (!atomic_compare_exchange_weak(&writer->memory_left, &left, left - MIN(left, wanted)))
        continue;
    return MIN(left, wanted);
}

/* Most of the time of a copy into new memory goes to page faults, which huge pages avoid. */
static char *allocate_copy(size_t bytes) {
    void *memory;
    if (bytes < HUGE_PAGE)
        return malloc(bytes);
    if (posix_memalign(&memory, HUGE_PAGE, bytes) != 0)
        return NULL;
    madvise(memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

/* Makes room for the last `count` bytes of the extent, unless there is no memory for them. */
static bool reserve_tail(struct extent *extent, size_t count) {
    if (count > 0 && !(extent->tail = allocate_copy(count)))
        return false;
    extent->tail_bytes = count;
    return true;
}

static void copy_tail(const struct extent *extent, const rigel_buffer *data) {
    bytes_gather(data, extent->bytes - extent->tail_bytes, extent->tail, extent->tail_bytes);
}

static rigel_status copy_whole(struct extent *extent, void *bytes) {
    rigel_buffer data = bytes_at(bytes, extent->bytes);
    if (!reserve_tail(extent, extent->bytes))
        return because_of_memory();
    copy_tail(extent, &data);
    return RIGEL_OK;
}

rigel_status writer_take_values(struct entry *entry) {
    return copy_whole(entry->extents, entry->item.ptr);
}

/* ---- Writing --------------------------------------------------------------------------------- */

/* Writes the first `count` bytes of `data` to the file at `offset`, and adds them to `crc`. */
static rigel_status write_out(int file, uint64_t offset, const rigel_buffer *data, size_t count,
                              uint32_t *crc) {
    char *packed = NULL;
    if (count > 0 && !bytes_are_dense(data) && !(packed = malloc(CHUNK_BYTES)))
        return because_of_memory();
    rigel_status status = RIGEL_OK;
    for (size_t done = 0, flushed = 0; !status && done < count;) {
        size_t length = MIN(CHUNK_BYTES, count - done);
        if (packed)
            bytes_gather(data, done, packed, length);
        const char *chunk = packed ? packed : (const char *)data->ptr + done;
        *crc = checksum_add(*crc, chunk, length);
        status = bytes_write(file, offset + done, chunk, length);
        done += length;
        /* Start the disk now, and not only at the fsync, which also reports any failure. */
        if (done - flushed >= FLUSH_BYTES || (done == count && count >= CHUNK_BYTES)) {
            sync_file_range(file, (off_t)(offset + flushed), (off_t)(done - flushed),
                            SYNC_FILE_RANGE_WRITE);
            flushed = done;
        }
    }
    free(packed);
    return status;
}

/* ---- Taking an entry ------------------------------------------------------------------------- */

/* Finds how much of each array is in use. The descriptor is always copied, to clear its pointers.
 */
static rigel_status measure_custom(struct entry *entry, void *descriptor) {
    const rigel_layout *layout = &entry->layout;
    rigel_status status = copy_whole(entry->extents, descriptor);
    if (status)
        return status;
    for (size_t i = 0; i < layout->array_count; i++) {
        memset(entry->extents->tail + layout->arrays[i].offset, 0, sizeof(void *));
        size_t capacity = layout->arrays[i].capacity, width = width_of_type(layout->types[i]);
        size_t used = layout->used ? layout->used(descriptor, i) : capacity;
        if (used > capacity || used % width != 0)
            return because(RIGEL_EINVAL,
                           "array %zu of \"%s\" uses %zu bytes, but has a capacity of %zu and "
                           "values of size %zu",
                           i, entry->name, used, capacity, width);
        entry->extents[i + 1].bytes = used;
    }
    return RIGEL_OK;
}

static rigel_buffer source_of(const struct entry *entry, size_t extent, const rigel_buffer *data) {
    if (!entry_is_custom(entry))
        return *data;
    return bytes_at(bytes_of_array(data->ptr, entry->arrays[extent - 1]),
                    entry->extents[extent].bytes);
}

static bool is_all_copied(const struct entry *entry) {
    for (size_t i = 0; i < entry->extent_count; i++)
        if (entry->extents[i].tail_bytes < entry->extents[i].bytes)
            return false;
    return true;
}

static rigel_status take(struct writer *writer, struct entry *entry, const rigel_buffer *data) {
    size_t first = entry_is_custom(entry) ? 1 : 0;
    rigel_status status = first ? measure_custom(entry, data->ptr) : RIGEL_OK;
    for (size_t i = first; !status && i < entry->extent_count; i++)
        reserve_tail(&entry->extents[i], take_memory(writer, entry->extents[i].bytes));
    if (!status && !is_all_copied(entry))
        status = skeleton_place(&writer->skeleton, entry);
    /* The copy comes last, so that the disk has work meanwhile. */
    for (size_t i = first; !status && i < entry->extent_count; i++) {
        struct extent *extent = &entry->extents[i];
        rigel_buffer source = source_of(entry, i, data);
        status = write_out(writer->draft.file, extent->offset, &source,
                           extent->bytes - extent->tail_bytes, &extent->crc);
        copy_tail(extent, &source);
    }
    return status;
}

rigel_status writer_take(struct writer *writer, struct entry *entry, const rigel_buffer *data) {
    while (sem_wait(&writer->turns) != 0)
        continue; /* after a signal */
    rigel_status status = take(writer, entry, data);
    sem_post(&writer->turns);
    return status;
}

/* ---- Finishing ------------------------------------------------------------------------------- */

static rigel_status write_tails(struct writer *writer, struct entry *entry) {
    rigel_status status =
        is_all_copied(entry) ? skeleton_place(&writer->skeleton, entry) : RIGEL_OK;
    for (size_t i = 0; !status && i < entry->extent_count; i++) {
        struct extent *extent = &entry->extents[i];
        rigel_buffer tail = bytes_at(extent->tail, extent->tail_bytes);
        status = write_out(writer->draft.file, extent->offset + extent->bytes - tail.nx, &tail,
                           tail.nx, &extent->crc);
        free(extent->tail);
        extent->tail = NULL;
    }
    return status;
}

static rigel_status copy_skeleton(const struct writer *writer, uint64_t start, uint64_t end,
                                  uint32_t *crc) {
    char chunk[8192];
    rigel_status status = RIGEL_OK;
    for (uint64_t offset = start; !status && offset < end; offset += sizeof chunk) {
        rigel_buffer part = bytes_at(chunk, MIN(sizeof chunk, end - offset));
        if (!(status = bytes_read(writer->skeleton.memory, offset, chunk, part.nx)))
            status = write_out(writer->draft.file, offset, &part, part.nx, crc);
    }
    return status;
}

static int compare_offsets(const void *a, const void *b) {
    uint64_t first = ((const struct extent *)a)->offset,
             second = ((const struct extent *)b)->offset;
    return (first > second) - (first < second);
}

/* The extents that have any bytes, in the order of the file; NULL without memory. */
static struct extent *list_extents(const struct entries *entries, size_t *count) {
    size_t most = 1;
    for (size_t i = 0; i < entries->count; i++)
        most += entries->at[i].extent_count;
    struct extent *list = calloc(most, sizeof *list);
    if (!list)
        return NULL;
    for (size_t i = 0; i < entries->count; i++)
        for (size_t k = 0; k < entries->at[i].extent_count; k++)
            if (entries->at[i].extents[k].bytes > 0)
                list[(*count)++] = entries->at[i].extents[k];
    qsort(list, *count, sizeof *list, compare_offsets);
    return list;
}

/* Fills the gaps between the extents from the skeleton, and sums up the file on the way. */
static rigel_status fill_gaps(const struct writer *writer, uint64_t length, uint32_t *crc) {
    size_t count = 0;
    struct extent *extents = list_extents(&writer->entries, &count);
    rigel_status status = extents ? RIGEL_OK : because_of_memory();
    uint64_t position = HEADER_BYTES;
    for (size_t i = 0; !status && i < count; i++) {
        status = copy_skeleton(writer, position, extents[i].offset, crc);
        *crc = checksum_join(*crc, extents[i].crc, extents[i].bytes);
        position = extents[i].offset + extents[i].bytes;
    }
    free(extents);
    return status ? status : copy_skeleton(writer, position, length, crc);
}

rigel_status writer_finish(struct writer *writer) {
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < writer->entries.count; i++)
        status = write_tails(writer, &writer->entries.at[i]);
    uint64_t length;
    uint32_t crc = 0;
    if (status || (status = skeleton_finish(&writer->skeleton, &length)) ||
        (status = fill_gaps(writer, length, &crc)) ||
        (status = header_write(writer->draft.file, length, crc)))
        return status;
    return draft_publish(&writer->draft);
}

void writer_free(struct writer *writer) {
    skeleton_free(&writer->skeleton);
    draft_close(&writer->draft);
    entries_free(&writer->entries);
}
