/* rigel timeline TRACE... [-o FILE] [--from TIME] [--to TIME] */
#include "commands.h"
#include "common.h"
#include "picture.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LATEST_TIME 1e18 /* nanoseconds */

struct request {
    const char **paths;
    size_t path_count;
    const char *output;                    /* NULL for stdout */
    double from, to;                       /* `to` is 0 for the end */
    char beside[PATH_MAX + sizeof ".svg"]; /* the output, instead of a terminal */
};

static bool parse_time(const char *word, double *nanoseconds) {
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"", 1e9},        {"s", 1e9}, {"ms", 1e6},   {"us", 1e3},
                 {"\u00b5s", 1e3}, {"ns", 1},  {"min", 60e9}, {"h", 3600e9}};
    char *unit;
    double value = strtod(word, &unit);
    for (size_t i = 0; unit != word && i < sizeof units / sizeof *units; i++) {
        *nanoseconds = value * units[i].nanoseconds;
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0)
            return *nanoseconds >= 0 && *nanoseconds < LATEST_TIME;
    }
    return false;
}

static bool is_option(const char *word, const char *name) {
    return strcspn(word, "=") == strlen(name) && strncmp(word, name, strlen(name)) == 0;
}

/* The traces are often named by a pattern, whose first match follows a -o that lacks its file. */
static int check_output(const char *output) {
    static const char *const other_formats[] = {".png", ".pdf", ".jpg", ".jpeg", ".html"};
    const char *suffix = strrchr(output, '.');
    for (size_t i = 0; suffix && i < sizeof other_formats / sizeof *other_formats; i++)
        if (strcasecmp(suffix, other_formats[i]) == 0)
            return usage_error("the picture is an SVG file, so it cannot be called", output);
    return is_trace(output) ? usage_error("the picture would overwrite the trace", output) : 0;
}

static int parse(int count, char **words, struct request *request) {
    bool has_end = false;
    for (int i = 0; i < count; i++) {
        const char *word = words[i], *equals = strchr(word, '=');
        bool is_output = strcmp(word, "-o") == 0, is_end = is_option(word, "--to");
        has_end |= is_end;
        if (*word != '-')
            request->paths[request->path_count++] = word;
        else if (!is_output && !is_end && !is_option(word, "--from"))
            return usage_error("no such option", word);
        else if (!equals && ++i == count)
            return usage_error("a value is missing after", word);
        else if (is_output)
            request->output = words[i];
        else if (!parse_time(equals ? equals + 1 : words[i],
                             is_end ? &request->to : &request->from))
            return usage_error("expected a time such as 1.5s, 20ms or 300us, and not", words[i]);
    }
    if (request->path_count == 0)
        return usage_error("a trace is missing", NULL);
    if (has_end && request->to < request->from + 1)
        return usage_error("--to must be later than --from", NULL);
    if (!request->output && isatty(STDOUT_FILENO)) {
        snprintf(request->beside, sizeof request->beside, "%s.svg", request->paths[0]);
        request->output = request->beside;
    }
    return request->output ? check_output(request->output) : 0;
}

static int draw(const struct traces *traces, const struct request *request) {
    double length = traces->last > traces->first ? (double)(traces->last - traces->first) : 1;
    if (request->from >= length) {
        fprintf(stderr, "rigel: --from is past the end, which is at %.9gs\n", length / 1e9);
        return EXIT_TROUBLE;
    }
    if (!traces->first)
        fputs("rigel: no task ran, so the lanes are empty\n", stderr);
    FILE *out = request->output ? fopen(request->output, "we") : stdout;
    if (out)
        picture_draw(out, traces, request->from, request->to > 0 ? request->to : length);
    if (out == stdout)
        return 0;
    bool has_failed = !out || ferror(out);
    if ((out && fclose(out) != 0) || has_failed) {
        fprintf(stderr, "rigel: cannot write %s: %s\n", request->output, strerror(errno));
        return EXIT_TROUBLE;
    }
    if (request->output == request->beside)
        printf("%s\n", request->output);
    return 0;
}

int command_timeline(int count, char **words) {
    struct request request = {.paths = must_have(calloc((size_t)count + 1, sizeof(char *)))};
    struct traces traces = {0};
    bool is_partial = false;
    int status = parse(count, words, &request);
    for (size_t i = 0; !status && i < request.path_count; i++) {
        enum reading reading = traces_read(&traces, request.paths[i]);
        is_partial |= reading == READ_PART;
        status = reading == READ_NOTHING ? EXIT_TROUBLE : 0;
    }
    if (!status)
        status = draw(&traces, &request);
    traces_free(&traces);
    free(request.paths);
    return status ? status : is_partial;
}
