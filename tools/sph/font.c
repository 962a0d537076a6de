#include "font.h"

#include <math.h>

/* Glyphs stand on y = 0, with y up. Digits are 10 high and small letters 7. */
#define DIGIT_HEIGHT 10.0
#define GAP 2.4
#define PEN 1.15
#define ARC_PIECES 20

struct stroke {
    enum {
        END,
        STRAIGHT,
        CURVED
    } kind;
    double x, y, a, b, from, to;
};

/* clang-format off */
#define LINE(x0, y0, x1, y1) {STRAIGHT, x0, y0, x1, y1, 0, 0}
/* Part of an ellipse, by its centre, its radii and two angles in degrees. */
#define ARC(x, y, rx, ry, from, to) {CURVED, x, y, rx, ry, from, to}

static const struct glyph {
    char letter;
    double width;
    struct stroke strokes[6];
} glyphs[] = {
    {' ', 2, {{END, 0, 0, 0, 0, 0, 0}}},
    {'0', 6, {ARC(3, 5, 3, 5, 0, 360)}},
    {'1', 6, {LINE(1.2, 8, 3.8, 10), LINE(3.8, 10, 3.8, 0)}},
    {'2', 6, {ARC(3, 7.3, 2.8, 2.7, 160, -35), LINE(5.3, 5.75, 0.2, 0), LINE(0.2, 0, 6, 0)}},
    {'3', 6, {ARC(2.9, 7.6, 2.6, 2.4, 155, -90), ARC(2.9, 2.6, 3, 2.6, 90, -160)}},
    {'4', 6, {LINE(4.6, 0, 4.6, 10), LINE(4.6, 10, 0, 2.8), LINE(0, 2.8, 6.2, 2.8)}},
    {'5', 6, {LINE(5.4, 10, 1.1, 10), LINE(1.1, 10, 0.7, 5.4), ARC(2.8, 3.2, 3.1, 3.2, 133, -150)}},
    {'6', 6, {ARC(3, 3.1, 3, 3.1, 0, 360), ARC(4.6, 3.4, 4.6, 6.6, 85, 180)}},
    {'7', 6, {LINE(0, 10, 6, 10), LINE(6, 10, 2, 0)}},
    {'8', 6, {ARC(3, 7.65, 2.6, 2.35, 0, 360), ARC(3, 2.65, 3, 2.65, 0, 360)}},
    {'9', 6, {ARC(3, 6.9, 3, 3.1, 0, 360), ARC(1.4, 6.6, 4.6, 6.6, -95, 0)}},
    {'.', 1, {ARC(0.5, 0.3, 0.3, 0.3, 0, 360)}},
    {'-', 4, {LINE(0, 4, 4, 4)}},
    {'+', 6, {LINE(0, 4, 6, 4), LINE(3, 1, 3, 7)}},
    {'=', 6, {LINE(0, 2.8, 6, 2.8), LINE(0, 5.8, 6, 5.8)}},
    {'/', 3.5, {LINE(0, -1, 3.5, 10)}},
    {'(', 2, {ARC(4, 4.2, 4, 7.2, 120, 240)}},
    {')', 2, {ARC(-2, 4.2, 4, 7.2, 60, -60)}},
    {'d', 5.6, {ARC(2.8, 3.5, 2.8, 3.5, 0, 360), LINE(5.6, 0, 5.6, 10.4)}},
    {'e', 5.6, {LINE(0, 3.7, 5.6, 3.7), ARC(2.8, 3.5, 2.8, 3.5, 3, 320)}},
    {'m', 8.4, {LINE(0, 0, 0, 7), ARC(2.1, 4.8, 2.1, 2.2, 180, 0), LINE(4.2, 4.8, 4.2, 0),
                ARC(6.3, 4.8, 2.1, 2.2, 180, 0), LINE(8.4, 4.8, 8.4, 0)}},
    {'p', 5.6, {ARC(2.8, 3.5, 2.8, 3.5, 0, 360), LINE(0, 7, 0, -3)}},
    {'s', 4.6, {ARC(2.3, 5.25, 2.1, 1.75, 25, 270), ARC(2.3, 1.75, 2.3, 1.75, 90, -155)}},
    {'t', 3.8, {LINE(1.2, 9.3, 1.2, 1.7), ARC(2.9, 1.7, 1.7, 1.7, 180, 300), LINE(0, 7, 3.6, 7)}},
};
/* clang-format on */

static const struct glyph *glyph_for(char letter) {
    for (size_t i = 0; i < COUNT(glyphs); i++)
        if (glyphs[i].letter == letter)
            return &glyphs[i];
    return &glyphs[0];
}

static struct spot point_on(const struct stroke *stroke, double part, struct spot origin,
                            double scale) {
    double angle = (stroke->from + part * (stroke->to - stroke->from)) * M_PI / 180;
    bool curved = stroke->kind == CURVED;
    double x = stroke->x + (curved ? stroke->a * cos(angle) : part * (stroke->a - stroke->x));
    double y = stroke->y + (curved ? stroke->b * sin(angle) : part * (stroke->b - stroke->y));
    return (struct spot){origin.x + scale * x, origin.y - scale * y, origin.depth};
}

void draw_text(struct canvas *canvas, const char *text, double x, double baseline, double size,
               double anchor, colour ink) {
    double scale = size / DIGIT_HEIGHT, width = -GAP;
    for (const char *letter = text; *letter; letter++)
        width += glyph_for(*letter)->width + GAP;
    struct spot origin = {x - anchor * scale * width, baseline, IN_FRONT};
    for (; *text; text++) {
        const struct glyph *glyph = glyph_for(*text);
        for (const struct stroke *stroke = glyph->strokes; stroke->kind != END; stroke++) {
            int pieces = stroke->kind == CURVED ? ARC_PIECES : 1;
            for (int i = 0; i < pieces; i++)
                canvas_line(canvas, point_on(stroke, (double)i / pieces, origin, scale),
                            point_on(stroke, (i + 1.0) / pieces, origin, scale), PEN * scale, ink);
        }
        origin.x += scale * (glyph->width + GAP);
    }
}
