/* Registering and ending handles, and their properties. */
#include "data/handle.h"

#include "base/frame.h"
#include "data/managed.h"
#include "data/shapes.h"
#include "hooks.h"
#include "tasks/submit.h"

#include <starpu_rigel.h>

enum {
    QUARANTINE = 1024 /* records rest this long, so that using an ended handle is an error */
};

data_record *idle_handle;

static struct {
    pthread_mutex_t lock;
    data_record *live;
    data_record *oldest_ended, *newest_ended;
    size_t ended_count;
} records = {.lock = PTHREAD_MUTEX_INITIALIZER};

static atomic_bool is_loose_by_default;

/* ---- Records --------------------------------------------------------------------------------- */

int check_handle(call_site site, const data_record *handle) {
    int error = check_up(site);
    if (!error && (!handle || !handle->ops))
        return refuse(site, EINVAL, "the handle %s",
                      handle ? "was unregistered, or is a piece of a cut that has ended"
                             : "is NULL");
    return error;
}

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

data_record *handle_new(struct starpu_data_interface_ops *ops, int home_node) {
    data_record *handle = take_ended(QUARANTINE);
    if (!handle)
        handle = allocate(1, sizeof *handle);
    bool is_managed = !shape_is_built_in(ops);
    if (is_managed)
        starpu_data_register_ops(ops);
    *handle = (data_record){
        .ops = ops,
        .traits = atomic_load(&is_loose_by_default) ? IS_LOOSE : 0,
        .is_managed = is_managed,
        .home_node = home_node,
        .interface_stride = ops->interface_size + -ops->interface_size % _Alignof(max_align_t),
        /* A program's register_data_handle fills every node's. A plain handle has a spare one. */
        .interface_count = is_managed ? STARPU_MAXNODES : (unsigned)layer.devices + 2,
        .is_out_of_core = true,
        .guard = PTHREAD_RWLOCK_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER};
    handle->interfaces = allocate(1, handle->interface_count * handle->interface_stride + 1);
    for (unsigned node = 0; is_managed && ops->init && node < STARPU_MAXNODES; node++)
        ops->init(handle_slot(handle, node));
    return handle;
}

static void on_end(void *arg) {
    data_record *handle = arg;
    pthread_mutex_lock(&records.lock);
    *(handle->previous ? &handle->previous->next : &records.live) = handle->next;
    if (handle->next)
        handle->next->previous = handle->previous;
    pthread_mutex_unlock(&records.lock);

    struct starpu_rigel_annex *annex = handle->annex;
    if (annex)
        annex->end(annex);
    if (handle->is_managed)
        managed_end(handle);
    free(handle->interfaces);
    free(handle->children);
    free(handle->loans);
    free(handle->bypasses);
    handle->ops = NULL;
    handle->children = NULL;

    pthread_mutex_lock(&records.lock);
    *(records.ended_count++ ? &records.newest_ended->next : &records.oldest_ended) = handle;
    records.newest_ended = handle;
    pthread_mutex_unlock(&records.lock);
}

void handle_adopt(data_record *handle) {
    pthread_mutex_lock(&records.lock);
    if ((handle->next = records.live))
        handle->next->previous = handle;
    records.live = handle;
    pthread_mutex_unlock(&records.lock);
    require(rigel_set_end_callback(handle->rigel, on_end, handle));
}

void handles_open(call_site site) {
    atomic_store(&is_loose_by_default, false);
    starpu_void_data_register_at(site, &idle_handle);
}

/* StarPU leaves the program's buffers alone here, so they may have been freed. */
void handles_abandon(call_site site) {
    pthread_mutex_lock(&records.lock);
    size_t count = 0;
    for (const data_record *handle = records.live; handle; handle = handle->next)
        count++;
    rigel_handle *roots = allocate(count, sizeof *roots);
    count = 0;
    for (const data_record *handle = records.live; handle; handle = handle->next)
        if (!handle->whole)
            roots[count++] = handle->rigel;
    pthread_mutex_unlock(&records.lock);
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

/* Memory that Rigel allocated is in the slot once the program has asked where it is. */
static void *host_start(const data_record *handle) {
    void *interface = handle_slot(handle, STARPU_MAIN_RAM);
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

rigel_handle starpu_rigel_handle(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    atomic_fetch_and(&handle->traits, ~(unsigned)IS_BLANK); /* writes may go unseen from here */
    return handle->rigel;
}

/* ---- Registering ----------------------------------------------------------------------------- */

void starpu_data_register_at(call_site site, starpu_data_handle_t *place, int home_node,
                             void *interface, struct starpu_data_interface_ops *ops) {
    die_if(check_up(site));
    if (!place || !ops || (!interface && ops->interface_size))
        die(site, "the place for the handle, the interface or its operations are NULL");
    if (home_node != -1)
        require_node(site, home_node);
    data_record *handle = *place = handle_new(ops, home_node);
    if (handle->is_managed)
        managed_register(site, handle, interface);
    else
        shape_register(site, handle, interface);
    handle_adopt(handle);
}

void starpu_data_register_same_at(call_site site, starpu_data_handle_t *place,
                                  starpu_data_handle_t model) {
    require_handle(site, model);
    starpu_data_register_at(site, place, -1, model->model, model->ops);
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

/* ---- Tasks outside the order ----------------------------------------------------------------- */

void handle_note_bypass(data_record *handle, rigel_event end) {
    pthread_mutex_lock(&handle->lock);
    if (handle->bypass_count == handle->bypass_room) {
        size_t kept = 0;
        for (size_t i = 0; i < handle->bypass_count; i++)
            if (tolerate(rigel_try_wait(handle->bypasses[i])) == RIGEL_EBUSY)
                handle->bypasses[kept++] = handle->bypasses[i];
        handle->bypass_count = kept;
        handle->bypass_room = 2 * kept + 8;
        handle->bypasses = reallocate(handle->bypasses, handle->bypass_room, sizeof end);
    }
    handle->bypasses[handle->bypass_count++] = end;
    pthread_mutex_unlock(&handle->lock);
}

/* The caller frees them. */
static rigel_event *take_bypasses(data_record *handle, size_t *count) {
    pthread_mutex_lock(&handle->lock);
    rigel_event *ends = handle->bypasses;
    *count = handle->bypass_count;
    handle->bypasses = NULL;
    handle->bypass_count = handle->bypass_room = 0;
    pthread_mutex_unlock(&handle->lock);
    return ends;
}

/* A task that failed has poisoned what it wrote, so only a wait that cannot end matters here. */
void handle_await_bypasses(call_site site, data_record *handle) {
    for (rigel_event *ends;;) {
        size_t count;
        if (!(ends = take_bypasses(handle, &count)))
            return;
        for (size_t i = 0; i < count; i++) {
            rigel_status status = tolerate(AS(site, rigel_wait_at, ends[i]));
            if (status == RIGEL_EDEADLOCK || status == RIGEL_ESTATE)
                die_of_failure();
        }
        free(ends);
    }
}

/* An empty task leaves data that has no home in main memory wherever it is. */
static rigel_status await_users(call_site site, data_record *handle) {
    if (handle->home_node == STARPU_MAIN_RAM) {
        rigel_status status = AS(site, rigel_acquire_at, handle->rigel, RIGEL_READ_WRITE, NULL);
        return status ? status : AS(site, rigel_release_at, handle->rigel);
    }
    rigel_event done;
    rigel_task task = {.data = {RIGEL_RW(handle->rigel)}, .done = &done};
    rigel_status status = submit_nothing(site, &task);
    return status ? status : AS(site, rigel_wait_at, done);
}

/* Any other failure is for the call that follows to report. */
void handle_drain(call_site site, data_record *handle) {
    do {
        handle_await_bypasses(site, handle);
        if (!this_frame && rigel_pending_count() &&
            tolerate(await_users(site, handle)) == RIGEL_EDEADLOCK)
            die_of_failure();
    } while (atomic_exchange(&handle->has_late_tasks, false));
}

/* ---- Ending ---------------------------------------------------------------------------------- */

static void require_root(call_site site, const data_record *handle) {
    require_handle(site, handle);
    if (handle->whole)
        die(site, "the handle is a piece; it ends with starpu_data_unpartition or "
                  "starpu_data_partition_clean");
}

void starpu_data_unregister_at(call_site site, starpu_data_handle_t handle) {
    require_root(site, handle);
    handle_drain(site, handle);
    if (handle->is_managed && handle->home_node == -1)
        require(AS(site, rigel_discard_at, handle->rigel)); /* nobody could read it on the host */
    require(AS(site, rigel_unregister_at, handle->rigel));
}

void starpu_data_unregister_no_coherency_at(call_site site, starpu_data_handle_t handle) {
    require_root(site, handle);
    if (layer.devices) /* draining would bring the data home */
        handle_await_bypasses(site, handle);
    else
        handle_drain(site, handle);
    require(AS(site, rigel_discard_at, handle->rigel));
    require(AS(site, rigel_unregister_at, handle->rigel));
}

struct farewell {
    call_site site;
    data_record *handle;
};

static void resume_unregistering(void *arg, rigel_status status) {
    struct farewell farewell = *(struct farewell *)arg;
    (void)status;
    free(arg);
    starpu_data_unregister_submit_at(farewell.site, farewell.handle);
}

/* Nothing is brought home: the program cannot know when that would write to its buffer. */
void starpu_data_unregister_submit_at(call_site site, starpu_data_handle_t handle) {
    require_root(site, handle);
    size_t count;
    rigel_event *ends = take_bypasses(handle, &count);
    if (count) {
        struct farewell *farewell = allocate(1, sizeof *farewell);
        *farewell = (struct farewell){site, handle};
        require(submit_nothing(site, &(rigel_task){.after = ends,
                                                   .after_count = count,
                                                   .callback = resume_unregistering,
                                                   .callback_arg = farewell}));
    } else {
        require(AS(site, rigel_discard_at, handle->rigel));
        require(AS(site, rigel_unregister_async_at, handle->rigel));
    }
    free(ends);
}

void starpu_data_invalidate_submit_at(call_site site, starpu_data_handle_t handle) {
    require_handle(site, handle);
    if (!handle->view_count && !handle->whole)
        atomic_fetch_or(&handle->traits, IS_BLANK);
    require(AS(site, rigel_discard_at, handle->rigel));
}

void starpu_data_invalidate_at(call_site site, starpu_data_handle_t handle) {
    require_handle(site, handle);
    handle_await_bypasses(site, handle);
    require(AS(site, rigel_acquire_at, handle->rigel, RIGEL_WRITE, NULL));
    require(AS(site, rigel_release_at, handle->rigel));
    starpu_data_invalidate_submit_at(site, handle);
}

/* Rigel keeps or recycles the memory as it sees fit, so these two differ only in name. */

void starpu_data_deinitialize_at(call_site site, starpu_data_handle_t handle) {
    starpu_data_invalidate_at(site, handle);
}

void starpu_data_deinitialize_submit_at(call_site site, starpu_data_handle_t handle) {
    starpu_data_invalidate_submit_at(site, handle);
}

/* ---- Properties ------------------------------------------------------------------------------ */

static void set_trait(data_record *handle, unsigned trait, bool is_set) {
    if (is_set)
        atomic_fetch_or(&handle->traits, trait);
    else
        atomic_fetch_and(&handle->traits, ~trait);
}

void starpu_data_set_name(starpu_data_handle_t handle, const char *name) {
    require_handle(UNSITED, handle);
    require(rigel_set_name(handle->rigel, name));
}

void starpu_data_set_coordinates_array(starpu_data_handle_t handle, unsigned dimensions,
                                       const int coordinates[]) {
    require_handle(UNSITED, handle);
    handle->coordinate_count = STARPU_MIN(dimensions, MOST_COORDINATES);
    for (unsigned i = 0; i < handle->coordinate_count; i++)
        handle->coordinates[i] = coordinates[i];
}

void starpu_data_set_coordinates(starpu_data_handle_t handle, unsigned dimensions, ...) {
    int coordinates[MOST_COORDINATES] = {0};
    va_list list;
    va_start(list, dimensions);
    for (unsigned i = 0; i < STARPU_MIN(dimensions, MOST_COORDINATES); i++)
        coordinates[i] = va_arg(list, int);
    va_end(list);
    starpu_data_set_coordinates_array(handle, dimensions, coordinates);
}

unsigned starpu_data_get_coordinates_array(starpu_data_handle_t handle, unsigned dimensions,
                                           int coordinates[]) {
    require_handle(UNSITED, handle);
    unsigned count = STARPU_MIN(dimensions, handle->coordinate_count);
    for (unsigned i = 0; i < count; i++)
        coordinates[i] = handle->coordinates[i];
    return count;
}

void starpu_data_set_user_data(starpu_data_handle_t handle, void *user_data) {
    require_handle(UNSITED, handle);
    handle->user_data = user_data;
}

void *starpu_data_get_user_data(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->user_data;
}

void starpu_data_set_ooc_flag(starpu_data_handle_t handle, unsigned flag) {
    require_handle(UNSITED, handle);
    handle->is_out_of_core = flag;
}

unsigned starpu_data_get_ooc_flag(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->is_out_of_core;
}

void starpu_data_set_sequential_consistency_flag(starpu_data_handle_t handle, unsigned flag) {
    require_handle(UNSITED, handle);
    set_trait(handle, IS_LOOSE, !flag);
    for (unsigned i = 0; i < handle->child_count; i++)
        starpu_data_set_sequential_consistency_flag(handle->children[i], flag);
}

unsigned starpu_data_get_sequential_consistency_flag(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return !(handle_traits(handle) & IS_LOOSE);
}

void starpu_data_set_default_sequential_consistency_flag(unsigned flag) {
    atomic_store(&is_loose_by_default, !flag);
}

unsigned starpu_data_get_default_sequential_consistency_flag(void) {
    return !atomic_load(&is_loose_by_default);
}

void starpu_data_set_wt_mask(starpu_data_handle_t handle, uint32_t mask) {
    require_handle(UNSITED, handle);
    handle->mirror_mask = mask;
    set_trait(handle, IS_MIRRORED, mask && layer.devices);
    for (unsigned i = 0; i < handle->child_count; i++)
        starpu_data_set_wt_mask(handle->children[i], mask);
}

void starpu_data_set_reduction_methods_with_args(starpu_data_handle_t handle,
                                                 struct starpu_codelet *merge, void *merge_arg,
                                                 struct starpu_codelet *clear, void *clear_arg) {
    require_handle(UNSITED, handle);
    handle->merge_cl = merge;
    handle->merge_arg = merge_arg;
    handle->clear_cl = clear;
    handle->clear_arg = clear_arg;
    for (unsigned i = 0; i < handle->child_count; i++)
        starpu_data_set_reduction_methods_with_args(handle->children[i], merge, merge_arg, clear,
                                                    clear_arg);
}

void starpu_data_set_reduction_methods(starpu_data_handle_t handle, struct starpu_codelet *merge,
                                       struct starpu_codelet *clear) {
    starpu_data_set_reduction_methods_with_args(handle, merge, NULL, clear, NULL);
}
