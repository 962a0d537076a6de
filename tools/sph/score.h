/* --compare: a built-in case against measurements. */
#ifndef RIGEL_SPH_SCORE_H
#define RIGEL_SPH_SCORE_H

#include "instruments.h"

#define MOST_SCORED_CURVES 12

struct comparison {
    const sph_setup *setup; /* the case's own, with the spacing of the run */
    struct curve measured[MOST_SCORED_CURVES];
    struct curve sampled[2]; /* from snapshots */

    /* Snapshots are taken so often until that time, if at all, and once more at the end. */
    double sample_interval, sample_until;

    /* These are for the report. */
    const sph_state *state;
    const struct curve *levels, *pressures;
    const struct folder *folder;
    unsigned verdicts[3];
};

struct scoring {
    bool uses_instruments;
    /* Before the run: reads and checks the measurements, and says when to sample. */
    bool (*prepare)(struct comparison *comparison, const char *folder);
    bool (*sample)(struct comparison *comparison, const sph_snapshot *snapshot); /* may be NULL */
    void (*report)(struct comparison *comparison);
    bool (*plot)(const struct comparison *comparison);
};

extern const struct scoring column_scoring, spheric2_scoring, still_scoring;

enum verdict {
    MET,
    MISSED,
    TOO_SHORT
};

/* One line of the report: an aim with its figure, or a figure that is not judged. */
void report_aim(struct comparison *comparison, enum verdict verdict, const char *pattern, ...)
    __attribute__((format(printf, 3, 4)));
void report_figure(const char *pattern, ...) __attribute__((format(printf, 1, 2)));

/* Prints the scores and writes the plots. */
bool comparison_finish(struct comparison *comparison, const struct scoring *scoring);
void comparison_free(struct comparison *comparison);

#endif
