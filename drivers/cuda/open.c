/* Chooses the GPUs, and makes and destroys their contexts, streams and pools. */
#include "cuda/open.h"

#include "base/log.h"
#include "base/settings.h"
#include "base/status.h"
#include "cuda/described.h"
#include "cuda/graphs.h"
#include "cuda/staging.h"
#include "device/host.h"
#include "drivers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static struct phrase why_no_gpu; /* empty if a GPU is open */

/* Reads an attribute that Rigel can do without: 0 if the driver does not tell. */
static int attribute(const struct gpu *gpu, CUdevice_attribute which) {
    int value = 0;
    return cu.cuDeviceGetAttribute(&value, which, gpu->handle) == CUDA_SUCCESS ? value : 0;
}

static rigel_status read_facts(struct device *facts, struct gpu *gpu) {
    int major = 0, minor = 0;
    CUresult result =
        cu.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu->handle);
    if (result == CUDA_SUCCESS)
        result = cu.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                         gpu->handle);
    if (result != CUDA_SUCCESS)
        return cuda_check(result, "read its compute capability");
    facts->capability = 10 * major + minor;
    gpu->largest_pitch = (size_t)attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_PITCH);
    if (cu.cuDeviceGetName(facts->model, sizeof facts->model, gpu->handle) != CUDA_SUCCESS)
        strcpy(facts->model, "unknown");
    if (cu.cuDeviceGetPCIBusId(facts->pci_address, sizeof facts->pci_address, gpu->handle) !=
        CUDA_SUCCESS)
        *facts->pci_address = '\0';
    for (char *letter = facts->pci_address; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter); /* as in sysfs */
    rigel_status status =
        cuda_check(cu.cuDeviceTotalMem(&facts->memory, gpu->handle), "read its memory size");
    facts->memory_limit =
        settings.cuda_memory ? MIN(settings.cuda_memory, facts->memory) : facts->memory;
    return status;
}

static rigel_status make_stream(CUstream *stream, unsigned flags) {
    CUresult result = cu.cuStreamCreate(stream, flags);
    if (result != CUDA_SUCCESS)
        *stream = NULL;
    return cuda_check(result, "create a stream");
}

static void make_pool(const struct device *facts, struct gpu *gpu) {
    if (!attribute(gpu, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED))
        return;
    CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu->ordinal}};
    if (cuda_check(cu.cuMemPoolCreate(&gpu->pool, &properties), "create a pool")) {
        log_line(LOG_INFO, "GPU %d: %s; allocation will be slower", gpu->ordinal, status_message());
        gpu->pool = NULL;
        return;
    }
    /* The pool keeps what is freed until gpu_trim. The driver takes it back if the program's
     * cudaMalloc needs it. */
    cuuint64_t kept = facts->memory_limit;
    cu.cuMemPoolSetAttribute(gpu->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept);

    /* A pool's first allocation takes 12 ms, whatever its size. No task should wait for that. */
    CUdeviceptr first;
    if (cu.cuMemAllocFromPoolAsync(&first, 1, gpu->pool, gpu->memory_stream) == CUDA_SUCCESS &&
        cu.cuMemFreeAsync(first, gpu->memory_stream) != CUDA_SUCCESS)
        cu.cuMemFree(first);
}

static rigel_status make_task_streams(struct gpu *gpu) {
    size_t bytes = (size_t)gpu->stream_count * sizeof(struct mailbox);
    void *mailboxes = NULL;
    CUdeviceptr tickets = 0;
    rigel_status status = cuda_check(
        cu.cuMemHostAlloc(&mailboxes, bytes, CU_MEMHOSTALLOC_DEVICEMAP), "pin its tickets");
    if (status)
        return status;
    gpu->mailboxes = memset(mailboxes, 0, bytes);
    status =
        cuda_check(cu.cuMemHostGetDevicePointer(&tickets, gpu->mailboxes, 0), "map its tickets");
    for (size_t i = 0; !status && i < (size_t)gpu->stream_count; i++) {
        struct gpu_stream *own = &gpu->streams[i];
        own->ticket_address = tickets + i * sizeof(struct mailbox);
        /* Blocking, so that what a body leaves on the legacy default stream keeps its place. */
        status = make_stream(&own->native, CU_STREAM_DEFAULT);
        if (!status)
            status = cuda_check(gpu_make_event(&own->join_event, CU_EVENT_DISABLE_TIMING),
                                "create an event");
        for (int e = 0; !status && e < STREAM_DEPTH; e++)
            status = cuda_check(gpu_make_event(&own->done[e], CU_EVENT_DISABLE_TIMING),
                                "create an event");
    }
    return status;
}

static rigel_status make_resources(const struct device *facts, struct gpu *gpu) {
    rigel_status status = make_task_streams(gpu);
    for (int lane = 0; !status && lane < LANE_COUNT; lane++)
        status = make_stream(&gpu->lanes[lane].stream, CU_STREAM_NON_BLOCKING);
    for (int lane = LANE_IN; !status && lane <= LANE_OUT; lane++)
        gpu->lanes[lane].staging = staging_open();
    if (!status)
        status = make_stream(&gpu->memory_stream, CU_STREAM_NON_BLOCKING);
    if (!status)
        make_pool(facts, gpu);
    return status;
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
static void destroy(struct gpu *gpu) {
    bool is_entered = gpu->context && cu.cuCtxPushCurrent(gpu->context) == CUDA_SUCCESS;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        staging_close(gpu->lanes[lane].staging);
    described_clear(gpu);
    for (int i = 0; i < gpu->stream_count; i++)
        chains_clear(&gpu->streams[i].backlog.chains);
    if (is_entered) {
        graphs_close(gpu);
        for (size_t i = 0; i < COUNT_OF(gpu->merges); i++)
            ptx_unload(&gpu->merges[i]);
        ptx_unload(&gpu->small_copy);
        for (int i = 0; i < gpu->stream_count; i++) {
            destroy_events(gpu->streams[i].done, STREAM_DEPTH);
            destroy_events(gpu->streams[i].began, STREAM_DEPTH);
            destroy_events(gpu->streams[i].ended, STREAM_DEPTH);
            destroy_events(&gpu->streams[i].join_event, 1);
            destroy_stream(gpu->streams[i].native);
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
    if (gpu->context)
        cu.cuDevicePrimaryCtxRelease(gpu->handle);
    free(gpu);
}

void gpu_close(struct device *device) {
    destroy(device->state);
}

/* For a prohibited GPU, the driver's own message is "unknown error". */
static rigel_status explain_no_context(const struct gpu *gpu, rigel_status status) {
    int mode = attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
    if (mode == CU_COMPUTEMODE_PROHIBITED)
        return fail(status, "%s; its compute mode is Prohibited", status_message());
    if (mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS)
        return fail(status, "%s; its compute mode allows one process at a time", status_message());
    return status;
}

static rigel_status open_context(struct device *facts, struct gpu *gpu) {
    rigel_status status = cuda_check(cu.cuDeviceGet(&gpu->handle, gpu->ordinal), "find it");
    if (status)
        return status;
    CUcontext context = NULL;
    if ((status = cuda_check(cu.cuDevicePrimaryCtxRetain(&context, gpu->handle), "open it")))
        return explain_no_context(gpu, status);
    gpu->context = context;
    if ((status = read_facts(facts, gpu)) ||
        (status = cuda_check(cu.cuCtxPushCurrent(context), "enter its context")))
        return status;
    status = make_resources(facts, gpu);
    cu.cuCtxPopCurrent(&(CUcontext){NULL});
    return status;
}

static rigel_status add_to_table(const struct device *facts, struct gpu *gpu) {
    struct device *device = device_add(facts->driver, "cuda", devices.count);
    if (!device) {
        destroy(gpu);
        return RIGEL_ENOMEM;
    }
    device->state = gpu;
    device->cuda_ordinal = gpu->ordinal;
    device->cuda_driver = cu.version;
    device->capability = facts->capability;
    device->memory = facts->memory;
    device->memory_limit = facts->memory_limit;
    memcpy(device->model, facts->model, sizeof device->model);
    memcpy(device->pci_address, facts->pci_address, sizeof device->pci_address);
    for (int i = 0; i < gpu->stream_count; i++) {
        struct stream *stream = &device->streams[i];
        stream->state = &gpu->streams[i];
        stream->native = gpu->streams[i].native;
        gpu->streams[i].backlog.stream = stream;
        stream->reached = &gpu->mailboxes[i].ticket;
        stream->late_statuses = gpu->mailboxes[i].late_statuses;
        stream->results = gpu->mailboxes[i].results;
    }
    return RIGEL_OK;
}

/* A GPU that cannot be opened is passed over, unless it was asked for by number: another job may
 * have it to itself, or have filled its memory. */
static rigel_status open_one(const struct driver *driver, int ordinal, bool required) {
    struct gpu *gpu = calloc(1, sizeof *gpu + (size_t)settings.streams * sizeof *gpu->streams);
    if (!gpu)
        return fail(RIGEL_ENOMEM, "out of memory for GPU %d", ordinal);
    gpu->ordinal = ordinal;
    gpu->stream_count = settings.streams;
    struct device facts = {.driver = driver};
    rigel_status status = open_context(&facts, gpu);
    if (!status)
        return add_to_table(&facts, gpu);
    destroy(gpu);
    why_no_gpu = phrase_of("GPU %d: %s", ordinal, status_message());
    if (required)
        return fail(status, "RIGEL_CUDA_DEVICES: %s", why_no_gpu.chars);
    log_line(LOG_WARNING, "%s; going on without it", why_no_gpu.chars);
    return RIGEL_OK;
}

static int count_visible(void) {
    int visible = 0;
    rigel_status status = cuda_api_load();
    if (!status)
        status = cuda_check(cu.cuDeviceGetCount(&visible), "count the GPUs");
    if (status && status != RIGEL_ENOWORKER)
        log_line(LOG_WARNING, "%s; going on without GPUs", status_message());
    why_no_gpu = phrase_of("%s", status ? status_message() : "the driver shows no GPU");
    return status ? 0 : visible;
}

rigel_status gpus_open(const struct driver *driver) {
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
            status = open_one(driver, listed ? settings.cuda_devices[i] : (first + i) % visible,
                              listed > 0);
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
