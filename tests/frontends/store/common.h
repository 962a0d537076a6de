/* What the tests of checkpoints share. */
#ifndef RIGEL_TESTS_STORE_COMMON_H
#define RIGEL_TESTS_STORE_COMMON_H

#include "support/codelets.h"
#include "support/shell.h"

#include <rigel/ext.h>
#include <rigel/store.h>

#define FILE_NAME "run.h5"

/* Enters the scratch folder, and starts two CPU workers. */
void begin(void);

/* `count` numbers that Rigel allocates, which a task sets to `value`. */
rigel_handle filled(const char *name, size_t count, uint32_t value);

/* Each waits, and gives the outcome. The file is FILE_NAME. */
rigel_status save_items(const rigel_item *items, size_t count, size_t memory);
rigel_status restore_items(const rigel_item *items, size_t count);
rigel_status save_one(rigel_handle handle);
rigel_status restore_one(rigel_handle handle);

/* The value that all `count` numbers of that item have in the file. It needs no runtime. */
uint32_t saved_value(const char *name, size_t count);

/* The current folder's entries, each followed by a space. */
const char *listing(void);

/* A custom layout: a list with a count, weights and tags, and two plain fields. */
struct list {
    int32_t *count;
    double *weights;
    int64_t epoch;
    uint8_t *tags;
    int64_t capacity;
};

rigel_handle register_list(const char *name, int64_t capacity);

/* Writes or checks `count` entries: weights of 0.5, 1.5 and so on, and tags from 'a'. */
void write_list(rigel_handle handle, int32_t count, int64_t epoch);
void check_list(rigel_handle handle, int32_t count, int64_t epoch);

#endif
