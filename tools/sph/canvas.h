/* An image with a depth for each pixel. It is drawn larger than it is saved, which smooths edges;
 * every length here is in pixels of the saved image, from its top left corner. */
#ifndef RIGEL_SPH_CANVAS_H
#define RIGEL_SPH_CANVAS_H

#include "folder.h"

typedef uint32_t colour; /* 0xRRGGBB */

struct spot {
    double x, y, depth; /* the smaller depth hides the larger */
};

#define IN_FRONT (-1e9) /* the depth of lettering */

struct canvas {
    int width, height; /* as drawn */
    colour *colours;
    float *depths;
};

bool canvas_init(struct canvas *canvas, int width, int height);
void canvas_free(struct canvas *canvas);
void canvas_clear(struct canvas *canvas, colour background);

colour shade(colour base, double brightness);

/* The parallelogram with a corner, and the two corners next to it. */
void canvas_face(struct canvas *canvas, struct spot corner, struct spot a, struct spot b,
                 colour fill);
void canvas_line(struct canvas *canvas, struct spot from, struct spot to, double width, colour ink);

/* A lit sphere, or a flat disc. */
void canvas_ball(struct canvas *canvas, struct spot centre, double radius, colour fill, bool lit);

/* Darkens what lies behind its surroundings within `reach`, which brings out a surface's shape. */
void canvas_shade_hollows(struct canvas *canvas, double reach);

bool canvas_save(const struct canvas *canvas, const struct folder *folder, const char *name);

#endif
