/* Copies of the particles for the program's readers. The copy is made where a block lies, so the
 * next step waits for neither the transfer nor the reader. */
#ifndef SPH_SNAPSHOTS_H
#define SPH_SNAPSHOTS_H

#include "blocks.h"

struct sph_snapshots {
    const struct sph_lattice *lattice;
    rigel_event last, before_last; /* the ends of their readers */
};

rigel_status sph_submit_snapshot(struct sph_snapshots *snapshots, const struct sph_blocks *blocks,
                                 const sph_state *state, sph_snapshot_reader *read, void *arg);

#endif
