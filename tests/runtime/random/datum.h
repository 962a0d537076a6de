/* The data of the recursive programs, as one body sees it. Each program runs twice through the same
 * code: first as plain calls, and then as tasks. Only the second run has handles. */
#ifndef RIGEL_TESTS_DATUM_H
#define RIGEL_TESTS_DATUM_H

#include "support/harness.h"

enum {
    DATUM_ROOM = 6 * 5 * 3,
    MOST_PIECES = 6
};

/* What may be done to a datum, so that the result does not depend on the order of the tasks. */
enum allowance {
    MAY_READ,
    MAY_REDUCE, /* and only through this very handle */
    MAY_ADD,    /* by reductions and commuting writes */
    MAY_DO_ALL
};

struct datum {
    rigel_handle handle;
    rigel_buffer buffer;
    enum allowance rights;
    bool is_hidden; /* Rigel has allocated it, so the body has no buffer */
    bool is_halo;
    uint64_t array;        /* the same for all that lie in one array */
    size_t origin[3];      /* in that array */
    const struct cut *cut; /* that was made beforehand, or NULL */
};

/* A view. The origins of its pieces and halos count from that of the whole. */
struct cut {
    size_t count;
    struct datum pieces[MOST_PIECES], halos[MOST_PIECES];
};

/* A new array of a random shape, with DATUM_ROOM numbers at `memory`. */
struct datum datum_register(uint32_t *memory, bool is_hidden, bool is_real, uint64_t *random);

/* A handle of its own for a random block of the whole's buffer. */
struct datum datum_register_part(const struct datum *whole, bool is_real, uint64_t *random);

void datum_cut(const struct datum *whole, struct cut *cut, bool is_real, uint64_t *random);

/* A piece or a halo of that view of the whole. */
struct datum datum_pick_piece(const struct datum *whole, const struct cut *cut, uint64_t *random);

bool data_overlap(const struct datum *one, const struct datum *two);

#endif
