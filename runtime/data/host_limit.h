/* How much host memory Rigel has for data, and how much it may have: see RIGEL_HOST_MEMORY. The
 * program's own buffers are no part of it. Memory counts from when a task, a hold or a copy first
 * uses it, since until then the system has given it no pages. All of this needs the data lock. */
#ifndef RIGEL_DATA_HOST_LIMIT_H
#define RIGEL_DATA_HOST_LIMIT_H

#include "base/text.h"

#include <rigel.h>

struct host_usage {
    size_t resident; /* bytes that cannot be evicted */
    size_t pageable; /* bytes that can go to a disk, and have not */
    size_t peak;     /* of the sum */
};

extern struct host_usage host_usage;

static inline size_t host_used(void) {
    return host_usage.resident + host_usage.pageable;
}

void host_limit_open(void);

/* The most that there could ever be room for; SIZE_MAX without a limit. It is fixed, and needs no
 * lock. */
size_t host_limit_ceiling(void);

/* The most that may be used now. Under a cgroup, that is what the rest of the job leaves. */
size_t host_limit(void);

/* To be called before the use grows from `before` to `after`, so that the limit is up to date. */
void host_limit_expect(size_t before, size_t after);

/* The use above which data is evicted. It is at most host_limit, and less where it is wise to leave
 * room for the program and for other processes. */
size_t host_limit_target(void);

bool host_limit_follows_cgroup(void); /* needs no lock */

/* Asks the cgroup again, and believes it if the limit has risen. Call it only when no task is about
 * to touch new memory. */
void host_limit_look_afresh(void);

/* "RIGEL_HOST_MEMORY allows 2 GiB", or what the cgroup does. */
struct phrase host_limit_label(void);

#endif
