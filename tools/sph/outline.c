#include "outline.h"

#include <stdlib.h>

/* A particle belongs to the body if it has so much company within so many spacings. The front may
 * be a single layer; at the wall, a single layer is a film that the falling water left behind. */
#define FRONT_REACH 3.5
#define FRONT_COMPANY 3
#define WALL_REACH 2.3
#define WALL_COMPANY 5
#define WALL_STRIP 4.0

struct spot {
    double along, across;
};

static int farthest_first(const void *a, const void *b) {
    double first = ((const struct spot *)a)->along, second = ((const struct spot *)b)->along;
    return (first < second) - (first > second);
}

static bool has_company(const struct spot *spots, size_t count, size_t index, double reach,
                        int company) {
    struct spot spot = spots[index];
    size_t first = index;
    while (first > 0 && spots[first - 1].along <= spot.along + reach)
        first--;
    for (size_t i = first; i < count && spots[i].along >= spot.along - reach && company > 0; i++) {
        double along = spots[i].along - spot.along, across = spots[i].across - spot.across;
        company -= i != index && along * along + across * across <= reach * reach;
    }
    return company == 0;
}

/* A particle stands for the water up to half a spacing from it. */
static double edge(struct spot *spots, size_t count, double dp, double reach, int company) {
    qsort(spots, count, sizeof *spots, farthest_first);
    for (size_t i = 0; i < count; i++)
        if (has_company(spots, count, i, reach * dp, company))
            return spots[i].along + dp / 2;
    return 0;
}

bool find_outline(const sph_particle *fluid, size_t count, double dp, struct outline *outline) {
    struct spot *spots = calloc(count + 1, sizeof *spots);
    if (!spots)
        return FAIL("out of memory for finding the front of %zu particles", count);
    for (size_t i = 0; i < count; i++)
        spots[i] = (struct spot){fluid[i].position.x, fluid[i].position.z};
    outline->front = edge(spots, count, dp, FRONT_REACH, FRONT_COMPANY);

    size_t near_wall = 0;
    for (size_t i = 0; i < count; i++)
        if (fluid[i].position.x < WALL_STRIP * dp)
            spots[near_wall++] = (struct spot){fluid[i].position.z, fluid[i].position.x};
    outline->height = edge(spots, near_wall, dp, WALL_REACH, WALL_COMPANY);
    free(spots);
    return true;
}
