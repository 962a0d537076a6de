/* Checkpoints: `pkg-config rigel-store`. See docs/checkpoints.md.
 *
 * A checkpoint is an HDF5 file of named items. The conventions of rigel.h hold here too, and every
 * message names the file. These calls never use HDF5 from two threads at once. Unless its HDF5 is
 * built thread-safe, the program must not call HDF5 itself during them, or while a save is pending.
 */
#ifndef RIGEL_STORE_H
#define RIGEL_STORE_H

#include <rigel.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Something to save or restore: a handle, or plain values in the program's memory.
 *
 *     {.handle = field}
 *     {.name = "step", .ptr = &step, .bytes = sizeof step, .type = RIGEL_INT64}
 *
 * A handle has the type of rigel_set_type or of its layout. Data without a type counts as bytes.
 * Plain values are stored as a vector of their type. */
typedef struct rigel_item {
    size_t size;
    const char *name; /* without a slash; by default the handle's */
    rigel_handle handle;
    void *ptr;
    size_t bytes;
    rigel_type type;
} rigel_item;

/* ---- Saving ---------------------------------------------------------------------------------- */

typedef struct rigel_save_request {
    size_t size;
    const rigel_item *items;
    size_t count;
    rigel_event *done; /* receives an event that is complete once the file is on disk */
    /* The most bytes that are copied aside, so that later writers need not wait for the file; by
     * default 256 MiB, or 1/16 of RIGEL_HOST_MEMORY if that is less. The other bytes go to the file
     * straight from their handles. */
    size_t memory;
} rigel_save_request;

/* rigel_save("run.h5", .items = items, .count = 2, .done = &saved)
 *
 * Saves the handles as they are after the tasks submitted so far, and the plain values as they are
 * now. Tasks do the work, and the call waits only for an earlier save to the same `path`. They
 * write PATH.partial, which replaces `path` once it is on disk.
 *
 * If the disk fails or a handle is poisoned, `path` stays as it was. That is a task's failure, for
 * `done`, rigel_wait_all and rigel_shutdown; without `done` it is also printed at once. The call
 * itself gives RIGEL_ESYSTEM if it cannot create the file, RIGEL_EBUSY if another process is saving
 * to it, or RIGEL_EDEADLOCK. Program threads. */
rigel_status rigel_save_at(const char *path, const rigel_save_request *request, size_t request_size,
                           size_t item_size, const char *file, int line);
#define rigel_save(path, ...)                                                                \
    RIGEL_DESIGNATED(rigel_save_at(path, RIGEL_ADDRESS(rigel_save_request, __VA_ARGS__),     \
                                   sizeof(rigel_save_request), sizeof(rigel_item), __FILE__, \
                                   __LINE__))

/* ---- Restoring ------------------------------------------------------------------------------- */

typedef struct rigel_checkpoint rigel_checkpoint;

/* Reads the whole file to check it, and keeps it open, so a later save to `path` does not disturb
 * it. RIGEL_ESYSTEM if it is missing or unreadable. RIGEL_EINVAL if it is truncated, altered, of a
 * later format, or no checkpoint. `checkpoint` is then NULL. Anywhere, also without init. */
rigel_status rigel_checkpoint_open(rigel_checkpoint **checkpoint, const char *path);

/* Frees that. NULL is fine. Anywhere, also without init. */
void rigel_checkpoint_close(rigel_checkpoint *checkpoint);

/* The names of the items, from 0, in the order of strcmp; NULL past the last. They last until the
 * checkpoint is closed. Anywhere, also without init. */
const char *rigel_checkpoint_name(const rigel_checkpoint *checkpoint, size_t index);

typedef struct rigel_item_info {
    size_t size;
    rigel_buffer shape; /* dense, without `ptr`; zero for custom data */
    rigel_type type;
    const rigel_layout *layout; /* of custom data, without `used`; lasts as the names do; or NULL */
} rigel_item_info;

/* Describes an item, so that the program can register data to suit it. Anywhere, also without
 * init. */
rigel_status rigel_checkpoint_find_sized(const rigel_checkpoint *checkpoint, const char *name,
                                         rigel_item_info *info, size_t size);
#define rigel_checkpoint_find(checkpoint, name, info) \
    rigel_checkpoint_find_sized(checkpoint, name, info, sizeof(rigel_item_info))

/* rigel_restore(checkpoint, items, 2)
 *
 * Overwrites the items with those of the same names, after the tasks submitted so far, and waits
 * for that. The file may have more. If one is missing, or differs in shape, type or layout, the
 * call gives RIGEL_EINVAL and changes nothing. Strides and views may differ. Custom data gets its
 * plain fields and the bytes that were in use. RIGEL_EDEADLOCK if this thread holds one of the
 * handles. RIGEL_ESYSTEM if the disk fails meanwhile; the handle that was being read is then
 * discarded. Plain values alone need no init. Program threads. */
rigel_status rigel_restore_at(const rigel_checkpoint *checkpoint, const rigel_item *items,
                              size_t count, size_t item_size, const char *file, int line);
#define rigel_restore(checkpoint, ...) \
    rigel_restore_at(checkpoint, __VA_ARGS__, sizeof(rigel_item), __FILE__, __LINE__)

#ifdef __cplusplus
}
#endif

#endif
