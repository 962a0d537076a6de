#include "data/registry.h"

#include "data/attachment.h"
#include "data/managed.h"
#include "data/shapes.h"

enum {
    QUARANTINE = 1024 /* ended records that are kept before the oldest is reused */
};

static struct {
    pthread_mutex_t lock;
    data_record *live;
    data_record *oldest_ended, *newest_ended;
    size_t ended_count;
} records = {.lock = PTHREAD_MUTEX_INITIALIZER};

static atomic_bool is_loose_by_default;

/* ---- Records --------------------------------------------------------------------------------- */

/* The oldest ended record, if there are more than `leaving`; otherwise NULL. */
static data_record *take_ended(size_t leaving) {
    pthread_mutex_lock(&records.lock);
    data_record *handle = records.ended_count > leaving ? records.oldest_ended : NULL;
    if (handle) {
        records.oldest_ended = handle->next;
        records.ended_count--;
    }
    pthread_mutex_unlock(&records.lock);
    return handle;
}

bool is_built_in_dense(const struct starpu_data_interface_ops *ops) {
    return ops == &starpu_interface_variable_ops || ops == &starpu_interface_vector_ops ||
           ops == &starpu_interface_matrix_ops || ops == &starpu_interface_block_ops ||
           ops == &starpu_interface_tensor_ops || ops == &starpu_interface_ndim_ops ||
           ops == &starpu_interface_void_ops;
}

/* A program's register_data_handle fills the slot of every possible node. A plain handle has one
 * for each real node, and a spare for a `main_interface` without memory. */
static void allocate_slots(data_record *handle) {
    const struct starpu_data_interface_ops *ops = handle->ops;
    size_t room = shape_room(ops);
    handle->interface_stride = room + -room % _Alignof(max_align_t);
    handle->interface_count = handle->is_managed ? STARPU_MAXNODES : (unsigned)layer.devices + 2;
    handle->interfaces = allocate(1, handle->interface_count * handle->interface_stride + 1);
    handle->main_interface = handle_slot(handle, STARPU_MAIN_RAM);
    for (unsigned node = 0; node < handle->interface_count; node++) {
        shape_own_axes(ops, handle_slot(handle, node));
        if (handle->is_managed && ops->init)
            ops->init(handle_slot(handle, node));
    }
}

data_record *handle_new(struct starpu_data_interface_ops *ops, int home_node) {
    data_record *handle = take_ended(QUARANTINE);
    if (!handle)
        handle = allocate(1, sizeof *handle);
    bool is_managed = !is_built_in_dense(ops);
    if (is_managed)
        starpu_data_register_ops(ops);
    *handle = (data_record){.ops = ops,
                            .flags = atomic_load(&is_loose_by_default) ? IS_LOOSE : 0,
                            .is_managed = is_managed,
                            .home_node = home_node,
                            .is_out_of_core = true,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    allocate_slots(handle);
    return handle;
}

void handle_make_managed(data_record *handle) {
    free(handle->interfaces);
    handle->is_managed = true;
    allocate_slots(handle);
}

static void on_end(void *arg) {
    data_record *handle = arg;
    if (handle->halo && !atomic_exchange(&handle->halo->is_half_ended, true))
        return;
    pthread_mutex_lock(&records.lock);
    *(handle->previous ? &handle->previous->next : &records.live) = handle->next;
    if (handle->next)
        handle->next->previous = handle->previous;
    pthread_mutex_unlock(&records.lock);

    struct starpu_rigel_attachment *attachment = handle->attachment;
    if (attachment)
        attachment->end(attachment);
    if (handle->is_managed)
        managed_end(handle);
    free(handle->interfaces);
    free(handle->halo);
    free(handle->children);
    free(handle->held_copies);
    free(handle->bypasses.at);
    free(handle->fifo.reads.at);
    free(handle->nested_fifo.reads.at);
    handle->ops = NULL;
    handle->children = NULL;

    pthread_mutex_lock(&records.lock);
    *(records.ended_count++ ? &records.newest_ended->next : &records.oldest_ended) = handle;
    records.newest_ended = handle;
    pthread_mutex_unlock(&records.lock);
}

void handle_publish(data_record *handle) {
    pthread_mutex_lock(&records.lock);
    if ((handle->next = records.live))
        handle->next->previous = handle;
    records.live = handle;
    pthread_mutex_unlock(&records.lock);
    require(rigel_set_end_callback(handle->rigel, on_end, handle));
    if (handle->halo)
        require(rigel_set_end_callback(handle->halo->rigel, on_end, handle));
}

rigel_handle *handles_list_roots(size_t *count) {
    rigel_handle *roots = NULL;
    *count = 0;
    pthread_mutex_lock(&records.lock);
    for (const data_record *handle = records.live; handle; handle = handle->next) {
        if (handle->whole)
            continue;
        roots = grow_array(roots, *count, sizeof *roots);
        roots[(*count)++] = handle->rigel;
    }
    pthread_mutex_unlock(&records.lock);
    return roots;
}

/* The data is discarded and not written back: StarPU leaves the program's buffers alone at
 * shutdown, so they may have been freed. */
void handles_abandon(call_site site) {
    pthread_mutex_lock(&records.lock);
    for (data_record *handle = records.live; handle; handle = handle->next)
        handle_set_flag(handle, IS_ABANDONED, true);
    pthread_mutex_unlock(&records.lock);
    size_t count;
    rigel_handle *roots = handles_list_roots(&count);
    for (size_t i = 0; i < count; i++) {
        tolerate(AS(site, rigel_discard_at, roots[i]));
        tolerate(AS(site, rigel_unregister_async_at, roots[i]));
    }
    free(roots);
}

void handles_close(void) {
    for (data_record *handle; (handle = take_ended(0));)
        free(handle);
}

static bool has_ops(struct loaded_library library, const struct starpu_data_interface_ops *ops) {
    return library_has(library, (uintptr_t)ops) ||
           library_has(library, (uintptr_t)ops->register_data_handle) ||
           library_has(library, (uintptr_t)ops->allocate_data_on_node) ||
           library_has(library, (uintptr_t)ops->free_data_on_node);
}

static bool has_reducer(struct loaded_library library, const struct reducer *reducer) {
    return library_has(library, reducer->cpu) || library_has(library, reducer->cuda);
}

void handles_forget(struct loaded_library library) {
    pthread_mutex_lock(&records.lock);
    for (data_record *handle = records.live; handle; handle = handle->next) {
        if (handle->is_managed && !handle->ops_unload && has_ops(library, handle->ops)) {
            handle->ops_unload = library.next_unload;
            handle_set_flag(handle, LOSES_OPS, true);
        }
        if (library_has(library, (uintptr_t)handle->merge_cl) ||
            library_has(library, (uintptr_t)handle->init_cl))
            handle->methods_unload = library.next_unload;
        if (has_reducer(library, &handle->merge) || has_reducer(library, &handle->init))
            handle->reducers_unload = library.next_unload;
    }
    pthread_mutex_unlock(&records.lock);
}

/* The handle's address in main memory. If Rigel allocated that, the slot has it only once the
 * program has asked for it, and the program cannot look it up before then. */
static void *host_start(const data_record *handle) {
    void *interface = handle_slot(handle, STARPU_MAIN_RAM);
    if (has_lost_ops(handle))
        return NULL;
    if (!handle->is_managed)
        return shape_elements(handle->ops->interfaceid, interface).ptr;
    return handle->ops->to_pointer ? handle->ops->to_pointer(interface, STARPU_MAIN_RAM) : NULL;
}

starpu_data_handle_t starpu_data_lookup(const void *ptr) {
    pthread_mutex_lock(&records.lock);
    data_record *handle = ptr ? records.live : NULL;
    while (handle && host_start(handle) != ptr)
        handle = handle->next;
    pthread_mutex_unlock(&records.lock);
    return handle;
}

/* ---- Registering ----------------------------------------------------------------------------- */

void starpu_data_register_at(call_site site, starpu_data_handle_t *place, int home_node,
                             void *interface, struct starpu_data_interface_ops *ops) {
    die_if(check_up(site));
    if (!place || !ops || (!interface && ops->interface_size))
        die(site, "the place for the handle, the interface or its operations are NULL");
    if (home_node != -1)
        die_if(check_node(site, home_node));
    data_record *handle = *place = handle_new(ops, home_node);
    union shape accepted;
    if (!handle->is_managed && has_many_axes(ops->interfaceid)) {
        interface = shape_accept(site, handle, interface, &accepted);
        if (!shape_suits_rigel(ops->interfaceid, interface))
            handle_make_managed(handle);
    }
    if (handle->is_managed)
        managed_register(site, handle, interface);
    else
        shape_register(site, handle, interface);
    handle_publish(handle);
}

void starpu_data_register_same_at(call_site site, starpu_data_handle_t *place,
                                  starpu_data_handle_t model) {
    require_handle(site, model);
    starpu_data_register_at(site, place, -1, model->main_interface, model->ops);
}

void starpu_data_set_default_sequential_consistency_flag(unsigned flag) {
    atomic_store(&is_loose_by_default, !flag);
}

unsigned starpu_data_get_default_sequential_consistency_flag(void) {
    return !atomic_load(&is_loose_by_default);
}

int starpu_data_interface_get_next_id(void) {
    static _Atomic int next = STARPU_MAX_INTERFACE_ID;
    return next++;
}

void starpu_data_register_ops(struct starpu_data_interface_ops *ops) {
    pthread_mutex_lock(&records.lock);
    if (ops->interfaceid == STARPU_UNKNOWN_INTERFACE_ID)
        ops->interfaceid = starpu_data_interface_get_next_id();
    pthread_mutex_unlock(&records.lock);
}
