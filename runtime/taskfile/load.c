#include "taskfile/load.h"

#include "base/status.h"
#include "data/shape.h"

#include <stdlib.h>

static bool has_part(const struct saved_task *saved, uint64_t index, size_t least_size) {
    return index < saved->parts.count && saved->parts.at[index].size >= least_size;
}

/* These two return false if the operand is malformed. */
static bool read_plain(struct saved_task *saved, size_t index) {
    struct saved_operand *operand = &saved->operands[index];
    const struct operand_record *record = operand->record;
    rigel_buffer *shape = &operand->shape;
    *shape = (rigel_buffer){NULL,        record->nx,  record->ny,          record->nz,
                            record->ldy, record->ldz, record->element_size};
    *operand->contents = record_read(&saved->reader);
    if (shape_check(shape) || record->block > index || record->offset > record->block_size)
        return false;
    return saved->operands[record->block].record->block_size == record->block_size &&
           (shape_bytes(shape) == 0 || shape_end(shape) <= record->block_size - record->offset) &&
           (operand->contents->size == 0 || operand->contents->size == shape_bytes(shape));
}

static bool read_custom(struct saved_task *saved, size_t index) {
    struct saved_operand *operand = &saved->operands[index];
    uint64_t count = operand->record->array_count, part = operand->record->descriptor_part;
    const rigel_array *arrays = record_read_array(&saved->reader, count, sizeof *arrays);
    rigel_value types = record_read(&saved->reader);
    if (!arrays || (types.size && types.size != count * sizeof(rigel_type)) ||
        !has_part(saved, part, sizeof(void *)) || !has_part(saved, part + 1, sizeof(void *)))
        return false;
    operand->layout = (rigel_layout){.descriptor_size = saved->parts.at[part].size,
                                     .arrays = arrays,
                                     .array_count = count,
                                     .types = types.size ? types.ptr : NULL};
    for (size_t i = 0; i < count; i++) {
        operand->contents[i] = record_read(&saved->reader);
        if (arrays[i].offset > operand->layout.descriptor_size - sizeof(void *) ||
            (operand->contents[i].size && operand->contents[i].size != arrays[i].capacity))
            return false;
    }
    return true;
}

/* Each operand and array takes some bytes of the file, which bounds what is allocated for them. */
static rigel_status read_operands(struct saved_task *saved) {
    struct record_reader *reader = &saved->reader;
    size_t most = reader->length / sizeof(uint64_t);
    reader->is_malformed |= saved->record->operand_count > most;
    if (!reader->is_malformed &&
        !(saved->operands = calloc(saved->record->operand_count + 1, sizeof *saved->operands)))
        return fail(RIGEL_ENOMEM, "out of memory");
    for (size_t i = 0; !reader->is_malformed && i < saved->record->operand_count; i++) {
        struct saved_operand *operand = &saved->operands[i];
        const struct operand_record *record = record_read_array(reader, 1, sizeof *record);
        reader->is_malformed |= !record || record->same_as > i || record->array_count > most;
        operand->record = record;
        if (reader->is_malformed || record->same_as < i)
            continue;
        operand->name = record_read_text(reader);
        if (!(operand->contents = calloc(record->array_count + 1, sizeof *operand->contents)))
            return fail(RIGEL_ENOMEM, "out of memory");
        if (!(record->array_count ? read_custom : read_plain)(saved, i))
            reader->is_malformed = true;
    }
    return RIGEL_OK;
}

rigel_status saved_task_load(struct saved_task *saved, const char *path) {
    *saved = (struct saved_task){0};
    struct record_reader *reader = &saved->reader;
    rigel_status status = record_reader_open(reader, path);
    if (status)
        return status;
    saved->record = record_read_array(reader, 1, sizeof *saved->record);
    const char *executable = record_read_text(reader);
    if (!reader->is_malformed && saved->record->executable != binaries_executable())
        return fail(RIGEL_EINVAL,
                    "another executable, or another build of this one, saved it: %s; only that "
                    "can run the task",
                    quoted(executable).chars);
    saved->codelet = record_read_text(reader);
    saved->file = record_read_text(reader);
    saved->worker = record_read_text(reader);
    parts_read(&saved->parts, &saved->notes, reader);
    if (*saved->parts.failure.chars)
        return fail(RIGEL_ENOMEM, "%s", saved->parts.failure.chars);
    if (!reader->is_malformed && (status = read_operands(saved)))
        return status;
    if (reader->is_malformed || reader->position != reader->length ||
        (saved->record->context_part &&
         !has_part(saved, saved->record->context_part, sizeof(void *))))
        return fail(RIGEL_EINVAL, "it has been altered: its records do not fit together");
    return RIGEL_OK;
}

void saved_task_free(struct saved_task *saved) {
    for (size_t i = 0; saved->operands && i < saved->record->operand_count; i++)
        free(saved->operands[i].contents);
    free(saved->operands);
    parts_free(&saved->parts);
    record_reader_close(&saved->reader);
    *saved = (struct saved_task){0};
}
