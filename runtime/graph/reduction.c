#include "graph/reduction.h"

#include "data/host_limit.h"
#include "graph/hold.h"
#include "graph/rights.h"

#include <stdlib.h>

/* Each lane costs a pass to start it and one to merge it, and reducers that share a lane take
 * turns. So small data gets many lanes, and large data as few as keep its memory within bounds. */
enum {
    SMALL_BYTES = 64 << 10, /* such lanes are also kept from round to round */
    LANES_IF_SMALL = 64,
    LANES = 32,
    LEAST_LANES = 4,
    MOST_BYTES_IN_LANES = 512 << 20
};

/* Whether the order of combining shows in the result. The other built-in reductions are exact, and
 * a custom one promises nothing. */
static bool has_fixed_shape(rigel_type type) {
    return type == RIGEL_FLOAT || type == RIGEL_DOUBLE;
}

bool reduction_rounds(const struct reduction *reduction) {
    const struct builtin_reduction *builtin = &reduction->methods.builtin;
    return has_fixed_shape(builtin->type) && builtin->operation == RIGEL_SUM;
}

static size_t count_lanes(const struct handle *handle, rigel_type type) {
    size_t bytes = handle_bytes(handle), count = bytes <= SMALL_BYTES ? LANES_IF_SMALL : LANES;
    if (!has_fixed_shape(type))
        count = MAX(bytes <= SMALL_BYTES ? count : LEAST_LANES, 2 * (size_t)worker_count());
    while (count > LEAST_LANES && bytes > MOST_BYTES_IN_LANES / count)
        count /= 2;
    return count;
}

rigel_status reduction_set(struct handle *handle, const struct reduction_methods *methods) {
    assert_held(&graph.lock);
    const struct reduction *old = reduction_of(handle);
    if (old && atomic_load(&old->is_unloaded))
        return fail(RIGEL_EINVAL,
                    "%s had a reduction from a library that was unloaded; register the data again",
                    handle_label(handle).chars);
    if (old && memcmp(&old->methods, methods, sizeof *methods) != 0)
        return fail(RIGEL_EINVAL, "%s has another reduction already", handle_label(handle).chars);
    if (old)
        return RIGEL_OK;
    size_t count = count_lanes(handle, methods->builtin.type);
    struct reduction *reduction =
        handle_features(handle)
            ? calloc(1, sizeof *reduction + (count + 1) * sizeof *reduction->lanes)
            : NULL;
    if (!reduction)
        return fail(RIGEL_ENOMEM, "out of memory for the reduction of %s",
                    handle_label(handle).chars);
    reduction->methods = *methods;
    reduction->lane_count = count;
    handle->features->reduction = reduction;
    handle->features->builtin = methods->builtin;
    return RIGEL_OK;
}

static struct handle *next_filled_lane(const struct reduction *reduction, size_t *index) {
    size_t end = reduction->is_steered ? reduction->lane_count + 1
                                       : MIN(reduction->lane_count, reduction->reducers);
    while (*index < end) {
        struct handle *lane = reduction->lanes[(*index)++].handle;
        if (lane && lane->order.contents == CONTENTS_FULL)
            return lane;
    }
    return NULL;
}

struct handle *reduction_next_lane(const struct handle *handle, size_t *index) {
    const struct reduction *reduction = reduction_of(handle);
    return reduction && !reduction->is_steered ? next_filled_lane(reduction, index) : NULL;
}

/* ---- Starting -------------------------------------------------------------------------------- */

/* A lane has its handle's name, so that messages and traces speak of what the program knows. */
static struct handle *new_lane(struct handle *handle) {
    const rigel_buffer *host = &handle->host; /* whose `ptr` needs the data lock */
    rigel_buffer shape = {NULL, host->nx, host->ny, host->nz, 0, 0, host->element_size};
    char *name = handle->name ? strdup(handle->name) : NULL;
    struct handle *lane = name || !handle->name
                              ? handle_new(&shape, name, (struct site){handle->file, handle->line})
                              : NULL;
    if (lane && handle_features(lane)) {
        lane->features->builtin = handle->features->builtin;
        lane->features->lane_of = handle;
        return lane;
    }
    if (lane)
        handle_free(lane);
    else
        free(name);
    fail(RIGEL_ENOMEM, "out of memory for a partial result of %s", handle_label(handle).chars);
    return NULL;
}

/* NULL without memory. In a steered round, a new handle waits until the lane's last one has ended.
 * Otherwise other processes could run ahead of the merges, and fill new memory in each round. */
static struct handle *lane_at(struct implicit_tasks *implicit, struct handle *handle,
                              size_t index) {
    struct reduction *reduction = reduction_of(handle);
    struct lane_of_reduction *lane = &reduction->lanes[index];
    if (index == 0 && reduction->is_in_place)
        return handle;
    if (lane->handle || !(lane->handle = new_lane(handle)) || !reduction->is_steered ||
        !slot_if_live(lane->end, lane->end_serial))
        return lane->handle;
    struct task *join = implicit_begin_join(implicit, lane->handle, 1);
    if (!join)
        return NULL;
    join->extra.after[0] = (struct after){.node = lane->end, .serial = lane->end_serial};
    implicit_insert(implicit, join);
    return lane->handle;
}

/* The program's own codelets take no argument, and Rigel's get the reduction. */
static struct task *prepare_step(struct implicit_tasks *implicit, struct reduction *reduction,
                                 bool merges, size_t count) {
    const struct reduction_methods *methods = &reduction->methods;
    struct codelet *codelet = merges ? methods->merge : methods->start;
    rigel_value arg = {&reduction, codelet_is_rigels(codelet) ? sizeof(struct reduction *) : 0};
    struct task *task = implicit_prepare(implicit, TASK_BODY, count, 0, arg);
    if (task) {
        task->codelet = codelet;
        task->cpu_only = codelet->key.cpu && codelet->device_count == 0;
        task->extra.context = merges ? methods->merge_context : methods->start_context;
    }
    return task;
}

/* Inserts the task that starts a lane without contents, unless the reduction is built in. */
static rigel_status start(struct implicit_tasks *implicit, struct reduction *reduction,
                          struct handle *lane, int on) {
    if (!reduction->methods.start || lane->order.contents == CONTENTS_FULL)
        return RIGEL_OK;
    struct task *task = prepare_step(implicit, reduction, false, 1);
    if (!task)
        return RIGEL_ENOMEM;
    task->operands[0] = (struct operand){lane, RIGEL_WRITE, RANK_EXCLUSIVE, 0, 0};
    if (task->codelet->device_count == devices.count &&
        (on == RIGEL_ON_GPU || tied_device(on) >= 0)) {
        store_relaxed(&task->extra.on, on);
        task->extra.falls_back = task->codelet->key.cpu && cpus.count > 0;
    }
    implicit_insert(implicit, task);
    return RIGEL_OK;
}

/* A body may count on a partial result being dense, and apart from its other operands. And a thread
 * that holds the handle may wait for the reducers before it lets go. */
static bool can_work_in_place(struct handle *handle) {
    const struct device *home = handle_home_device(handle);
    return shape_is_dense(home ? &handle->traits->home_buffer : &handle->host) &&
           !rights_apply(handle_root(handle)) && !hold_find_own(handle);
}

/* The lanes take turns. Where the shape is free, a reducer passes over those that are bound to
 * another place than it is, so that no partial result travels before the merge. */
static size_t choose_lane(const struct reduction *reduction, int on) {
    size_t count = MAX(reduction->lane_count, 1), index = reduction->last_lane;
    if (reduction->is_steered)
        return index;
    if (reduction->reducers < count || has_fixed_shape(reduction->methods.builtin.type))
        return reduction->reducers % count;
    for (size_t step = 0; step <= count; step++) {
        index = (index + 1) % count;
        if (reduction->lanes[index].on == on)
            break;
    }
    return index;
}

rigel_status reduction_add(struct implicit_tasks *implicit, struct handle *handle,
                           uint64_t submission, int on) {
    assert_held(&graph.lock);
    struct reduction *reduction = reduction_of(handle);
    if (reduction->last_submission == submission) /* the task lists it twice */
        return RIGEL_OK;
    if (reduction->reducers == 0 && !reduction->is_steered)
        reduction->is_in_place = can_work_in_place(handle);
    size_t index = choose_lane(reduction, on);
    if (!(handle->features->next_lane = lane_at(implicit, handle, index)))
        return RIGEL_ENOMEM;
    reduction->lanes[index].on = on;
    reduction->last_lane = index;
    reduction->last_submission = submission;
    reduction->reducers++;
    handle->order.sharers = SHARED_BY_REDUCERS;
    handle->order.needs_implicit_tasks = true;
    return start(implicit, reduction, handle->features->next_lane, on);
}

/* ---- Merging --------------------------------------------------------------------------------- */

/* If the end `delays` the handle, its next writer waits for it. */
static rigel_status end_lanes(struct implicit_tasks *implicit, struct handle *handle, bool delays) {
    struct reduction *reduction = reduction_of(handle);
    for (size_t i = 0; reduction && i <= reduction->lane_count; i++) {
        struct handle *lane = reduction->lanes[i].handle;
        struct task *node =
            lane ? implicit_prepare(implicit, TASK_UNREGISTER, 1 + delays, 0, (rigel_value){0})
                 : NULL;
        if (lane && !node)
            return RIGEL_ENOMEM;
        if (!lane)
            continue;
        node->operands[0] = (struct operand){lane, RIGEL_WRITE, RANK_EXCLUSIVE, 0, 0};
        if (delays)
            node->operands[1] = (struct operand){handle, 0, RANK_SHARED, 0, 0};
        lane->order.closing = true;
        reduction->lanes[i].handle = NULL;
        reduction->lanes[i].end = node;
        reduction->lanes[i].end_serial = load_relaxed(&node->serial);
        implicit_insert(implicit, node);
    }
    return RIGEL_OK;
}

rigel_status reduction_end_lanes(struct implicit_tasks *implicit, struct handle *handle) {
    return end_lanes(implicit, handle, true);
}

/* How many lanes one task merges. They must all be in one memory at once, beside other tasks' data.
 */
static size_t fan_in(const struct handle *handle) {
    size_t count = codelet_is_rigels(reduction_of(handle)->methods.merge) ? MOST_MERGED : 1;
    count = MIN(count, host_limit_ceiling() / 4 / MAX(handle_bytes(handle), 1));
    for (int i = 0; i < devices.count; i++)
        count = MIN(count, devices.at[i]->memory_limit / 4 / MAX(handle_bytes(handle), 1));
    return MAX(count, 1);
}

/* A built-in merge writes its lanes too: on a GPU it leaves the identity there for the next round.
 */
static rigel_status merge_some(struct implicit_tasks *implicit, struct handle *handle,
                               struct handle **lanes, size_t count) {
    struct reduction *reduction = reduction_of(handle);
    struct task *task = start(implicit, reduction, handle, 0)
                            ? NULL
                            : prepare_step(implicit, reduction, true, 1 + count);
    if (!task)
        return RIGEL_ENOMEM;
    bool is_empty = handle->order.contents != CONTENTS_FULL;
    task->operands[0] =
        is_empty ? (struct operand){handle, RIGEL_WRITE, RANK_EXCLUSIVE, RIGEL_REDUCTION, 0}
                 : (struct operand){handle, RIGEL_READ_WRITE, RANK_EXCLUSIVE, 0, 0};
    task->extra.starts_partials = is_empty;
    for (size_t i = 0; i < count; i++)
        task->operands[1 + i] =
            (struct operand){lanes[i], reduction->methods.start ? RIGEL_READ : RIGEL_READ_WRITE,
                             RANK_EXCLUSIVE, 0, 0};
    /* Rigel's kernel takes only dense buffers. */
    if (handle_home_device(handle) && !shape_is_dense(&handle->traits->home_buffer))
        task->cpu_only = task->cpu_only || codelet_is_rigels(task->codelet);
    implicit_insert(implicit, task);
    for (size_t i = 0; i < count; i++)
        lanes[i]->order.contents = CONTENTS_NONE;
    return RIGEL_OK;
}

static rigel_status merge_lanes(struct implicit_tasks *implicit, struct handle *handle) {
    const struct reduction *reduction = reduction_of(handle);
    struct handle *lanes[MOST_MERGED];
    size_t most = fan_in(handle), index = 0, count;
    do {
        for (count = 0; count < most && (lanes[count] = next_filled_lane(reduction, &index));)
            count++;
        if (count && merge_some(implicit, handle, lanes, count))
            return RIGEL_ENOMEM;
    } while (count == most);
    return RIGEL_OK;
}

rigel_status reduction_merge(struct implicit_tasks *implicit, struct handle *handle) {
    assert_held(&graph.lock);
    if (reduction_of(handle)->is_steered)
        return RIGEL_OK;
    if (merge_lanes(implicit, handle))
        return RIGEL_ENOMEM;
    reduction_of(handle)->reducers = 0;
    return handle_bytes(handle) <= SMALL_BYTES ? RIGEL_OK : end_lanes(implicit, handle, false);
}

/* ---- Steering -------------------------------------------------------------------------------- */

rigel_status reduction_begin_steering(struct implicit_tasks *implicit, struct handle *handle,
                                      size_t reducers) {
    assert_held(&graph.lock);
    struct reduction *reduction = reduction_of(handle);
    if (reduction->is_steered)
        return fail(RIGEL_ESTATE, "the lanes of %s have been taken over already",
                    handle_label(handle).chars);
    if (reduction->reducers != reducers && reduction_merge(implicit, handle))
        return RIGEL_ENOMEM;
    if (reduction->reducers == 0)
        reduction->is_in_place = can_work_in_place(handle);
    reduction->is_steered = true;
    reduction->last_lane = reduction->lane_count;
    return RIGEL_OK;
}

/* Gives a lane the identity if it has no contents. For a built-in operation, that is a merge of
 * nothing. */
static rigel_status start_now(struct implicit_tasks *implicit, struct reduction *reduction,
                              struct handle *lane) {
    if (reduction->methods.start || lane->order.contents == CONTENTS_FULL)
        return start(implicit, reduction, lane, 0);
    struct task *task = prepare_step(implicit, reduction, true, 1);
    if (!task)
        return RIGEL_ENOMEM;
    task->operands[0] = (struct operand){lane, RIGEL_WRITE, RANK_EXCLUSIVE, RIGEL_REDUCTION, 0};
    task->extra.starts_partials = true;
    task->cpu_only = true;
    implicit_insert(implicit, task);
    return RIGEL_OK;
}

rigel_status reduction_get_lane(struct implicit_tasks *implicit, struct handle *handle,
                                size_t index, rigel_mode mode, struct handle **lane) {
    assert_held(&graph.lock);
    struct reduction *reduction = reduction_of(handle);
    if (!reduction->is_steered)
        return fail(RIGEL_ESTATE, "call rigel_begin_lanes for %s first",
                    handle_label(handle).chars);
    if (index > reduction->lane_count)
        return fail(RIGEL_EINVAL, "the last lane of %s is %zu, so there is no lane %zu",
                    handle_label(handle).chars, reduction->lane_count, index);
    if (!(*lane = lane_at(implicit, handle, index)))
        return RIGEL_ENOMEM;
    switch (mode) {
    case RIGEL_REDUCTION: reduction->last_lane = index; return RIGEL_OK;
    case RIGEL_READ: return start_now(implicit, reduction, *lane);
    case RIGEL_WRITE:
        return index && (*lane)->order.contents == CONTENTS_FULL ? merge_lanes(implicit, handle)
                                                                 : RIGEL_OK;
    default:
        return fail(RIGEL_EINVAL, "the mode must be RIGEL_REDUCTION, RIGEL_READ or RIGEL_WRITE");
    }
}

rigel_status reduction_end_steering(struct implicit_tasks *implicit, struct handle *handle) {
    assert_held(&graph.lock);
    struct reduction *reduction = reduction_of(handle);
    if (!reduction->is_steered && hold_find_own(handle))
        return RIGEL_OK; /* the merge would wait for the hold, and this thread may wait for it */
    if (reduction->is_steered && merge_lanes(implicit, handle))
        return RIGEL_ENOMEM;
    reduction->is_steered = false;
    return reduction_merge(implicit, handle);
}
