/* A restore checks all items before it overwrites the first. */
#include "../common/buffers.h"
#include "../common/calls.h"
#include "bytes.h"
#include "checkpoint.h"
#include "reason.h"

#include <stdlib.h>

static rigel_status read_extent(int file, const struct extent *extent, const rigel_buffer *data) {
    if (bytes_are_dense(data))
        return bytes_read(file, extent->offset, data->ptr, extent->bytes);
    char *chunk = malloc(CHUNK_BYTES);
    rigel_status status = chunk ? RIGEL_OK : because_of_memory();
    for (size_t done = 0; !status && done < extent->bytes; done += CHUNK_BYTES) {
        size_t length = MIN(CHUNK_BYTES, extent->bytes - done);
        if (!(status = bytes_read(file, extent->offset + done, chunk, length)))
            bytes_scatter(data, done, chunk, length);
    }
    free(chunk);
    return status;
}

/* The descriptor gets the saved fields, and keeps its own pointers. */
static rigel_status read_custom(int file, const struct entry *saved, char *descriptor) {
    const rigel_layout *layout = &saved->layout;
    char *fields = malloc(layout->descriptor_size);
    if (!fields)
        return because_of_memory();
    rigel_status status = bytes_read(file, saved->extents->offset, fields, layout->descriptor_size);
    for (size_t i = 0; !status && i < layout->array_count; i++) {
        const struct extent *extent = &saved->extents[i + 1];
        void *array = bytes_of_array(descriptor, layout->arrays[i]);
        memcpy(fields + layout->arrays[i].offset, &array, sizeof array);
        status = bytes_read(file, extent->offset, array, extent->bytes);
    }
    if (!status)
        memcpy(descriptor, fields, layout->descriptor_size);
    free(fields);
    return status;
}

static rigel_status read_item(const rigel_checkpoint *checkpoint, const struct entry *saved,
                              const rigel_buffer *data) {
    rigel_status status = entry_is_custom(saved)
                              ? read_custom(checkpoint->file, saved, data->ptr)
                              : read_extent(checkpoint->file, saved->extents, data);
    return status ? status : checkpoint_check_unchanged(checkpoint);
}

/* ---- Handles --------------------------------------------------------------------------------- */

/* Waits until a task could write the handle. A deadlock then shows before anything has changed. */
static rigel_status clear_the_way(const struct entry *wanted, const char *file, int line) {
    rigel_handle_info info;
    rigel_status status = reason_from(rigel_get_handle(wanted->item.handle, &info));
    if (!status && info.is_halo)
        return because(RIGEL_EINVAL, "\"%s\" is a halo, which can only be read", wanted->name);
    return status ? status : reason_from(rigel_wait_for_handle_at(wanted->item.handle, file, line));
}

static rigel_status fill_handle(const rigel_checkpoint *checkpoint, const struct entry *saved,
                                rigel_handle handle, const char *file, int line) {
    rigel_buffer data;
    rigel_status status = reason_from(rigel_acquire_at(handle, RIGEL_WRITE, &data, file, line));
    if (status)
        return status;
    status = read_item(checkpoint, saved, &data);
    tolerate(rigel_release_at(handle, file, line));
    if (status) /* so that nothing can read what is half restored */
        tolerate(rigel_discard_at(handle, file, line));
    return status;
}

/* ---- The call -------------------------------------------------------------------------------- */

static rigel_status restore(const rigel_checkpoint *checkpoint, const struct entries *wanted,
                            const char *file, int line) {
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < wanted->count; i++) {
        const struct entry *saved = checkpoint_entry(checkpoint, wanted->at[i].name);
        status = saved ? entry_compare(saved, &wanted->at[i]) : RIGEL_EINVAL;
    }
    for (size_t i = 0; !status && i < wanted->count; i++)
        if (entry_has_handle(&wanted->at[i]))
            status = clear_the_way(&wanted->at[i], file, line);
    if (!status)
        status = checkpoint_check_unchanged(checkpoint);
    for (size_t i = 0; !status && i < wanted->count; i++) {
        const struct entry *entry = &wanted->at[i];
        const struct entry *saved = checkpoint_entry(checkpoint, entry->name);
        rigel_buffer values = bytes_at(entry->item.ptr, entry->item.bytes);
        status = entry_has_handle(entry)
                     ? fill_handle(checkpoint, saved, entry->item.handle, file, line)
                     : read_item(checkpoint, saved, &values);
    }
    return status;
}

rigel_status rigel_restore_at(const rigel_checkpoint *checkpoint, const rigel_item *items,
                              size_t count, size_t item_size, const char *file, int line) {
    if (!checkpoint)
        return rigel_refuse(RIGEL_EINVAL, "rigel_restore: the checkpoint is NULL");
    struct entries wanted;
    rigel_status status =
        CALL_NAMED("rigel_restore", true, entries_from_items(&wanted, items, count, item_size));
    if (!status)
        status = CALL_NAMED("rigel_restore", true, restore(checkpoint, &wanted, file, line));
    entries_free(&wanted);
    return reason_report(status, "restore from", checkpoint->path);
}
