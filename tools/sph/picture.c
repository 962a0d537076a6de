#include "picture.h"
#include "font.h"

#include <math.h>
#include <stdlib.h>

enum { /* pixels */
    MOST_WIDTH = 1200,
    LEAST_WIDTH = 720,
    MOST_SCENE_HEIGHT = 600,
    MARGIN = 32,
    HEADER = 76,
    LEGEND_WIDTH = 280,
    LEGEND_HEIGHT = 12,
    LEGEND_TOP = 28
};

#define BACKGROUND 0x10141c
#define INSIDE 0x1b212d
#define FLOOR 0x2a3242
#define EDGE 0x7f8ba0
#define SOLID 0xb9ada0
#define LETTERING 0xdde3ee

#define TURN (24 * M_PI / 180) /* of the 3-D view, from the front towards greater x */
#define TILT (21 * M_PI / 180)
#define PALETTE_SIZE 256

struct picture {
    sph_setup setup;
    struct canvas canvas;
    int width;
    sph_point right, down, away; /* the view's axes */
    double scale;                /* pixels a metre */
    struct spot origin;          /* where the tank's low corner is drawn */
    double nearest, farthest;    /* the tank's depths */
    double top_speed, speed_tick;
    colour palette[PALETTE_SIZE];
};

/* ---- Colours --------------------------------------------------------------------------------- */

static colour encode_srgb(double linear) {
    linear = fmin(fmax(linear, 0), 1);
    return (colour)lround(
        255 * (linear < 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
}

/* From deep blue through cyan to pale yellow. The lightness rises evenly in Björn Ottosson's Oklab
 * space, so that equal steps of speed look equal, in grey too. */
static colour speed_colour(double part) {
    double lightness = 0.47 + 0.5 * part, hue = (262 - 162 * part) * M_PI / 180;
    double chroma = 0.17 - 0.05 * sin(M_PI * sqrt(part)) - 0.04 * part;
    double a = chroma * cos(hue), b = chroma * sin(hue);
    double l = pow(lightness + 0.39634 * a + 0.21580 * b, 3);
    double m = pow(lightness - 0.10556 * a - 0.06385 * b, 3);
    double s = pow(lightness - 0.08948 * a - 1.29149 * b, 3);
    return encode_srgb(4.07674 * l - 3.30771 * m + 0.23097 * s) << 16 |
           encode_srgb(-1.26844 * l + 2.60976 * m - 0.34132 * s) << 8 |
           encode_srgb(-0.00420 * l - 0.70342 * m + 1.70761 * s);
}

/* The scale ends at a round speed, past that of a fall from the water's height. */
static void choose_colours(struct picture *picture) {
    double fall = sqrt(2 * SPH_GRAVITY * water_height(&picture->setup));
    picture->speed_tick = tick_spacing(fall, 5);
    picture->top_speed = ceil(fall / picture->speed_tick) * picture->speed_tick;
    for (int i = 0; i < PALETTE_SIZE; i++)
        picture->palette[i] = speed_colour(i / (PALETTE_SIZE - 1.0));
}

static colour colour_at(const struct picture *picture, double part) {
    return picture->palette[lround(fmin(part, 1) * (PALETTE_SIZE - 1))];
}

/* ---- The view -------------------------------------------------------------------------------- */

static double dot(sph_point a, sph_point b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static struct spot project(const struct picture *picture, sph_point point) {
    sph_point low = picture->setup.tank.low;
    sph_point offset = {point.x - low.x, picture->setup.dimensions == 3 ? point.y - low.y : 0,
                        point.z - low.z};
    return (struct spot){picture->origin.x + picture->scale * dot(offset, picture->right),
                         picture->origin.y + picture->scale * dot(offset, picture->down),
                         picture->scale * dot(offset, picture->away)};
}

enum { /* a corner of a box is the sum of the axes along which it is high */
    X = 1,
    Y = 2,
    Z = 4,
    CORNERS = 8
};

static struct spot corner(const struct picture *picture, const sph_box *box, int which) {
    return project(picture, (sph_point){which & X ? box->high.x : box->low.x,
                                        which & Y ? box->high.y : box->low.y,
                                        which & Z ? box->high.z : box->low.z});
}

static bool choose_view(struct picture *picture) {
    double turn = picture->setup.dimensions == 3 ? TURN : 0, tilt = turn > 0 ? TILT : 0;
    picture->right = (sph_point){cos(turn), sin(turn), 0};
    picture->down = (sph_point){sin(turn) * sin(tilt), -cos(turn) * sin(tilt), -cos(tilt)};
    picture->away = (sph_point){-sin(turn) * cos(tilt), cos(turn) * cos(tilt), -sin(tilt)};

    const sph_box *tank = &picture->setup.tank;
    picture->scale = 1;
    double width = corner(picture, tank, X + Y).x, top = corner(picture, tank, Y + Z).y;
    double height = corner(picture, tank, X).y - top;
    double scale = fmin((MOST_WIDTH - 2 * MARGIN) / width, MOST_SCENE_HEIGHT / height);
    /* Video encoders want even sizes. */
    picture->width = 2 * (int)round(fmax(scale * width + 2 * MARGIN, LEAST_WIDTH) / 2);
    int canvas_height = 2 * (int)round((scale * height + HEADER + MARGIN) / 2);
    picture->scale = scale;
    picture->origin = (struct spot){(picture->width - scale * width) / 2, HEADER - scale * top, 0};
    picture->nearest = corner(picture, tank, X + Z).depth;
    picture->farthest = corner(picture, tank, Y).depth;
    return canvas_init(&picture->canvas, picture->width, canvas_height);
}

struct picture *picture_create(const sph_setup *setup) {
    struct picture *picture = calloc(1, sizeof *picture);
    if (!picture)
        return NULL;
    picture->setup = *setup;
    choose_colours(picture);
    if (choose_view(picture))
        return picture;
    picture_free(picture);
    return NULL;
}

void picture_free(struct picture *picture) {
    if (picture)
        canvas_free(&picture->canvas);
    free(picture);
}

/* ---- Drawing --------------------------------------------------------------------------------- */

/* The face that spreads from a corner along two axes. */
static void draw_face(struct picture *picture, const sph_box *box, int from, int a, int b,
                      colour fill) {
    canvas_face(&picture->canvas, corner(picture, box, from), corner(picture, box, from + a),
                corner(picture, box, from + b), fill);
}

static void draw_edges(struct picture *picture, const sph_box *box, double width, colour ink) {
    for (int from = 0; from < CORNERS; from++)
        for (int axis = X; axis <= Z; axis *= 2)
            if (!(from & axis))
                canvas_line(&picture->canvas, corner(picture, box, from),
                            corner(picture, box, from + axis), width, ink);
}

static void draw_water(struct picture *picture, const sph_snapshot *snapshot) {
    bool solid = picture->setup.dimensions == 3;
    double radius = (solid ? 0.66 : 0.82) * picture->setup.dp * picture->scale;
    for (size_t i = 0; i < snapshot->fluid_count; i++) {
        const float *v = snapshot->fluid[i].velocity;
        double speed = (double)sqrtf(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
        struct spot centre = project(picture, snapshot->fluid[i].position);
        colour fill = colour_at(picture, speed / picture->top_speed);
        if (solid) {
            double far = (centre.depth - picture->nearest) / (picture->farthest - picture->nearest);
            fill = shade(fill, 1.05 - 0.2 * fmin(fmax(far, 0), 1));
        }
        canvas_ball(&picture->canvas, centre, radius, fill, solid);
    }
}

static void draw_side_view(struct picture *picture, const sph_snapshot *snapshot) {
    static const int outline[] = {Z, 0, X, X + Z};
    const double thickness = 4, out = thickness / 2 / picture->scale;
    const sph_setup *setup = &picture->setup;
    sph_box walls = {{setup->tank.low.x - out, 0, setup->tank.low.z - out},
                     {setup->tank.high.x + out, 0, setup->tank.high.z}};
    draw_face(picture, &setup->tank, 0, X, Z, INSIDE);
    for (size_t i = 0; i < setup->obstacle_count; i++)
        draw_face(picture, &setup->obstacles[i], 0, X, Z, SOLID);
    draw_water(picture, snapshot);
    for (size_t i = 1; i < COUNT(outline); i++)
        canvas_line(&picture->canvas, corner(picture, &walls, outline[i - 1]),
                    corner(picture, &walls, outline[i]), thickness, EDGE);
}

/* The walls that face the viewer are glass. */
static void draw_oblique_view(struct picture *picture, const sph_snapshot *snapshot) {
    const sph_setup *setup = &picture->setup;
    draw_face(picture, &setup->tank, 0, X, Y, FLOOR);
    draw_face(picture, &setup->tank, Y, X, Z, INSIDE);
    draw_face(picture, &setup->tank, 0, Y, Z, shade(INSIDE, 1.2));
    for (size_t i = 0; i < setup->obstacle_count; i++) {
        const sph_box *box = &setup->obstacles[i];
        draw_face(picture, box, Z, X, Y, shade(SOLID, 1.15));
        draw_face(picture, box, 0, X, Z, shade(SOLID, 0.9));
        draw_face(picture, box, X, Y, Z, shade(SOLID, 0.7));
    }
    draw_water(picture, snapshot);
    canvas_shade_hollows(&picture->canvas, fmax(setup->dp * picture->scale, 3));
    draw_edges(picture, &setup->tank, 1.3, EDGE);
}

static void draw_header(struct picture *picture, double time) {
    struct canvas *canvas = &picture->canvas;
    double left = picture->width - MARGIN - LEGEND_WIDTH, bottom = LEGEND_TOP + LEGEND_HEIGHT;
    char text[64];
    /* Spray above the tank would otherwise mix with the lettering. */
    canvas_face(canvas, (struct spot){0, 0, IN_FRONT}, (struct spot){picture->width, 0, IN_FRONT},
                (struct spot){0, bottom + 24, IN_FRONT}, BACKGROUND);
    /* Small tanks are quick, and need more decimals. */
    int decimals = 3 + (int)fmin(fmax(-floor(log10(picture->top_speed)), 0), 6);
    snprintf(text, sizeof text, "t = %.*f s", decimals, time);
    draw_text(canvas, text, MARGIN, bottom + 4, 18, 0, LETTERING);
    draw_text(canvas, "speed (m/s)", left - 14, bottom - 1, 12, 1, LETTERING);
    for (int i = 0; i < LEGEND_WIDTH; i++)
        canvas_face(canvas, (struct spot){left + i, LEGEND_TOP, IN_FRONT},
                    (struct spot){left + i + 1, LEGEND_TOP, IN_FRONT},
                    (struct spot){left + i, bottom, IN_FRONT},
                    colour_at(picture, i / (LEGEND_WIDTH - 1.0)));
    int ticks = (int)lround(picture->top_speed / picture->speed_tick);
    for (int i = 0; i <= ticks; i++) {
        double x = left + 0.5 + (LEGEND_WIDTH - 1.0) * i / ticks;
        canvas_line(canvas, (struct spot){x, bottom, IN_FRONT},
                    (struct spot){x, bottom + 4, IN_FRONT}, 1, LETTERING);
        snprintf(text, sizeof text, "%g", i * picture->speed_tick);
        draw_text(canvas, text, x, bottom + 20, 11, 0.5, LETTERING);
    }
}

bool picture_write(struct picture *picture, const struct folder *folder, unsigned frame,
                   const sph_snapshot *snapshot) {
    char name[32];
    snprintf(name, sizeof name, FRAME_FILE, frame);
    canvas_clear(&picture->canvas, BACKGROUND);
    if (picture->setup.dimensions == 3)
        draw_oblique_view(picture, snapshot);
    else
        draw_side_view(picture, snapshot);
    draw_header(picture, snapshot->time);
    return canvas_save(&picture->canvas, folder, name);
}
