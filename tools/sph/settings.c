#include "settings.h"

#include "summary.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* With enough digits to be read back exactly. */
static void print_exactly(FILE *file, const char *before, double number) {
    char text[32];
    snprintf(text, sizeof text, "%.15g", number);
    if (strtod(text, NULL) != number)
        snprintf(text, sizeof text, "%.17g", number);
    fprintf(file, "%s%s", before, text);
}

static void print_number(FILE *file, const char *option, double number) {
    print_exactly(file, option, number);
    fputc('\n', file);
}

static void print_point(FILE *file, const char *before, sph_point point, int dimensions,
                        bool with_z) {
    print_exactly(file, before, point.x);
    if (dimensions == 3)
        print_exactly(file, ",", point.y);
    if (with_z)
        print_exactly(file, ",", point.z);
}

/* Without the rounding errors of snapping. */
static sph_point tidied(sph_point point) {
    return (sph_point){round(point.x * 1e9) / 1e9 + 0, round(point.y * 1e9) / 1e9 + 0,
                       round(point.z * 1e9) / 1e9 + 0};
}

static void print_boxes(FILE *file, const sph_setup *setup, bool are_snapped) {
    for (size_t i = 0; i < 1 + setup->water_count + setup->obstacle_count; i++) {
        bool is_water = i <= setup->water_count;
        sph_box box = i == 0     ? setup->tank
                      : is_water ? setup->water[i - 1]
                                 : setup->obstacles[i - 1 - setup->water_count];
        if (are_snapped)
            box = (sph_box){tidied(box.low), tidied(box.high)};
        fprintf(file, "%s%s", are_snapped ? "# Simulated " : "--",
                i == 0     ? "tank"
                : is_water ? "water"
                           : "obstacle");
        print_point(file, " ", box.low, setup->dimensions, true);
        print_point(file, ":", box.high, setup->dimensions, true);
        fputc('\n', file);
    }
}

/* A case brings its own geometry and its first instruments. */
static void print_scene(FILE *file, const struct options *options) {
    const sph_setup *setup = &options->setup, none = {0};
    const sph_setup *own = options->flow_case ? &options->flow_case->setup : &none;
    if (options->flow_case)
        fprintf(file, "--case %s\n", options->flow_case->name);
    else
        print_boxes(file, setup, false);
    for (size_t i = own->gauge_count; i < setup->gauge_count; i++) {
        print_point(file, "--gauge ", setup->gauges[i], setup->dimensions, false);
        fputc('\n', file);
    }
    for (size_t i = own->probe_count; i < setup->probe_count; i++) {
        print_point(file, "--probe ", setup->probes[i], setup->dimensions, true);
        fputc('\n', file);
    }
}

static void print_method(FILE *file, const struct options *options, const sph_setup *setup) {
    print_number(file, "--dp ", setup->dp);
    print_number(file, "--hdp ", setup->hdp);
    fprintf(file, "--walls %s\n", walls_names[setup->walls]);
    print_number(file, "--alpha ", setup->alpha > NO_VISCOSITY ? setup->alpha : 0);
    print_number(file, "--cfl ", setup->cfl);
    print_number(file, "--sound-speed ", setup->sound_speed);
    if (setup->probe_count) {
        print_number(file, "--probe-size ", setup->probe_size);
        print_number(file, "--probe-bandwidth ", setup->probe_bandwidth);
    }
    if (isfinite(options->time))
        print_number(file, "--time ", options->time);
    if (options->steps != NO_STEP_LIMIT)
        fprintf(file, "--steps %" PRIu64 "\n", options->steps);
    fprintf(file, "--frames %u\n", options->frames);
}

bool write_settings(const struct folder *folder, const struct options *options,
                    const sph_state *state, const char *ending) {
    FILE *file = folder_begin(folder, SETTINGS_FILE);
    if (!file)
        return false;
    fprintf(file, "# " FILE_MARK " %s\n", rigel_version());
    print_scene(file, options);
    print_method(file, options, &state->setup);
    print_boxes(file, &state->setup, true);
    fputs("# ", file);
    print_machine(file, state);
    if (ending)
        fprintf(file, "# %s at %.6g s, after %" PRIu64 " steps: %zu fluid particles, %zu escaped\n",
                ending, state->time, state->steps, state->fluid, state->escaped);
    else
        fputs(NOT_FINISHED "\n", file);
    return folder_commit(folder, SETTINGS_FILE, file);
}

char *settings_as_text(const struct options *options, const sph_state *state) {
    char *text = NULL;
    size_t length;
    FILE *file = open_memstream(&text, &length);
    if (!file)
        return NULL;
    print_scene(file, options);
    print_method(file, options, &state->setup);
    if (fclose(file) == 0)
        return text;
    free(text);
    return NULL;
}

/* Without the blanks at its end, which an editor may have added. */
static int line_length(const char *line) {
    int length = (int)strcspn(line, "\r\n");
    while (length > 0 && isblank((unsigned char)line[length - 1]))
        length--;
    return length;
}

/* The first option at or after the start of a line; "" at the end of the text. */
static const char *option_from(const char *line) {
    while (*line == '#' || isspace((unsigned char)*line))
        line += *line == '#' ? line_length(line) : 1;
    return line;
}

static size_t count_options(const char *text) {
    size_t count = 0;
    for (text = option_from(text); *text; text = option_from(text + line_length(text)))
        count++;
    return count;
}

bool settings_match(const char *earlier, const char *now, const char *source) {
    const char *a = option_from(earlier), *b = option_from(now);
    while (*a && line_length(a) == line_length(b) && strncmp(a, b, (size_t)line_length(a)) == 0) {
        a = option_from(a + line_length(a));
        b = option_from(b + line_length(b));
    }
    if (!*a && !*b)
        return true;
    /* Where the two have unlike options, the longer one has the option that the other lacks. */
    bool is_same_option = strncmp(a, b, strcspn(a, " \n") + 1) == 0;
    if (is_same_option || count_options(a) == count_options(b))
        return FAIL("cannot resume: %s is from a run with %.*s, and this one has %.*s", source,
                    line_length(a), a, line_length(b), b);
    bool had_more = count_options(a) > count_options(b);
    return FAIL("cannot resume: %s is from a run %s %.*s", source, had_more ? "with" : "without",
                line_length(had_more ? a : b), had_more ? a : b);
}
