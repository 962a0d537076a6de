#include "data/stand_in.h"

#include "base/cuda.h"
#include "data/interface.h"
#include "data/managed.h"
#include "data/shapes.h"

struct stand_in {
    data_record *handle;
    rigel_mode mode;
    rigel_event release;
    rigel_acquired *callback;
    void *arg;
    bool is_awaited, is_granted;

    /* Without CPU workers it runs on a device, and passes the data through the host. */
    unsigned node;
    void *local;
    union shape shape;

    struct stand_in *next; /* the handle's lock */
};

static _Atomic size_t awaited_holds;

size_t stand_in_count(void) {
    return awaited_holds;
}

static int grant(const rigel_call *call) {
    struct stand_in *hold = *(struct stand_in *const *)call->arg;
    data_record *handle = hold->handle;
    hold->node = node_of(call->device);
    hold->local = interface_for(handle, call->data, call->device, &hold->shape);
    void *host = hold->local ? host_interface(handle) : NULL;
    if (!host)
        return rigel_fail(rigel_error_message());
    if (hold->node && (hold->mode & RIGEL_READ) &&
        !starpu_data_is_on_node(handle, STARPU_MAIN_RAM)) {
        int failure = copy_interface(handle->ops, hold->local, hold->node, host, STARPU_MAIN_RAM);
        if (failure)
            return failure;
    }
    require(rigel_defer(call, hold->release));
    hold->is_granted = true;
    awaited_holds += hold->is_awaited;
    pthread_mutex_lock(&handle->lock);
    hold->next = handle->stand_ins;
    handle->stand_ins = hold;
    pthread_mutex_unlock(&handle->lock);
    hold->callback(hold->arg, RIGEL_OK, NULL);
    return 0;
}

static void on_end(void *arg, rigel_status status) {
    struct stand_in *hold = arg;
    if (!hold->is_granted) {
        hold->callback(hold->arg, status, NULL);
        require(rigel_event_signal(hold->release, RIGEL_OK));
    }
    free(hold);
}

static rigel_cuda_body cuda_body;

__attribute__((constructor)) static void describe_body(void) {
    cuda_body = cuda_body_of(grant);
}

static int submit(call_site site, struct stand_in wanted, bool bypasses, rigel_event *done) {
    static const rigel_codelet codelet = {
        .name = "a hold", .cpu = grant, .cuda = &cuda_body, .settled = true};
    struct stand_in *hold = allocate(1, sizeof *hold);
    *hold = wanted;
    rigel_event release, end = {0};
    require(AS(site, rigel_event_create_at, &release, "starpu_data_release"));
    hold->release = release;
    if (bypasses) {
        require(AS(site, rigel_event_create_at, &end, "the end of a hold"));
        handle_note_bypass(wanted.handle, end);
    }
    rigel_task task = {
        RIGEL_TASK_FIELDS(&codelet),
        .data = {{wanted.handle->rigel, wanted.mode | (bypasses ? RIGEL_BYPASS : RIGEL_LOOSE)}},
        .arg = RIGEL_VALUE(hold),
        .priority = INT_MAX,
        .on = layer.cpus ? RIGEL_ON_CPU : 0,
        .signals = end,
        .done = done,
        .callback = on_end,
        .callback_arg = hold};
    int error = result_of(AS(site, rigel_submit_at, &task));
    if (error) {
        require(rigel_event_signal(release, RIGEL_OK));
        require(bypasses ? rigel_event_signal(end, RIGEL_OK) : RIGEL_OK);
        free(hold);
    }
    return error;
}

int stand_in_acquire_async(call_site site, data_record *handle, rigel_mode mode, bool bypasses,
                           rigel_acquired *callback, void *arg) {
    return submit(
        site, (struct stand_in){.handle = handle, .mode = mode, .callback = callback, .arg = arg},
        bypasses, NULL);
}

static void wake(void *granted, rigel_status status, const rigel_buffer *buffer) {
    (void)buffer;
    require(rigel_event_signal(*(const rigel_event *)granted, status));
}

int stand_in_acquire(call_site site, data_record *handle, rigel_mode mode) {
    /* A copy that a stand-in makes from a device does not count for Rigel, which would write the
     * program's buffer again at the unregister. So Rigel brings the data home, if it can now. */
    if (!layer.cpus && (mode & RIGEL_READ) &&
        !tolerate(AS(site, rigel_try_acquire_at, handle->rigel, RIGEL_READ, NULL)))
        require(AS(site, rigel_release_at, handle->rigel));
    rigel_event granted, done;
    require(AS(site, rigel_event_create_at, &granted, "the hold is granted"));
    int error = submit(
        site,
        (struct stand_in){
            .handle = handle, .mode = mode, .callback = wake, .arg = &granted, .is_awaited = true},
        false, &done);
    if (error) {
        wake(&granted, RIGEL_OK, NULL);
        return error;
    }
    rigel_status status = tolerate(AS(site, rigel_wait_at, granted));
    /* The task's own failure names the cause. */
    return result_of(status && status != RIGEL_EDEADLOCK ? AS(site, rigel_wait_at, done) : status);
}

bool stand_in_release(call_site site, data_record *handle, bool ends) {
    pthread_mutex_lock(&handle->lock);
    struct stand_in *hold = handle->stand_ins;
    if (hold && ends)
        handle->stand_ins = hold->next;
    pthread_mutex_unlock(&handle->lock);
    if (!hold || !ends)
        return hold != NULL;
    if (hold->node && (hold->mode & RIGEL_WRITE) &&
        copy_interface(handle->ops, host_interface(handle), STARPU_MAIN_RAM, hold->local,
                       hold->node))
        die(site, "%s", rigel_error_message());
    awaited_holds -= hold->is_awaited;
    require(AS(site, rigel_event_signal_at, hold->release, RIGEL_OK));
    return true;
}
