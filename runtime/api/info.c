/* The public calls that describe the machine, the workers, the settings and files of GPU code. Any
 * thread may make them, and none changes the runtime's state. */
#include "api/entry.h"

#include "api/submit.h"
#include "base/settings.h"
#include "base/sized.h"
#include "data/host_limit.h"
#include "data/spilling.h"
#include "device/host.h"
#include "drivers.h"
#include "engine/engine.h"
#include "fatbin/objects.h"
#include "policy/timing.h"
#include "sched/cpu_queues.h"
#include "watch/dump.h"

const char *rigel_version(void) {
    return PACKAGE_VERSION;
}

static bool is_up(void) {
    return load_acquire(&runtime_state) == RUNTIME_UP;
}

int rigel_worker_count(void) {
    return is_up() ? worker_count() : 0;
}

int rigel_device_count(void) {
    return is_up() ? devices.count : 0;
}

static rigel_status check_index(int index, int count, const char *what) {
    rigel_status status = entry_check();
    if (!status && (index < 0 || index >= count))
        return fail(RIGEL_EINVAL, "there is no %s %d among the %d", what, index, count);
    return status;
}

static rigel_worker_info describe_worker(int worker) {
    if (worker < cpus.count)
        return (rigel_worker_info){.name = cpu_queues.workers[worker].name,
                                   .device = -1,
                                   .tasks = load_acquire(&cpu_queues.workers[worker].bodies)};
    const struct stream *stream = worker_stream(worker);
    return (rigel_worker_info){.name = stream->name,
                               .device = stream->device->index,
                               .tasks = load_acquire(&queue_of(stream)->bodies)};
}

rigel_status rigel_get_worker_sized(int worker, rigel_worker_info *info, size_t size) {
    ENTER_CALL;
    rigel_status status = check_index(worker, rigel_worker_count(), "worker");
    if (!status) {
        rigel_worker_info ours = describe_worker(worker);
        status = sized_write(info, size, &ours, sizeof ours);
    }
    return entry_return(status, "rigel_get_worker", NULL, 0);
}

rigel_status rigel_get_device_sized(int device, rigel_device_info *info, size_t size) {
    ENTER_CALL;
    rigel_status status = check_index(device, rigel_device_count(), "device");
    if (!status) {
        rigel_device_info ours = device_info(devices.at[device]);
        memory_describe(devices.at[device], &ours);
        struct lane_report in = transfer_report(devices.at[device], LANE_IN);
        struct lane_report out = transfer_report(devices.at[device], LANE_OUT);
        ours.bytes_in = in.bytes;
        ours.bytes_out = out.bytes;
        ours.copies_in = in.copies;
        ours.copies_out = out.copies;
        status = sized_write(info, size, &ours, sizeof ours);
    }
    return entry_return(status, "rigel_get_device", NULL, 0);
}

static rigel_host_info describe_host(void) {
    struct lane_report in = spilling_report(LANE_IN), out = spilling_report(LANE_OUT);
    LOCK_SCOPE(&data_lock);
    return (rigel_host_info){.memory_limit = host_limit(),
                             .memory_used = host_used(),
                             .memory_peak = host_usage.peak,
                             .bytes_read = in.bytes,
                             .bytes_written = out.bytes};
}

rigel_status rigel_get_host_sized(rigel_host_info *info, size_t size) {
    ENTER_CALL;
    rigel_status status = entry_check();
    if (!status) {
        rigel_host_info ours = describe_host();
        status = sized_write(info, size, &ours, sizeof ours);
    }
    return entry_return(status, "rigel_get_host", NULL, 0);
}

rigel_status rigel_get_usual_time(const rigel_codelet *codelet, int device, size_t bytes,
                                  double *seconds) {
    ENTER_CALL;
    struct codelet *record;
    rigel_status status = !seconds ? fail(RIGEL_EINVAL, "the place for the time is NULL")
                          : device == RIGEL_HOST
                              ? entry_check()
                              : check_index(device, rigel_device_count(), "device");
    if (!status && !(status = submit_intern(codelet, sizeof *codelet, &record)))
        *seconds =
            (double)timing_usual(record, device == RIGEL_HOST ? NULL : devices.at[device], bytes) /
            SECOND;
    return entry_return(status, "rigel_get_usual_time", NULL, 0);
}

rigel_status rigel_get_machine_sized(rigel_machine_info *info, size_t size) {
    ENTER_CALL;
    rigel_status status = entry_check();
    if (!status) {
#ifdef __clang__
        rigel_machine_info ours = {.compiler = __VERSION__};
#else
        rigel_machine_info ours = {.compiler = "gcc " __VERSION__};
#endif
        host_describe(&ours);
        cuda_describe(&ours);
        status = sized_write(info, size, &ours, sizeof ours);
    }
    return entry_return(status, "rigel_get_machine", NULL, 0);
}

bool rigel_get_setting(int index, const char **name, const char **value, const char **source) {
    return is_up() && name && value && source && settings_describe(index, name, value, source);
}

rigel_status rigel_dump(void) {
    ENTER_CALL;
    rigel_status status = entry_check();
    if (!status)
        dump_pending();
    return entry_return(status, "rigel_dump", NULL, 0);
}

rigel_status rigel_inspect(const char *path, void (*visit)(void *arg, const rigel_binary *binary),
                           void *arg) {
    if (!path || !visit)
        return entry_return(fail(RIGEL_EINVAL, "the path or the function is NULL"), "rigel_inspect",
                            NULL, 0);
    return entry_return(objects_scan_file(path, visit, arg), NULL, NULL, 0);
}

/* "No" is an answer here, so it is not remembered as an unread error. */
rigel_status rigel_binary_fits(const rigel_binary *binary, int capability, int cuda_driver) {
    if (!binary || (binary->image_count && !binary->images))
        return entry_return(fail(RIGEL_EINVAL, "the binary is NULL"), "rigel_binary_fits", NULL, 0);
    rigel_status status = fatbin_fits(binary->images, binary->image_count, capability, cuda_driver);
    if (status)
        status_show(status_message());
    return status;
}
