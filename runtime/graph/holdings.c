#include "graph/holdings.h"

#include "data/view.h"

enum {
    FEW_OPERANDS = 16
};

/* The value by which the program named the operand. */
static rigel_handle named_by(const struct operand *operand) {
    const struct handle *handle = handle_origin(operand->handle);
    if (operand->role == RIGEL_REDUCTION && handle_is_lane(handle))
        handle = handle->features->lane_of;
    return handle_is_shadow(handle) ? handle->traits->stands_for : handle_value(handle);
}

static const struct handle *root_of(const struct handle *handle) {
    return handle->traits && handle->traits->root ? handle->traits->root : handle;
}

/* Memory that Rigel allocates is set under the data lock, and fixed once it has a view. */
static bool has_known_memory(const struct handle *handle) {
    return !handle_custom(handle) && (!handle->owns_host || first_view(handle));
}

static bool is_cut_from(const struct handle *piece, const struct handle *whole) {
    while (view_of(piece) && !handle_is_halo(piece) && piece != whole)
        piece = view_of(piece)->whole;
    return piece == whole;
}

/* The body's buffer is the named handle's host memory, unless it is scratch space, a check's copy
 * or a simulated device's. Data that the body has registered lies in the buffer itself. */
static bool locate(const struct handle *handle, const struct handle *named,
                   const rigel_buffer *given, rigel_buffer *found) {
    if (!has_known_memory(handle) || (named && handle_custom(named)))
        return false;
    if (named && has_known_memory(named)) {
        bool is_in_place = given->ptr == named->host.ptr;
        *found = handle->host;
        if ((is_cut_from(handle, named) && (is_in_place || !shape_bytes(&handle->host))) ||
            shape_locate(&handle->host, &named->host, given, found))
            return true;
    }
    return shape_locate(&handle->host, given, given, found);
}

static bool covers(const struct frame *frame, size_t index, const struct handle *handle,
                   struct holding *found) {
    const struct operand *operand = &frame->task->operands[index];
    rigel_handle named = named_by(operand);
    bool reduces = operand->role == RIGEL_REDUCTION;
    *found = (struct holding){frame->buffers[index], reduces                       ? RIGEL_REDUCTION
                                                     : operand->mode & RIGEL_WRITE ? ALLOWS_ALL
                                                                                   : RIGEL_READ};
    if (!operand->mode)
        return false;
    if (handle_key(named) == handle_key(handle_value(handle)))
        return !handle_is_managed(handle);
    return !reduces && locate(handle, handle_find(named), &frame->buffers[index], &found->buffer);
}

/* Looks the handle and its wholes up by name, so that a task with many operands is not searched for
 * each. Without memory for the index it finds nothing. */
static bool covers_by_name(struct frame *frame, const struct handle *handle,
                           struct holding *found) {
    const struct task *task = frame->task;
    if (!frame->operand_index.count)
        for (size_t i = task->operand_count; i-- > 0;)
            index_map_put(&frame->operand_index, handle_key(named_by(&task->operands[i])), i);
    for (const struct handle *at = handle; at; at = view_of(at) ? view_of(at)->whole : NULL) {
        size_t index = index_map_get(&frame->operand_index, handle_key(handle_value(at)));
        if (index != NO_INDEX && covers(frame, index, handle, found))
            return true;
    }
    return false;
}

bool holdings_cover(struct frame *frame, const struct handle *handle, struct holding *found) {
    size_t count = frame->task->operand_count;
    if (count > FEW_OPERANDS && covers_by_name(frame, handle, found))
        return true;
    found->allows = 0;
    for (size_t i = 0; i < count && found->allows != ALLOWS_ALL; i++) {
        struct holding holding;
        if (covers(frame, i, handle, &holding) && holding.allows > found->allows)
            *found = holding;
    }
    return found->allows != 0;
}

static bool shares_data(const struct operand *operand, const struct handle *handle) {
    const struct handle *named =
        operand->mode && !operand_is_scratch(operand) ? handle_find(named_by(operand)) : NULL;
    if (!named)
        return false;
    if (root_of(named) == root_of(handle))
        return pieces_overlap(named, handle);
    return root_of(handle)->order.needs_admission && handles_share_memory(named, handle);
}

const struct operand *holdings_overlap(const struct task *task, const struct handle *handle) {
    const struct operand *found = NULL;
    for (size_t i = 0; i < task->operand_count && !(found && (found->mode & RIGEL_WRITE)); i++)
        if (shares_data(&task->operands[i], handle))
            found = &task->operands[i];
    return found;
}

const struct operand *holdings_overlap_above(const struct task *task, const struct handle *handle,
                                             const struct task **ancestor) {
    const struct operand *found = NULL;
    for (*ancestor = task; !found && (*ancestor = frame_parent_task(*ancestor));)
        found = holdings_overlap(*ancestor, handle);
    return found;
}

bool holdings_keep_alive(const struct task *task, struct handle *handle) {
    for (; task; task = frame_parent_task(task))
        for (size_t i = 0; i < task->operand_count; i++) {
            const struct handle *named = handle_find(named_by(&task->operands[i]));
            if (named && root_of(named) == root_of(handle))
                return true;
        }
    return false;
}
