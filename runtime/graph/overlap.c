#include "graph/overlap.h"

#include "data/coherence.h"

#include <stdlib.h>

/* A growing array that is kept from call to call. */
struct handles {
    struct handle **at;
    size_t count, room;
    bool lacks_memory;
};

static struct handles neighbours; /* the other handles over the same memory */
static struct handles members;    /* the operands of the next node */

static void clear(struct handles *list) {
    list->count = 0;
    list->lacks_memory = false;
}

static void append(struct handles *list, struct handle *handle) {
    if (MAKE_ROOM(list->at, list->count, list->room))
        list->at[list->count++] = handle;
    else
        list->lacks_memory = true;
}

void overlap_close(void) {
    free(neighbours.at);
    free(members.at);
    neighbours = members = (struct handles){0};
}

static rigel_status out_of_memory(void) {
    return fail(RIGEL_ENOMEM, "out of memory to track the handles that overlap");
}

/* ---- Finding neighbours ---------------------------------------------------------------------- */

static bool add_neighbour(struct handle *other, void *search) {
    neighbours.lacks_memory |= !handle_features(other);
    if (other->features && rights_of(other)->found_by != *(uint64_t *)search) {
        rights_of(other)->found_by = *(uint64_t *)search;
        append(&neighbours, other);
    }
    return !neighbours.lacks_memory;
}

static rigel_status search_sets(const struct handle *handle, enum span_set first,
                                enum span_set last) {
    uint64_t search = rights_clock();
    clear(&neighbours);
    for (enum span_set set = first; set <= last; set++)
        if (!spans_visit(handle, set, add_neighbour, &search))
            return out_of_memory();
    return RIGEL_OK;
}

rigel_status overlap_register(struct handle *handle) {
    assert_held(&graph.lock);
    if (!spans_add(handle, SPANS_ALONE) || search_sets(handle, SPANS_ALONE, SPANS_ALONE))
        return out_of_memory();
    bool overlaps = neighbours.count > 0;
    for (enum span_set set = SPANS_DORMANT; !overlaps && set < SPAN_SETS; set++)
        overlaps = !spans_visit(handle, set, NULL, NULL);
    if (!overlaps)
        return RIGEL_OK;
    rigel_status status = handle_features(handle) ? RIGEL_OK : RIGEL_ENOMEM;
    for (size_t i = 0; !status && i < neighbours.count; i++)
        status = rights_begin(neighbours.at[i]);
    if (status)
        return status;
    spans_move(handle, SPANS_DORMANT);
    handle->order.needs_admission = true;
    return RIGEL_OK;
}

/* Moves a handle out of the sets, or down to SPANS_READ, if its work has ended and the result is
 * good in the program's memory. No access need follow that work, and forgetting it keeps each
 * search from meeting all that was ever done. */
static void forget_finished_work(struct handle *handle) {
    if (handle->order.closing || handle->order.sharers != SHARED_BY_READERS ||
        !order_is_clear(handle, RIGEL_READ))
        return;
    if (handle_home_device(handle)) /* a good copy on the host says nothing about that buffer */
        return;
    /* This must precede the load of `plain`, since a task that is still pending may take the data
     * to a device. */
    bool is_idle = order_is_clear(handle, RIGEL_WRITE);
    if (is_idle && load_acquire(&handle->plain)) {
        rights_retire(handle);
    } else if (data_is_good_on_host(handle)) {
        rights_of(handle)->may_write = false;
        spans_move(handle, SPANS_READ);
    }
}

/* Where pieces cannot be located in the program's memory, their root has the rights for them all.
 * The root must then first take over their data and their place in the order. */
static rigel_status close_unlocated_views(struct implicit_tasks *implicit, struct handle *handle) {
    struct handle *root = handle_root(handle);
    return first_view(root) && !root->order.closing && !spans_can_locate_pieces(root)
               ? implicit_for_end(implicit, root)
               : RIGEL_OK;
}

/* Leaves in `neighbours` the handles of other roots whose work the access has yet to follow. */
static rigel_status find_neighbours(struct implicit_tasks *implicit, struct handle *own,
                                    bool to_write, uint64_t submission) {
    enum span_set least = to_write ? SPANS_READ : SPANS_WRITTEN;
    rigel_status status;
    uint64_t serial;
    do { /* closing a view moves handles between the sets */
        serial = graph.last_serial;
        status = search_sets(own, least, SPANS_WRITTEN);
        for (size_t i = 0; !status && i < neighbours.count; i++)
            status = close_unlocated_views(implicit, neighbours.at[i]);
    } while (!status && serial != graph.last_serial);

    size_t kept = 0;
    for (size_t i = 0; !status && i < neighbours.count; i++) {
        struct handle *other = neighbours.at[i];
        if (rights_of(other)->listed_by != submission)
            forget_finished_work(other);
        if (spans_set_of(other) >= least && handle_root(other) != handle_root(own) &&
            (to_write || rights_of(other)->written_at > rights_of(own)->followed_at))
            neighbours.at[kept++] = other;
    }
    neighbours.count = kept;
    return status;
}

/* ---- The node -------------------------------------------------------------------------------- */

/* What the node does to a handle: to the neighbours, or to the handle that is accessed. */
enum effect {
    WAITS,   /* only waits for all that uses it */
    FETCHES, /* brings it home, after its writers */
    RECLAIMS /* brings it home and drops its other copies, after all that uses it */
};

struct plan {
    struct implicit_tasks *implicit;
    bool passes_hold;       /* the node does not wait for some hold of the program's */
    bool passes_write_hold; /* and that is a write hold */
};

static bool is_granted_to_program(const struct task *node) {
    return task_phase(node) == PHASE_GRANTED && !node->extra.hold.callback;
}

/* Under a write hold the program's buffer has the only copy, and no task is at work on it. */
static bool has_nothing_but_write_hold(const struct handle *handle, enum effect effect) {
    const struct task *writer = slot_if_live(handle->order.writer, handle->order.writer_serial);
    return writer && is_granted_to_program(writer) &&
           (effect == FETCHES || handle->order.reader_count == 0);
}

static rigel_status add_member(struct implicit_tasks *implicit, struct handle *handle) {
    rigel_status status = sharing_end(implicit, handle);
    append(&members, handle);
    return status || !members.lacks_memory ? status : out_of_memory();
}

/* A whole whose data is in the pieces of a writable view still has the gaps, and their poison. */
static struct operand operand_for(struct handle *handle, enum effect effect) {
    unsigned mode =
        (handle->order.contents != CONTENTS_NONE || family_of(handle) ? RIGEL_READ : 0) |
        (effect == RECLAIMS ? RIGEL_WRITE : 0);
    for (const struct view *view = first_view(handle); view; view = view->next)
        if (view->state == VIEW_WRITABLE)
            mode &= view->leaves_gaps ? RIGEL_READ : 0;
    return (struct operand){handle, (uint8_t)(effect == WAITS ? 0 : mode),
                            effect == FETCHES ? RANK_SHARED : RANK_EXCLUSIVE, 0, 0};
}

static bool is_program_read_hold(const struct task *hold) {
    return is_granted_to_program(hold) && order_is_current_reader(hold);
}

/* Takes the program's read holds out of the order, and returns them along `next`. */
static struct task *lift_read_holds(const struct task *node) {
    struct task *lifted = NULL;
    for (size_t i = 0; i < node->operand_count; i++) {
        const struct operand *operand = &node->operands[i];
        for (struct task *hold = operand->rank == RANK_EXCLUSIVE ? operand->handle->holds : NULL;
             hold; hold = hold->extra.hold.links[ON_HANDLE].next) {
            if (!is_program_read_hold(hold))
                continue;
            order_lift_reader(hold);
            task_push(&lifted, hold);
        }
    }
    return lifted;
}

/* Puts lifted holds back into the order behind the node, without making them wait for it. A later
 * writer follows only the readers before it, and would miss the node. So each hold gets a fellow
 * reader that does wait for the node. */
static rigel_status put_back(struct implicit_tasks *implicit, struct task *lifted) {
    for (struct task *hold = lifted; hold; hold = hold->next)
        order_restore_reader(hold);
    for (struct task *hold = lifted; hold; hold = hold->next) {
        struct task *reader = implicit_begin_switch(implicit, 1, 0, (struct switch_plan){0});
        if (!reader)
            return RIGEL_ENOMEM;
        reader->operands[0] = (struct operand){hold->operands->handle, 0, RANK_SHARED, 0, 0};
        implicit_insert(implicit, reader);
    }
    return RIGEL_OK;
}

/* Inserts a node on `members`. The first `others` of them get the effect `theirs`, and the rest get
 * `own`. The node also follows the end of each neighbour that is being unregistered. */
static rigel_status insert_node(struct plan *plan, size_t others, enum effect theirs,
                                enum effect own) {
    size_t ending = 0;
    for (size_t i = 0; i < neighbours.count; i++)
        ending += neighbours.at[i]->order.closing;
    if (members.count == 0)
        return RIGEL_OK;
    struct switch_plan duty = {.kind = SWITCH_SHARES, .sources = own == RECLAIMS ? others : 0};
    struct task *node = implicit_begin_switch(plan->implicit, members.count, ending, duty);
    if (!node)
        return RIGEL_ENOMEM;
    for (size_t i = 0; i < members.count; i++)
        node->operands[i] = operand_for(members.at[i], i < others ? theirs : own);
    for (size_t i = 0; i < neighbours.count; i++) {
        const struct ordering *order = &neighbours.at[i]->order;
        if (order->closing)
            node->extra.after[--ending] =
                (struct after){.node = order->writer, .serial = order->writer_serial};
    }
    struct task *lifted = lift_read_holds(node);
    plan->passes_hold |= lifted != NULL;
    implicit_insert(plan->implicit, node);
    return put_back(plan->implicit, lifted);
}

/* ---- Bringing data home ---------------------------------------------------------------------- */

static bool is_busy(const struct handle *handle, unsigned mode, void *unused) {
    (void)unused;
    return !order_is_clear(handle, mode);
}

/* Adds the handle and its open pieces to `members`, except those that an access in `mode` would
 * wait for. */
static rigel_status add_idle_family(struct implicit_tasks *implicit, struct handle *handle,
                                    unsigned mode) {
    rigel_status status = sharing_meets_obstacle(handle, mode, is_busy, NULL) ||
                                  relatives_meet_obstacle(handle, mode, is_busy, NULL)
                              ? RIGEL_OK
                              : add_member(implicit, handle);
    for (const struct view *view = first_view(handle); view; view = view->next)
        for (size_t i = 0; !status && view->state != VIEW_CLOSED && i < view->count; i++)
            status = add_idle_family(implicit, view->pieces[i], mode);
    return status;
}

rigel_status overlap_bring_home(struct implicit_tasks *implicit, struct handle *root,
                                bool drops_copies) {
    enum effect effect = drops_copies ? RECLAIMS : FETCHES;
    rigel_status status;
    clear(&neighbours);
    clear(&members);
    if (handle_home_device(root)) { /* pieces reach that buffer only through their whole */
        if (implicit_meets_obstacle(root, RIGEL_WRITE, is_busy, NULL))
            return RIGEL_OK;
        if (!(status = implicit_for_end(implicit, root)))
            status = add_member(implicit, root);
    } else {
        status = add_idle_family(implicit, root, drops_copies ? RIGEL_WRITE : RIGEL_READ);
    }
    return status ? status : insert_node(&(struct plan){.implicit = implicit}, 0, effect, effect);
}

static bool has_no_use_for(struct handle *other, void *own) {
    return handle_root(other) == handle_root(own) || handle_root(other)->order.closing;
}

static bool has_lasting_neighbour(struct handle *own) {
    for (enum span_set set = SPANS_DORMANT; set < SPAN_SETS; set++)
        if (!spans_visit(own, set, has_no_use_for, own))
            return true;
    return false;
}

/* Brings the data home before a discard, if an overlapping handle still wants what was written.
 * Otherwise the buffer is left alone, since the program may be about to free it. That it overlaps
 * may only mean that it has the address of an earlier buffer whose unregister is pending. */
static rigel_status save_before_discard(struct implicit_tasks *implicit, struct handle *own) {
    if (!has_lasting_neighbour(own))
        return RIGEL_OK;
    clear(&neighbours);
    clear(&members);
    rigel_status status = close_unlocated_views(implicit, own);
    if (!status)
        status = add_member(implicit, own);
    return status ? status : insert_node(&(struct plan){.implicit = implicit}, 0, FETCHES, FETCHES);
}

/* ---- Rights ---------------------------------------------------------------------------------- */

static void hand_over_rights(struct handle *own, bool to_write, const struct plan *plan) {
    for (size_t i = 0; i < neighbours.count; i++) {
        struct handle *other = neighbours.at[i];
        rights_of(other)->may_write = false;
        rights_of(other)->may_read &= !to_write;
        /* Whatever overlaps a covered handle overlaps `own` too, and is ordered through that. */
        if (to_write && !plan->passes_hold && handle_covers(own, other))
            rights_retire(other);
    }
    struct rights *rights = rights_of(own);
    rights->may_read = !plan->passes_write_hold;
    rights->may_write = to_write && !plan->passes_hold;
    rights->followed_at = plan->passes_write_hold ? 0 : rights_clock();
    plan->implicit->writes_held_memory |= to_write && plan->passes_hold;
}

static rigel_status take_right(struct implicit_tasks *implicit, struct handle *own, bool to_write,
                               uint64_t submission) {
    const struct rights *rights = rights_of(own);
    if (to_write ? rights->may_write : rights->may_read)
        return RIGEL_OK;
    struct plan plan = {.implicit = implicit};
    rigel_status status = close_unlocated_views(implicit, own);
    /* The program may have written through a hold, which the sets of spans do not record. */
    bool may_be_stale = !rights->may_read && rights_are_in_use(own);
    enum effect theirs = to_write ? RECLAIMS : FETCHES;
    if (!status)
        status = find_neighbours(implicit, own, to_write, submission);
    clear(&members);
    for (size_t i = 0; !status && i < neighbours.count; i++) {
        struct handle *other = neighbours.at[i];
        if (other->order.closing)
            continue;
        if (has_nothing_but_write_hold(other, theirs))
            plan.passes_hold = plan.passes_write_hold = true;
        else
            status = add_member(implicit, other);
    }
    size_t others = members.count;
    if (!status && (neighbours.count || may_be_stale) && !(status = add_member(implicit, own)))
        status = insert_node(&plan, others, theirs, rights->may_read ? WAITS : RECLAIMS);
    if (!status && !(status = rights_enlist(own, to_write ? SPANS_WRITTEN : SPANS_READ)))
        hand_over_rights(own, to_write, &plan);
    return status;
}

/* What an access does to the program's memory. A discard or an unregister changes nothing there. */
static unsigned effect_on_memory(const struct request *request, unsigned mode) {
    if (mode & RIGEL_BYPASS)
        return 0;
    bool only_ends =
        request->is_unregister || request->kind == TASK_UNREGISTER || request->kind == TASK_DISCARD;
    return only_ends || !access_writes(mode) ? RIGEL_READ : RIGEL_WRITE;
}

/* The handle whose rights an access needs; NULL if it touches no memory that others have. */
static struct handle *shared_operand(const struct request *request, size_t index) {
    const rigel_access *access = request_access(request, index);
    struct handle *handle = handle_find(access->handle), *root = handle_root(handle);
    if (access->mode == RIGEL_SCRATCH_SPACE || !rights_apply(root))
        return NULL;
    return spans_can_locate_pieces(root) ? handle : root;
}

/* Looks for two operands of the request that overlap where it writes: see overlap_order. */
static rigel_status check_operands(struct implicit_tasks *implicit, const struct request *request) {
    size_t count = request_count(request);
    for (size_t i = 0; i < count; i++) {
        unsigned mode = request_access(request, i)->mode;
        struct handle *written = access_writes(mode) ? shared_operand(request, i) : NULL;
        for (size_t k = 0; written && k < count; k++) {
            struct handle *other = shared_operand(request, k);
            /* A partial result lies elsewhere until the task has ended. */
            if (!other || handle_root(other) == handle_root(written) ||
                (mode == RIGEL_REDUCTION && !access_writes(request_access(request, k)->mode)) ||
                !handles_share_memory(written, other))
                continue;
            implicit->has_overlapping_operands = true;
            status_format("%s and %s overlap in memory, and the task writes there",
                          handle_label(written).chars, handle_label(other).chars);
            if (mode == RIGEL_REDUCTION || handle_home_device(written) || handle_home_device(other))
                return fail(RIGEL_EINVAL, "%s; list one handle that covers both", status_message());
        }
    }
    return RIGEL_OK;
}

rigel_status overlap_order(struct implicit_tasks *implicit, const struct request *request,
                           uint64_t submission) {
    assert_held(&graph.lock);
    size_t count = request_count(request);
    rigel_status status = check_operands(implicit, request);
    for (size_t i = 0; !status && i < count; i++) {
        struct handle *own = shared_operand(request, i);
        if (own && !handle_features(own))
            status = RIGEL_ENOMEM;
        else if (own)
            rights_of(own)->listed_by = submission;
    }
    /* Reads go first, so that what the task writes ends up with the rights. */
    for (unsigned pass = RIGEL_READ; pass <= RIGEL_WRITE; pass++) {
        for (size_t i = 0; !status && i < count; i++) {
            struct handle *own = shared_operand(request, i);
            if (!own || effect_on_memory(request, request_access(request, i)->mode) != pass)
                continue;
            status = take_right(implicit, own, pass == RIGEL_WRITE, submission);
            if (!status && request->kind == TASK_DISCARD)
                status = save_before_discard(implicit, own);
        }
    }
    return status;
}
