/* rigel timeline TRACE... [-o FILE] [--from TIME] [--to TIME] */
#include "commands.h"
#include "picture.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LATEST_TIME 1e18 /* nanoseconds */

struct request {
    const char **paths;
    size_t path_count;
    const char *output; /* NULL for stdout */
    double from, to;    /* `to` is 0 for the end */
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

static bool is_same_file(const char *one, const char *other) {
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static int parse(int count, char **words, struct request *request) {
    bool has_end = false;
    for (int i = 0; i < count; i++) {
        const char *word = words[i];
        bool is_output = strcmp(word, "-o") == 0, is_end = strcmp(word, "--to") == 0;
        has_end |= is_end;
        if (*word != '-')
            request->paths[request->path_count++] = word;
        else if (!is_output && !is_end && strcmp(word, "--from") != 0)
            return usage_error("no such option", word);
        else if (++i == count)
            return usage_error("a value is missing after", word);
        else if (is_output)
            request->output = words[i];
        else if (!parse_time(words[i], is_end ? &request->to : &request->from))
            return usage_error("expected a time such as 1.5s, 20ms or 300us, and not", words[i]);
    }
    if (request->path_count == 0)
        return usage_error("a trace is missing", NULL);
    if (has_end && request->to < request->from + 1)
        return usage_error("--to must be later than --from", NULL);
    for (size_t i = 0; request->output && i < request->path_count; i++)
        if (is_same_file(request->output, request->paths[i]))
            return usage_error("the picture would overwrite the trace", request->output);
    if (!request->output && isatty(STDOUT_FILENO))
        return usage_error("name a file for the picture with -o, or redirect it", NULL);
    return 0;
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
