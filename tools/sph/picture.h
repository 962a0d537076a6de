/* PNG frames of the water, coloured by speed: from the side in 2-D, obliquely in 3-D. */
#ifndef RIGEL_SPH_PICTURE_H
#define RIGEL_SPH_PICTURE_H

#include "folder.h"

struct picture;

/* Fixes the view and the colours for a whole run. The setup's arrays must last as long as frames
 * are written. NULL if there is no memory. */
struct picture *picture_create(const sph_setup *setup);
void picture_free(struct picture *picture);

bool picture_write(struct picture *picture, const struct folder *folder, unsigned frame,
                   const sph_snapshot *snapshot);

#endif
