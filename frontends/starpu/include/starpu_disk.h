/* A disk for the data that does not fit in main memory: see docs/memory.md. */
#include <starpu.h>

#ifndef RIGEL_STARPU_DISK_H
#define RIGEL_STARPU_DISK_H

STARPU_RIGEL_BEGIN

#define STARPU_DISK_SIZE_MIN (16L * 1024 * 1024)

/* These are all alike, and the program cannot make its own. */
extern struct starpu_disk_ops starpu_disk_stdio_ops;
extern struct starpu_disk_ops starpu_disk_unistd_ops;
extern struct starpu_disk_ops starpu_disk_unistd_o_direct_ops;

/* Lets the data that gets its memory from now on go to `folder`, up to `size` bytes unless that is
 * negative. Only the first disk is used. It gives a node that only starpu_node_get_kind knows, or a
 * negative errno. */
int starpu_disk_register(struct starpu_disk_ops *ops, void *folder, starpu_ssize_t size);

/* The node for STARPU_DISK_SWAP, or -1. */
extern int starpu_disk_swap_node;

STARPU_RIGEL_END

#endif
