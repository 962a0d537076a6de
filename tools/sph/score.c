#include "score.h"

#include <stdarg.h>

static void print_line(const char *label, const char *pattern, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static void print_line(const char *label, const char *pattern, va_list arguments) {
    printf("  %-10s ", label);
    vprintf(pattern, arguments);
    putchar('\n');
}

void report_aim(struct comparison *comparison, enum verdict verdict, const char *pattern, ...) {
    static const char *const labels[] = {
        [MET] = "met", [MISSED] = "missed", [TOO_SHORT] = "too short"};
    comparison->verdicts[verdict]++;
    va_list arguments;
    va_start(arguments, pattern);
    print_line(labels[verdict], pattern, arguments);
    va_end(arguments);
}

void report_figure(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    print_line("", pattern, arguments);
    va_end(arguments);
}

bool comparison_finish(struct comparison *comparison, const struct scoring *scoring) {
    const unsigned *verdicts = comparison->verdicts;
    putchar('\n');
    scoring->report(comparison);
    printf("Aims: %u met, %u missed", verdicts[MET], verdicts[MISSED]);
    if (verdicts[TOO_SHORT])
        printf(", %u not judged because the run is too short", verdicts[TOO_SHORT]);
    putchar('\n');
    bool ok = scoring->plot(comparison);
    putchar('\n');
    return ok;
}

void comparison_free(struct comparison *comparison) {
    for (size_t i = 0; i < COUNT(comparison->measured); i++)
        curve_free(&comparison->measured[i]);
    for (size_t i = 0; i < COUNT(comparison->sampled); i++)
        curve_free(&comparison->sampled[i]);
}
