/* A font of lines and arcs, with only what the frames need: numbers, and their few words. */
#ifndef RIGEL_SPH_FONT_H
#define RIGEL_SPH_FONT_H

#include "canvas.h"

/* `size` is a digit's height. `anchor` is the part of the text that lies left of x, from 0 to 1. */
void draw_text(struct canvas *canvas, const char *text, double x, double baseline, double size,
               double anchor, colour ink);

#endif
