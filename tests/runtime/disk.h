/* Stands between Rigel and the system's calls for pages and disks, in the suites that link it.
 * Until a test says otherwise, every call goes through. */
#ifndef RIGEL_TESTS_DISK_H
#define RIGEL_TESTS_DISK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

extern struct disk {
    atomic_int write_error, read_error, sync_error; /* the errno of each such call, or 0 */
    atomic_bool spoils_reads;                       /* flips a bit in each */
    atomic_bool holds_reads;                        /* makes them wait */
    atomic_int reads;                               /* that have begun */
    bool lacks_tmpfile;
} disk;

/* Before init: makes pages 64 bytes long, so that the smallest data spills, and has the machine
 * seem to have that much memory. A page that is given back is filled with garbage. */
void shrink_machine(size_t bytes);

/* A folder of this process's own, on the disk that the build is on. It goes at exit. */
const char *scratch_folder(void);

#endif
