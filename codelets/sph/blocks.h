/* The blocks as Rigel handles: making them, and cutting them anew as the water moves. */
#ifndef SPH_BLOCKS_H
#define SPH_BLOCKS_H

#include "cuts.h"
#include "lattice.h"
#include "ranks.h"
#include "team.h"

struct sph_block {
    struct sph_range columns;
    struct sph_range halo, arrivals; /* the blocks that those may come from, itself among them */
    struct sph_room room;
    int rank;     /* that owns its handles, and so runs its tasks */
    int priority; /* 1 if another rank waits for it: its messages then hide behind the others */
    rigel_handle particles; /* sorted */
    rigel_handle rates;
    rigel_handle moved;           /* the particles after a step, not yet sorted */
    rigel_handle border, leavers; /* what other blocks read; a lone block has neither */
};

struct sph_blocks {
    const struct sph_model *model;
    const struct sph_team *team;
    int count;
    struct sph_block *at;
    rigel_handle scratch;
};

/* Cuts the lattice into `count` blocks and fills them. The lattice and team must outlive them. */
rigel_status sph_blocks_create(struct sph_blocks *blocks, const struct sph_model *model,
                               const struct sph_lattice *lattice, const struct sph_census *census,
                               const struct sph_team *team, int count);

/* Cuts again if a block could overflow before the next census, or has far more than its share. */
rigel_status sph_blocks_follow(struct sph_blocks *blocks, const struct sph_census *census,
                               bool *has_recut);

/* Gives the blocks the particles of `sources`, which need only their columns, room and particles.
 * If there are as many of those, the blocks take their cuts too. */
rigel_status sph_blocks_replace(struct sph_blocks *blocks, const struct sph_census *census,
                                const struct sph_blocks *sources);

/* Their handles end after the tasks submitted so far. */
void sph_blocks_destroy(struct sph_blocks *blocks);

/* An empty list, which takes memory only on the ranks that use it. `name` gets the block's number.
 */
rigel_status sph_register_list(rigel_handle *list, const char *name, int block, int32_t capacity,
                               int owner);

static inline struct sph_job sph_job_for(const struct sph_model *model, struct sph_range columns) {
    return (struct sph_job){
        *model,
        {sph_first_key(&model->grid, columns.first), sph_first_key(&model->grid, columns.end)}};
}

#endif
