#include "common.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void set_failure(const char *pattern, ...) {
    char message[PATH_MAX];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(message, sizeof message, pattern, arguments);
    va_end(arguments);
    /* Messages quote arguments and files, which must not steer the terminal. */
    for (char *c = message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    rigel_fail(message);
}

bool parse_number(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && !end[strspn(end, " ")] && !strpbrk(text, "xX") && isfinite(*number);
}

double tick_spacing(double span, int parts) {
    double least = span / parts, power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

double water_height(const sph_setup *setup) {
    double height = 0;
    for (size_t i = 0; i < setup->water_count; i++)
        height = fmax(height, setup->water[i].high.z - setup->tank.low.z);
    return height;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
