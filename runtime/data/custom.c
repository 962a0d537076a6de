#include "data/custom.h"

#include "base/sized.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ARRAYS = 1024,
    LARGEST_DESCRIPTOR = 1 << 20
};

static size_t aligned(size_t bytes) {
    return (bytes + ARRAY_ALIGNMENT - 1) / ARRAY_ALIGNMENT * ARRAY_ALIGNMENT;
}

char *custom_array(const void *descriptor, const rigel_array *array) {
    char *ptr;
    memcpy(&ptr, (const char *)descriptor + array->offset, sizeof ptr);
    return ptr;
}

void custom_set_array(void *descriptor, const rigel_array *array, const char *ptr) {
    memcpy((char *)descriptor + array->offset, &ptr, sizeof ptr);
}

void custom_lay_out(const rigel_layout *layout, void *descriptor, const char *memory) {
    for (size_t i = 0; i < layout->array_count; i++) {
        custom_set_array(descriptor, &layout->arrays[i], memory);
        memory += aligned(layout->arrays[i].capacity);
    }
}

static rigel_status validate(const rigel_layout *layout, const void *descriptor, size_t *bytes,
                             size_t *present) {
    if (layout->descriptor_size < sizeof(void *) || layout->descriptor_size > LARGEST_DESCRIPTOR)
        return fail(RIGEL_EINVAL,
                    "the descriptor's size is %zu; it must hold a pointer, and the limit is %d",
                    layout->descriptor_size, LARGEST_DESCRIPTOR);
    if (!layout->arrays || layout->array_count == 0 || layout->array_count > MOST_ARRAYS)
        return fail(RIGEL_EINVAL, "a layout needs 1 to %d arrays", MOST_ARRAYS);
    for (size_t i = 0; i < layout->array_count; i++) {
        const rigel_array *array = &layout->arrays[i];
        if (array->offset > layout->descriptor_size - sizeof(void *) ||
            array->offset % sizeof(void *))
            return fail(RIGEL_EINVAL, "arrays[%zu]: no pointer of the descriptor is at offset %zu",
                        i, array->offset);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (layout->arrays[earlier].offset == array->offset)
                return fail(RIGEL_EINVAL, "arrays[%zu] and arrays[%zu] have the same pointer",
                            earlier, i);
        if (array->capacity > PTRDIFF_MAX / 2 / MOST_ARRAYS)
            return fail(RIGEL_EINVAL, "arrays[%zu]: the capacity overflows", i);
        if (layout->types && ((unsigned)layout->types[i] > RIGEL_BYTE ||
                              array->capacity % type_width(layout->types[i])))
            return fail(RIGEL_EINVAL, "types[%zu] is no rigel_type that its array can be made of",
                        i);
        *bytes += aligned(array->capacity);
        *present += custom_array(descriptor, array) != NULL;
    }
    if (*present != 0 && *present != layout->array_count)
        return fail(RIGEL_EINVAL, "%zu of the descriptor's %zu pointers are set; set all or none",
                    *present, layout->array_count);
    return RIGEL_OK;
}

rigel_status custom_new(const rigel_layout *layout, const void *descriptor, struct custom **made,
                        void **own_host) {
    size_t bytes = 0, present = 0;
    rigel_status status = validate(layout, descriptor, &bytes, &present);
    if (status)
        return status;
    size_t stride = aligned(layout->descriptor_size);
    size_t head = aligned(sizeof(struct custom) +
                          layout->array_count * (sizeof(rigel_array) + sizeof(rigel_type)));
    struct custom *custom =
        aligned_alloc(ARRAY_ALIGNMENT, head + (1 + (size_t)devices.count) * stride);
    char *host = present ? NULL : aligned_alloc(ARRAY_ALIGNMENT, stride);
    if (!custom || (!present && !host)) {
        free(custom);
        free(host);
        return fail(RIGEL_ENOMEM, "out of host memory for a layout");
    }
    *custom = (struct custom){
        .layout = *layout, .bytes = bytes, .stride = stride, .descriptors = (char *)custom + head};
    custom->layout.arrays =
        memcpy(custom + 1, layout->arrays, layout->array_count * sizeof(rigel_array));
    if (layout->types)
        custom->layout.types = memcpy((rigel_array *)(custom + 1) + layout->array_count,
                                      layout->types, layout->array_count * sizeof(rigel_type));
    memcpy(custom->descriptors, descriptor, layout->descriptor_size);
    if (host)
        memcpy(host, descriptor, layout->descriptor_size);
    *made = custom;
    *own_host = host;
    return RIGEL_OK;
}

rigel_status custom_new_managed(const rigel_managed *given, size_t size, struct custom **made,
                                rigel_buffer *shape) {
    rigel_managed managed;
    rigel_status status = SIZED_READ(rigel_managed, &managed, given, size);
    if (status)
        return status;
    if (!managed.arg || !managed.copy || managed.block_bytes > PTRDIFF_MAX)
        return fail(RIGEL_EINVAL,
                    "a managed layout needs `arg`, `copy` and a size that does not overflow");
    if (managed.has_host_block && managed.has_contents)
        return fail(RIGEL_EINVAL, "a block on the host is new, so it cannot have contents");
    if (!(*made = malloc(sizeof **made)))
        return fail(RIGEL_ENOMEM, "out of host memory for a layout");
    **made = (struct custom){.managed = managed, .bytes = managed.block_bytes};
    *shape = shape_of_vector(managed.arg, 1, 1);
    return RIGEL_OK;
}

void custom_copy_fields(const rigel_layout *layout, void *to, const void *from) {
    char *own[MOST_ARRAYS];
    for (size_t i = 0; i < layout->array_count; i++)
        own[i] = custom_array(to, &layout->arrays[i]);
    memcpy(to, from, layout->descriptor_size);
    for (size_t i = 0; i < layout->array_count; i++)
        custom_set_array(to, &layout->arrays[i], own[i]);
}
