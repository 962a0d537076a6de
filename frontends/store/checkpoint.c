#include "checkpoint.h"

#include "catalog.h"
#include "header.h"
#include "reason.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static rigel_status load(rigel_checkpoint *checkpoint, const char *path) {
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    checkpoint->file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (checkpoint->file < 0 || fstat(checkpoint->file, &checkpoint->verified) != 0)
        return because_of_errno();
    if (!S_ISREG(checkpoint->verified.st_mode))
        return because(RIGEL_EINVAL, "that is %s",
                       S_ISDIR(checkpoint->verified.st_mode) ? "a folder" : "not an ordinary file");
    if (!(checkpoint->path = strdup(path)))
        return because_of_memory();
    rigel_status status = header_verify(checkpoint->file, (uint64_t)checkpoint->verified.st_size);
    return status ? status : catalog_read(checkpoint->file, &checkpoint->entries);
}

rigel_status rigel_checkpoint_open(rigel_checkpoint **checkpoint, const char *path) {
    if (checkpoint)
        *checkpoint = NULL;
    if (!checkpoint || !path)
        return rigel_refuse(RIGEL_EINVAL, "rigel_checkpoint_open: an argument is NULL");
    rigel_checkpoint *opened = calloc(1, sizeof *opened);
    rigel_status status = opened ? load(opened, path) : because_of_memory();
    if (status)
        rigel_checkpoint_close(opened);
    else
        *checkpoint = opened;
    return reason_report(status, "read the checkpoint", path);
}

void rigel_checkpoint_close(rigel_checkpoint *checkpoint) {
    if (!checkpoint)
        return;
    if (checkpoint->file >= 0)
        close(checkpoint->file);
    entries_free(&checkpoint->entries);
    free(checkpoint->path);
    free(checkpoint);
}

const char *rigel_checkpoint_name(const rigel_checkpoint *checkpoint, size_t index) {
    return checkpoint && index < checkpoint->entries.count ? checkpoint->entries.at[index].name
                                                           : NULL;
}

const struct entry *checkpoint_entry(const rigel_checkpoint *checkpoint, const char *name) {
    const struct entry *entry = entries_find(&checkpoint->entries, name);
    if (!entry)
        reason_set("it has no item \"%s\"", name);
    return entry;
}

rigel_status rigel_checkpoint_find_sized(const rigel_checkpoint *checkpoint, const char *name,
                                         rigel_item_info *info, size_t size) {
    if (!checkpoint || !name || !info)
        return rigel_refuse(RIGEL_EINVAL, "rigel_checkpoint_find: an argument is NULL");
    const struct entry *entry = checkpoint_entry(checkpoint, name);
    if (!entry)
        return reason_report(RIGEL_EINVAL, "read the checkpoint", checkpoint->path);
    rigel_item_info ours = {size, entry->shape, entry->type,
                            entry_is_custom(entry) ? &entry->layout : NULL};
    memset(info, 0, size);
    memcpy(info, &ours, MIN(size, sizeof ours));
    return RIGEL_OK;
}

rigel_status checkpoint_check_unchanged(const rigel_checkpoint *checkpoint) {
    const struct stat *then = &checkpoint->verified;
    struct stat now;
    if (fstat(checkpoint->file, &now) != 0)
        return because_of_errno();
    if (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != then->st_mtim.tv_nsec)
        return because(RIGEL_EINVAL, "it has been altered since it was opened");
    return RIGEL_OK;
}
