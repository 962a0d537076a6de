#include "graph/shadows.h"

#include "graph/overlap.h"
#include "graph/reduction.h"

#include <stdlib.h>

enum {
    FEW_SHADOWS = 8,
    LONGEST_NAME = 127
};

/* What a shadow's `traits` points to. It has its own copy of the name, since a piece that it stands
 * for may end first. */
struct shadow {
    struct traits traits;
    uint64_t key;
    unsigned allows;
    char name[LONGEST_NAME + 1];
};

static struct shadow *shadow_of(const struct handle *handle) {
    return CONTAINER_OF(handle->traits, struct shadow, traits);
}

static rigel_status out_of_memory(void) {
    return fail(RIGEL_ENOMEM, "out of memory for the data of a task's children");
}

/* ---- Making shadows -------------------------------------------------------------------------- */

/* Scratch space has a shadow apart from that of the handle's contents. */
static uint64_t key_of(rigel_access access) {
    return handle_key(access.handle) ^ (uint64_t)(access.mode == RIGEL_SCRATCH_SPACE) << 31;
}

static struct handle *find(const struct frame *frame, uint64_t key) {
    for (size_t i = 0; i < MIN(frame->shadow_count, FEW_SHADOWS); i++)
        if (shadow_of(frame->shadows[i])->key == key)
            return frame->shadows[i];
    size_t index = index_map_get(&frame->shadow_index, key);
    return index == NO_INDEX ? NULL : frame->shadows[index];
}

static bool add_to_stock(struct frame *frame) {
    struct shadow *shadow = MAKE_ROOM(frame->shadows, frame->stock_end, frame->shadow_room)
                                ? calloc(1, sizeof *shadow)
                                : NULL;
    struct handle *handle = shadow ? handle_new(&(rigel_buffer){0}, NULL, (struct site){0}) : NULL;
    if (!handle) {
        free(shadow);
        return false;
    }
    handle->traits = &shadow->traits;
    shadow->traits.span_sets = frame->span_sets;
    if (!spans_reserve(handle)) {
        handle_free(handle);
        return false;
    }
    frame->shadows[frame->stock_end++] = handle;
    return true;
}

/* Doubles the stock, so that the graph lock is seldom needed for it. */
static bool restock(struct frame *frame) {
    for (size_t count = MAX(frame->stock_end, 2); count > 0 && add_to_stock(frame); count--) {
    }
    return frame->stock_end > frame->shadow_count;
}

static void set_up(struct handle *handle, const struct handle *named, const struct holding *holding,
                   struct shard *shard) {
    struct shadow *shadow = shadow_of(handle);
    struct features *features = load_relaxed(&handle->features);
    uint32_t generation = handle->generation;
    spans_forget(handle);
    order_forget(handle, shard ? &shard->readers : &common_readers);
    handle_init(handle, &holding->buffer, (struct site){named->file, named->line});
    handle->generation = generation;
    handle->traits = &shadow->traits;
    store_relaxed(&handle->order.shard, shard ? shard->number : 0);
    store_relaxed(&handle->features, features);
    shadow->traits.stands_for = handle_value(named);
    shadow->allows = holding->allows;
    const char *name = load_acquire(&named->name);
    if (name) {
        size_t length = strnlen(name, LONGEST_NAME);
        shadow->name[length] = '\0';
        store_relaxed(&handle->name, memcpy(shadow->name, name, length));
    }
}

/* What few shadows need: a layout, and what the checks know of the data. */
static rigel_status set_up_fully(struct handle *handle, const struct handle *named) {
    if (settings.checks && handle_features(handle)) {
        store_relaxed(&handle->type, (unsigned char)handle_type(named));
        store_relaxed(&handle->features->tolerance, handle_tolerance(named));
    }
    if (!handle_custom(named) || handle->owns_host)
        return RIGEL_OK;
    return custom_new(&handle_custom(named)->layout, handle->host.ptr, &handle->traits->custom,
                      &(void *){NULL});
}

/* Shadows that are only read need no order among themselves, unless the task writes the same memory
 * through another operand. */
static rigel_status list(struct frame *frame, struct handle *handle, bool is_in_shard) {
    const struct task *task = frame->task;
    if (shadow_of(handle)->allows == RIGEL_READ &&
        !(task->special && task->extra.has_overlapping_operands))
        return RIGEL_OK;
    if (!is_in_shard)
        return overlap_register(handle);
    for (enum span_set set = SPANS_ALONE; frame->shadow_count && set < SPAN_SETS; set++)
        if (!spans_visit(handle, set, NULL, NULL))
            return RIGEL_EBUSY;
    spans_add(handle, SPANS_ALONE);
    return RIGEL_OK;
}

static rigel_status make(struct frame *frame, uint64_t key, const struct handle *named,
                         const struct holding *holding, struct shard *shard, struct handle **made) {
    size_t index = frame->shadow_count;
    if (shard && (index == frame->stock_end || handle_custom(named)))
        return RIGEL_EBUSY;
    if (index == frame->stock_end && !restock(frame))
        return out_of_memory();
    struct handle *handle = *made = frame->shadows[index];
    set_up(handle, named, holding, shard);
    rigel_status status = shard ? RIGEL_OK : set_up_fully(handle, named);
    if (!status)
        status = list(frame, handle, shard != NULL);
    if (status == RIGEL_EBUSY)
        return status;
    if (!status && index >= FEW_SHADOWS && !index_map_put(&frame->shadow_index, key, index))
        status = out_of_memory();
    /* One that is half made is never found, and is closed with the others. */
    shadow_of(handle)->key = status ? 0 : key;
    frame->shadow_count++;
    if (frame->is_spoiled && holding->allows != RIGEL_READ && !handle->owns_host)
        data_poison(handle, load_relaxed(&frame->cause));
    return status;
}

/* ---- Whose data it is ------------------------------------------------------------------------ */

static bool is_own(const struct frame *frame, struct handle *handle) {
    const struct features *features = handle_root(handle)->features;
    return features && features->registered_by == frame->serial;
}

/* A body may have a pointer into an ancestor's data, and register that. */
static enum standing judge(struct frame *frame, struct handle *handle, struct holding *holding) {
    const struct task *task = frame->task, *ancestor;
    if (holdings_cover(frame, handle, holding))
        return STANDING_HELD;
    bool own = is_own(frame, handle);
    if (own && !handle_root(handle)->order.needs_admission)
        return STANDING_OWN;
    if (holdings_overlap(task, handle)) {
        fail(RIGEL_EINVAL, "%s does not lie within one operand of the parent, %s",
             handle_label(handle).chars, task_label(task).chars);
        return STANDING_EXCESS;
    }
    const struct operand *above = holdings_overlap_above(task, handle, &ancestor);
    if (!above)
        return own ? STANDING_OWN : STANDING_OTHER;
    if (own && !handle_custom(handle)) {
        *holding =
            (struct holding){handle->host, above->mode & RIGEL_WRITE ? ALLOWS_ALL : RIGEL_READ};
        return STANDING_HELD;
    }
    fail(RIGEL_EINVAL, "%s belongs to the ancestor %s, and the parent, %s, does not list it",
         handle_label(handle).chars, task_label(ancestor).chars, task_label(task).chars);
    return STANDING_EXCESS;
}

enum standing shadows_standing(struct frame *frame, struct handle *handle) {
    return judge(frame, handle, &(struct holding){0});
}

/* Notes that a child may take the body's own data from its buffer. */
static void lend(struct frame *frame, struct handle *root) {
    struct features *features = root->features;
    if (!features->lent_handle)
        list_insert_before(&frame->lent, &features->lent);
    features->lent_handle = root;
    frame->needs_graph_lock = true;
}

static COLD void refuse_mode(const struct frame *frame, rigel_access access, struct use *use) {
    bool reduces = shadow_of(use->handle)->allows == RIGEL_REDUCTION;
    fail(RIGEL_EINVAL, "the parent, %s, only %s %s, so a child cannot %s it",
         task_label(frame->task).chars, reduces ? "reduces into" : "reads",
         handle_label(use->handle).chars, access_writes(access.mode) ? "write" : "read");
    use->standing = STANDING_EXCESS;
}

static rigel_status resolve_anew(struct frame *frame, rigel_access access, struct shard *shard,
                                 struct use *use) {
    struct handle *named = use->handle = handle_find(access.handle);
    if (!named)
        return RIGEL_EINVAL;
    struct holding holding = {
        {NULL, named->host.nx, named->host.ny, named->host.nz, 0, 0, named->host.element_size},
        ALLOWS_ALL};
    bool is_scratch = access.mode == RIGEL_SCRATCH_SPACE;
    if (is_scratch && handle_custom(named))
        return RIGEL_OK; /* admission refuses that */
    if (!is_scratch)
        use->standing = judge(frame, named, &holding);
    else /* the body's own handle must not end before the child, which may cut it or pass it on */
        use->standing = is_own(frame, named) && shadows_standing(frame, named) == STANDING_OWN
                            ? STANDING_OWN
                            : STANDING_HELD;
    if (use->standing == STANDING_HELD)
        return make(frame, key_of(access), named, &holding, shard, &use->handle);
    if (use->standing == STANDING_OWN && shard)
        return named->traits ? RIGEL_EBUSY : RIGEL_OK;
    if (use->standing == STANDING_OWN)
        lend(frame, handle_root(named));
    return RIGEL_OK;
}

rigel_status shadows_resolve(struct frame *frame, rigel_access access, struct shard *shard,
                             struct use *use) {
    *use =
        (struct use){STANDING_HELD, access.handle.generation ? find(frame, key_of(access)) : NULL};
    rigel_status status = use->handle ? RIGEL_OK : resolve_anew(frame, access, shard, use);
    if (status || !handle_is_shadow(use->handle))
        return status;
    if (unlikely(holding_needed(access.mode) & ~shadow_of(use->handle)->allows)) {
        refuse_mode(frame, access, use);
    } else if (unlikely(access.mode == RIGEL_REDUCTION) && !reduction_of(use->handle)) {
        const struct handle *named = handle_find(access.handle);
        if (named && reduction_of(named))
            status = reduction_set(use->handle, &reduction_of(named)->methods);
    }
    return status;
}

/* ---- Closing --------------------------------------------------------------------------------- */

/* An unregister that needs no admission. */
static rigel_status end_handle(struct implicit_tasks *implicit, struct handle *handle) {
    if (implicit_for_end(implicit, handle) || reduction_end_lanes(implicit, handle))
        return RIGEL_ENOMEM;
    struct task *node = implicit_prepare(implicit, TASK_UNREGISTER, 1, 0, (rigel_value){0});
    if (!node)
        return RIGEL_ENOMEM;
    bool has_contents = handle->order.contents != CONTENTS_NONE;
    node->operands[0] = (struct operand){handle, has_contents ? RIGEL_READ_WRITE : RIGEL_WRITE,
                                         RANK_EXCLUSIVE, 0, 0};
    handle->order.closing = true;
    implicit_insert(implicit, node);
    return RIGEL_OK;
}

static void fail_for_memory(struct frame *frame) {
    struct cause *cause = cause_new(RIGEL_ENOMEM, "out of memory to end the children of %s",
                                    task_label(frame->task).chars);
    frame_fail(frame, cause);
    cause_drop(cause);
}

rigel_status shadows_defer_end(struct frame *frame, struct deferred_end end) {
    if (!MAKE_ROOM(frame->ends, frame->end_count, frame->end_room))
        return out_of_memory();
    frame->ends[frame->end_count++] = end;
    frame->needs_graph_lock = true;
    return RIGEL_OK;
}

/* On the body's own data these nodes are children, since they may have results to merge. Otherwise
 * they are not, since they may have to wait for an ancestor. */
void shadows_make_ends(struct frame *frame, struct implicit_tasks *implicit) {
    for (size_t i = 0; i < frame->end_count; i++) {
        struct deferred_end end = frame->ends[i];
        struct handle *handle = handle_find(end.handle);
        if (!handle || handle->order.closing || handle_root(handle)->order.closing)
            continue;
        implicit->site = end.site;
        graph.adopter = end.is_own && is_own(frame, handle) ? frame : NULL;
        if (end.ends_view ? implicit_end_view(implicit, view_of(handle))
                          : end_handle(implicit, handle))
            fail_for_memory(frame);
    }
    graph.adopter = NULL;
    frame->end_count = 0;
}

static bool is_untouched(const struct handle *handle) {
    return !handle->replica_set && !load_relaxed(&handle->features) && !handle_custom(handle) &&
           load_relaxed(&handle->plain);
}

static void start_afresh(struct frame *frame) {
    frame->shadow_count = 0;
    memset(frame->span_sets, 0, sizeof frame->span_sets);
    if (unlikely(frame->shadow_index.room))
        index_map_clear(&frame->shadow_index);
}

bool shadows_close_quietly(struct frame *frame) {
    for (size_t i = 0; i < frame->shadow_count; i++)
        if (!is_untouched(frame->shadows[i]))
            return false;
    start_afresh(frame);
    return !frame->needs_graph_lock;
}

/* Makes the shadow an ordinary handle that is being unregistered. */
static void retire(struct frame *frame, struct handle *handle, struct implicit_tasks *implicit) {
    spans_forget(handle);
    handle->traits->span_sets = NULL;
    handle->name = handle->name ? strdup(handle->name) : NULL;
    if (end_handle(implicit, handle) == RIGEL_OK)
        return;
    /* It stays until shutdown, and must never write to the body's memory. */
    handle->order.contents = CONTENTS_NONE;
    data_discard(handle);
    fail_for_memory(frame);
}

static void take_back_lent(struct frame *frame, bool brings_home, struct implicit_tasks *implicit) {
    while (!list_is_empty(&frame->lent)) {
        struct features *features = CONTAINER_OF(frame->lent.next, struct features, lent);
        assert(features->lent_handle);
        struct handle *root = features->lent_handle;
        list_remove(&features->lent);
        features->lent_handle = NULL;
        if (brings_home && !root->order.closing && handle_has_home(root) &&
            (root->order.needs_implicit_tasks || !load_acquire(&root->plain)) &&
            overlap_bring_home(implicit, root, true))
            fail_for_memory(frame);
    }
}

void shadows_close(struct frame *frame, bool goes_on, struct implicit_tasks *implicit) {
    assert_held(&graph.lock);
    graph.adopter = frame;
    for (size_t i = frame->shadow_count; i-- > 0;) {
        struct handle *handle = frame->shadows[i];
        if (is_untouched(handle))
            continue;
        frame->shadows[i] = frame->shadows[--frame->stock_end];
        retire(frame, handle, implicit);
    }
    start_afresh(frame);
    take_back_lent(frame, goes_on, implicit);
    graph.adopter = NULL;
    shadows_make_ends(frame, implicit);
    frame->needs_graph_lock = false;
}

void shadows_free(struct frame *frame) {
    for (; frame->stock_end; frame->stock_end--) {
        struct handle *handle = frame->shadows[frame->stock_end - 1];
        spans_forget(handle);
        order_forget(handle, &common_readers);
        handle->name = NULL;
        handle_free(handle);
    }
    free(frame->shadows);
    frame->shadows = NULL;
    frame->shadow_room = 0;
}
