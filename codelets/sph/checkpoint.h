/* Saving and restoring a simulation, for programs that link librigel-store. All ranks make these
 * calls, between those of sph.h, and only the leader touches the file. */
#ifndef SPH_CHECKPOINT_H
#define SPH_CHECKPOINT_H

#include "sph.h"

#include <rigel/store.h>

/* Waits for the readers, so that the program may look at what they have made. */
rigel_status sph_wait_for_readers(sph_simulation *simulation);

/* After that call: starts a checkpoint of the simulation and of the program's `own` items. On the
 * leader, `done` receives its end. */
rigel_status sph_save(sph_simulation *simulation, const char *path, const rigel_item *own,
                      size_t own_count, rigel_event *done);

/* Makes a new simulation go on from a checkpoint. The program must see to it that the setup is the
 * same, but for the blocks and the instruction set. After a failure it can only be destroyed. */
rigel_status sph_restore(sph_simulation *simulation, const rigel_checkpoint *checkpoint);

#endif
