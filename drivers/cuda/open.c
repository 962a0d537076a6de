/* Chooses the GPUs, and makes and destroys their contexts, streams and pools. */
#include "cuda/gpu.h"

#include "base/log.h"
#include "base/settings.h"
#include "base/status.h"
#include "device/host.h"
#include "drivers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static struct phrase why_no_gpu;

static int attribute(const struct gpu *gpu, CUdevice_attribute which) {
    int value = 0;
    cu.cuDeviceGetAttribute(&value, which, gpu->handle);
    return value;
}

static rigel_status read_facts(struct device *device, struct gpu *gpu) {
    device->cuda_driver = cu.version;
    device->capability = 10 * attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                         attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    gpu->largest_pitch = (size_t)attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_PITCH);
    cu.cuDeviceGetName(device->model, sizeof device->model, gpu->handle);
    cu.cuDeviceGetPCIBusId(device->pci_address, sizeof device->pci_address, gpu->handle);
    for (char *letter = device->pci_address; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter); /* as in sysfs */
    rigel_status status =
        cuda_check(cu.cuDeviceTotalMem(&device->memory, gpu->handle), "read its memory size");
    device->memory_limit =
        settings.cuda_memory ? MIN(settings.cuda_memory, device->memory) : device->memory;
    return status;
}

/* Non-blocking, so that the program's use of the default stream does not stall Rigel's. */
static rigel_status make_stream(CUstream *stream) {
    return cuda_check(cu.cuStreamCreate(stream, CU_STREAM_NON_BLOCKING), "create a stream");
}

static rigel_status make_pool(const struct device *device, struct gpu *gpu) {
    if (!attribute(gpu, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED))
        return RIGEL_OK;
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, device->cuda_ordinal}};
    rigel_status status = cuda_check(cu.cuMemPoolCreate(&gpu->pool, &properties), "create a pool");
    /* Freed memory up to here is kept for reuse; the rest goes back to whoever shares the card. */
    cuuint64_t kept = MIN(device->memory_limit, device->memory / 4);
    if (!status)
        cu.cuMemPoolSetAttribute(gpu->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept);
    return status;
}

static rigel_status make_task_streams(struct device *device, struct gpu *gpu) {
    size_t bytes = (size_t)device->stream_count * sizeof(struct mailbox);
    void *mailboxes = NULL;
    CUdeviceptr tickets = 0;
    rigel_status status = cuda_check(
        cu.cuMemHostAlloc(&mailboxes, bytes, CU_MEMHOSTALLOC_DEVICEMAP), "pin its tickets");
    if (status)
        return status;
    gpu->mailboxes = memset(mailboxes, 0, bytes);
    status =
        cuda_check(cu.cuMemHostGetDevicePointer(&tickets, gpu->mailboxes, 0), "map its tickets");
    for (size_t i = 0; !status && i < (size_t)device->stream_count; i++) {
        struct stream *stream = &device->streams[i];
        struct gpu_stream *own = &gpu->streams[i];
        stream->state = own;
        stream->reached = &gpu->mailboxes[i].ticket;
        stream->late_statuses = gpu->mailboxes[i].late_statuses;
        own->ticket_address = tickets + i * sizeof(struct mailbox);
        status = make_stream(&stream->native);
        for (int e = 0; !status && e < STREAM_DEPTH; e++)
            status = cuda_check(cu.cuEventCreate(&own->done[e], CU_EVENT_DISABLE_TIMING),
                                "create an event");
    }
    return status;
}

static rigel_status make_resources(struct device *device, struct gpu *gpu) {
    rigel_status status = make_task_streams(device, gpu);
    for (int lane = 0; !status && lane < LANE_COUNT; lane++)
        status = make_stream(&gpu->lanes[lane].stream);
    if (!status)
        status = make_stream(&gpu->memory_stream);
    return status ? status : make_pool(device, gpu);
}

static void destroy_events(CUevent *events, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (events[i])
            cu.cuEventDestroy(events[i]);
}

static void destroy_stream(CUstream stream) {
    if (stream)
        cu.cuStreamDestroy(stream);
}

/* Errors are ignored: after a fault every call fails, and the context is past mending. */
void gpu_close(struct device *device) {
    struct gpu *gpu = device->state;
    if (!gpu)
        return;
    if (cu.cuCtxPushCurrent(gpu->context) == CUDA_SUCCESS) {
        for (int i = 0; i < device->stream_count; i++) {
            destroy_events(gpu->streams[i].done, STREAM_DEPTH);
            destroy_events(gpu->streams[i].began, STREAM_DEPTH);
            destroy_events(gpu->streams[i].ended, STREAM_DEPTH);
            destroy_stream(device->streams[i].native);
        }
        destroy_events(gpu->clock.events, COUNT_OF(gpu->clock.events));
        for (int lane = 0; lane < LANE_COUNT; lane++)
            destroy_stream(gpu->lanes[lane].stream);
        if (gpu->memory_stream)
            cu.cuStreamSynchronize(gpu->memory_stream);
        destroy_stream(gpu->memory_stream);
        if (gpu->pool)
            cu.cuMemPoolDestroy(gpu->pool);
        if (gpu->mailboxes)
            cu.cuMemFreeHost(gpu->mailboxes);
        cu.cuCtxPopCurrent(&(CUcontext){NULL});
    }
    cu.cuDevicePrimaryCtxRelease(gpu->handle);
    free(gpu);
}

static rigel_status equip(struct device *device, struct gpu *gpu) {
    rigel_status status = read_facts(device, gpu);
    if (!status)
        status = cuda_check(cu.cuCtxPushCurrent(gpu->context), "enter its context");
    if (status)
        return status;
    status = make_resources(device, gpu);
    cu.cuCtxPopCurrent(&(CUcontext){NULL});
    return status;
}

/* A GPU that gives no context is passed over, unless it was asked for by number: another job may
 * have it to itself, or have filled its memory. */
static rigel_status open_one(int ordinal, bool required) {
    struct gpu *gpu = calloc(1, sizeof *gpu + (size_t)settings.streams * sizeof *gpu->streams);
    if (!gpu)
        return fail(RIGEL_ENOMEM, "out of memory for GPU %d", ordinal);
    rigel_status status = cuda_check(cu.cuDeviceGet(&gpu->handle, ordinal), "find it");
    if (!status)
        status = cuda_check(cu.cuDevicePrimaryCtxRetain(&gpu->context, gpu->handle), "open it");
    if (status) {
        free(gpu);
        why_no_gpu = phrase_of("GPU %d: %s", ordinal, status_message());
        if (required)
            return fail(status, "RIGEL_CUDA_DEVICES: %s", why_no_gpu.chars);
        log_line(LOG_WARNING, "%s; going on without it", why_no_gpu.chars);
        return RIGEL_OK;
    }

    struct device *device = device_add(&gpu_driver, "cuda", devices.count);
    if (!device) {
        cu.cuDevicePrimaryCtxRelease(gpu->handle);
        free(gpu);
        return RIGEL_ENOMEM;
    }
    device->state = gpu;
    device->cuda_ordinal = ordinal;
    status = equip(device, gpu);
    return status ? fail(status, "GPU %d: %s", ordinal, status_message()) : RIGEL_OK;
}

static int count_visible(void) {
    int visible = 0;
    rigel_status status = cuda_api_load();
    if (!status)
        status = cuda_check(cu.cuDeviceGetCount(&visible), "count the GPUs");
    if (status == RIGEL_EDEVICE)
        log_line(LOG_WARNING, "%s; going on without GPUs", status_message());
    why_no_gpu = phrase_of("%s", status ? status_message() : "the driver shows no GPU");
    return visible;
}

rigel_status gpus_open(void) {
    why_no_gpu = phrase_of("RIGEL_NCUDA is 0");
    if (settings.cuda_count == 0)
        return RIGEL_OK;
    int visible = count_visible();
    int listed = settings.cuda_device_count;
    for (int i = 0; i < listed; i++)
        if (settings.cuda_devices[i] >= visible)
            return fail(RIGEL_EINVAL, "RIGEL_CUDA_DEVICES names GPU %d, but %s",
                        settings.cuda_devices[i],
                        visible ? phrase_of("the last visible one is %d", visible - 1).chars
                                : why_no_gpu.chars);

    rigel_status status = RIGEL_OK;
    int first, own = share_of(host_share.gpus, visible, &first);
    int candidates = listed ? listed : settings.cuda_count == AUTOMATIC ? own : visible;
    for (int i = 0; !status && i < candidates; i++)
        if (settings.cuda_count == AUTOMATIC || devices.count < settings.cuda_count)
            status =
                open_one(listed ? settings.cuda_devices[i] : (first + i) % visible, listed > 0);
    if (!status && settings.cuda_count > devices.count)
        log_line(LOG_WARNING, "RIGEL_NCUDA asks for %d GPU%s, but %s", settings.cuda_count,
                 plural((size_t)settings.cuda_count),
                 devices.count ? phrase_of("only %d can be used", devices.count).chars
                               : why_no_gpu.chars);
    if (devices.count)
        why_no_gpu = phrase_of("%s", "");
    return status;
}

void cuda_describe(rigel_machine_info *info) {
    info->cuda_driver = cu.version;
    info->cuda_build = CUDA_VERSION;
    info->no_cuda = *why_no_gpu.chars ? why_no_gpu.chars : NULL;
}
