#include "data/unregister.h"

#include "base/frame.h"
#include "base/internal_task.h"
#include "base/sites.h"
#include "data/snapshots.h"

/* ---- Tasks outside the order ----------------------------------------------------------------- */

void handle_note_bypass(data_record *handle, rigel_event end) {
    pthread_mutex_lock(&handle->lock);
    events_add_and_prune(&handle->bypasses, end);
    pthread_mutex_unlock(&handle->lock);
}

static struct events take_bypasses(data_record *handle) {
    pthread_mutex_lock(&handle->lock);
    struct events ends = handle->bypasses;
    handle->bypasses = (struct events){0};
    pthread_mutex_unlock(&handle->lock);
    return ends;
}

/* A task that failed has poisoned what it wrote, so only a wait that cannot end matters here. */
void handle_await_bypasses(call_site site, data_record *handle) {
    for (struct events ends; (ends = take_bypasses(handle)).at; free(ends.at)) {
        for (size_t i = 0; i < ends.count; i++) {
            rigel_status status = tolerate(AS(site, rigel_wait_at, ends.at[i]));
            if (status == RIGEL_EDEADLOCK || status == RIGEL_ESTATE)
                starpu_rigel_die(rigel_error_message());
        }
    }
}

/* A body sets `has_nested_submits` before its task ends, and this reads the flag after waiting for
 * that task. So a clear flag proves that no awaited body has added a task. Failures other than a
 * deadlock are left for the caller's next call to report. */
void handle_drain(call_site site, data_record *handle) {
    do {
        handle_await_bypasses(site, handle);
        if (!this_frame && rigel_pending_count() &&
            tolerate(AS(site, rigel_wait_for_handle_at, handle->rigel)) == RIGEL_EDEADLOCK)
            starpu_rigel_die(rigel_error_message());
    } while (atomic_exchange(&handle->has_nested_submits, false));
}

/* ---- Ending ---------------------------------------------------------------------------------- */

/* False for a snapshot that stays for its other users. */
static bool is_to_end(call_site site, data_record *handle) {
    require_handle(site, handle);
    if (handle->whole)
        die(site, "the handle is a piece; it ends with starpu_data_unpartition or "
                  "starpu_data_partition_clean");
    return !snapshot_release(handle);
}

void starpu_data_unregister_at(call_site site, starpu_data_handle_t handle) {
    if (!is_to_end(site, handle))
        return;
    handle_drain(site, handle);
    if (handle->is_managed && handle->home_node == -1)
        require(AS(site, rigel_discard_at, handle->rigel)); /* nobody could read it on the host */
    require(AS(site, rigel_unregister_at, handle->rigel));
}

void starpu_data_unregister_no_coherency_at(call_site site, starpu_data_handle_t handle) {
    if (!is_to_end(site, handle))
        return;
    handle_drain(site, handle);
    require(AS(site, rigel_discard_at, handle->rigel));
    require(AS(site, rigel_unregister_at, handle->rigel));
}

struct pending_unregister {
    call_site site;
    data_record *handle;
};

static void resume_unregistering(void *arg, rigel_status status) {
    struct pending_unregister pending = *(struct pending_unregister *)arg;
    (void)status;
    free(arg);
    starpu_data_unregister_submit_at(pending.site, pending.handle);
}

/* Data comes home from a device for the sake of other handles on its memory. The program may free
 * that as soon as its own tasks have ended, so the copy must be over before the call returns. */
static bool must_wait_for_end(const data_record *handle) {
    return layer.devices && handle->home_node == STARPU_MAIN_RAM && !this_frame &&
           !layer.is_paused && !tasks_may_be_stuck() && handle_is_shared(handle);
}

/* Otherwise nothing is written back, since the program could not know when its buffer would change.
 * If tasks bypass the handle, this is called again once they have ended. */
void starpu_data_unregister_submit_at(call_site site, starpu_data_handle_t handle) {
    if (!is_to_end(site, handle))
        return;
    struct events ends = take_bypasses(handle);
    if (ends.count) {
        struct pending_unregister pending = {site_keep(site), handle};
        require(submit_empty(site, &(rigel_task){.after = ends.at,
                                                 .after_count = ends.count,
                                                 .callback = resume_unregistering,
                                                 .callback_arg = HEAP_COPY(pending)}));
    } else {
        require(AS(site, rigel_discard_at, handle->rigel));
        if (must_wait_for_end(handle))
            tolerate(AS(site, rigel_wait_for_handle_at, handle->rigel));
        require(AS(site, rigel_unregister_async_at, handle->rigel));
    }
    free(ends.at);
}

void starpu_data_invalidate_submit_at(call_site site, starpu_data_handle_t handle) {
    require_handle(site, handle);
    handle_note_write(site, handle);
    if (!handle->view_count && !handle->whole)
        handle_set_flag(handle, IS_UNINITIALIZED, true);
    require(AS(site, rigel_discard_at, handle->rigel));
}

void starpu_data_invalidate_at(call_site site, starpu_data_handle_t handle) {
    require_handle(site, handle);
    handle_await_bypasses(site, handle);
    /* A hold would need room for the data, which may be larger than memory. */
    require(handle_may_spill(handle) && !this_frame
                ? AS(site, rigel_wait_for_handle_at, handle->rigel)
                : acquire_and_release(site, handle, RIGEL_WRITE));
    starpu_data_invalidate_submit_at(site, handle);
}

/* StarPU keeps the memory of deinitialised data. Rigel decides that by itself, so these only
 * invalidate. */

void starpu_data_deinitialize_at(call_site site, starpu_data_handle_t handle) {
    starpu_data_invalidate_at(site, handle);
}

void starpu_data_deinitialize_submit_at(call_site site, starpu_data_handle_t handle) {
    starpu_data_invalidate_submit_at(site, handle);
}
