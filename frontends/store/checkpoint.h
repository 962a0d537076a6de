/* A checkpoint that is open for reading. It never changes, so threads may share it. */
#ifndef RIGEL_STORE_CHECKPOINT_H
#define RIGEL_STORE_CHECKPOINT_H

#include "entry.h"

#include <sys/stat.h>

struct rigel_checkpoint {
    char *path;
    int file;
    struct stat verified; /* the file's facts when its checksum was checked */
    struct entries entries;
};

/* The entry of that name; or NULL, with a reason. */
const struct entry *checkpoint_entry(const rigel_checkpoint *checkpoint, const char *name);

/* Fails if something has written to the file since it was verified. */
rigel_status checkpoint_check_unchanged(const rigel_checkpoint *checkpoint);

#endif
