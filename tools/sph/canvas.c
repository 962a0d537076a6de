#include "canvas.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>

#define FINE 2 /* drawn pixels along a saved one */
#define NOTHING 1e30F

bool canvas_init(struct canvas *canvas, int width, int height) {
    size_t pixels = (size_t)width * (size_t)height * FINE * FINE;
    *canvas = (struct canvas){.width = FINE * width,
                              .height = FINE * height,
                              .colours = calloc(pixels, sizeof(colour)),
                              .depths = calloc(pixels, sizeof(float))};
    return canvas->colours && canvas->depths;
}

void canvas_free(struct canvas *canvas) {
    free(canvas->colours);
    free(canvas->depths);
}

static size_t index_of(const struct canvas *canvas, int x, int y) {
    return (size_t)y * (size_t)canvas->width + (size_t)x;
}

void canvas_clear(struct canvas *canvas, colour background) {
    for (size_t i = 0, end = index_of(canvas, 0, canvas->height); i < end; i++) {
        canvas->colours[i] = background;
        canvas->depths[i] = NOTHING;
    }
}

colour shade(colour base, double brightness) {
    colour result = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double channel = (base >> shift & 255) * brightness;
        result |= (channel < 255 ? (colour)channel : 255) << shift;
    }
    return result;
}

/* Drawn pixels, from `first` to before `end`. */
struct span {
    int first, end;
};

static struct span span_of(double low, double high, int size) {
    return (struct span){(int)fmin(fmax(FINE * low, 0), size),
                         (int)fmin(fmax(FINE * high + 1, 0), size)};
}

static double middle_of(int pixel) {
    return (pixel + 0.5) / FINE;
}

/* Takes the pixel for something at this depth; NULL if that is hidden. */
static colour *claim(struct canvas *canvas, int x, int y, double depth) {
    size_t index = index_of(canvas, x, y);
    if ((float)depth > canvas->depths[index])
        return NULL;
    canvas->depths[index] = (float)depth;
    return &canvas->colours[index];
}

static struct spot minus(struct spot a, struct spot b) {
    return (struct spot){a.x - b.x, a.y - b.y, a.depth - b.depth};
}

void canvas_face(struct canvas *canvas, struct spot corner, struct spot a, struct spot b,
                 colour fill) {
    struct spot u = minus(a, corner), v = minus(b, corner);
    double area = u.x * v.y - u.y * v.x;
    if (fabs(area) < 1e-9)
        return;
    struct span xs = span_of(corner.x + fmin(u.x, 0) + fmin(v.x, 0),
                             corner.x + fmax(u.x, 0) + fmax(v.x, 0), canvas->width);
    struct span ys = span_of(corner.y + fmin(u.y, 0) + fmin(v.y, 0),
                             corner.y + fmax(u.y, 0) + fmax(v.y, 0), canvas->height);
    for (int y = ys.first; y < ys.end; y++)
        for (int x = xs.first; x < xs.end; x++) {
            double dx = middle_of(x) - corner.x, dy = middle_of(y) - corner.y;
            double s = (dx * v.y - dy * v.x) / area, t = (dy * u.x - dx * u.y) / area;
            if (s < 0 || s > 1 || t < 0 || t > 1)
                continue;
            colour *pixel = claim(canvas, x, y, corner.depth + s * u.depth + t * v.depth);
            if (pixel)
                *pixel = fill;
        }
}

/* For a direction from a sphere's centre; the light comes from above the viewer's left. */
static double lighting(double right, double down, double toward) {
    double facing = -0.35 * right - 0.6 * down + 0.72 * toward;
    return facing > 0 ? 0.6 + 0.5 * facing : 0.6;
}

void canvas_ball(struct canvas *canvas, struct spot centre, double radius, colour fill, bool lit) {
    radius = fmax(radius, 0.75 / FINE); /* so that it covers a pixel wherever it falls */
    struct span xs = span_of(centre.x - radius, centre.x + radius, canvas->width);
    struct span ys = span_of(centre.y - radius, centre.y + radius, canvas->height);
    for (int y = ys.first; y < ys.end; y++)
        for (int x = xs.first; x < xs.end; x++) {
            double dx = (middle_of(x) - centre.x) / radius, dy = (middle_of(y) - centre.y) / radius;
            double rest = 1 - dx * dx - dy * dy;
            if (rest < 0)
                continue;
            double toward = sqrt(rest);
            colour *pixel = claim(canvas, x, y, centre.depth - radius * toward);
            if (pixel)
                *pixel = lit ? shade(fill, lighting(dx, dy, toward)) : fill;
        }
}

void canvas_line(struct canvas *canvas, struct spot from, struct spot to, double width,
                 colour ink) {
    struct spot along = minus(to, from);
    int dabs = 1 + (int)(2 * FINE * hypot(along.x, along.y));
    for (int i = 0; i <= dabs; i++) {
        double part = (double)i / dabs;
        /* A little forward, so that an edge shows on its own faces. */
        struct spot dab = {from.x + part * along.x, from.y + part * along.y,
                           from.depth + part * along.depth - width};
        canvas_ball(canvas, dab, width / 2, ink, false);
    }
}

void canvas_shade_hollows(struct canvas *canvas, double reach) {
    int step = (int)ceil(FINE * reach);
    const size_t offsets[] = {(size_t)step, index_of(canvas, 0, step)};
    const float *depths = canvas->depths;
    for (int y = step; y < canvas->height - step; y++)
        for (int x = step; x < canvas->width - step; x++) {
            size_t index = index_of(canvas, x, y);
            double hollow = 0;
            if (depths[index] == NOTHING)
                continue;
            /* Opposite neighbours cancel on a plane, however it slopes. */
            for (size_t i = 0; i < COUNT(offsets); i++) {
                float behind =
                    2 * depths[index] - depths[index - offsets[i]] - depths[index + offsets[i]];
                hollow += behind > 0 ? (double)behind / ((double)behind + 6 * reach) : 0;
            }
            if (hollow > 0.01)
                canvas->colours[index] = shade(canvas->colours[index], 1 - 0.22 * hollow);
        }
}

/* ---- PNG ------------------------------------------------------------------------------------- */

static void shrink_row(const struct canvas *canvas, int y, png_byte *row) {
    for (int x = 0; x < canvas->width; x += FINE) {
        colour red_and_blue = 0, green = 0;
        for (int i = 0; i < FINE * FINE; i++) {
            colour pixel = canvas->colours[index_of(canvas, x + i % FINE, y + i / FINE)];
            red_and_blue += pixel & 0xff00ff;
            green += pixel >> 8 & 255;
        }
        *row++ = (png_byte)((red_and_blue >> 16) / (FINE * FINE));
        *row++ = (png_byte)(green / (FINE * FINE));
        *row++ = (png_byte)((red_and_blue & 0xffff) / (FINE * FINE));
    }
}

static void give_up(png_structp png, png_const_charp message) {
    (void)message; /* errno says more */
    png_longjmp(png, 1);
}

static void write_image(const struct canvas *canvas, png_structp png, png_infop info,
                        png_byte *row) {
    char key[] = "Software", mark[] = FILE_MARK;
    png_text text = {.compression = PNG_TEXT_COMPRESSION_NONE, .key = key, .text = mark};
    png_set_IHDR(png, info, (png_uint_32)canvas->width / FINE, (png_uint_32)canvas->height / FINE,
                 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_set_text(png, info, &text, 1);
    png_set_filter(png, 0, PNG_FILTER_SUB);
    png_set_compression_level(png, 3);
    png_write_info(png, info);
    for (int y = 0; y < canvas->height; y += FINE) {
        shrink_row(canvas, y, row);
        png_write_row(png, row);
    }
    png_write_end(png, NULL);
}

static bool try_writing(const struct canvas *canvas, png_structp png, png_infop info, png_byte *row,
                        FILE *file) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_init_io(png, file);
    write_image(canvas, png, info, row);
    return true;
}

bool canvas_save(const struct canvas *canvas, const struct folder *folder, const char *name) {
    FILE *file = folder_begin(folder, name);
    if (!file)
        return false;
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, give_up, NULL);
    png_infop info = png_create_info_struct(png);
    png_byte *row = calloc((size_t)canvas->width / FINE, 3);
    bool ok = (info && row && try_writing(canvas, png, info, row, file)) ||
              folder_cannot_write(folder, name);
    png_destroy_write_struct(&png, &info);
    free(row);
    if (!ok)
        folder_abandon(folder, name, file);
    return ok && folder_commit(folder, name, file);
}
