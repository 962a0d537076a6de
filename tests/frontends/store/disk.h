/* A disk that misbehaves on demand. The test program has its own pwrite, fsync and renameat, which
 * the library's calls reach first. */
#ifndef RIGEL_TESTS_STORE_DISK_H
#define RIGEL_TESTS_STORE_DISK_H

#include "support/codelets.h"

struct disk {
    atomic_int calls; /* of the three, so far */
    atomic_int
        fails_at;     /* from the call of this number on, counted from 1, all fail; 0 for never */
    atomic_int error; /* with this errno; if it is 0, the process is killed instead */
    atomic_bool is_stuck; /* each call waits while this is set */
    char log[256];        /* of the first calls: w, r, and f or d for a file's or folder's fsync */
};

extern struct disk disk;

/* Counts afresh. */
void fail_disk_at(int call, int error);

#endif
