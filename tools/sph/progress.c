#include "progress.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TERMINAL_INTERVAL 0.1 /* seconds */
#define LOG_INTERVAL 30.0
#define BAR_WIDTH 30

void progress_start(struct progress *progress) {
    double now = seconds_now();
    *progress = (struct progress){.terminal = isatty(STDERR_FILENO), .started = now, .shown = now};
}

static void spell_duration(char *text, size_t room, double seconds) {
    seconds = ceil(seconds);
    if (seconds < 60)
        snprintf(text, room, "%.0f s", seconds);
    else if (seconds < 3600)
        snprintf(text, room, "%.0f min %02.0f s", floor(seconds / 60), fmod(seconds, 60));
    else if (seconds < 48 * 3600)
        snprintf(text, room, "%.0f h %02.0f min", floor(seconds / 3600),
                 floor(fmod(seconds, 3600) / 60));
    else
        snprintf(text, room, "%.3g days", seconds / (24 * 3600));
}

static void draw_bar(struct progress *progress, double fraction, const char *words) {
    struct winsize size;
    bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    int room = (known ? size.ws_col : 80) - 3; /* so that the line never wraps */
    char bar[BAR_WIDTH + 1] = "", line[192];
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 1 <= fraction * BAR_WIDTH ? '#' : '.';
    int length = snprintf(line, sizeof line, "[%s] %s", bar, words);
    progress->width = (int)fmin(fmax(length, progress->width), room);
    fprintf(stderr, "\r%-*.*s", progress->width, progress->width, length > room ? words : line);
}

void progress_show(struct progress *progress, double fraction, const sph_state *state) {
    double now = seconds_now();
    bool first = progress->terminal && progress->width == 0;
    double interval = progress->terminal ? TERMINAL_INTERVAL : LOG_INTERVAL;
    if (fraction <= 0 || (!first && now - progress->shown < interval))
        return;
    progress->shown = now;
    fraction = fmin(fraction, 1);
    char left[32], words[128];
    spell_duration(left, sizeof left, (now - progress->started) * (1 - fraction) / fraction);
    snprintf(words, sizeof words, "%3.0f%%  t = %#.4g s  %s left", floor(100 * fraction),
             state->time, left);
    if (progress->terminal)
        draw_bar(progress, fraction, words);
    else
        fprintf(stderr, "%s\n", words);
}

void progress_end(const struct progress *progress) {
    /* Two more, for the ^C that the terminal may have echoed. */
    if (progress->width)
        fprintf(stderr, "\r%*s\r", progress->width + 2, "");
}
