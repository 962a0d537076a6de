/* Tables of measurements, in CSV as people and spreadsheets save it. */
#ifndef RIGEL_SPH_MEASUREMENTS_H
#define RIGEL_SPH_MEASUREMENTS_H

#include "curve.h"

struct measurements {
    const char *file;
    const char *const *columns; /* their names, the time's first */
    size_t column_count;
    double least, most; /* a value beyond these is damaged, or in another unit */
};

/* Fills a curve for each column after the time. A failure names the file and the line. */
bool read_measurements(const char *folder, const struct measurements *measurements,
                       struct curve *curves);

#endif
