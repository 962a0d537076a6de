/* All that a run keeps while it goes on. */
#ifndef RIGEL_SPH_STATE_H
#define RIGEL_SPH_STATE_H

#include "options.h"
#include "picture.h"
#include "score.h"

#include <limits.h>
#include <stdatomic.h>

struct run {
    const struct options *options;
    const struct scoring *scoring; /* NULL without --compare */
    bool (*stop_requested)(void);
    sph_simulation *simulation;
    sph_state state; /* a copy, which outlasts the simulation */
    sph_box water[SPH_MOST_BOXES], obstacles[SPH_MOST_BOXES]; /* its snapped boxes */
    double seconds; /* of stepping, with that of the runs which this one continues */
    unsigned next_frame, next_sample;
    struct folder folder;

    bool is_resumed;        /* from a checkpoint */
    bool keeps_files;       /* those of the run that this one continues or repeats */
    double saved_at;        /* by seconds_now: when the last checkpoint began */
    rigel_event saved;      /* its end */
    unsigned frames_synced; /* known to be on disk */

    /* While the simulation exists, these belong to the readers. */
    struct instruments gauges, probes, raw_probes;
    struct comparison comparison;
    struct picture *picture;
    double *frame_times;
    unsigned frames_written;

    /* The first reader that fails leaves its cause here, which is plainer than Rigel's account. */
    atomic_bool cause_claimed, cause_ready;
    char cause[PATH_MAX];
};

#endif
