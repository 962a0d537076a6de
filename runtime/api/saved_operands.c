#include "api/saved_operands.h"

#include "base/status.h"
#include "data/custom.h"

#include <stdlib.h>

/* A block is no larger than it must be, so that a memory checker sees an access past its end. */
static rigel_status allocate(void **block, int device, size_t size) {
    if (device != RIGEL_HOST)
        return rigel_alloc_on_device(block, device, size);
    return posix_memalign(block, KEPT_ALIGNMENT, MAX(size, 1)) == 0
               ? RIGEL_OK
               : fail(RIGEL_ENOMEM, "out of memory for an operand of %s", bytes_of(size).chars);
}

static rigel_status register_plain(const struct saved_operand *operand, const char *name,
                                   int device, void **block, rigel_handle *handle) {
    const struct operand_record *record = operand->record;
    rigel_buffer buffer = operand->shape;
    rigel_status status = RIGEL_OK;
    if (record->mode == RIGEL_SCRATCH_SPACE || shape_bytes(&buffer) == 0)
        device = RIGEL_HOST;
    if (record->mode != RIGEL_SCRATCH_SPACE) {
        if (!*block && (status = allocate(block, device, record->block_size)))
            return status;
        buffer.ptr = (char *)*block + record->offset;
    }
    rigel_buffer contents = shape_dense(&buffer, (void *)operand->contents->ptr);
    if (operand->contents->size && (status = rigel_copy(&buffer, device, &contents, RIGEL_HOST)))
        return status;
    return device == RIGEL_HOST
               ? rigel_register_at(handle, name, buffer.ptr, buffer.nx, buffer.ny, buffer.nz,
                                   buffer.ldy, buffer.ldz, buffer.element_size, NULL, 0)
               : rigel_register_on_device_at(handle, name, device, &buffer, NULL, 0);
}

/* Custom data can only be registered on the host, from where Rigel moves it as usual. */
static rigel_status register_custom(const struct saved_operand *operand, const char *name,
                                    const struct part *parts, rigel_handle *handle) {
    const struct part *descriptor = &parts[operand->record->descriptor_part],
                      *used = descriptor + 1;
    rigel_layout layout = operand->layout;
    memcpy(&layout.used, used->bytes, sizeof layout.used);
    for (size_t i = 0; i < layout.array_count; i++) {
        void *array;
        rigel_status status = allocate(&array, RIGEL_HOST, layout.arrays[i].capacity);
        if (status)
            return status;
        if (operand->contents[i].size)
            memcpy(array, operand->contents[i].ptr, operand->contents[i].size);
        else /* `used` may read a count there */
            memset(array, 0, layout.arrays[i].capacity);
        custom_set_array(descriptor->bytes, &layout.arrays[i], array);
    }
    return rigel_register_custom_at(handle, name, descriptor->bytes, &layout, sizeof layout, NULL,
                                    0);
}

static rigel_status register_one(const struct saved_task *saved, size_t index, int device,
                                 void **blocks, rigel_handle *handle) {
    const struct saved_operand *operand = &saved->operands[index];
    const struct operand_record *record = operand->record;
    struct phrase place = phrase_of("data[%zu]", index);
    const char *name = *operand->name ? operand->name : place.chars;
    rigel_status status =
        record->array_count ? register_custom(operand, name, saved->parts.at, handle)
                            : register_plain(operand, name, device, &blocks[record->block], handle);
    if (!status && record->type && !record->array_count)
        status = rigel_set_type_at(*handle, (rigel_type)record->type, NULL, 0);
    if (!status && record->tolerance > 0)
        status = rigel_set_tolerance_at(*handle, record->tolerance, NULL, 0);
    return status;
}

rigel_status saved_operands_register(const struct saved_task *saved, int device,
                                     rigel_access *accesses) {
    void **blocks = calloc(saved->record->operand_count + 1, sizeof *blocks);
    rigel_status status = blocks ? RIGEL_OK : fail(RIGEL_ENOMEM, "out of memory");
    for (size_t i = 0; !status && i < saved->record->operand_count; i++) {
        const struct operand_record *record = saved->operands[i].record;
        if (record->same_as < i) {
            accesses[i] = accesses[record->same_as];
            continue;
        }
        accesses[i].mode = (rigel_mode)record->mode;
        status = register_one(saved, i, device, blocks, &accesses[i].handle);
    }
    free(blocks);
    return status;
}
