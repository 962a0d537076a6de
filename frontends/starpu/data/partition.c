/* Partitions. The program's filter runs on the interface in main memory, and the pieces that it
 * describes become a view of Rigel's. Rigel switches between views by itself, so StarPU's calls
 * that ask for a switch only check their arguments.
 *
 * This runs on the calling thread. The program orders its calls on one whole, so `children` and
 * `view_count` have no lock. */
#include "base/frame.h"
#include "data/halos.h"
#include "data/interface.h"
#include "data/registry.h"
#include "data/unregister.h"

static data_record *new_piece(data_record *whole, struct starpu_data_interface_ops *ops) {
    data_record *piece = handle_new(ops, whole->home_node);
    piece->whole = whole;
    piece->flags = handle_flags(whole) & (IS_LOOSE | WRITES_THROUGH | HAS_SHADOWS);
    piece->halo_keeper = whole->halo_keeper;
    piece->write_through_mask = whole->write_through_mask;
    piece->is_out_of_core = whole->is_out_of_core;
    piece->merge_cl = whole->merge_cl;
    piece->merge_arg = whole->merge_arg;
    piece->init_cl = whole->init_cl;
    piece->init_arg = whole->init_arg;
    piece->methods_unload = whole->methods_unload;
    return piece;
}

/* A managed piece needs its shape on every node. Its pointers there are set when it gets memory. */
static void filter_on_devices(data_record *piece, struct starpu_data_filter *filter, unsigned id,
                              unsigned count) {
    data_record *whole = piece->whole;
    pthread_mutex_lock(&whole->lock);
    for (unsigned node = 1; node_exists(node); node++)
        filter->filter_func(whole->is_managed ? handle_slot(whole, node) : whole->main_interface,
                            handle_slot(piece, node), filter, id, count);
    pthread_mutex_unlock(&whole->lock);
}

/* The piece's operations take over if Rigel cannot describe what the filter has made. */
static void filter_many_axes(call_site site, data_record *piece, void *host,
                             struct starpu_data_filter *filter, unsigned id, unsigned count) {
    enum starpu_data_interface_id kind = piece->ops->interfaceid, *made = piece->main_interface;
    *made = kind;
    filter->filter_func(host, made, filter, id, count);
    if (*made != kind)
        die(site, "the filter makes pieces of another kind of data: set its get_child_ops");
    shape_own_axes(piece->ops, made);
    if (shape_suits_rigel(kind, made))
        return;
    union shape shape;
    shape_copy(piece->ops, &shape, made);
    handle_make_managed(piece);
    piece->ops->register_data_handle(piece, STARPU_MAIN_RAM, &shape);
}

/* Fills in the piece's interfaces. `host` is that of the whole in main memory. */
static void run_filter(call_site site, data_record *piece, void *host,
                       struct starpu_data_filter *filter, unsigned id, unsigned count) {
    if (!piece->is_managed && has_many_axes(piece->ops->interfaceid)) {
        filter_many_axes(site, piece, host, filter, id, count);
        return;
    }
    filter->filter_func(host, piece->main_interface, filter, id, count);
    if (piece->is_managed)
        filter_on_devices(piece, filter, id, count);
}

static unsigned count_pieces(call_site site, data_record *whole,
                             struct starpu_data_filter *filter) {
    require_handle(site, whole);
    if (!filter || !filter->filter_func)
        die(site, "the filter or its filter_func is NULL");
    unsigned count =
        filter->get_nchildren ? filter->get_nchildren(filter, whole) : filter->nchildren;
    if (count == 0)
        die(site, "the filter makes no pieces: set its nchildren");
    return count;
}

/* The operations of managed data may write its arrays as they allocate them, and a filter may read
 * them, but neither has a task to keep them off the disk. So new arrays get memory that always
 * stays, and the others a hold. True if the caller must release that. */
static bool keep_in_memory(call_site site, data_record *whole) {
    if (!whole->is_managed || !handle_may_be_on_disk(whole))
        return false;
    if (!has_contents(whole->rigel)) {
        pthread_mutex_lock(&whole->lock);
        if (!whole->memories[STARPU_MAIN_RAM].is_allocated && !whole->whole)
            whole->host_block = NULL;
        pthread_mutex_unlock(&whole->lock);
        return false;
    }
    require(AS(site, rigel_acquire_at, whole->rigel, RIGEL_READ, NULL));
    return true;
}

static void make_pieces(call_site site, data_record *whole, struct starpu_data_filter *filter,
                        unsigned count, data_record **pieces) {
    handle_await_bypasses(site, whole);
    bool holds = keep_in_memory(site, whole);
    void *host = host_interface(whole);
    if (!host)
        die(site, "%s", rigel_error_message());
    rigel_part *parts = allocate(count, sizeof *parts);
    rigel_managed *managed = allocate(count, sizeof *managed);
    rigel_handle *values = allocate(count, sizeof *values);
    for (unsigned i = 0; i < count; i++) {
        data_record *piece = pieces[i] =
            new_piece(whole, filter->get_child_ops ? filter->get_child_ops(filter, i) : whole->ops);
        run_filter(site, piece, host, filter, i, count);
        if (piece->is_managed) {
            managed[i] = managed_describe_piece(site, piece);
            parts[i].managed = &managed[i];
        } else {
            parts[i].buffer = shape_of_piece(piece);
        }
    }
    if (holds)
        require(AS(site, rigel_release_at, whole->rigel));
    require(AS(site, rigel_partition_parts_at, whole->rigel, values, parts, count,
               sizeof(rigel_managed)));
    halos_add(site, pieces, parts, count);
    for (unsigned i = 0; i < count; i++) {
        pieces[i]->rigel = values[i];
        handle_publish(pieces[i]);
    }
    whole->view_count++;
    whole->was_cut = true;
    /* Tasks on the pieces may fill the whole, and would not clear its flag. */
    handle_set_flag(whole, IS_UNINITIALIZED, false);
    free(values);
    free(managed);
    free(parts);
}

static void end_view(call_site site, data_record *whole, data_record **pieces, unsigned count) {
    whole->view_count--;
    halos_end(site, pieces, count);
    require(AS(site, rigel_unpartition_at, pieces[0]->rigel));
}

/* ---- One partition at a time ----------------------------------------------------------------- */

void starpu_data_partition_at(call_site site, starpu_data_handle_t whole,
                              struct starpu_data_filter *filter) {
    unsigned count = count_pieces(site, whole, filter);
    if (whole->child_count)
        die(site, "the handle is cut already; cut its pieces, or use starpu_data_partition_plan");
    /* A filter reads lengths that earlier tasks may change. That of managed data may read its
     * arrays too, as one for a sparse matrix does. A piece that still has its halo has had no
     * writer, and a wait would draw its data to the host. */
    if (!keeps_halo(whole))
        handle_drain(site, whole);
    if (whole->is_managed && !this_frame && !(handle_flags(whole) & IS_UNINITIALIZED))
        tolerate(acquire_and_release(site, whole, RIGEL_READ));
    unsigned uninitialized = handle_flags(whole) & IS_UNINITIALIZED;
    data_record **children = allocate(count, sizeof *children);
    make_pieces(site, whole, filter, count, children);
    /* Unlike planned pieces, these cannot be written through the whole. So they can safely count as
     * uninitialised until their own first write. */
    for (unsigned i = 0; i < count; i++)
        children[i]->flags |= uninitialized;
    whole->children = children;
    whole->child_count = count;
}

static void await_bypasses_below(call_site site, data_record *whole) {
    for (unsigned i = 0; i < whole->child_count; i++) {
        handle_await_bypasses(site, whole->children[i]);
        await_bypasses_below(site, whole->children[i]);
    }
}

/* Makes the whole readable, as it is in StarPU whatever its pieces had. If none had contents,
 * this gives false and leaves it so in two cases: an init codelet is to run before its first read,
 * or it may not fit in memory. */
static bool make_readable(call_site site, data_record *whole) {
    require(AS(site, rigel_fill_gaps_at, whole->rigel));
    if (has_contents(whole->rigel))
        return true;
    if (whole->init_cl || handle_may_spill(whole)) {
        handle_set_flag(whole, IS_UNINITIALIZED, !whole->whole && !whole->view_count);
        return false;
    }
    require(acquire_and_release(site, whole, RIGEL_WRITE));
    return true;
}

void starpu_data_unpartition_at(call_site site, starpu_data_handle_t whole, unsigned node) {
    require_handle(site, whole);
    if ((int)node != -1)
        die_if(check_node(site, node));
    die_if(check_may_block(site));
    if (!whole->child_count)
        die(site, "the handle is not cut");
    await_bypasses_below(site, whole);
    handle_drain(site, whole);
    end_view(site, whole, whole->children, whole->child_count);
    free(whole->children);
    whole->children = NULL;
    whole->child_count = 0;

    bool moves = make_readable(site, whole) && (int)node != -1;
    if (moves && node == STARPU_MAIN_RAM)
        require(handle_may_spill(whole) /* then a hold might not fit in memory */
                    ? AS(site, rigel_write_back_at, whole->rigel)
                    : acquire_and_release(site, whole, RIGEL_READ_WRITE));
    else if (moves)
        die_if(starpu_data_fetch_on_node_at(site, whole, node, false));
    /* A read does not wait for the end of the pieces. */
    require(AS(site, rigel_wait_for_handle_at, whole->rigel));
}

static void partition_leaves(call_site site, data_record *whole,
                             struct starpu_data_filter *filter) {
    require_handle(site, whole);
    if (!whole->child_count) {
        starpu_data_partition_at(site, whole, filter);
        return;
    }
    for (unsigned i = 0; i < whole->child_count; i++)
        partition_leaves(site, whole->children[i], filter);
}

void starpu_data_vmap_filters_at(call_site site, starpu_data_handle_t whole, unsigned count,
                                 va_list filters) {
    for (unsigned i = 0; i < count; i++)
        partition_leaves(site, whole, va_arg(filters, struct starpu_data_filter *));
}

void starpu_data_map_filters_array_at(call_site site, starpu_data_handle_t whole, int count,
                                      struct starpu_data_filter *filters) {
    for (int i = 0; i < count; i++)
        partition_leaves(site, whole, &filters[i]);
}

void starpu_data_map_filters_parray_at(call_site site, starpu_data_handle_t whole, int count,
                                       struct starpu_data_filter **filters) {
    for (int i = 0; i < count; i++)
        partition_leaves(site, whole, filters[i]);
}

int starpu_data_get_nb_children(starpu_data_handle_t whole) {
    require_handle(UNSITED, whole);
    return (int)whole->child_count;
}

starpu_data_handle_t starpu_data_get_child(starpu_data_handle_t whole, unsigned index) {
    require_handle(UNSITED, whole);
    if (index >= whole->child_count)
        die(UNSITED, "there is no piece %u among the %u", index, whole->child_count);
    return whole->children[index];
}

starpu_data_handle_t starpu_data_vget_sub_data(starpu_data_handle_t whole, unsigned depth,
                                               va_list indices) {
    for (unsigned i = 0; i < depth; i++)
        whole = starpu_data_get_child(whole, va_arg(indices, unsigned));
    return whole;
}

starpu_data_handle_t starpu_data_get_sub_data(starpu_data_handle_t whole, unsigned depth, ...) {
    va_list indices;
    va_start(indices, depth);
    starpu_data_handle_t piece = starpu_data_vget_sub_data(whole, depth, indices);
    va_end(indices);
    return piece;
}

/* ---- Planned partitions ---------------------------------------------------------------------- */

void starpu_data_partition_plan_at(call_site site, starpu_data_handle_t whole,
                                   struct starpu_data_filter *filter,
                                   starpu_data_handle_t *pieces) {
    unsigned count = count_pieces(site, whole, filter);
    if (!pieces)
        die(site, "the place for the pieces is NULL");
    make_pieces(site, whole, filter, count, pieces);
}

static void require_plan(call_site site, data_record *whole, unsigned count, data_record **pieces) {
    require_handle(site, whole);
    if (!count || !pieces)
        die(site, "no pieces are given");
    for (unsigned i = 0; i < count; i++) {
        require_handle(site, pieces[i]);
        if (pieces[i]->whole != whole)
            die(site, "handle %u is no piece of that whole", i);
    }
}

static void gather(call_site site, data_record *whole, int node) {
    if (node >= 0)
        die_if(starpu_data_fetch_on_node_at(site, whole, (unsigned)node, true));
}

void starpu_data_partition_clean_node_at(call_site site, starpu_data_handle_t whole, unsigned count,
                                         starpu_data_handle_t *pieces, int node) {
    require_plan(site, whole, count, pieces);
    end_view(site, whole, pieces, count);
    gather(site, whole, node);
}

void starpu_data_partition_clean_at(call_site site, starpu_data_handle_t whole, unsigned count,
                                    starpu_data_handle_t *pieces) {
    starpu_data_partition_clean_node_at(site, whole, count, pieces, -1);
}

void starpu_data_partition_submit(starpu_data_handle_t whole, unsigned count,
                                  starpu_data_handle_t *pieces) {
    require_plan(UNSITED, whole, count, pieces);
}

void starpu_data_partition_readonly_submit(starpu_data_handle_t whole, unsigned count,
                                           starpu_data_handle_t *pieces) {
    require_plan(UNSITED, whole, count, pieces);
}

void starpu_data_partition_readwrite_upgrade_submit(starpu_data_handle_t whole, unsigned count,
                                                    starpu_data_handle_t *pieces) {
    require_plan(UNSITED, whole, count, pieces);
}

void starpu_data_partition_readonly_downgrade_submit(starpu_data_handle_t whole, unsigned count,
                                                     starpu_data_handle_t *pieces) {
    require_plan(UNSITED, whole, count, pieces);
}

void starpu_data_unpartition_submit(starpu_data_handle_t whole, unsigned count,
                                    starpu_data_handle_t *pieces, int node) {
    require_plan(UNSITED, whole, count, pieces);
    gather(UNSITED, whole, node);
}

void starpu_data_unpartition_readonly_submit(starpu_data_handle_t whole, unsigned count,
                                             starpu_data_handle_t *pieces, int node) {
    require_plan(UNSITED, whole, count, pieces);
    gather(UNSITED, whole, node);
}

void starpu_data_partition_submit_sequential_consistency(starpu_data_handle_t whole, unsigned count,
                                                         starpu_data_handle_t *pieces,
                                                         int consistent) {
    (void)consistent;
    require_plan(UNSITED, whole, count, pieces);
}

void starpu_data_unpartition_submit_sequential_consistency(starpu_data_handle_t whole,
                                                           unsigned count,
                                                           starpu_data_handle_t *pieces, int node,
                                                           int consistent) {
    (void)consistent;
    require_plan(UNSITED, whole, count, pieces);
    gather(UNSITED, whole, node);
}
