/* Implements `struct driver` for an open GPU; device/driver.h says which thread may call what.
 * Rigel works in the primary context, which the program's own CUDA calls use too. So every
 * operation leaves a program thread's current context and capture mode as it found them, and avoids
 * the calls that would spoil a stream capture of the program's. */
#include "drivers.h"

#include "base/status.h"
#include "base/thread.h"
#include "cuda/clock.h"
#include "cuda/described.h"
#include "cuda/graphs.h"
#include "cuda/open.h"
#include "cuda/reduce.h"
#include "cuda/small_copies.h"
#include "cuda/staging.h"
#include "device/kernels.h"

/* The driver waits by spinning, on a core that a worker could use. So a lane first sleeps through
 * most of a copy, as judged by the fastest rate that it has seen. */
#define SHORTEST_NAP (40 * MICROSECOND)

enum {
    RUNTIME_INSUFFICIENT_DRIVER = 35 /* of cudaError_t */
};

static CUdeviceptr address_of(const void *ptr) {
    return (CUdeviceptr)(uintptr_t)ptr;
}

/* While the program captures a stream of its own, the driver refuses most waits and allocations of
 * other threads and spoils that capture, unless those threads are in the relaxed mode. Sets the
 * calling thread's mode, and returns the old one. */
static CUstreamCaptureMode set_capture_mode(CUstreamCaptureMode mode) {
    cu.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

/* Like gpu_enter, for a thread of Rigel's, which has no context or capture mode of its own to get
 * back. */
static rigel_status make_current(struct device *device) {
    const struct gpu *gpu = device->state;
    set_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    return cuda_check(cu.cuCtxSetCurrent(gpu->context), "enter its context");
}

/* How deeply this thread's calls of gpu_enter nest, and the capture mode for the last gpu_leave to
 * restore. */
static _Thread_local struct {
    int depth;
    CUstreamCaptureMode own_mode;
} guest;

static rigel_status gpu_enter(struct device *device) {
    const struct gpu *gpu = device->state;
    if (device_is_evacuated(device))
        return RIGEL_OK;
    rigel_status status = cuda_check(cu.cuCtxPushCurrent(gpu->context), "enter its context");
    if (!status && guest.depth++ == 0)
        guest.own_mode = set_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    return status;
}

static void gpu_leave(struct device *device) {
    if (device_is_evacuated(device) && guest.depth == 0) /* gpu_enter has done nothing */
        return;
    if (--guest.depth == 0)
        set_capture_mode(guest.own_mode);
    cu.cuCtxPopCurrent(&(CUcontext){NULL});
}

/* cuMemFree also accepts memory from a pool, so it serves as the fallback. */
static void gpu_free(struct device *device, void *ptr) {
    const struct gpu *gpu = device->state;
    if (gpu->pool && cu.cuMemFreeAsync(address_of(ptr), gpu->memory_stream) == CUDA_SUCCESS)
        cu.cuStreamSynchronize(gpu->memory_stream); /* only then is it free for others */
    else
        cu.cuMemFree(address_of(ptr));
}

static void gpu_trim(struct device *device) {
    const struct gpu *gpu = device->state;
    if (gpu->pool)
        cu.cuMemPoolTrimTo(gpu->pool, 0);
}

/* No kernel or copy is ever queued on the memory stream, so waiting for it is immediate. */
static rigel_status gpu_allocate(struct device *device, size_t bytes, void **ptr) {
    const struct gpu *gpu = device->state;
    CUdeviceptr address = 0;
    CUresult result =
        gpu->pool ? cu.cuMemAllocFromPoolAsync(&address, bytes, gpu->pool, gpu->memory_stream)
                  : CUDA_ERROR_NOT_SUPPORTED;
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        result = cu.cuMemAlloc(&address, bytes);
    if (result == CUDA_SUCCESS &&
        (result = cu.cuStreamSynchronize(gpu->memory_stream)) != CUDA_SUCCESS)
        gpu_free(device, (void *)(uintptr_t)address);
    *ptr = result == CUDA_SUCCESS ? (void *)(uintptr_t)address : NULL;
    return cuda_check(result, "allocate");
}

/* The driver refuses host memory that is pinned only in part. Halving finds the border in a few
 * steps. */
static CUresult copy_row(CUstream stream, char *to, const char *from, size_t bytes) {
    CUresult result = cu.cuMemcpyAsync(address_of(to), address_of(from), bytes, stream);
    size_t half = bytes / 2;
    if (result != CUDA_ERROR_INVALID_VALUE || half == 0)
        return result;
    result = copy_row(stream, to, from, half);
    return result == CUDA_SUCCESS ? copy_row(stream, to + half, from + half, bytes - half) : result;
}

static CUresult copy_plane(const struct gpu *gpu, CUstream stream, const struct copy *copy,
                           size_t z) {
    char *to = copy->to.ptr + z * copy->to.plane_pitch;
    const char *from = copy->from.ptr + z * copy->from.plane_pitch;
    if (copy->rows > 1 && MAX(copy->to.row_pitch, copy->from.row_pitch) <= gpu->largest_pitch) {
        CUDA_MEMCPY2D plane = {
            .srcMemoryType = copy->from.on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
            .srcHost = from,
            .srcDevice = address_of(from),
            .srcPitch = copy->from.row_pitch,
            .dstMemoryType = copy->to.on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
            .dstHost = to,
            .dstDevice = address_of(to),
            .dstPitch = copy->to.row_pitch,
            .WidthInBytes = copy->row_bytes,
            .Height = copy->rows};
        CUresult result = cu.cuMemcpy2DAsync(&plane, stream);
        /* The driver may refuse any pitch that did not come from cuMemAllocPitch. The rows are then
         * copied one by one. */
        if (result != CUDA_ERROR_INVALID_VALUE)
            return result;
    }
    CUresult result = CUDA_SUCCESS;
    for (size_t y = 0; result == CUDA_SUCCESS && y < copy->rows; y++)
        result = copy_row(stream, to + y * copy->to.row_pitch, from + y * copy->from.row_pitch,
                          copy->row_bytes);
    return result;
}

static rigel_status copy_planes(const struct gpu *gpu, CUstream stream, const struct copy *copy) {
    CUresult result = CUDA_SUCCESS;
    for (size_t z = 0; result == CUDA_SUCCESS && copy->row_bytes && z < copy->planes; z++)
        result = copy_plane(gpu, stream, copy, z);
    return cuda_check(result, "start a copy");
}

static rigel_status gpu_copy_on_stream(struct stream *stream, const struct copy *copy) {
    bool is_added;
    rigel_status status = small_copies_add(stream, copy, &is_added);
    if (status || is_added || (status = backlog_flush(launch_backlog_of(stream))))
        return status;
    return copy_planes(stream->device->state, stream->native, copy);
}

static bool is_pinned(const void *ptr) {
    CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    return cu.cuPointerGetAttributes(1, &wanted, (void *[]){&type}, address_of(ptr)) ==
               CUDA_SUCCESS &&
           type == CU_MEMORYTYPE_HOST;
}

static bool is_pinned_at_both_ends(const struct copy *copy) {
    const struct copy_end *host = copy->to.on_host ? &copy->to : &copy->from;
    return is_pinned(host->ptr) &&
           is_pinned(host->ptr + (copy->planes - 1) * host->plane_pitch +
                     (copy->rows - 1) * host->row_pitch + copy->row_bytes - 1);
}

static rigel_status gpu_copy(struct device *device, enum lane lane, const struct copy *copy) {
    struct gpu *gpu = device->state;
    if (device_is_evacuated(device)) {
        copy_on_host(copy);
        return RIGEL_OK;
    }
    struct staging *staging = gpu->lanes[lane].staging;
    if (staging && staging_suits(copy) && !is_pinned_at_both_ends(copy))
        return cuda_check(staging_copy(staging, device, gpu->lanes[lane].stream, copy), "copy");
    if (lane != LANE_GUEST)
        gpu->lanes[lane].bytes_queued += copy->row_bytes * copy->rows * copy->planes;
    return copy_planes(gpu, gpu->lanes[lane].stream, copy);
}

static rigel_status gpu_drain(struct device *device, enum lane lane) {
    struct gpu_lane *own = &((struct gpu *)device->state)->lanes[lane];
    if (device_is_evacuated(device))
        return RIGEL_OK;
    if (lane == LANE_GUEST)
        return cuda_check(cu.cuStreamSynchronize(own->stream), "finish a copy");
    double bytes = (double)own->bytes_queued;
    own->bytes_queued = 0;
    nanos start = clock_now(), nap = (nanos)(0.7 * bytes * own->best_nanos_per_byte);
    bool is_under_way = bytes >= 1e6 && cu.cuStreamQuery(own->stream) == CUDA_ERROR_NOT_READY;
    if (is_under_way && nap > SHORTEST_NAP)
        clock_sleep(nap);
    rigel_status status = cuda_check(cu.cuStreamSynchronize(own->stream), "finish a copy");
    double rate = (double)(clock_now() - start) / bytes;
    if (is_under_way && (own->best_nanos_per_byte == 0 || rate < own->best_nanos_per_byte))
        own->best_nanos_per_byte = rate;
    return status;
}

static rigel_status gpu_wait(struct stream *stream, struct stream *other, uint64_t ticket) {
    CUevent done = ((struct gpu_stream *)other->state)->done[ticket % STREAM_DEPTH];
    rigel_status status = backlog_flush(launch_backlog_of(stream));
    return status ? status
                  : cuda_check(cu.cuStreamWaitEvent(stream->native, done, 0), "order two streams");
}

/* If recording fails, the time is merely unknown. The event is then destroyed, or it would give the
 * time of an earlier task. */
static void record_time(CUevent *event, CUstream stream) {
    if ((*event || gpu_make_event(event, CU_EVENT_DEFAULT) == CUDA_SUCCESS) &&
        cu.cuEventRecord(*event, stream) != CUDA_SUCCESS) {
        cu.cuEventDestroy(*event);
        *event = NULL;
    }
}

/* Makes `later` wait for what is queued on `earlier`. */
static rigel_status join(CUevent event, CUstream earlier, CUstream later) {
    CUresult result = cu.cuEventRecord(event, earlier);
    if (result == CUDA_SUCCESS)
        result = cu.cuStreamWaitEvent(later, event, 0);
    return cuda_check(result, "order the default stream") ? RIGEL_EDEVICE : RIGEL_OK;
}

/* The per-thread default stream waits for no other stream. So if a body may use it, it is made to
 * follow the task's stream before the body, and the task's stream to follow it afterwards. That
 * costs a third of a launch, and ties the workers' streams together. */
static rigel_status gpu_launch(struct stream *stream, uint64_t ticket,
                               const struct launch *launch) {
    struct gpu *gpu = stream->device->state;
    struct gpu_stream *own = stream->state;
    bool is_joined = launch->cuda->may_use_per_thread_stream || launch->cuda->host_function;
    bool may_wait = launch->may_wait && !launch->timed && kernels_are_described(launch->cuda);
    if (!may_wait && backlog_flush(launch_backlog_of(stream)))
        return RIGEL_EDEVICE;
    if (launch->timed)
        record_time(&own->began[ticket % STREAM_DEPTH], stream->native);
    if (unlikely(is_joined) && join(own->join_event, stream->native, CU_STREAM_PER_THREAD))
        return RIGEL_EDEVICE;
    gpu->launching_on = stream;
    rigel_status status = kernels_launch(stream->device, launch);

    /* The body may have called cudaSetDevice. */
    CUcontext current = NULL;
    if ((cu.cuCtxGetCurrent(&current) != CUDA_SUCCESS || current != gpu->context) &&
        make_current(stream->device))
        return RIGEL_EDEVICE;
    if ((!may_wait || own->backlog.error) && backlog_flush(launch_backlog_of(stream)))
        return RIGEL_EDEVICE;
    if (unlikely(is_joined) && join(own->join_event, CU_STREAM_PER_THREAD, stream->native))
        return RIGEL_EDEVICE;
    if (launch->timed)
        record_time(&own->ended[ticket % STREAM_DEPTH], stream->native);
    return status;
}

/* Every driver since 12.0 has stream memory operations, but a device may still refuse them. */
static CUresult write_ticket(struct stream *stream, uint32_t ticket) {
    struct gpu *gpu = stream->device->state;
    CUdeviceptr address = ((struct gpu_stream *)stream->state)->ticket_address;
    if (likely(!gpu->lacks_memory_operations)) {
        CUresult result =
            cu.cuStreamWriteValue32(stream->native, address, ticket, CU_STREAM_WRITE_VALUE_DEFAULT);
        if (likely(result != CUDA_ERROR_NOT_SUPPORTED))
            return result;
        gpu->lacks_memory_operations = true;
    }
    return cu.cuMemsetD32Async(address, ticket, 1, stream->native);
}

/* The ticket is written before the event is recorded, so a stream that has waited for the event
 * never reports its own ticket before this one. The host reads tickets in stamp_is_reached. */
static rigel_status gpu_mark(struct stream *stream, uint64_t ticket) {
    const struct gpu_stream *own = stream->state;
    if (backlog_flush(launch_backlog_of(stream)))
        return RIGEL_EDEVICE;
    backlog_note_mark(launch_backlog_of(stream), ticket);
    CUresult result = write_ticket(stream, (uint32_t)ticket);
    if (result == CUDA_SUCCESS)
        result = cu.cuEventRecord(own->done[ticket % STREAM_DEPTH], stream->native);
    return cuda_check(result, "write a ticket");
}

static rigel_status fault_status(CUresult result) {
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY)
        return RIGEL_OK;
    return fail(RIGEL_EDEVICE, "%s (CUDA error %d)", cuda_error_text(result), (int)result);
}

/* cuCtxSynchronize would spoil any capture that the program has under way. Freeing memory waits for
 * all the context's work too, and spoils nothing. */
static rigel_status gpu_check(struct device *device, bool waits) {
    CUdeviceptr memory;
    rigel_status status = waits && cu.cuMemAlloc(&memory, 1) == CUDA_SUCCESS
                              ? fault_status(cu.cuMemFree(memory))
                              : RIGEL_OK;
    for (int i = 0; !status && i < device->stream_count; i++)
        status = fault_status(
            (waits ? cu.cuStreamSynchronize : cu.cuStreamQuery)(device->streams[i].native));
    return status;
}

static bool gpu_connect(struct device *device, struct device *peer) {
    const struct gpu *gpu = device->state, *other = peer->state;
    if (gpu->context == other->context)
        return true; /* one card, opened twice */
    int possible = 0;
    if (cu.cuDeviceCanAccessPeer(&possible, gpu->handle, other->handle) != CUDA_SUCCESS ||
        !possible)
        return false;
    CUresult result = cu.cuCtxEnablePeerAccess(other->context, 0);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
        return false;
    CUmemAccessDesc access = {
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->cuda_ordinal},
        .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return !other->pool || cu.cuMemPoolSetAccess(other->pool, &access, 1) == CUDA_SUCCESS;
}

/* The question that gpu_accepts hands to its thread, and the answer. */
struct inquiry {
    struct device *device;
    const rigel_cuda_body *cuda;
    rigel_status status;
    struct text reason;
};

/* A body that lists no kernels has nothing to ask about, but its runtime may still refuse the
 * driver, and would then fail every task. That runtime may be of a newer toolkit than Rigel. */
static rigel_status check_runtime(const rigel_cuda_body *cuda) {
    if (cuda->kernel_count || cuda->take_error() != RUNTIME_INSUFFICIENT_DRIVER)
        return RIGEL_OK;
    return fail(RIGEL_ENOWORKER,
                "the driver (CUDA %d.%d) is too old for the CUDA runtime that the body is linked "
                "with; update it, or build with an older toolkit",
                cu.version / 1000, cu.version % 1000 / 10);
}

static void inquire(void *arg) {
    struct inquiry *inquiry = arg;
    inquiry->status = make_current(inquiry->device);
    if (!inquiry->status)
        inquiry->status = check_runtime(inquiry->cuda);
    if (!inquiry->status)
        inquiry->status =
            kernels_fit_by_driver(inquiry->cuda, inquiry->device->capability, cu.version);
    text_add(&inquiry->reason, "%s", status_message());
}

/* Asks on a thread of its own, so that the submitter keeps its current device and its last
 * error. */
static rigel_status gpu_accepts(struct device *device, const rigel_cuda_body *cuda) {
    /* A CUDA runtime's first call opens the driver, so make that call here. In a plug-in's
     * initialiser this thread holds the loader's lock, and the new thread would wait for it for
     * ever. */
    cuda->error_text(0);
    struct inquiry inquiry = {.device = device, .cuda = cuda};
    struct thread thread = {0};
    rigel_status status = thread_start(&thread, "rigel-inquiry", inquire, &inquiry);
    thread_join(&thread);
    /* On this thread too, since the driver may have to open its compiler. */
    if (!status && !inquiry.status && kernels_are_described(cuda) && !gpu_enter(device)) {
        small_copies_load(device->state);
        gpu_leave(device);
    }
    if (status || !inquiry.status)
        return status;
    return fail(RIGEL_ENOWORKER, "%s", inquiry.reason.chars);
}

/* Makes Rigel's streams and lanes on all GPUs wait for what is queued on `earlier`. A stream that
 * is being captured is skipped: its work does not run, and using the legacy stream meanwhile would
 * spoil the capture. */
static CUresult follow_default_stream(CUevent event, CUstream earlier) {
    CUstreamCaptureStatus capture;
    if (cu.cuStreamIsCapturing(earlier, &capture) != CUDA_SUCCESS ||
        capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return CUDA_SUCCESS;
    CUresult result = cu.cuEventRecord(event, earlier);
    for (int i = 0; i < devices.count && device_is_cuda(devices.at[i]); i++) {
        const struct gpu *gpu = devices.at[i]->state;
        for (int lane = LANE_IN; result == CUDA_SUCCESS && lane <= LANE_OWN; lane++)
            result = cu.cuStreamWaitEvent(gpu->lanes[lane].stream, event, 0);
        for (int s = 0; result == CUDA_SUCCESS && s < gpu->stream_count; s++)
            result = cu.cuStreamWaitEvent(gpu->streams[s].native, event, 0);
    }
    return result;
}

/* The kernel or the memset that fills an adopted buffer may still be queued on a default stream. */
static rigel_status follow_default_streams(struct device *device) {
    rigel_status status = gpu_enter(device);
    if (status)
        return status;
    CUevent event;
    CUresult result = gpu_make_event(&event, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS &&
        (result = follow_default_stream(event, CU_STREAM_LEGACY)) == CUDA_SUCCESS)
        result = follow_default_stream(event, CU_STREAM_PER_THREAD);
    if (event)
        cu.cuEventDestroy(event);
    gpu_leave(device);
    return cuda_check(result, "follow the default stream");
}

static rigel_status gpu_adopt(struct device *device, const void *ptr) {
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    int ordinal = -1;
    CUresult result =
        cu.cuPointerGetAttributes(2, wanted, (void *[]){&type, &ordinal}, address_of(ptr));
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_INVALID_VALUE)
        return cuda_check(result, "tell where the memory lies");
    if (type != CU_MEMORYTYPE_DEVICE)
        return fail(RIGEL_EINVAL, "%p is not device memory", ptr);
    if (ordinal != device->cuda_ordinal)
        return fail(RIGEL_EINVAL, "%p is on CUDA device %d, and %s is CUDA device %d", ptr, ordinal,
                    device->name, device->cuda_ordinal);
    return follow_default_streams(device);
}

/* Checks whether the memory is pinned before it tries, since compute-sanitizer would show a refusal
 * as an error of the program's. */
static rigel_status gpu_pin(struct device *device, void *ptr, size_t bytes) {
    rigel_status status = gpu_enter(device);
    if (status)
        return status;
    CUresult result = bytes == 0 ? cu.cuMemHostUnregister(ptr)
                      : is_pinned(ptr)
                          ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                          : cu.cuMemHostRegister(ptr, bytes, CU_MEMHOSTREGISTER_PORTABLE);
    gpu_leave(device);
    if (bytes == 0) /* nothing could be done about a failure to unpin */
        return RIGEL_OK;
    return result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED ? RIGEL_EBUSY
                                                               : cuda_check(result, "pin it");
}

static const struct driver gpu_driver = {
    .enter = gpu_enter,
    .leave = gpu_leave,
    .close = gpu_close,
    .accepts = gpu_accepts,
    .adopt = gpu_adopt,
    .pin = gpu_pin,
    .allocate = gpu_allocate,
    .free = gpu_free,
    .trim = gpu_trim,
    .copy = gpu_copy,
    .drain = gpu_drain,
    .connect = gpu_connect,
    .wait = gpu_wait,
    .launch = gpu_launch,
    .describe = gpu_describe,
    .copy_on_stream = gpu_copy_on_stream,
    .mark = gpu_mark,
    .time_of = gpu_time_of,
    .load_merges = gpu_load_merges,
    .reduce = gpu_reduce,
    .check = gpu_check,
    .capture = gpu_capture,
    .launch_graph = gpu_launch_graph,
    .free_graph = gpu_free_graph,
};

rigel_status cuda_open(void) {
    return gpus_open(&gpu_driver);
}
