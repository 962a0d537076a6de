/* The readings of the gauges, or of the probes. */
#ifndef RIGEL_SPH_INSTRUMENTS_H
#define RIGEL_SPH_INSTRUMENTS_H

#include "curve.h"
#include "folder.h"

#include <sys/types.h>

enum instrument_kind {
    GAUGES,
    PROBES,
    RAW_PROBES /* the same probes, with no limit on their bandwidth */
};

struct instruments {
    enum instrument_kind kind;
    int dimensions;
    const sph_point *places;
    size_t count;

    double time, latest[SPH_MOST_INSTRUMENTS];
    size_t remembered; /* so many of the first keep their history, for the scores */
    struct curve history[SPH_MOST_INSTRUMENTS];

    const struct folder *folder; /* NULL if there is no table */
    int table;
    off_t table_size;
};

void instruments_init(struct instruments *instruments, enum instrument_kind kind,
                      const sph_setup *setup);

/* Starts the CSV file, if there is any instrument. */
bool instruments_open_table(struct instruments *instruments, const struct folder *folder);

/* For a resumed run, once `table_size` is restored. The first checks that the file in the folder
 * `path` still has that many bytes. The second drops the rows after them, and goes on from there.
 */
bool instruments_check_table(const struct instruments *instruments, const char *path);
bool instruments_continue_table(struct instruments *instruments, const struct folder *folder);

bool instruments_record(struct instruments *instruments, double time, const double *values);
bool instruments_close_table(struct instruments *instruments);
void instruments_print_latest(const struct instruments *instruments);
void instruments_free(struct instruments *instruments);

#endif
