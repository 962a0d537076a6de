/* Turns a starpu_conf and the STARPU_* variables into a rigel_config. Rigel then lets its own
 * RIGEL_* variables override that. It runs on the thread that calls starpu_init, and has no
 * state. */
#ifndef RIGEL_STARPU_SETTINGS_H
#define RIGEL_STARPU_SETTINGS_H

#include "base/layer.h"

struct settings {
    rigel_config rigel;                  /* it points into the arrays below */
    int reserved_cpus;                   /* to take from the default number of workers */
    const char *scheduler, *swap_folder; /* or NULL */
    starpu_ssize_t swap_bytes;           /* negative without a limit */
    bool is_profiling;
    int bindid_count; /* 0 leaves the workers unpinned */
    unsigned bindids[STARPU_NMAXWORKERS];
    char cuda_devices[256];
    char trace[PATH_MAX];
};

/* Gives 0, or -EINVAL and a report. */
int settings_read(call_site site, const struct starpu_conf *conf, struct settings *settings);

#endif
