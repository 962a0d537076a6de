/* What the data checks look for, in host images of one operand. There is no state here, so any
 * thread may call these. Each function that finds something returns RIGEL_ECHECK, with a message
 * that goes on from the task's name. */
#ifndef RIGEL_CHECKS_FINDINGS_H
#define RIGEL_CHECKS_FINDINGS_H

#include "data/handle.h"

enum {
    GUARD_BYTE = 0xa7 /* fills an image's margins and gaps */
};

/* A copy of an operand with the margins and gaps around it. */
struct image {
    unsigned char *bytes;
    size_t size;
    rigel_buffer data; /* within `bytes` */
};

/* An operand, or one array of a custom layout. */
struct watched {
    struct phrase label;
    rigel_type type;
    double tolerance; /* absolute */
};

/* Fills the elements with one of two patterns that no body is likely to write. */
void image_fill_unwritten(const struct image *image, int round);

rigel_status find_guard_damage(const struct watched *watched, const struct image *after);
rigel_status find_change(const struct watched *watched, const struct image *before,
                         const struct image *after);

/* Finds elements that kept the first pattern in `first` and, unless it is NULL, the second pattern
 * in `second`. */
rigel_status find_unwritten(const struct watched *watched, const struct image *first,
                            const struct image *second);

/* Finds NaNs that were not in `before`, which may be NULL. */
rigel_status find_new_nan(const struct watched *watched, const struct image *before,
                          const struct image *after);

rigel_status find_disagreement(const struct watched *watched, const struct image *cpu,
                               const struct image *device);

#endif
