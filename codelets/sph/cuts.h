/* Where to cut the columns into blocks, and how much room each block needs. Plain arithmetic.
 *
 * A block is a range of columns. Between two censuses no particle moves as far as a column is wide,
 * so a block can gain no more than the fluid now within one column of it. That bound is its
 * capacity, and is why no list overflows. */
#ifndef SPH_CUTS_H
#define SPH_CUTS_H

#include "grid.h"

/* For each column and one more, the particles in the columns before it. */
struct sph_census {
    const struct sph_grid *grid;
    int32_t columns;
    int32_t *fluid_before, *walls_before;
};

/* From the count of each row. */
void sph_census_update(const struct sph_census *census, const int32_t *rows);

/* The range with every column that is up to `reach` away from one of its own. */
struct sph_range sph_widen(const struct sph_grid *grid, struct sph_range columns, int32_t reach);

/* The range without those that are up to `reach` away from another block's. */
struct sph_range sph_narrow(const struct sph_grid *grid, struct sph_range columns, int32_t reach);

/* The time of a step in those columns, in units of one fluid particle's. */
double sph_cost_of(const struct sph_census *census, struct sph_range columns);

/* Fills `count` ranges of about equal cost. There must be as many columns. */
void sph_cut(const struct sph_census *census, struct sph_range *blocks, int count);

struct sph_room {
    int32_t particles;
    int32_t border; /* those of them that another block may need, or get */
};

struct sph_room sph_room_for(const struct sph_census *census, struct sph_range columns);

#endif
