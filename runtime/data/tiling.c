#include "data/tiling.h"

#include "base/box_tree.h"

#include <stdlib.h>
#include <string.h>

/* The addresses of an array, in a form that is the same however its axes are counted. */
struct pattern {
    size_t run; /* bytes */
    size_t counts[2], pitches[2];
};

static struct pattern pattern_of(size_t run, const size_t counts[2], const size_t pitches[2]) {
    struct pattern pattern = {.run = run};
    for (int axis = 0, used = 0; axis < 2; axis++) {
        if (counts[axis] == 1)
            continue;
        if (used == 0 && pitches[axis] == pattern.run) {
            pattern.run *= counts[axis];
        } else if (used == 1 && pitches[axis] == pattern.counts[0] * pattern.pitches[0]) {
            pattern.counts[0] *= counts[axis];
        } else {
            pattern.counts[used] = counts[axis];
            pattern.pitches[used++] = pitches[axis];
        }
    }
    return pattern;
}

/* Finds the box between the piece's first and last bytes, and says whether it is just that. */
static bool locate(const rigel_buffer *piece, const rigel_buffer *base, struct box *box) {
    size_t pitches[] = {base->ldy * base->element_size, base->ldz * base->element_size};
    if (shape_bytes(piece) == 0) {
        *box = (struct box){0};
        return true;
    }
    if ((uintptr_t)piece->ptr < (uintptr_t)base->ptr || shape_bytes(base) == 0)
        return false;
    size_t first = (uintptr_t)piece->ptr - (uintptr_t)base->ptr,
           last = shape_end(piece) - 1 - (uintptr_t)base->ptr;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        size_t pitch = axis ? pitches[axis - 1] : 1;
        box->low[axis] = first / pitch;
        box->high[axis] = last / pitch + 1;
        first %= pitch;
        last %= pitch;
        if (box->low[axis] >= box->high[axis])
            return false;
    }
    struct pattern found = pattern_of(box_length(box, 0),
                                      (size_t[]){box_length(box, 1), box_length(box, 2)}, pitches),
                   given =
                       pattern_of(piece->nx * piece->element_size, (size_t[]){piece->ny, piece->nz},
                                  (size_t[]){piece->ldy * piece->element_size,
                                             piece->ldz * piece->element_size});
    return memcmp(&found, &given, sizeof found) == 0;
}

bool tiling_locate(const struct handle *whole, struct handle *const *pieces, size_t count) {
    const struct handle *base = handle_base(whole);
    struct box all = handle_box(whole);
    struct box_node *nodes = calloc(count, sizeof *nodes), *tree = NULL;
    size_t covered = 0, i = 0;
    for (; nodes && !handle_custom(base) && i < count; i++) {
        const struct handle *piece = pieces[i];
        struct box *box = &nodes[i].box;
        if (handle_custom(piece) || !locate(&piece->host, &base->host, box) ||
            (box_volume(box) && !box_covers(&all, box)) ||
            box_tree_find(tree, (struct box_query){.box = box}))
            break;
        if (box_volume(box))
            box_tree_insert(&tree, &nodes[i]);
        covered += box_volume(box);
        piece->traits->box = *box;
    }
    free(nodes);
    return i == count && covered == box_volume(&all);
}
