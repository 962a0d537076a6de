#include "options.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define DEFAULT_FRAMES 61
#define MOST_FRAMES 10000
#define MOST_STEPS 1e15

const char *const walls_names[2] = {[SPH_ADAMI] = "adami", [SPH_DYNAMIC] = "dynamic"};

struct parser {
    struct options *options;
    const char *name, *value; /* of the option in hand */
    bool has_dp;
    char dimensions_from[96]; /* the option that made the run 2-D or 3-D */
};

#define REFUSE(parser, pattern, ...) \
    FAIL("%s %.200s: " pattern, (parser)->name, (parser)->value, __VA_ARGS__)

static bool refuse(const struct parser *parser, const char *cause) {
    return REFUSE(parser, "%s", cause);
}

/* ---- Values ---------------------------------------------------------------------------------- */

static bool read_number(const struct parser *parser, double *number) {
    if (parse_number(parser->value, number))
        return true;
    return refuse(parser, strchr(parser->value, ',') ? "not a number; the decimal mark is a point"
                                                     : "not a finite number");
}

/* The ranges are the solver's, checked here so that the message names the option. */
static bool read_between(const struct parser *parser, double least, double most, double *number) {
    return read_number(parser, number) && ((*number >= least && *number <= most) ||
                                           REFUSE(parser, "must be from %g to %g", least, most));
}

static bool read_count(const struct parser *parser, double least, double most, uint64_t *count) {
    double number;
    if (!parse_number(parser->value, &number) || number != floor(number) || number < least ||
        number > most)
        return REFUSE(parser, "must be a whole number from %g to %g", least, most);
    *count = (uint64_t)number;
    return true;
}

/* Reads the numbers between commas in a part of the value. `count` may come to more than 3. */
static bool read_coordinates(const struct parser *parser, const char *text, size_t length,
                             double numbers[3], int *count) {
    char copy[256], *rest = copy;
    if (length >= sizeof copy)
        return refuse(parser, "too long");
    snprintf(copy, sizeof copy, "%.*s", (int)length, text);
    *count = 0;
    for (const char *word; (word = strsep(&rest, ",")); ++*count)
        if (!parse_number(word, &numbers[*count % 3]))
            return *word ? REFUSE(parser, "\"%s\" is not a finite number", word)
                         : refuse(parser, "a coordinate is missing");
    return true;
}

static sph_point point_from(const double numbers[3], int dimensions) {
    return dimensions == 3 ? (sph_point){numbers[0], numbers[1], numbers[2]}
                           : (sph_point){numbers[0], 0, numbers[1]};
}

static void fix_dimensions(struct parser *parser, int dimensions) {
    parser->options->setup.dimensions = dimensions;
    snprintf(parser->dimensions_from, sizeof parser->dimensions_from, "%s %s", parser->name,
             parser->value);
}

static bool read_box(struct parser *parser, sph_box *box) {
    static const char form[] = "a box is x0,y0,z0:x1,y1,z1, or x0,z0:x1,z1 in 2-D";
    const char *text = parser->value, *colon = strchr(text, ':');
    double low[3], high[3];
    int count, high_count;
    if (!colon || strchr(colon + 1, ':'))
        return refuse(parser, form);
    if (!read_coordinates(parser, text, (size_t)(colon - text), low, &count) ||
        !read_coordinates(parser, colon + 1, strlen(colon + 1), high, &high_count))
        return false;
    if (count != high_count || count < 2 || count > 3)
        return refuse(parser, form);
    if (!parser->options->setup.dimensions)
        fix_dimensions(parser, count);
    if (count != parser->options->setup.dimensions)
        return REFUSE(parser, "this is %d-D, but %s is %d-D", count, parser->dimensions_from,
                      5 - count);
    for (int i = 0; i < count; i++)
        if (low[i] >= high[i])
            return REFUSE(parser, "the box is empty, since %c0 is not below %c1",
                          (count == 3 ? "xyz" : "xz")[i], (count == 3 ? "xyz" : "xz")[i]);
    *box = (sph_box){point_from(low, count), point_from(high, count)};
    return true;
}

static bool holds(const sph_box *box, sph_point point) {
    return point.x >= box->low.x && point.x <= box->high.x && point.y >= box->low.y &&
           point.y <= box->high.y && point.z >= box->low.z && point.z <= box->high.z;
}

static bool refuse_as_outside(const struct parser *parser, const char *how) {
    const sph_setup *setup = &parser->options->setup;
    sph_point low = setup->tank.low, high = setup->tank.high;
    if (setup->dimensions == 2)
        return REFUSE(parser, "%s outside the tank, %g,%g:%g,%g", how, low.x, low.z, high.x,
                      high.z);
    return REFUSE(parser, "%s outside the tank, %g,%g,%g:%g,%g,%g", how, low.x, low.y, low.z,
                  high.x, high.y, high.z);
}

/* A gauge has no z. */
static bool read_place(const struct parser *parser, bool with_z, sph_point *point) {
    static const char *const forms[2][2] = {{"x", "x,y"}, {"x,z", "x,y,z"}};
    const sph_setup *setup = &parser->options->setup;
    double numbers[3];
    int count;
    if (!read_coordinates(parser, parser->value, strlen(parser->value), numbers, &count))
        return false;
    if (count != setup->dimensions - !with_z)
        return REFUSE(parser, "must be %s, since %s is %d-D", forms[with_z][setup->dimensions - 2],
                      parser->dimensions_from, setup->dimensions);
    if (!with_z)
        numbers[count] = setup->tank.low.z;
    *point = point_from(numbers, setup->dimensions);
    parser->options->own_instruments = true;
    return holds(&setup->tank, *point) || refuse_as_outside(parser, "lies");
}

static bool has_room(const struct parser *parser, size_t count, size_t most) {
    return count < most || REFUSE(parser, "too many; a run has at most %zu", most);
}

/* ---- Options --------------------------------------------------------------------------------- */

static void copy_items(void *to, const void *from, size_t count, size_t size) {
    if (count)
        memcpy(to, from, count * size);
}

static bool take_case(struct parser *parser) {
    struct options *options = parser->options;
    options->flow_case = find_case(parser->value);
    if (!options->flow_case)
        return refuse(parser, "no such case; there are column, spheric2 and still");
    const sph_setup *setup = &options->flow_case->setup;
    options->setup = *setup;
    copy_items(options->water, setup->water, setup->water_count, sizeof(sph_box));
    copy_items(options->obstacles, setup->obstacles, setup->obstacle_count, sizeof(sph_box));
    copy_items(options->gauges, setup->gauges, setup->gauge_count, sizeof(sph_point));
    copy_items(options->probes, setup->probes, setup->probe_count, sizeof(sph_point));
    fix_dimensions(parser, setup->dimensions);
    return true;
}

static bool take_tank(struct parser *parser) {
    return read_box(parser, &parser->options->setup.tank);
}

static bool take_water(struct parser *parser) {
    sph_setup *setup = &parser->options->setup;
    sph_box box;
    if (!has_room(parser, setup->water_count, SPH_MOST_BOXES) || !read_box(parser, &box))
        return false;
    parser->options->water[setup->water_count++] = box;
    return (holds(&setup->tank, box.low) && holds(&setup->tank, box.high)) ||
           refuse_as_outside(parser, "reaches");
}

static bool take_obstacle(struct parser *parser) {
    sph_setup *setup = &parser->options->setup;
    sph_box box;
    if (!has_room(parser, setup->obstacle_count, SPH_MOST_BOXES) || !read_box(parser, &box))
        return false;
    parser->options->obstacles[setup->obstacle_count++] = box;
    return (holds(&setup->tank, box.low) && holds(&setup->tank, box.high)) ||
           refuse_as_outside(parser, "reaches");
}

static bool take_gauge(struct parser *parser) {
    size_t *count = &parser->options->setup.gauge_count;
    return has_room(parser, *count, SPH_MOST_INSTRUMENTS) &&
           read_place(parser, false, &parser->options->gauges[(*count)++]);
}

static bool take_probe(struct parser *parser) {
    size_t *count = &parser->options->setup.probe_count;
    return has_room(parser, *count, SPH_MOST_INSTRUMENTS) &&
           read_place(parser, true, &parser->options->probes[(*count)++]);
}

static bool read_for_probes(const struct parser *parser, double *number) {
    return read_between(parser, 1e-9, 1e9, number) &&
           (parser->options->setup.probe_count || refuse(parser, "needs a --probe"));
}

static bool take_probe_size(struct parser *parser) {
    return read_for_probes(parser, &parser->options->setup.probe_size);
}

static bool take_probe_bandwidth(struct parser *parser) {
    return read_for_probes(parser, &parser->options->setup.probe_bandwidth);
}

static bool take_dp(struct parser *parser) {
    parser->has_dp = true;
    return read_between(parser, SPH_LEAST_DP, SPH_MOST_DP, &parser->options->setup.dp);
}

static bool take_hdp(struct parser *parser) {
    return read_between(parser, 1, 3, &parser->options->setup.hdp);
}

static bool take_walls(struct parser *parser) {
    for (sph_walls walls = SPH_ADAMI; walls <= SPH_DYNAMIC; walls++)
        if (strcasecmp(parser->value, walls_names[walls]) == 0) {
            parser->options->setup.walls = walls;
            return true;
        }
    return refuse(parser, "must be adami or dynamic");
}

static bool take_alpha(struct parser *parser) {
    double alpha;
    if (!read_between(parser, 0, 10, &alpha))
        return false;
    parser->options->setup.alpha = fmax(alpha, NO_VISCOSITY);
    return true;
}

static bool take_cfl(struct parser *parser) {
    return read_between(parser, 1e-3, 100, &parser->options->setup.cfl);
}

static bool take_sound_speed(struct parser *parser) {
    return read_between(parser, 1e-3, 1e7, &parser->options->setup.sound_speed);
}

static bool take_time(struct parser *parser) {
    double *time = &parser->options->time;
    return read_number(parser, time) && (*time > 0 || refuse(parser, "must be above 0"));
}

static bool take_steps(struct parser *parser) {
    return read_count(parser, 1, MOST_STEPS, &parser->options->steps);
}

static bool take_blocks(struct parser *parser) {
    uint64_t blocks;
    if (!read_count(parser, 1, SPH_MOST_BLOCKS, &blocks))
        return false;
    parser->options->setup.blocks = (int)blocks;
    return true;
}

static bool take_isa(struct parser *parser) {
    for (sph_isa isa = SPH_BEST_ISA; isa <= SPH_AVX512; isa++)
        if (strcasecmp(parser->value, isa == SPH_BEST_ISA ? "best" : sph_isa_name(isa)) == 0) {
            parser->options->setup.isa = isa;
            return true;
        }
    return refuse(parser, "must be best, avx512, avx2 or portable");
}

static bool take_out(struct parser *parser) {
    parser->options->out = parser->value;
    parser->options->frames = DEFAULT_FRAMES;
    return true;
}

static bool take_frames(struct parser *parser) {
    uint64_t frames;
    if (!read_count(parser, 0, MOST_FRAMES, &frames))
        return false;
    parser->options->frames = (unsigned)frames;
    return !frames || parser->options->out || refuse(parser, "needs --out, to have a folder");
}

static bool take_compare(struct parser *parser) {
    parser->options->compare = parser->value;
    return parser->options->flow_case ||
           refuse(parser, "only a built-in --case has measurements, not a --tank of your own");
}

static bool take_overwrite(struct parser *parser) {
    struct options *options = parser->options;
    options->overwrite = true;
    return options->out || options->compare || FAIL("--overwrite needs --out, to have a folder");
}

static bool can_have_checkpoints(const struct parser *parser) {
#ifdef HAVE_HDF5
    return parser->options->out || FAIL("%s needs --out, to have a folder", parser->name);
#else
    return FAIL("%s needs HDF5, and this " PROGRAM " was built without it", parser->name);
#endif
}

static bool take_checkpoint_every(struct parser *parser) {
    return can_have_checkpoints(parser) &&
           read_between(parser, 0, 1e9, &parser->options->checkpoint_every);
}

static bool take_resume(struct parser *parser) {
    parser->options->resume = true;
    return can_have_checkpoints(parser) &&
           (!parser->options->overwrite ||
            FAIL("--resume conflicts with --overwrite, which would remove the checkpoint"));
}

enum usage {
    ONCE,
    REPEATABLE,
    SWITCH /* once, and with no value */
};

/* Options are taken in this order, whatever theirs on the command line, so that each can be
 * checked against those above it. */
static const struct option {
    const char *name;
    bool (*take)(struct parser *parser);
    enum usage usage;
} table[] = {
    {"--case", take_case, ONCE},
    {"--tank", take_tank, ONCE},
    {"--water", take_water, REPEATABLE},
    {"--obstacle", take_obstacle, REPEATABLE},
    {"--gauge", take_gauge, REPEATABLE},
    {"--probe", take_probe, REPEATABLE},
    {"--probe-size", take_probe_size, ONCE},
    {"--probe-bandwidth", take_probe_bandwidth, ONCE},
    {"--dp", take_dp, ONCE},
    {"--hdp", take_hdp, ONCE},
    {"--walls", take_walls, ONCE},
    {"--alpha", take_alpha, ONCE},
    {"--cfl", take_cfl, ONCE},
    {"--sound-speed", take_sound_speed, ONCE},
    {"--time", take_time, ONCE},
    {"--steps", take_steps, ONCE},
    {"--blocks", take_blocks, ONCE},
    {"--isa", take_isa, ONCE},
    {"--out", take_out, ONCE},
    {"--frames", take_frames, ONCE},
    {"--compare", take_compare, ONCE},
    {"--overwrite", take_overwrite, SWITCH},
    {"--checkpoint-every", take_checkpoint_every, ONCE},
    {"--resume", take_resume, SWITCH},
};

enum { /* rows of the table */
    CASE,
    TANK,
    WATER,
    OBSTACLE
};

/* ---- The line as a whole --------------------------------------------------------------------- */

/* Reads "--name value" or "--name=value" from a list that ends in NULL, and moves past it. */
static bool next_option(char ***words, size_t *row, const char **value) {
    const char *word = *(*words)++;
    size_t length = strcspn(word, "=");
    for (*row = 0; *row < COUNT(table); ++*row) {
        const char *name = table[*row].name;
        if (strlen(name) != length || strncmp(name, word, length) != 0)
            continue;
        *value = "";
        if (table[*row].usage == SWITCH)
            return !word[length] || FAIL("%s takes no value", name);
        if (word[length])
            *value = word + length + 1;
        else if (**words && strncmp(**words, "--", 2) != 0)
            *value = *(*words)++;
        return **value || FAIL("%s needs a value", name);
    }
    if (word[0] == '-')
        return FAIL("%.200s: no such option", word);
    return FAIL("\"%.200s\" belongs to no option", word);
}

static bool count_options(char **words, size_t given[COUNT(table)]) {
    size_t row;
    const char *value;
    while (*words) {
        if (!next_option(&words, &row, &value))
            return false;
        if (given[row]++ && table[row].usage != REPEATABLE)
            return FAIL("%s is given twice", table[row].name);
    }
    for (row = TANK; row <= OBSTACLE; row++) {
        if (given[row] && given[CASE])
            return FAIL("%s conflicts with --case, which has its own geometry", table[row].name);
        if (given[row] && !given[TANK])
            return FAIL("%s needs a --tank to stand in", table[row].name);
    }
    return !given[TANK] || given[WATER] || FAIL("--tank needs at least one --water box");
}

static bool take_all(struct parser *parser, char **words, size_t wanted) {
    size_t row;
    parser->name = table[wanted].name;
    while (*words)
        if (!next_option(&words, &row, &parser->value) ||
            (row == wanted && !table[row].take(parser)))
            return false;
    return true;
}

static void fill_defaults(struct options *options) {
    sph_setup *setup = &options->setup;
    setup->water = options->water;
    setup->obstacles = options->obstacles;
    setup->gauges = options->gauges;
    setup->probes = options->probes;
    if (isinf(options->time) && options->steps == NO_STEP_LIMIT)
        options->time = options->flow_case ? options->flow_case->time : default_time(setup);
}

bool parse_options(char **words, struct options *options) {
    *options =
        (struct options){.time = INFINITY, .steps = NO_STEP_LIMIT, .checkpoint_every = INFINITY};
    for (char **word = words; *word; word++) {
        options->help |= strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0;
        options->version |= strcmp(*word, "--version") == 0;
    }
    if (options->help || options->version)
        return true;

    size_t given[COUNT(table)] = {0};
    struct parser parser = {.options = options, .name = "--case", .value = "column"};
    if (!count_options(words, given) || (!given[CASE] && !given[TANK] && !take_case(&parser)))
        return false;
    for (size_t row = 0; row < COUNT(table); row++)
        if (!take_all(&parser, words, row))
            return false;
    fill_defaults(options);
    return parser.has_dp ? check_spacing(&options->setup, &options->snapping)
                         : choose_spacing(&options->setup, &options->snapping);
}
