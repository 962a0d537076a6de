#include "picture.h"

#include "svg.h"

#include <stdlib.h>
#include <string.h>

/* In pixels. */
enum {
    WIDTH = 1100,
    LEFT = 112,
    PLOT = 930,
    TOP = 30,
    ROW = 20,
    BAR = 16,
    LETTER = 8,
    NARROW = 2, /* slices below this are merged by column */
    KEY_WIDTH = 310
};

/* The codelets that take the most time have the first colours. */
enum paint {
    CODELET_PAINTS = 8,
    PAINT_OTHER_TASK = CODELET_PAINTS,
    PAINT_LAUNCH,
    PAINT_COPY,
    PAINT_WAIT,
    PAINT_HOLD,
    PAINT_RUNTIME,
    PAINT_SKIPPED, /* from here on, they show however brief they are */
    PAINT_UNFINISHED,
    PAINT_FAILED,
    PAINT_COUNT
};

static const struct {
    const char *colour, *meaning;
} paints[PAINT_COUNT] = {{"#6fa8dc", NULL},          {"#f6b26b", NULL},
                         {"#7fc47f", NULL},          {"#b79ad6", NULL},
                         {"#ecd95c", NULL},          {"#6ccfc6", NULL},
                         {"#c9a07e", NULL},          {"#b9cf63", NULL},
                         {"#a9bccf", "other tasks"}, {"#7d8794", "launches"},
                         {"#4f9aa8", "copies"},      {"#d5d5d5", "waits"},
                         {"#e3cfa6", "holds"},       {"#9a9a9a", "merges, views, signals"},
                         {"#f4b6c2", "skipped"},     {"#e879d8", "did not end"},
                         {"#ea4b40", "failed"}};

struct sum {
    size_t count;
    double time;
};

struct picture {
    FILE *out;
    const struct traces *traces;
    double from, to;
    uint32_t codelets[CODELET_PAINTS]; /* their names */
    size_t codelet_count;
    struct sum sums[PAINT_COUNT];
};

/* The part of a slice that is in the picture, in nanoseconds from its left edge. */
struct extent {
    double begin, end;
};

static bool clip(const struct picture *picture, int64_t from, int64_t to, struct extent *extent) {
    double begin = (double)(from - picture->traces->first);
    double end = (double)(to - picture->traces->first);
    *extent = (struct extent){(begin > picture->from ? begin : picture->from) - picture->from,
                              (end < picture->to ? end : picture->to) - picture->from};
    return extent->begin <= extent->end;
}

/* Walks over the parts of a slice that no nested slice covers. A body that waits for its children
 * has theirs nested in its own, and their time must not count for both. */
struct own_parts {
    const struct slice *slice, *nested, *all; /* `all` are the lane's */
    int64_t from;
};

static struct own_parts own_parts_of(const struct lane *lane, size_t index) {
    const struct slice *slice = &lane->slices.at[index];
    return (struct own_parts){slice, slice + 1, lane->slices.at, slice->begin};
}

/* Gives the next part that is in the picture, or returns false. */
static bool next_part(const struct picture *picture, struct own_parts *parts,
                      struct extent *extent) {
    while (parts->nested) {
        const struct slice *nested = parts->nested;
        bool is_last = nested == parts->all + parts->slice->next;
        int64_t from = parts->from, to = is_last ? parts->slice->end : nested->begin;
        parts->from = is_last ? to : nested->end;
        parts->nested = is_last ? NULL : parts->all + nested->next;
        if (clip(picture, from, to, extent))
            return true;
    }
    return false;
}

static double pixels(const struct picture *picture, double time) {
    return time / (picture->to - picture->from) * PLOT;
}

static void rank_codelets(struct picture *picture) {
    const struct traces *traces = picture->traces;
    double *times = must_have(calloc(traces->names.count + 1, sizeof *times));
    for (size_t i = 0; i < traces->lanes.count; i++) {
        for (size_t s = 0; s < traces->lanes.at[i].slices.count; s++) {
            const struct slice *slice = &traces->lanes.at[i].slices.at[s];
            if (slice->category != CATEGORY_TASK || slice->outcome != OUTCOME_OK)
                continue;
            struct own_parts parts = own_parts_of(&traces->lanes.at[i], s);
            for (struct extent extent; next_part(picture, &parts, &extent);)
                times[slice->name] += extent.end - extent.begin;
        }
    }
    while (picture->codelet_count < CODELET_PAINTS) {
        uint32_t longest = 0;
        for (uint32_t name = 0; name < traces->names.count; name++)
            longest = times[name] > times[longest] ? name : longest;
        if (times[longest] <= 0)
            break;
        picture->codelets[picture->codelet_count++] = longest;
        times[longest] = 0;
    }
    free(times);
}

static size_t paint_of(const struct picture *picture, const struct slice *slice) {
    if (slice->outcome == OUTCOME_UNFINISHED && slice->category != CATEGORY_WAIT)
        return PAINT_UNFINISHED;
    if (slice->outcome == OUTCOME_FAILED || slice->outcome == OUTCOME_SKIPPED)
        return slice->outcome == OUTCOME_FAILED ? PAINT_FAILED : PAINT_SKIPPED;
    if (slice->category == CATEGORY_OTHER)
        return PAINT_RUNTIME;
    if (slice->category != CATEGORY_TASK && slice->category != CATEGORY_OCCUPIED)
        return (size_t)PAINT_OTHER_TASK + slice->category;
    for (size_t i = 0; i < picture->codelet_count; i++)
        if (picture->codelets[i] == slice->name)
            return i;
    return PAINT_OTHER_TASK;
}

/* ---- Lanes ----------------------------------------------------------------------------------- */

/* Ends a rectangle with what a browser shows under the pointer. */
static void draw_title(const struct picture *picture, const struct slice *slice) {
    static const char *const outcomes[] = {"", ", skipped", ", failed", ", did not end"};
    fputs("<title>", picture->out);
    svg_text(picture->out, picture->traces->names.at[slice->name], 200);
    fputs(", ", picture->out);
    svg_duration(picture->out, (double)(slice->end - slice->begin), 3);
    fprintf(picture->out, "%s</title></rect>\n", outcomes[slice->outcome]);
}

static void draw_wide(const struct picture *picture, const struct slice *slice,
                      struct extent extent, size_t top) {
    FILE *out = picture->out;
    const char *name = picture->traces->names.at[slice->name];
    double x = LEFT + pixels(picture, extent.begin);
    double width = pixels(picture, extent.end - extent.begin);
    fprintf(out, "<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" class=\"p%zu\">", x, top,
            width - 0.5, BAR, paint_of(picture, slice));
    draw_title(picture, slice);
    if (width < 4 * LETTER + 4)
        return;
    fprintf(out, "<text x=\"%.1f\" y=\"%zu\">", x + 3, top + BAR - 4);
    svg_text(out, name, (size_t)(width - 4) / LETTER);
    fputs("</text>\n", out);
}

/* What the narrow slices of one pixel's width add up to. */
struct column {
    double covered[PAINT_COUNT];
    size_t alarm; /* the worst paint that must show, or 0 */
};

static void add_narrow(struct column *columns, size_t paint, double left, double right) {
    for (size_t x = (size_t)left; x <= (size_t)right && x <= PLOT; x++) {
        double begin = left > (double)x ? left : (double)x;
        columns[x].covered[paint] += (right < (double)x + 1 ? right : (double)x + 1) - begin + 1e-9;
        if (paint >= PAINT_SKIPPED && paint > columns[x].alarm)
            columns[x].alarm = paint;
    }
}

/* Its main paint, and in tenths how strong that is: the fuller the stronger, and 0 if empty. */
static int shade_of(const struct column *column, size_t *paint) {
    double total = 0;
    *paint = 0;
    for (size_t i = 0; i < PAINT_COUNT; i++) {
        total += column->covered[i];
        *paint = column->covered[i] > column->covered[*paint] ? i : *paint;
    }
    *paint = column->alarm ? column->alarm : *paint;
    return total <= 0 ? 0 : column->alarm || total >= 1 ? 10 : 4 + (int)(6.5 * total);
}

static void draw_columns(FILE *out, const struct column *columns, size_t top) {
    for (size_t x = 0, end; x <= PLOT; x = end) {
        size_t paint, next_paint;
        int shade = shade_of(&columns[x], &paint);
        for (end = x + 1;
             end <= PLOT && shade_of(&columns[end], &next_paint) == shade && next_paint == paint;)
            end++;
        if (shade)
            fprintf(out,
                    "<rect x=\"%zu\" y=\"%zu\" width=\"%zu\" height=\"%d\" class=\"p%zu\" "
                    "opacity=\"%.1f\"/>\n",
                    LEFT + x, top, end - x + (paint >= PAINT_SKIPPED), BAR, paint, shade / 10.0);
    }
}

static void draw_slice(struct picture *picture, struct own_parts parts, struct column *columns,
                       size_t top) {
    struct extent extent;
    if (!clip(picture, parts.slice->begin, parts.slice->end, &extent))
        return;
    size_t paint = paint_of(picture, parts.slice);
    bool is_counted = parts.slice->category != CATEGORY_OCCUPIED; /* the task's own slice is */
    picture->sums[paint].count += is_counted;
    while (next_part(picture, &parts, &extent)) {
        picture->sums[paint].time += is_counted ? extent.end - extent.begin : 0;
        if (pixels(picture, extent.end - extent.begin) >= NARROW)
            draw_wide(picture, parts.slice, extent, top);
        else
            add_narrow(columns, paint, pixels(picture, extent.begin), pixels(picture, extent.end));
    }
}

/* The time for which the bodies in an outermost slice waited for children, with nothing to run. */
static double idle_within(const struct picture *picture, const struct lane *lane,
                          size_t outermost) {
    double idle = 0;
    if (lane->slices.at[outermost].category != CATEGORY_TASK)
        return 0;
    for (size_t i = outermost + 1; i < lane->slices.at[outermost].next; i++) {
        if (lane->slices.at[i].category != CATEGORY_WAIT)
            continue;
        struct own_parts parts = own_parts_of(lane, i);
        for (struct extent extent; next_part(picture, &parts, &extent);)
            idle += extent.end - extent.begin;
    }
    return idle;
}

/* Underlines each outermost slice that has others in it. Returns the time that the lane was in use.
 */
static double draw_outermost(const struct picture *picture, const struct lane *lane, size_t top) {
    double busy = 0;
    for (size_t i = 0; i < lane->slices.count; i = lane->slices.at[i].next) {
        const struct slice *slice = &lane->slices.at[i];
        struct extent extent;
        if (!clip(picture, slice->begin, slice->end, &extent))
            continue;
        busy += extent.end - extent.begin - idle_within(picture, lane, i);
        double width = pixels(picture, extent.end - extent.begin);
        if (slice->next == i + 1 || width < NARROW)
            continue;
        fprintf(picture->out,
                "<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"2\" class=\"around\">",
                LEFT + pixels(picture, extent.begin), top + BAR, width - 0.5);
        draw_title(picture, slice);
    }
    return busy;
}

/* Rigel's threads differ in the ends of their names, so a name that is too long loses its start. */
static const char *lane_label(const char *name) {
    static const char prefix[] = "rigel-";
    bool is_cut = strlen(name) > LEFT / LETTER && strncmp(name, prefix, strlen(prefix)) == 0;
    return is_cut ? name + strlen(prefix) : name;
}

static void draw_lane(struct picture *picture, const struct lane *lane, size_t top) {
    FILE *out = picture->out;
    struct column *columns = must_have(calloc(PLOT + 1, sizeof *columns));
    fprintf(out, "<rect x=\"%d\" y=\"%zu\" width=\"%d\" height=\"%d\" class=\"lane\"/>\n", LEFT,
            top, PLOT, BAR);
    for (size_t i = 0; i < lane->slices.count; i++)
        draw_slice(picture, own_parts_of(lane, i), columns, top);
    double busy = draw_outermost(picture, lane, top);
    draw_columns(out, columns, top);
    free(columns);
    fprintf(out, "<text x=\"%d\" y=\"%zu\" text-anchor=\"end\">", LEFT - 6, top + BAR - 4);
    svg_text(out, lane_label(picture->traces->names.at[lane->name]), LEFT / LETTER);
    fprintf(out, "</text><text x=\"%d\" y=\"%zu\" text-anchor=\"end\">%.0f%%</text>\n", WIDTH - 16,
            top + BAR - 4, 100 * (busy > 0 ? busy : 0) / (picture->to - picture->from));
}

/* Returns where they end. */
static size_t draw_processes(struct picture *picture) {
    const struct traces *traces = picture->traces;
    size_t top = TOP, lane = 0;
    for (size_t i = 0; i < traces->processes.count; i++) {
        fprintf(picture->out, "<text x=\"8\" y=\"%zu\" font-weight=\"bold\">", top + BAR - 3);
        svg_text(picture->out, traces->names.at[traces->processes.at[i].name], 120);
        fprintf(picture->out, " (process %llu)</text>\n",
                (unsigned long long)traces->processes.at[i].pid);
        for (top += ROW; lane < traces->lanes.count && traces->lanes.at[lane].process == i;
             top += ROW)
            draw_lane(picture, &traces->lanes.at[lane++], top);
    }
    return top;
}

/* ---- The frame ------------------------------------------------------------------------------- */

static void draw_axis(const struct picture *picture, size_t bottom) {
    enum {
        MOST_TICKS = 10
    };
    double step = 1;
    for (int i = 0; step * MOST_TICKS < picture->to - picture->from; i++)
        step *= i % 3 == 1 ? 2.5 : 2;
    double first = step * (double)(uint64_t)(picture->from / step);
    for (int i = first < picture->from; i <= MOST_TICKS + 1 && first + i * step <= picture->to;
         i++) {
        double x = LEFT + pixels(picture, first + i * step - picture->from);
        fprintf(picture->out,
                "<path d=\"M%.1f %dV%zu\" stroke=\"#ddd\"/><text x=\"%.1f\" y=\"%d\" "
                "text-anchor=\"middle\">",
                x, TOP - 6, bottom, x, TOP - 10);
        svg_duration(picture->out, first + i * step, 12);
        fputs("</text>\n", picture->out);
    }
}

static void draw_key(const struct picture *picture, size_t top) {
    size_t place = 0;
    for (size_t paint = 0; paint < PAINT_COUNT; paint++) {
        if (!picture->sums[paint].count)
            continue;
        size_t x = LEFT + place % (PLOT / KEY_WIDTH) * KEY_WIDTH;
        size_t y = top + place++ / (PLOT / KEY_WIDTH) * ROW;
        fprintf(picture->out,
                "<rect x=\"%zu\" y=\"%zu\" width=\"12\" height=\"12\" class=\"p%zu\"/><text "
                "x=\"%zu\" y=\"%zu\">",
                x, y, paint, x + 18, y + 10);
        svg_text(picture->out,
                 paint < CODELET_PAINTS ? picture->traces->names.at[picture->codelets[paint]]
                                        : paints[paint].meaning,
                 24);
        fprintf(picture->out, ": %zu in ", picture->sums[paint].count);
        svg_duration(picture->out, picture->sums[paint].time, 3);
        fputs("</text>\n", picture->out);
    }
}

void picture_draw(FILE *out, const struct traces *traces, double from, double to) {
    struct picture picture = {.traces = traces, .from = from, .to = to};
    rank_codelets(&picture);

    /* The lanes come first, since they tell how long the key is. */
    char *lanes = NULL;
    size_t lane_bytes = 0, keys = 0;
    picture.out = must_have(open_memstream(&lanes, &lane_bytes));
    size_t bottom = draw_processes(&picture);
    must_have(fclose(picture.out) == 0 ? lanes : NULL);
    for (size_t paint = 0; paint < PAINT_COUNT; paint++)
        keys += picture.sums[paint].count > 0;
    size_t height = bottom + ROW * (1 + (keys + PLOT / KEY_WIDTH - 1) / (PLOT / KEY_WIDTH));

    picture.out = out;
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
            "viewBox=\"0 0 %d %zu\">\n<style>text{font:11px sans-serif;fill:#1c1c1c;"
            "pointer-events:none}[font-weight]{font-weight:bold}.lane{fill:#000;opacity:.035}"
            ".around{fill:#555}",
            WIDTH, height, WIDTH, height);
    for (size_t paint = 0; paint < PAINT_COUNT; paint++)
        fprintf(out, ".p%zu{fill:%s}", paint, paints[paint].colour);
    fputs("</style>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n", out);
    draw_axis(&picture, bottom);
    fwrite(lanes, 1, lane_bytes, out);
    free(lanes);
    draw_key(&picture, bottom + ROW / 2);
    fputs("</svg>\n", out);
}
