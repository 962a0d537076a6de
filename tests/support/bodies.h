/* Bodies for custom layouts and late failures, written once for the CPU and the GPU. */
#ifndef RIGEL_TESTS_BODIES_H
#define RIGEL_TESTS_BODIES_H

#include "arithmetic.h"

enum {
    BAG_ROOM = 1000
};

/* A custom layout. A kernel counts the items, and the host counts the tags. */
struct bag {
    uint32_t *item_count;
    size_t tag_count;
    uint32_t *items, *tags;
};

/* The argument of `resize`, which changes what it keeps and makes up the rest. */
struct sizes {
    uint32_t items, tags;
    uint32_t keeps; /* 0 for a pure write */
};

/* The caller then sets `tag_count`. A size above the room is claimed, but not written. */
EVERYWHERE void bag_resize(struct bag bag, struct sizes sizes) {
    size_t items = sizes.keeps ? *bag.item_count : 0, tags = sizes.keeps ? bag.tag_count : 0;
    for (size_t i = 0; i < sizes.items && i < BAG_ROOM; i++)
        bag.items[i] = scramble(i < items ? bag.items[i] : sizes.tags, 1, i);
    for (size_t i = 0; i < sizes.tags && i < BAG_ROOM; i++)
        bag.tags[i] = scramble(i < tags ? bag.tags[i] : sizes.items, 2, i);
    *bag.item_count = sizes.items;
}

EVERYWHERE uint32_t bag_digest(struct bag bag) {
    uint32_t digest = 0;
    for (size_t i = 0; i < *bag.item_count; i++)
        digest += scramble(bag.items[i], 1, i);
    for (size_t i = 0; i < bag.tag_count; i++)
        digest += scramble(bag.tags[i], 2, i);
    return digest;
}

/* The argument of `report`, which sets its late status once `*go` is set. */
struct verdict {
    int status;
    const int *go; /* from rigel_alloc; NULL not to wait */
};

#if defined(HAVE_CUDA) && !defined(__CUDACC__)
extern const rigel_cuda_body resize_cuda, digest_cuda, report_cuda;
#define ON_GPU(body) &(body)
#else
#define ON_GPU(body) NULL
#endif

#endif
