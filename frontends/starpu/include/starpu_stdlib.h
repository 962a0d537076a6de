/* Host memory, and what the memory nodes hold. */
#include <starpu.h>

#ifndef RIGEL_STARPU_STDLIB_H
#define RIGEL_STARPU_STDLIB_H

STARPU_RIGEL_BEGIN

#define STARPU_MALLOC_PINNED (1ULL << 1)
/* The memory counts as used, and is refused past the limit of main memory. Data that could be
 * spilled does not stand in its way. */
#define STARPU_MALLOC_COUNT (1ULL << 2)
/* These three go with it. */
#define STARPU_MALLOC_NORECLAIM (1ULL << 3) /* such data does stand in its way */
#define STARPU_MEMORY_WAIT (1ULL << 4)      /* for room, while running tasks could make some */
#define STARPU_MEMORY_OVERFLOW (1ULL << 5)  /* the limit does not apply */
/* These have no effect. */
#define STARPU_MALLOC_SIMULATION_FOLDED (1ULL << 6)
#define STARPU_MALLOC_SIMULATION_UNIQUE (1ULL << 7)

/* Pinned while a GPU is in use. 0 or -ENOMEM. */
int starpu_malloc(void **ptr, size_t bytes);
int starpu_malloc_flags(void **ptr, size_t bytes, int flags);
int starpu_free(void *ptr);
int starpu_free_noflag(void *ptr, size_t bytes);
int starpu_free_flags(void *ptr, size_t bytes, int flags);
void starpu_malloc_set_align(size_t alignment);

/* They take over the calls above, and the host memory of the program's own interfaces. */
typedef int (*starpu_malloc_hook)(unsigned node, void **ptr, size_t bytes, int flags);
typedef int (*starpu_free_hook)(unsigned node, void *ptr, size_t bytes, int flags);
void starpu_malloc_set_hooks(starpu_malloc_hook allocate, starpu_free_hook release);

/* Hints. Rigel pins a large registered buffer by itself. */
int starpu_memory_pin(void *ptr, size_t bytes);
int starpu_memory_unpin(void *ptr, size_t bytes);

/* The first two give -1 for main memory unless it was given a limit. Its use is that of data
 * without a home, and of the allocations that count. */
starpu_ssize_t starpu_memory_get_total(unsigned node);
starpu_ssize_t starpu_memory_get_available(unsigned node);
size_t starpu_memory_get_used(unsigned node);
/* These two add up the nodes that have a limit. */
starpu_ssize_t starpu_memory_get_total_all_nodes(void);
starpu_ssize_t starpu_memory_get_available_all_nodes(void);

/* Prints the use of each node, and the disk's traffic, to stderr. */
void starpu_data_display_memory_stats(void);

void starpu_sleep(float seconds);
void starpu_usleep(float microseconds);

STARPU_RIGEL_END

#endif
