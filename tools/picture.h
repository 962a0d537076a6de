/* Draws traces as SVG. The size depends on the lanes, and not on how many slices they have. */
#ifndef RIGEL_TOOLS_PICTURE_H
#define RIGEL_TOOLS_PICTURE_H

#include "traces.h"

#include <stdio.h>

/* `from` and `to` are nanoseconds since the first slice, and `from` is the less. */
void picture_draw(FILE *out, const struct traces *traces, double from, double to);

#endif
