/* What `rigel timeline` keeps of the traces that it reads. docs/tracing.md describes the format. */
#ifndef RIGEL_TOOLS_TRACES_H
#define RIGEL_TOOLS_TRACES_H

#include "table.h"

enum category {
    CATEGORY_TASK,
    CATEGORY_LAUNCH,
    CATEGORY_COPY,
    CATEGORY_WAIT,
    CATEGORY_HOLD,
    CATEGORY_OCCUPIED, /* a worker is busy with a task whose own slice is on another lane */
    CATEGORY_OTHER,
    CATEGORY_COUNT
};

enum outcome {
    OUTCOME_OK,
    OUTCOME_SKIPPED,
    OUTCOME_FAILED,
    OUTCOME_UNFINISHED
};

struct slice {
    int64_t begin, end; /* nanoseconds; an unfinished one ends with its process */
    size_t next;        /* the index after those of the slices that are nested in it */
    uint32_t name;
    uint8_t category, outcome;
};

struct lane {
    uint32_t name;
    size_t process;
    LIST_OF(struct slice) slices; /* by their begins */
    LIST_OF(size_t) open;
};

struct process {
    uint32_t name;
    uint64_t pid;
    int64_t last;
};

/* Starts zeroed. */
struct traces {
    LIST_OF(struct process) processes;
    LIST_OF(struct lane) lanes; /* those of a process are together */
    LIST_OF(char *) names;      /* any bytes but zero; each is there once */
    struct table name_numbers;
    int64_t first, last; /* 0 without slices */
};

enum reading {
    READ_WHOLE,
    READ_PART, /* up to some damage */
    READ_NOTHING
};

/* Adds a file. Unless that is whole, it says on stderr what is wrong. */
enum reading traces_read(struct traces *traces, const char *path);

/* Whether a file is there that starts as a trace does. */
bool is_trace(const char *path);

void traces_free(struct traces *traces);

#endif
