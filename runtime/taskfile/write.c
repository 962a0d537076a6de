#include "taskfile/write.h"

#include "data/builtin_reductions.h"
#include "data/snapshot.h"
#include "data/view.h"
#include "graph/identity.h"
#include "taskfile/contents.h"

#include <errno.h>
#include <stdlib.h>

struct writing {
    struct record_writer *writer;
    struct task *task;
    const rigel_buffer *buffers;
    struct device *device; /* NULL on a CPU */
    struct parts parts;
    size_t next_part; /* the descriptor of the next custom operand */
};

/* A handle that is listed twice has its whole mode in the first entry. */
static size_t first_entry(const struct task *task, size_t index) {
    size_t first = task->operands[index].mode ? index : 0;
    while (task->operands[first].handle != task->operands[index].handle)
        first++;
    return first;
}

/* ---- Parts ----------------------------------------------------------------------------------- */

static void add_descriptor(struct parts *parts, const struct handle *handle, void *descriptor) {
    const struct custom *custom = handle_custom(handle);
    struct phrase label = handle_label(handle);
    if (custom->managed.copy) {
        parts->failure = phrase_of("a front end manages the layout of %.90s, so Rigel cannot look "
                                   "into it",
                                   label.chars);
        return;
    }
    const rigel_layout *layout = &custom->layout;
    struct part *part = parts_add(parts, phrase_of("the descriptor of %.120s", label.chars).chars,
                                  descriptor, layout->descriptor_size);
    for (size_t i = 0; part && i < layout->array_count; i++)
        custom_set_array(part->bytes, &layout->arrays[i], NULL);
    parts_add(parts, "a layout's `used`", &layout->used, sizeof layout->used);
}

/* Returns the part that has the context, or 0. */
static size_t collect_parts(struct writing *writing, const struct execution_place *where) {
    const struct task *task = writing->task;
    struct parts *parts = &writing->parts;
    rigel_call call = {.data = writing->buffers,
                       .count = task->operand_count,
                       .arg = task->arg,
                       .arg_size = task->arg_size,
                       .worker = where->worker,
                       .device = writing->device ? writing->device->index : -1,
                       .context = task_context(task)};
    parts_add_argument(parts, task->codelet, &call);
    size_t context_part = task->codelet->shares_contexts ? parts->count : 0;
    if (context_part)
        parts_add(parts, "the codelet's context", &call.context, sizeof call.context);
    writing->next_part = parts->count;
    for (size_t i = 0; i < task->operand_count; i++)
        if (task->operands[i].mode && handle_custom(task->operands[i].handle))
            add_descriptor(parts, task->operands[i].handle, writing->buffers[i].ptr);
    return context_part;
}

/* ---- Operands -------------------------------------------------------------------------------- */

/* Writes the buffer's elements as the body will find them. */
static rigel_status write_contents(const struct writing *writing, const struct operand *operand,
                                   const rigel_buffer *buffer) {
    bool is_identity = operand_starts_partial(operand);
    size_t size = is_identity || (operand->mode & RIGEL_READ) ? shape_bytes(buffer) : 0;
    if (size == 0 || (!writing->device && shape_is_dense(buffer) && !is_identity)) {
        record_write(writing->writer, buffer->ptr, size);
        return RIGEL_OK;
    }
    struct snapshot snapshot = {*buffer, writing->device, LANE_OWN, NULL};
    rigel_status status = snapshot_take(&snapshot);
    rigel_buffer copy = shape_dense(buffer, snapshot.copy);
    if (!status && is_identity)
        builtin_fill(&copy, operand_builtin(operand));
    if (!status)
        record_write(writing->writer, copy.ptr, size);
    free(snapshot.copy);
    return status == RIGEL_ENOMEM
               ? fail(status, "out of memory for a copy of %s", handle_label(operand->handle).chars)
               : status;
}

static bool has_elements(const struct writing *writing, size_t index) {
    const struct operand *operand = &writing->task->operands[index];
    return operand->mode && !handle_custom(operand->handle) &&
           shape_bytes(&writing->buffers[index]) > 0;
}

/* Finds the block of a plain operand. Only where the task writes what two operands share does it
 * matter that they overlap, and then the block grows until it has all that reach into it. */
static void find_block(const struct writing *writing, size_t index, struct operand_record *record) {
    const rigel_buffer *own = &writing->buffers[index];
    uintptr_t start = (uintptr_t)own->ptr,
              end = has_elements(writing, index) ? shape_end(own) : start;
    record->block = index;
    for (bool has_grown = writing->task->extra.has_overlapping_operands && end > start;
         has_grown;) {
        has_grown = false;
        for (size_t i = 0; i < writing->task->operand_count; i++) {
            const rigel_buffer *other = &writing->buffers[i];
            if (!has_elements(writing, i) || (uintptr_t)other->ptr >= end ||
                shape_end(other) <= start)
                continue;
            has_grown = has_grown || (uintptr_t)other->ptr < start || shape_end(other) > end;
            start = MIN(start, (uintptr_t)other->ptr);
            end = MAX(end, shape_end(other));
            record->block = MIN(record->block, i);
        }
    }
    start -= start % KEPT_ALIGNMENT;
    record->offset = (uintptr_t)own->ptr - start;
    record->block_size = end - start;
}

static rigel_status write_arrays(const struct writing *writing, size_t index) {
    const struct operand *operand = &writing->task->operands[index];
    const rigel_layout *layout = &handle_custom(operand->handle)->layout;
    record_write(writing->writer, layout->arrays, layout->array_count * sizeof *layout->arrays);
    record_write(writing->writer, layout->types,
                 layout->types ? layout->array_count * sizeof *layout->types : 0);
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < layout->array_count; i++) {
        rigel_buffer array =
            shape_of_vector(custom_array(writing->buffers[index].ptr, &layout->arrays[i]),
                            layout->arrays[i].capacity, 1);
        status = write_contents(writing, operand, &array);
    }
    return status;
}

/* The operand's handle may be a worker's scratch copy or a partial result. */
static const struct handle *handle_as_listed(const struct operand *operand) {
    const struct handle *handle = handle_origin(operand->handle);
    return handle_is_lane(handle) ? handle->features->lane_of : handle;
}

/* A partial result becomes an ordinary operand, which is read and written. */
static unsigned mode_alone(const struct operand *operand) {
    if (operand_is_scratch(operand))
        return RIGEL_SCRATCH_SPACE;
    return operand_starts_partial(operand) ? RIGEL_READ_WRITE : operand->mode;
}

static rigel_status write_operand(struct writing *writing, size_t index) {
    const struct operand *operand = &writing->task->operands[index];
    struct operand_record record = {.same_as = first_entry(writing->task, index)};
    if (record.same_as != index) {
        record_write(writing->writer, &record, sizeof record);
        return RIGEL_OK;
    }
    const struct handle *listed = handle_as_listed(operand);
    const struct custom *custom = handle_custom(operand->handle);
    const rigel_buffer *buffer = &writing->buffers[index];
    record.mode = mode_alone(operand);
    record.handle = handle_is_shadow(listed) ? listed->traits->stands_for : handle_value(listed);
    record.type = operand->role == RIGEL_REDUCTION ? RIGEL_UNTYPED : handle_type(listed);
    record.tolerance = handle_tolerance(listed);
    if (custom) {
        record.array_count = custom->layout.array_count;
        record.descriptor_part = writing->next_part;
        writing->next_part += 2;
    } else {
        record.nx = buffer->nx, record.ny = buffer->ny, record.nz = buffer->nz;
        record.ldy = buffer->ldy, record.ldz = buffer->ldz;
        record.element_size = buffer->element_size;
        find_block(writing, index, &record);
    }
    record_write(writing->writer, &record, sizeof record);
    record_write_text(writing->writer, listed->name);
    return custom ? write_arrays(writing, index) : write_contents(writing, operand, buffer);
}

/* ---- The task -------------------------------------------------------------------------------- */

static void write_head(const struct writing *writing, const struct execution_place *where,
                       size_t context_part) {
    const struct task *task = writing->task;
    struct codelet *codelet = task->codelet;
    struct task_record record = {.executable = binaries_executable(),
                                 .namesake = identity_namesake(codelet),
                                 .context_part = context_part,
                                 .fp_mode = task->submitter->fp_mode,
                                 .line = (uint64_t)MAX(task->line, 0),
                                 .operand_count = task->operand_count};
    binaries_locate((uintptr_t)(codelet->key.cpu ? codelet->key.cpu : codelet->cuda.body),
                    &record.body);
    if (writing->device) {
        record.worker_kind = device_is_cuda(writing->device) ? WORKER_GPU : WORKER_SIMULATED;
        record.device = (uint64_t)writing->device->index;
    }
    record_write(writing->writer, &record, sizeof record);
    record_write_text(writing->writer, program_invocation_name);
    record_write_text(writing->writer, spelling_of(codelet->key.name).chars);
    record_write_text(writing->writer, task->submitter->file);
    record_write_text(writing->writer, where->name);
}

rigel_status task_write(struct record_writer *writer, struct task *task,
                        const rigel_buffer *buffers, const struct execution_place *where) {
    struct writing writing = {.writer = writer,
                              .task = task,
                              .buffers = buffers,
                              .device = where->stream ? where->stream->device : NULL};
    size_t context_part = collect_parts(&writing, where);
    rigel_status status = RIGEL_OK;
    if (*writing.parts.failure.chars) {
        status = fail(RIGEL_EINVAL, "%s", writing.parts.failure.chars);
    } else {
        const struct parts *first = load_acquire(&task->codelet->first_argument);
        write_head(&writing, where, context_part);
        parts_write(&writing.parts, first ? first : &(struct parts){0}, writer);
    }
    for (size_t i = 0; !status && !writer->error && i < task->operand_count; i++)
        status = write_operand(&writing, i);
    parts_free(&writing.parts);
    return status;
}
