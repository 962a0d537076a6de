/* The data of the random programs, each with the sequential model that it must equal. */
#ifndef RIGEL_TESTS_MODEL_H
#define RIGEL_TESTS_MODEL_H

#include "support/codelets.h"

enum {
    ITEM_ROOM = 7 * 6 * 3,
    MOST_PARTS = 32
};

/* A whole or a piece. */
struct part {
    struct item *item; /* NULL if this place is free */
    struct part *whole;
    unsigned view; /* the same for the pieces of one partition */
    rigel_handle handle;
    rigel_buffer model;
    bool has_contents;
    bool is_partly_filled;
    bool is_halo; /* of the piece `whole` */
};

struct item {
    struct part parts[MOST_PARTS]; /* the first is the registered handle */
    unsigned views_made;
    bool has_buffer;
    bool is_filled[ITEM_ROOM];
    uint32_t memory[ITEM_ROOM], model_memory[ITEM_ROOM];
};

struct use {
    struct part *part;
    rigel_mode mode;
};

/* A task of `blend`. */
struct operation {
    uint32_t salt;
    size_t count;
    struct use uses[MIX_MOST];
};

void item_register(struct item *item, bool has_buffer, uint64_t *random);

/* Once the handle has ended. */
bool item_buffer_is_right(const struct item *item);

struct part *item_pick_part(struct item *item, uint64_t *random);

/* Adds a view of a random grid, if the item has room for the pieces. */
void part_cut(struct part *whole, uint64_t *random);

/* Gives a piece a halo of random widths, if the item has room. */
void part_add_halo(struct part *piece, uint64_t *random);

void part_end_view(struct part *piece);

/* Notes a write or a discard, and what follows for the rest of the item. */
void part_set_contents(struct part *part, bool has_contents);

/* Whether one task may have both. */
bool uses_agree(struct use a, struct use b);

struct mix operation_argument(const struct operation *operation);
void operation_apply(const struct operation *operation);

#endif
