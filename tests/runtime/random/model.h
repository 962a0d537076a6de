/* The data of the random programs, each with the sequential model that it must equal. */
#ifndef RIGEL_TESTS_MODEL_H
#define RIGEL_TESTS_MODEL_H

#include "support/codelets.h"

enum {
    ITEM_ROOM = 7 * 6 * 3,
    MOST_PARTS = 32
};

/* What the model knows of a task's outcome, or of the poison on a cell. Where that is in doubt, the
 * model has the value that there is if nothing fails. */
enum fate {
    SUCCEEDS,
    MAY_FAIL,
    FAILS
};

static inline enum fate worse(enum fate one, enum fate two) {
    return one > two ? one : two;
}

/* A whole or a piece. */
struct part {
    struct item *item; /* NULL if this place is free */
    struct part *whole;
    unsigned view; /* the same for the pieces of one partition */
    rigel_handle handle;
    rigel_buffer model;
    bool has_contents;
    bool is_partly_filled;
    bool is_halo;   /* of the piece `whole` */
    bool is_opaque; /* its view leaves a gap, or it lies in a piece of such a view */
};

struct item {
    struct part parts[MOST_PARTS]; /* the first is the registered handle */
    unsigned views_made;
    bool has_buffer;
    unsigned file; /* the number of the file that stands for that buffer, or 0 */
    /* It may get a second handle over its memory, and views that leave a gap. Their contents and
     * poison do not go by cells, so it is never discarded, and its fate is `least_fate` at best. */
    bool is_tangled;
    enum fate least_fate;
    struct part *twin; /* that second handle, or NULL */
    bool is_filled[ITEM_ROOM];
    enum fate fates[ITEM_ROOM]; /* a cell that is not filled SUCCEEDS */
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
    enum fate fate; /* apart from what its salt and its operands make of it */
};

/* While this is set, most items with a buffer lie in a file there instead. */
extern const char *item_folder;

void item_register(struct item *item, bool has_buffer, uint64_t *random);

/* Once the handle has ended. Only cells that are at least that sure to be good are compared. */
bool item_buffer_is_right(const struct item *item, enum fate worst);

struct part *item_pick_part(struct item *item, uint64_t *random);

/* Adds a view of a random grid, if the item has room for the pieces. */
void part_cut(struct part *whole, uint64_t *random);

/* Gives a piece a halo of random widths, if the item has room. */
void part_add_halo(struct part *piece, uint64_t *random);

/* Registers the cells of a part again, if its item is tangled and has no twin yet. */
void part_add_twin(struct part *part);

void part_end_view(struct part *piece);
void item_forget_twin(struct item *item);

/* Notes a write or a discard, and what follows for the rest of the item. */
void part_set_contents(struct part *part, bool has_contents);

/* The fate of a read. */
enum fate part_fate(const struct part *part);

/* Whether one task may have both. */
bool uses_agree(struct use a, struct use b);

struct mix operation_argument(const struct operation *operation);
/* Runs the task on the model, and returns its fate. */
enum fate operation_apply(const struct operation *operation);

#endif
