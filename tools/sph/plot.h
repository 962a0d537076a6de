/* Curves against time, as an SVG file. */
#ifndef RIGEL_SPH_PLOT_H
#define RIGEL_SPH_PLOT_H

#include "curve.h"
#include "folder.h"

#define MOST_PANELS 8

enum line_style {
    MEASURED,
    CONSTANT, /* the curve's one value, at all times */
    DOTS,
    SQUARES,
    SIMULATED,
    DASHED
};

struct plot_line {
    const char *label; /* NULL past the last line */
    enum line_style style;
    double delay;               /* added to its times */
    const struct curve *curves; /* one for each panel */
};

/* The words go into the file as they are, so they must be valid XML. */
struct plot {
    const char *file, *title, *credit, *x_label, *y_label;
    double until;                 /* the time at the right edge */
    double y_unit;                /* values are shown as multiples of it; 0 is 1 */
    size_t panel_count;           /* 0 is 1 */
    char panels[MOST_PANELS][64]; /* their titles */
    struct plot_line lines[4];
};

/* `state` is for the caption. Prints the file's name. */
bool write_plot(const struct folder *folder, const struct plot *plot, const sph_state *state);

#endif
