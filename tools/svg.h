/* Text for SVG. */
#ifndef RIGEL_TOOLS_SVG_H
#define RIGEL_TOOLS_SVG_H

#include <stdio.h>

/* Writes any bytes as character data, cut to at most `most` characters. */
void svg_text(FILE *out, const char *text, size_t most);

/* "1.25 ms" */
void svg_duration(FILE *out, double nanoseconds, int digits);

#endif
