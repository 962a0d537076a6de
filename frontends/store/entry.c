#include "entry.h"

#include "../common/buffers.h"
#include "reason.h"

#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *name;
    size_t width;
} known_types[] = {
    [RIGEL_UNTYPED] = {"bytes", 1}, [RIGEL_FLOAT] = {"float", 4}, [RIGEL_DOUBLE] = {"double", 8},
    [RIGEL_INT32] = {"int32", 4},   [RIGEL_INT64] = {"int64", 8}, [RIGEL_BYTE] = {"bytes", 1}};

size_t width_of_type(rigel_type type) {
    return known_types[type].width;
}

static rigel_type or_bytes(rigel_type type) {
    return type ? type : RIGEL_BYTE;
}

rigel_status entry_make_plain(struct entry *entry, rigel_buffer shape, rigel_type type) {
    entry->shape = (rigel_buffer){
        NULL, shape.nx, shape.ny, shape.nz, shape.nx, shape.nx * shape.ny, shape.element_size};
    entry->type = or_bytes(type);
    if (!(entry->extents = calloc(1, sizeof *entry->extents)))
        return because_of_memory();
    entry->extent_count = 1;
    entry->extents->bytes = buffer_bytes(shape);
    return RIGEL_OK;
}

rigel_status entry_make_custom(struct entry *entry, size_t descriptor_size, size_t array_count) {
    entry->arrays = calloc(array_count + 1, sizeof *entry->arrays);
    entry->types = calloc(array_count + 1, sizeof *entry->types);
    entry->extents = calloc(array_count + 1, sizeof *entry->extents);
    if (!entry->arrays || !entry->types || !entry->extents)
        return because_of_memory();
    entry->type = RIGEL_BYTE;
    entry->layout = (rigel_layout){.size = sizeof(rigel_layout),
                                   .descriptor_size = descriptor_size,
                                   .arrays = entry->arrays,
                                   .array_count = array_count,
                                   .types = entry->types};
    entry->extent_count = array_count + 1;
    entry->extents->bytes = descriptor_size;
    return RIGEL_OK;
}

/* ---- The program's items --------------------------------------------------------------------- */

static rigel_status take_name(struct entry *entry, const char *fallback, size_t index) {
    const char *name = entry->item.name ? entry->item.name : fallback;
    if (!name || !*name)
        return because(RIGEL_EINVAL, "item %zu has no name", index);
    if (strchr(name, '/') || strcmp(name, ".") == 0)
        return because(RIGEL_EINVAL, "HDF5 would take the name \"%s\" for a path; give another",
                       name);
    return (entry->name = strdup(name)) ? RIGEL_OK : because_of_memory();
}

static rigel_status describe_values(struct entry *entry, size_t index) {
    const rigel_item *item = &entry->item;
    rigel_status status = take_name(entry, NULL, index);
    if (status)
        return status;
    if (!item->ptr)
        return because(RIGEL_EINVAL, "\"%s\" has neither a handle nor a `ptr`", entry->name);
    if ((unsigned)item->type >= COUNT_OF(known_types))
        return because(RIGEL_EINVAL, "the type of \"%s\" is no rigel_type", entry->name);
    size_t width = width_of_type(item->type);
    if (item->bytes % width != 0)
        return because(RIGEL_EINVAL, "\"%s\" has %zu bytes, and each %s takes %zu", entry->name,
                       item->bytes, known_types[item->type].name, width);
    return entry_make_plain(
        entry, (rigel_buffer){.nx = item->bytes / width, .ny = 1, .nz = 1, .element_size = width},
        item->type);
}

static rigel_status describe_handle(struct entry *entry, size_t index) {
    rigel_handle_info info;
    rigel_status status = rigel_get_handle(entry->item.handle, &info);
    if (status)
        return because(status, "item %zu: %s", index, rigel_error_message());
    if ((status = take_name(entry, info.name, index)))
        return status;
    if (entry->item.ptr || entry->item.bytes || entry->item.type)
        return because(RIGEL_EINVAL,
                       "\"%s\" has a handle, so it takes no `ptr`, `bytes` or `type`; "
                       "rigel_set_type gives a handle its type",
                       entry->name);
    if (info.managed)
        return because(RIGEL_EINVAL, "only the front end that manages \"%s\" knows its layout",
                       entry->name);
    const rigel_layout *layout = info.layout;
    if (!layout)
        return entry_make_plain(entry, info.shape, info.type);
    if ((status = entry_make_custom(entry, layout->descriptor_size, layout->array_count)))
        return status;
    entry->layout.used = layout->used;
    for (size_t i = 0; i < layout->array_count; i++) {
        entry->arrays[i] = layout->arrays[i];
        entry->types[i] = or_bytes(layout->types ? layout->types[i] : RIGEL_UNTYPED);
    }
    return RIGEL_OK;
}

rigel_status entries_from_items(struct entries *entries, const rigel_item *items, size_t count,
                                size_t item_size) {
    *entries = (struct entries){0};
    if (!items || !count)
        return because(RIGEL_EINVAL, "there are no items; give both `items` and their `count`");
    if (!(entries->at = calloc(count, sizeof *entries->at)))
        return because_of_memory();
    entries->count = count;
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = &entries->at[i];
        memcpy(&entry->item, (const char *)items + i * item_size, MIN(item_size, sizeof *items));
        rigel_status status =
            entry_has_handle(entry) ? describe_handle(entry, i) : describe_values(entry, i);
        if (status)
            return status;
    }
    entries_sort(entries);
    for (size_t i = 1; i < count; i++)
        if (strcmp(entries->at[i - 1].name, entries->at[i].name) == 0)
            return because(RIGEL_EINVAL, "two items have the name \"%s\"", entries->at[i].name);
    return RIGEL_OK;
}

/* ---- Lists of entries ------------------------------------------------------------------------ */

static int compare_with_name(const void *name, const void *entry) {
    return strcmp(name, ((const struct entry *)entry)->name);
}

static int compare_names(const void *a, const void *b) {
    return compare_with_name(((const struct entry *)a)->name, b);
}

void entries_sort(struct entries *entries) {
    qsort(entries->at, entries->count, sizeof *entries->at, compare_names);
}

const struct entry *entries_find(const struct entries *entries, const char *name) {
    return bsearch(name, entries->at, entries->count, sizeof *entries->at, compare_with_name);
}

void entries_free(struct entries *entries) {
    for (size_t i = 0; i < entries->count; i++) {
        struct entry *entry = &entries->at[i];
        for (size_t k = 0; k < entry->extent_count; k++)
            free(entry->extents[k].tail);
        free(entry->extents);
        free(entry->arrays);
        free(entry->types);
        free(entry->name);
    }
    free(entries->at);
    *entries = (struct entries){0};
}

/* ---- Comparing ------------------------------------------------------------------------------- */

struct words {
    char text[192];
};

/* All that must match about an extent of the entry. Comparing these words is the whole check, so
 * the message always shows the difference. */
static struct words spell(const struct entry *entry, size_t extent) {
    struct words words;
    const rigel_buffer *shape = &entry->shape;
    if (!entry_is_custom(entry))
        snprintf(words.text, sizeof words.text, "%zu x %zu x %zu elements of size %zu (%s)",
                 shape->nx, shape->ny, shape->nz, shape->element_size,
                 known_types[entry->type].name);
    else if (extent == 0)
        snprintf(words.text, sizeof words.text, "a descriptor of %zu bytes with %zu arrays",
                 entry->layout.descriptor_size, entry->layout.array_count);
    else
        snprintf(words.text, sizeof words.text,
                 "array %zu (%s) at offset %zu with a capacity of %zu bytes", extent - 1,
                 known_types[entry->types[extent - 1]].name, entry->arrays[extent - 1].offset,
                 entry->arrays[extent - 1].capacity);
    return words;
}

rigel_status entry_compare(const struct entry *saved, const struct entry *wanted) {
    for (size_t i = 0; i < saved->extent_count; i++) {
        struct words theirs = spell(saved, i), ours = spell(wanted, i);
        if (strcmp(theirs.text, ours.text) != 0)
            return because(RIGEL_EINVAL, "\"%s\" has %s in the file, but %s in the program",
                           saved->name, theirs.text, ours.text);
    }
    return RIGEL_OK;
}
