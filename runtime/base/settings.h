/* The settings in force, from the environment, the program's config or the defaults, in that order
 * of precedence. settings_load writes them at init. They are then read-only until settings_free, so
 * any thread may read them without a lock. */
#ifndef RIGEL_BASE_SETTINGS_H
#define RIGEL_BASE_SETTINGS_H

#include "base/task_choice.h"

#include <rigel.h>

enum check {
    CHECK_SYNC = 1 << 0,
    CHECK_GUARD = 1 << 1,
    CHECK_UNWRITTEN = 1 << 2,
    CHECK_READONLY = 1 << 3,
    CHECK_NAN = 1 << 4,
    CHECK_CROSS = 1 << 5,
    CHECK_SERIAL = 1 << 6,
    CHECK_HOLDS = 1 << 7,
    CHECK_DATA = CHECK_GUARD | CHECK_UNWRITTEN | CHECK_READONLY | CHECK_NAN | CHECK_CROSS
};

/* One entry of RIGEL_SIM. The injected failures count from 1; 0 is never. */
struct sim_spec {
    int capability;
    size_t memory;
    int cuda_driver;     /* 12040 for 12.4; 0 takes any PTX */
    nanos delay, jitter; /* added to each task and copy */
    int fault_at;        /* this task faults the device */
    int refuse_at;       /* this task's launch is refused */
    int fail_at;         /* this driver operation fails */
    enum {
        PEER_GOOD,
        PEER_NONE,
        PEER_CORRUPT
    } peer; /* how direct copies from another device behave */
};

enum {
    AUTOMATIC = -1
};

struct settings {
    int cpu_workers; /* or AUTOMATIC */
    int cuda_count;  /* or AUTOMATIC */
    int *cuda_devices;
    int cuda_device_count; /* 0 without a list */
    int streams;           /* for each device */
    size_t cuda_memory;    /* 0 without a limit */
    size_t host_memory;    /* 0 to follow the cgroup, and SIZE_MAX without a limit */
    char *spill_dir;       /* or NULL */
    struct sim_spec *sims;
    int sim_count;
    bool eager; /* RIGEL_SCHED */
    bool bind_cores;
    bool stats;
    char *trace, *graph; /* file names with their placeholders, or NULL */
    int window;
    nanos stall_time;   /* 0 is off */
    nanos task_timeout; /* 0 is off */
    int dump_signal;
    unsigned checks;        /* bits of enum check */
    double cross_tolerance; /* negative for each type's default */
    struct task_choices save_task;
    char *run_task; /* a file name, or NULL */
};

extern struct settings settings;

/* Also sets the log level, and warns of RIGEL_* names that mean nothing. */
rigel_status settings_load(const rigel_config *config);
void settings_free(void);
/* Lists the fields of a later config that would have changed a setting. */
void settings_list_differences(const rigel_config *config, struct text *text);

/* Gives one setting's name, its value and where that came from. False if `index` is out of
 * range. */
bool settings_describe(int index, const char **name, const char **value, const char **source);

#endif
