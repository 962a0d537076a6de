/* A custom layout for tests: a count, and two arrays of which that many elements are in use. */
#ifndef RIGEL_TESTS_MPI_LISTS_H
#define RIGEL_TESTS_MPI_LISTS_H

#include "launch.h"

struct list {
    uint32_t *count;
    uint32_t label; /* a plain field, which travels too */
    uint32_t *values;
    uint32_t capacity;
    uint8_t *marks;
};

static inline size_t list_used(const void *descriptor, size_t array) {
    const struct list *list = descriptor;
    return array == 0 ? sizeof *list->count : *list->count * (array == 1 ? sizeof(uint32_t) : 1);
}

static inline rigel_handle register_list(const char *name, uint32_t capacity) {
    const rigel_array arrays[] = {{offsetof(struct list, count), sizeof(uint32_t)},
                                  {offsetof(struct list, values), capacity * sizeof(uint32_t)},
                                  {offsetof(struct list, marks), capacity}};
    rigel_handle handle;
    must(rigel_register_custom(&handle, name, &(struct list){.capacity = capacity},
                               &(rigel_layout){.descriptor_size = sizeof(struct list),
                                               .arrays = arrays,
                                               .array_count = COUNT(arrays),
                                               .used = list_used}));
    return handle;
}

static inline void list_fill(struct list *list, uint32_t count, uint32_t seed) {
    *list->count = count;
    list->label = seed;
    for (uint32_t i = 0; i < count; i++)
        list->marks[i] = (uint8_t)((list->values[i] = scramble(seed, 0, i)) >> 9);
}

static inline uint32_t list_digest(const struct list *list) {
    uint32_t digest = list->label + *list->count;
    for (uint32_t i = 0; i < *list->count; i++)
        digest += scramble(list->values[i], list->marks[i], i);
    return digest;
}

/* A packing for vectors of numbers, which go backwards after their count. */
static inline int pack_backwards(void *arg, const rigel_buffer *data, void **bytes, size_t *count) {
    (void)arg;
    uint32_t *packed = *bytes = malloc(*count = (data->nx + 1) * sizeof(uint32_t));
    packed[0] = (uint32_t)data->nx;
    for (size_t i = 0; i < data->nx; i++)
        packed[data->nx - i] = *element_of(data, i);
    return 0;
}

static inline int unpack_backwards(void *arg, const rigel_buffer *data, const void *bytes,
                                   size_t count) {
    (void)arg;
    const uint32_t *packed = bytes;
    if (count != (data->nx + 1) * sizeof *packed || packed[0] != data->nx)
        return rigel_fail("the lengths differ");
    for (size_t i = 0; i < data->nx; i++)
        *element_of(data, i) = packed[data->nx - i];
    return 0;
}

#define BACKWARDS (&(rigel_mpi_packing){.pack = pack_backwards, .unpack = unpack_backwards})

#endif
