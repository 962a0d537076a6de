/* Saves what only a GPU holds, just before CUDA shuts down at the exit of the process. A later exit
 * handler or destructor may still call rigel_shutdown, and must find its data. engine/loss.c calls
 * the three steps in order, and each takes the data lock itself.
 *
 * The data cannot go to the program's buffers yet: if no such call comes, they may be gone, as
 * main's variables are. So each block is replaced by a copy in host memory, which later transfers
 * read instead. */
#ifndef RIGEL_DATA_RESCUE_H
#define RIGEL_DATA_RESCUE_H

#include "data/handle.h"

struct rescue;

/* Pins the blocks and copies them to the host, leaving out any for which memory is lacking. */
struct rescue *rescue_begin(struct device *device);
/* Puts the copies in place of the blocks that have not been written since. */
void rescue_commit(struct rescue *first);
/* Unpins the blocks, and frees the list with the copies that were not used. */
void rescue_end(struct rescue *first);

#endif
