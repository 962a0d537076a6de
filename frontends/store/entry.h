/* What is known of an item apart from its contents, whether it is in the program or in a file. */
#ifndef RIGEL_STORE_ENTRY_H
#define RIGEL_STORE_ENTRY_H

#include <rigel/store.h>

/* Consecutive bytes of the file, which are one dataset. */
struct extent {
    uint64_t offset;
    size_t bytes;
    uint32_t crc; /* while saving: of the bytes written so far */
    char *tail;   /* while saving: a copy of the last bytes, which are still to be written */
    size_t tail_bytes;
};

/* It owns all that it points to, except `item.ptr`. A type is never RIGEL_UNTYPED here. */
struct entry {
    char *name;
    rigel_item item; /* as the program gave it; zero for an entry of a file */
    rigel_buffer shape;
    rigel_type type;

    rigel_layout layout; /* zero unless the data is custom; it points to the next two */
    rigel_array *arrays;
    rigel_type *types;

    /* One for plain data. Custom data has its descriptor first, and then each array. */
    struct extent *extents;
    size_t extent_count;
};

struct entries {
    struct entry *at;
    size_t count;
};

static inline bool entry_is_custom(const struct entry *entry) {
    return entry->layout.descriptor_size > 0;
}

static inline bool entry_has_handle(const struct entry *entry) {
    return entry->item.handle.index || entry->item.handle.generation;
}

size_t width_of_type(rigel_type type);

/* Each gives a zeroed entry its extents. The second leaves the arrays and their types to fill. */
rigel_status entry_make_plain(struct entry *entry, rigel_buffer shape, rigel_type type);
rigel_status entry_make_custom(struct entry *entry, size_t descriptor_size, size_t array_count);

/* Checks and describes the program's items, sorted by name. Free them even after a failure. */
rigel_status entries_from_items(struct entries *entries, const rigel_item *items, size_t count,
                                size_t item_size);

void entries_sort(struct entries *entries);

/* Among sorted entries; NULL if there is none of that name. */
const struct entry *entries_find(const struct entries *entries, const char *name);

/* Whether what was `saved` can be restored into `wanted`; if not, the reason says how they differ.
 */
rigel_status entry_compare(const struct entry *saved, const struct entry *wanted);

void entries_free(struct entries *entries);

#endif
