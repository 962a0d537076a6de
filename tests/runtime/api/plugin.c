/* What plugins.c builds, loads and unloads. Its builds differ in nothing but these two values. */
#include <rigel.h>

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef ACCEPTS
#define ACCEPTS 1
#define WAITS_AT_LOAD 0
#endif

static atomic_int *live_values;
static volatile bool accepts_devices = ACCEPTS;

static int create(const rigel_call *call, void **value) {
    *value = live_values;
    ++*live_values;
    return call == NULL;
}

static void destroy(void *value) {
    --*(atomic_int *)value;
}

static int use_local(const rigel_call *call) {
    void *value;
    usleep(20000);
    return rigel_get_local(
        call, &(rigel_local){.name = "workspace", .create = create, .destroy = destroy}, &value);
}

static bool accepts(const rigel_device_info *device) {
    return device && accepts_devices;
}

static const rigel_codelet work = {.name = "work", .cpu = use_local, .accepts = accepts};

rigel_status plugin_work(atomic_int *counter, int on);
rigel_status plugin_work(atomic_int *counter, int on) {
    live_values = counter;
    return rigel_submit(&work, .on = on);
}

rigel_status plugin_leave_things(rigel_handle *handle, rigel_event *event,
                                 rigel_recording *recording);
rigel_status plugin_leave_things(rigel_handle *handle, rigel_event *event,
                                 rigel_recording *recording) {
    return rigel_register_variable(handle, NULL, NULL, 1) || rigel_event_create(event, NULL) ||
           rigel_record_begin() || rigel_submit(&work) || rigel_record_end(recording);
}

static int use_the_loader(const rigel_call *call) {
    return !call || !dlopen("libm.so.6", RTLD_NOW);
}

__attribute__((constructor)) static void at_load(void) {
    if (WAITS_AT_LOAD &&
        !rigel_init(&(rigel_config){.cuda_count = RIGEL_NONE, .stall_time = 0.05}) &&
        !rigel_submit(&(rigel_codelet){.name = "load", .cpu = use_the_loader}))
        rigel_wait_all();
}

static void clear(const rigel_buffer *buffer, void *arg) {
    (void)arg;
    *(int *)buffer->ptr = 0;
}

static void add(const rigel_buffer *into, const rigel_buffer *from, void *arg) {
    (void)arg;
    *(int *)into->ptr += *(const int *)from->ptr;
}

static size_t used(const void *descriptor, size_t array) {
    return descriptor && array == 0 ? sizeof(int) : 0;
}

rigel_status plugin_lend_functions(rigel_handle sum, rigel_handle *custom, int **array);
rigel_status plugin_lend_functions(rigel_handle sum, rigel_handle *custom, int **array) {
    const rigel_array arrays[] = {{0, sizeof **array}};
    const rigel_layout layout = {
        .descriptor_size = sizeof *array, .arrays = arrays, .array_count = 1, .used = used};
    return rigel_set_custom_reduction(sum, clear, add, NULL) ||
           rigel_register_custom(custom, "custom", array, &layout);
}

static void never_called(void *arg, rigel_status status) {
    (void)arg, (void)status;
    abort();
}

static void never_granted(void *arg, rigel_status status, const rigel_buffer *buffer) {
    (void)buffer;
    never_called(arg, status);
}

rigel_status plugin_queue_behind(rigel_handle held);
rigel_status plugin_queue_behind(rigel_handle held) {
    return rigel_submit(&work, .data = {RIGEL_R(held)}) ||
           rigel_submit(&work, .data = {RIGEL_R(held)}, .callback = never_called) ||
           rigel_acquire_async(held, RIGEL_READ, never_granted, NULL);
}
