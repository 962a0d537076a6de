/* The host memory that Rigel allocates for handles. Allocating only gives it addresses, which then
 * never change; a host claim (host_claims.h) counts it against the limit when it is first used.
 *
 * With RIGEL_SPILL_DIR, all that is larger than a page is a mapping, and so is the memory of a
 * handle in a file. Such a handle is never plain, since each use must pin its pages. Any other
 * memory is resident: it stays until its handle ends. All of this needs the data lock, unless it
 * says otherwise. */
#ifndef RIGEL_DATA_HOST_MEMORY_H
#define RIGEL_DATA_HOST_MEMORY_H

#include "data/host_blocks.h"

/* Gives the handle its host memory, if it has none yet. */
rigel_status handle_allocate_host(struct handle *handle);

/* These two end that memory, before the replica set is freed. The first returns a mapping for the
 * second, which needs no lock. */
struct mapping *handle_give_up_host(struct handle *handle);
void handle_free_host(struct handle *handle, struct mapping *mapping);

/* Counts `bytes` of the handle's resident memory as used, and returns how many of them are new.
 * Pieces of different views may count the same cells twice, but never more than their root has. */
size_t host_memory_charge(struct handle *handle, size_t bytes);
/* Takes back what the last such call returned. */
void host_memory_refund(struct handle *handle, size_t bytes);

/* See rigel_trim. It takes the lock itself, and does not wake the pager. */
void host_memory_trim(struct handle *handle);

#endif
