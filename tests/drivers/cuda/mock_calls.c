/* The mock's entry points. */
#include "mock_state.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Rigel asks for the versions of these that every driver since 12.0 has. */
#undef cuEventElapsedTime
#undef cuStreamUpdateCaptureDependencies

/* cuda.h does not promise that a call that fails leaves its results alone. */
#define RUBBISH ((void *)8)

/* cuda.h renames `name` to its current version. dlsym asks the resolver, which can deny it. */
#define SPELLING(name) #name
#define FUNCTION(name, ...)                                                                  \
    static CUresult do_##name(__VA_ARGS__);                                                  \
    __attribute__((used)) static CUresult (*find_##name(void))(__VA_ARGS__) {                \
        return is_missing(SPELLING(name)) ? NULL : do_##name;                                \
    }                                                                                        \
    CUresult name(__VA_ARGS__) __attribute__((ifunc("find_" #name), visibility("default"))); \
    static CUresult do_##name(__VA_ARGS__)

static bool is_missing(const char *symbol) {
    const char *missing = getenv("MOCK_CUDA_MISSING");
    return missing && strcmp(missing, symbol) == 0;
}

// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter): the signatures are CUDA's

/* ---- Devices and contexts -------------------------------------------------------------------- */

FUNCTION(cuInit, unsigned flags) {
    restart();
    BEGIN(cuInit);
    require(flags == 0);
    static bool has_exit_handler;
    has_exit_handler = has_exit_handler || atexit(shut_down) == 0;
    return CUDA_SUCCESS;
}

FUNCTION(cuDriverGetVersion, int *version) {
    BEGIN(cuDriverGetVersion);
    *version = variable("MOCK_CUDA_VERSION", CUDA_VERSION);
    return CUDA_SUCCESS;
}

FUNCTION(cuGetErrorString, CUresult error, const char **words) {
    *words = error == CUDA_ERROR_UNKNOWN ? NULL : "as the mock was told";
    return *words ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

FUNCTION(cuDeviceGetCount, int *count) {
    BEGIN(cuDeviceGetCount);
    *count = variable("MOCK_CUDA_DEVICES", 1);
    return CUDA_SUCCESS;
}

FUNCTION(cuDeviceGet, CUdevice *device, int ordinal) {
    BEGIN(cuDeviceGet);
    require(ordinal < variable("MOCK_CUDA_DEVICES", 1));
    *device = ordinal;
    return CUDA_SUCCESS;
}

FUNCTION(cuDeviceGetAttribute, int *value, CUdevice_attribute which, CUdevice device) {
    BEGIN(cuDeviceGetAttribute);
    if (which == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)
        *value = variable("MOCK_CUDA_POOLS", 1);
    else if (which == CU_DEVICE_ATTRIBUTE_MAX_PITCH)
        *value = variable("MOCK_CUDA_PITCH", INT_MAX);
    else if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
        *value = variable("MOCK_CUDA_MODE", CU_COMPUTEMODE_DEFAULT);
    else
        *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 8 : 6;
    return CUDA_SUCCESS;
}

FUNCTION(cuDeviceGetName, char *name, int room, CUdevice device) {
    BEGIN(cuDeviceGetName);
    snprintf(name, (size_t)room, "Mock %d", device);
    return CUDA_SUCCESS;
}

FUNCTION(cuDeviceGetPCIBusId, char *id, int room, CUdevice device) {
    BEGIN(cuDeviceGetPCIBusId);
    snprintf(id, (size_t)room, "FFFF:FF:%02X.0", device);
    return CUDA_SUCCESS;
}

FUNCTION(cuDeviceTotalMem, size_t *bytes, CUdevice device) {
    BEGIN(cuDeviceTotalMem);
    *bytes = 1 << 30;
    return CUDA_SUCCESS;
}

FUNCTION(cuDeviceCanAccessPeer, int *can, CUdevice device, CUdevice peer) {
    BEGIN(cuDeviceCanAccessPeer);
    *can = device != peer;
    return CUDA_SUCCESS;
}

FUNCTION(cuDevicePrimaryCtxRetain, CUcontext *context, CUdevice device) {
    BEGIN(cuDevicePrimaryCtxRetain);
    references[device]++;
    *context = context_of(device);
    return CUDA_SUCCESS;
}

FUNCTION(cuDevicePrimaryCtxRelease, CUdevice device) {
    BEGIN(cuDevicePrimaryCtxRelease);
    require(references[device]-- > 0);
    return CUDA_SUCCESS;
}

FUNCTION(cuCtxEnablePeerAccess, CUcontext peer, unsigned flags) {
    BEGIN(cuCtxEnablePeerAccess);
    require(device_of(peer) != current_device());
    return CUDA_SUCCESS;
}

FUNCTION(cuCtxGetId, CUcontext context, unsigned long long *id) {
    BEGIN(cuCtxGetId);
    *id = (unsigned long long)resets * MOST_DEVICES + (unsigned long long)device_of(context);
    return CUDA_SUCCESS;
}

FUNCTION(cuCtxGetCurrent, CUcontext *context) {
    BEGIN(cuCtxGetCurrent);
    *context = stack.depth ? stack.at[stack.depth - 1] : NULL;
    return CUDA_SUCCESS;
}

FUNCTION(cuCtxSetCurrent, CUcontext context) {
    BEGIN(cuCtxSetCurrent);
    stack.depth += stack.depth == 0;
    stack.at[stack.depth - 1] = context_of(device_of(context));
    return CUDA_SUCCESS;
}

FUNCTION(cuCtxPushCurrent, CUcontext context) {
    BEGIN(cuCtxPushCurrent);
    stack.at[stack.depth++] = context_of(device_of(context));
    return CUDA_SUCCESS;
}

/* It pops even where it reports an error, or the stack would overflow. */
FUNCTION(cuCtxPopCurrent, CUcontext *context) {
    require(stack.depth > 0);
    *context = stack.at[--stack.depth];
    BEGIN(cuCtxPopCurrent);
    return CUDA_SUCCESS;
}

FUNCTION(cuDeviceGetDevResource, CUdevice device, CUdevResource *resource, CUdevResourceType type) {
    BEGIN(cuDeviceGetDevResource);
    return CUDA_SUCCESS;
}

FUNCTION(cuDevResourceGenerateDesc, CUdevResourceDesc *description, CUdevResource *resources,
         unsigned count) {
    BEGIN(cuDevResourceGenerateDesc);
    *description = RUBBISH;
    return CUDA_SUCCESS;
}

FUNCTION(cuGreenCtxCreate, CUgreenCtx *context, CUdevResourceDesc description, CUdevice device,
         unsigned flags) {
    *context = RUBBISH;
    BEGIN(cuGreenCtxCreate);
    *context = (CUgreenCtx)make(GREEN_CONTEXT, device);
    return CUDA_SUCCESS;
}

FUNCTION(cuGreenCtxDestroy, CUgreenCtx context) {
    BEGIN(cuGreenCtxDestroy);
    destroy(find(context, GREEN_CONTEXT));
    return CUDA_SUCCESS;
}

FUNCTION(cuGreenCtxStreamCreate, CUstream *stream, CUgreenCtx context, unsigned flags,
         int priority) {
    *stream = RUBBISH;
    BEGIN(cuGreenCtxStreamCreate);
    *stream = (CUstream)make(STREAM, find(context, GREEN_CONTEXT)->device);
    find(*stream, STREAM)->is_green = true;
    return CUDA_SUCCESS;
}

/* ---- Streams and events ---------------------------------------------------------------------- */

static int device_of_stream(CUstream stream) {
    return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD
               ? current_device()
               : find(stream, STREAM)->device;
}

FUNCTION(cuStreamIsCapturing, CUstream stream, CUstreamCaptureStatus *status) {
    BEGIN(cuStreamIsCapturing);
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

FUNCTION(cuStreamCreate, CUstream *stream, unsigned flags) {
    *stream = RUBBISH;
    BEGIN(cuStreamCreate);
    *stream = (CUstream)make(STREAM, current_device());
    return CUDA_SUCCESS;
}

FUNCTION(cuStreamDestroy, CUstream stream) {
    BEGIN(cuStreamDestroy);
    destroy(find(stream, STREAM));
    return CUDA_SUCCESS;
}

FUNCTION(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode *mode) {
    static _Thread_local CUstreamCaptureMode current;
    BEGIN(cuThreadExchangeStreamCaptureMode);
    CUstreamCaptureMode old = current;
    current = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

FUNCTION(cuStreamQuery, CUstream stream) {
    BEGIN(cuStreamQuery);
    require(!find(stream, STREAM)->capture);
    return CUDA_SUCCESS;
}

FUNCTION(cuStreamSynchronize, CUstream stream) {
    BEGIN(cuStreamSynchronize);
    require(!find(stream, STREAM)->capture);
    return CUDA_SUCCESS;
}

FUNCTION(cuStreamWaitEvent, CUstream stream, CUevent event, unsigned flags) {
    BEGIN(cuStreamWaitEvent);
    require(device_of_stream(stream) >= 0 && find(event, EVENT)->recorded_at);
    return CUDA_SUCCESS;
}

FUNCTION(cuEventCreate, CUevent *event, unsigned flags) {
    *event = RUBBISH;
    BEGIN(cuEventCreate);
    *event = (CUevent)make(EVENT, current_device());
    return CUDA_SUCCESS;
}

FUNCTION(cuEventDestroy, CUevent event) {
    BEGIN(cuEventDestroy);
    destroy(find(event, EVENT));
    return CUDA_SUCCESS;
}

FUNCTION(cuEventQuery, CUevent event) {
    BEGIN(cuEventQuery);
    find(event, EVENT);
    return CUDA_SUCCESS;
}

FUNCTION(cuEventRecord, CUevent event, CUstream stream) {
    BEGIN(cuEventRecord);
    static int clock;
    require(find(event, EVENT)->device == device_of_stream(stream));
    find(event, EVENT)->recorded_at = ++clock;
    return CUDA_SUCCESS;
}

FUNCTION(cuEventElapsedTime, float *milliseconds, CUevent first, CUevent second) {
    BEGIN(cuEventElapsedTime);
    int from = find(first, EVENT)->recorded_at, to = find(second, EVENT)->recorded_at;
    require(from && to);
    *milliseconds = (float)(to - from) * (variable("MOCK_CUDA_BRIEF", 0) ? 1e-3F : 1);
    return CUDA_SUCCESS;
}

/* ---- Kernels --------------------------------------------------------------------------------- */

/* The mock runs no PTX. It stands in for two of Rigel's kernels: the one for small copies,
 * and the one that merges sums of ints. */
static void copy_bytes(void **arguments) {
    void *to = *(void **)arguments[0], *from = *(void **)arguments[1];
    require(find_memory((CUdeviceptr)to, HOST_MEMORY) ||
            find_memory((CUdeviceptr)to, DEVICE_MEMORY));
    memcpy(to, from, *(unsigned *)arguments[2]);
}
static void merge(void **arguments) {
    int *into = *(int **)arguments[0], *const *from = arguments[5];
    unsigned from_count = *(unsigned *)arguments[3];
    for (size_t i = 0; i < *(size_t *)arguments[1]; i++) {
        into[i] = from_count ? into[i] : 0;
        for (unsigned k = 0; k < from_count; k++) {
            into[i] += from[k][i];
            from[k][i] = 0;
        }
    }
}

static const struct mock_kernel *kernel_of(CUfunction function) {
    static const struct mock_kernel merger = {merge, {8, 8, 4, 4, 8, 512}, .largest_block = 1024};
    static const struct mock_kernel copier = {copy_bytes, {8, 8, 4}, .largest_block = 1024};
    if (!find_or_null(function))
        return (const struct mock_kernel *)function;
    require(find(function, MODULE)->device == current_device());
    return find(function, MODULE)->is_copy ? &copier : &merger;
}

static CUresult check_launch(const CUDA_KERNEL_NODE_PARAMS *launch) {
    const struct mock_kernel *kernel = kernel_of(launch->func);
    if (!launch->gridDimX || !launch->gridDimY || !launch->gridDimZ || launch->gridDimY > 65535 ||
        launch->sharedMemBytes > (unsigned)kernel->shared_limit)
        return CUDA_ERROR_INVALID_VALUE;
    if (kernel->cluster_width && launch->gridDimX % (unsigned)kernel->cluster_width)
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    return launch->blockDimX * launch->blockDimY * launch->blockDimZ > kernel->largest_block
               ? CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
               : CUDA_SUCCESS;
}

static CUresult set_node(struct node *node, const CUDA_KERNEL_NODE_PARAMS *launch) {
    CUresult result = check_launch(launch);
    if (result)
        return result;
    node->described = kernel_of(launch->func);
    for (size_t i = 0; node->described->sizes[i]; i++)
        memcpy(node->values[i], launch->kernelParams[i], node->described->sizes[i]);
    return CUDA_SUCCESS;
}

static void run_node(struct node *node) {
    void *arguments[MOCK_PARAMETERS];
    for (size_t i = 0; i < MOCK_PARAMETERS; i++)
        arguments[i] = node->values[i];
    if (node->described)
        node->described->run(arguments);
    else
        node->kernel(node->arg);
}

FUNCTION(cuLaunchKernel, CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
         unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
         CUstream stream, void **arguments, void **extra) {
    BEGIN(cuLaunchKernel);
    require(!find(stream, STREAM)->capture);
    CUresult result = check_launch(&(CUDA_KERNEL_NODE_PARAMS){function, blocks, blocks_y, blocks_z,
                                                              threads, threads_y, threads_z,
                                                              .sharedMemBytes = shared_bytes});
    if (!result)
        kernel_of(function)->run(arguments);
    return result;
}

FUNCTION(cuFuncGetAttribute, int *value, CUfunction_attribute which, CUfunction function) {
    BEGIN(cuFuncGetAttribute);
    *value = which == CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH ? kernel_of(function)->cluster_width
                                                               : kernel_of(function)->shared_limit;
    return CUDA_SUCCESS;
}

FUNCTION(cuFuncGetParamInfo, CUfunction function, size_t index, size_t *offset, size_t *size) {
    BEGIN(cuFuncGetParamInfo);
    *size = kernel_of(function)->sizes[index];
    return *size ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* ---- Graphs ---------------------------------------------------------------------------------- */

FUNCTION(cuGraphCreate, CUgraph *graph, unsigned flags) {
    *graph = RUBBISH;
    BEGIN(cuGraphCreate);
    *graph = (CUgraph)make(GRAPH, current_device());
    return CUDA_SUCCESS;
}

/* Nodes run in the order in which they were added. */
FUNCTION(cuGraphAddKernelNode, CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
         size_t count, const CUDA_KERNEL_NODE_PARAMS *launch) {
    *node = RUBBISH;
    BEGIN(cuGraphAddKernelNode);
    struct object *own = find(graph, GRAPH);
    require(own->node_count < MOST_NODES && !after == !count);
    CUresult result = set_node(&own->nodes[own->node_count], launch);
    if (!result)
        *node = (CUgraphNode)&own->nodes[own->node_count++];
    return result;
}

FUNCTION(cuGraphExecKernelNodeSetParams, CUgraphExec executable, CUgraphNode node,
         const CUDA_KERNEL_NODE_PARAMS *launch) {
    BEGIN(cuGraphExecKernelNodeSetParams);
    struct object *own = find(executable, EXECUTABLE);
    ptrdiff_t index = (struct node *)node - own->sources;
    require(index >= 0 && index < own->node_count && ((struct node *)node)->described);
    return set_node(&own->nodes[index], launch);
}

FUNCTION(cuStreamBeginCapture, CUstream stream, CUstreamCaptureMode mode) {
    BEGIN(cuStreamBeginCapture);
    require(find(stream, STREAM)->is_green); /* or the program's cudaDeviceSynchronize would fail */
    require(!find(stream, STREAM)->capture);
    find(stream, STREAM)->capture = make(GRAPH, current_device());
    return CUDA_SUCCESS;
}

/* An error ends the capture too. */
FUNCTION(cuStreamEndCapture, CUstream stream, CUgraph *graph) {
    __attribute__((cleanup(end))) CUresult due = begin("cuStreamEndCapture");
    struct object *captured = find(find(stream, STREAM)->capture, GRAPH);
    find(stream, STREAM)->capture = NULL;
    *graph = due ? NULL : (CUgraph)captured;
    if (due)
        destroy(captured);
    return due;
}

FUNCTION(cuStreamGetCaptureInfo_v2, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
         CUgraph *graph, const CUgraphNode **nodes, size_t *count) {
    BEGIN(cuStreamGetCaptureInfo_v2);
    static CUgraphNode tip;
    struct object *captured = find(find(stream, STREAM)->capture, GRAPH);
    tip = (CUgraphNode)&captured->nodes[captured->node_count];
    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (graph)
        *graph = (CUgraph)captured;
    *nodes = &tip;
    *count = 1;
    return CUDA_SUCCESS;
}

FUNCTION(cuStreamUpdateCaptureDependencies, CUstream stream, CUgraphNode *nodes, size_t count,
         unsigned flags) {
    BEGIN(cuStreamUpdateCaptureDependencies);
    require(find(stream, STREAM)->capture != NULL);
    return CUDA_SUCCESS;
}

FUNCTION(cuGraphGetNodes, CUgraph graph, CUgraphNode *nodes, size_t *count) {
    BEGIN(cuGraphGetNodes);
    struct object *own = find(graph, GRAPH);
    *count = (size_t)own->node_count;
    for (size_t i = 0; nodes && i < *count; i++)
        nodes[i] = (CUgraphNode)&own->nodes[i];
    return CUDA_SUCCESS;
}

FUNCTION(cuGraphNodeGetType, CUgraphNode node, CUgraphNodeType *type) {
    BEGIN(cuGraphNodeGetType);
    *type = CU_GRAPH_NODE_TYPE_KERNEL;
    return CUDA_SUCCESS;
}

FUNCTION(cuGraphKernelNodeGetParams, CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *launch) {
    BEGIN(cuGraphKernelNodeGetParams);
    *launch = (CUDA_KERNEL_NODE_PARAMS){.func = RUBBISH, .kern = RUBBISH, .ctx = RUBBISH};
    return CUDA_SUCCESS;
}

FUNCTION(cuGraphKernelNodeSetParams, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *launch) {
    BEGIN(cuGraphKernelNodeSetParams);
    require(!launch->func && device_of(launch->ctx) == current_device());
    return CUDA_SUCCESS;
}

static void copy_nodes(struct object *to, const struct object *from) {
    memcpy(to->nodes, from->nodes, (size_t)from->node_count * sizeof *to->nodes);
    to->sources = from->nodes;
    to->node_count = from->node_count;
}

FUNCTION(cuGraphInstantiateWithFlags, CUgraphExec *executable, CUgraph graph,
         unsigned long long flags) {
    *executable = RUBBISH;
    BEGIN(cuGraphInstantiateWithFlags);
    *executable = (CUgraphExec)make(EXECUTABLE, current_device());
    copy_nodes(find(*executable, EXECUTABLE), find(graph, GRAPH));
    return CUDA_SUCCESS;
}

FUNCTION(cuGraphExecUpdate, CUgraphExec executable, CUgraph graph,
         CUgraphExecUpdateResultInfo *outcome) {
    BEGIN(cuGraphExecUpdate);
    copy_nodes(find(executable, EXECUTABLE), find(graph, GRAPH));
    return CUDA_SUCCESS;
}

FUNCTION(cuGraphLaunch, CUgraphExec executable, CUstream stream) {
    BEGIN(cuGraphLaunch);
    const struct object *graph = find(executable, EXECUTABLE);
    for (int i = 0; i < graph->node_count; i++)
        run_node(&graph->nodes[i]);
    return CUDA_SUCCESS;
}

FUNCTION(cuGraphDestroy, CUgraph graph) {
    BEGIN(cuGraphDestroy);
    destroy(find(graph, GRAPH));
    return CUDA_SUCCESS;
}

FUNCTION(cuGraphExecDestroy, CUgraphExec executable) {
    BEGIN(cuGraphExecDestroy);
    destroy(find(executable, EXECUTABLE));
    return CUDA_SUCCESS;
}

/* ---- Memory ---------------------------------------------------------------------------------- */

static CUdeviceptr allocate(enum kind kind, int device, size_t bytes) {
    struct object *object = make(kind, device);
    require(bytes > 0);
    object->memory = memset(aligned_alloc(256, (bytes + 255) / 256 * 256), 0xa5, bytes);
    object->bytes = bytes;
    return (CUdeviceptr)object->memory;
}

FUNCTION(cuMemPoolCreate, CUmemoryPool *pool, const CUmemPoolProps *properties) {
    *pool = RUBBISH;
    BEGIN(cuMemPoolCreate);
    require(variable("MOCK_CUDA_POOLS", 1));
    *pool = (CUmemoryPool)make(POOL, properties->location.id);
    return CUDA_SUCCESS;
}

FUNCTION(cuMemPoolDestroy, CUmemoryPool pool) {
    BEGIN(cuMemPoolDestroy);
    destroy(find(pool, POOL));
    return CUDA_SUCCESS;
}

FUNCTION(cuMemPoolSetAttribute, CUmemoryPool pool, CUmemPool_attribute which, void *value) {
    BEGIN(cuMemPoolSetAttribute);
    find(pool, POOL);
    return CUDA_SUCCESS;
}

FUNCTION(cuMemPoolTrimTo, CUmemoryPool pool, size_t kept) {
    BEGIN(cuMemPoolTrimTo);
    find(pool, POOL);
    return CUDA_SUCCESS;
}

FUNCTION(cuMemPoolSetAccess, CUmemoryPool pool, const CUmemAccessDesc *access, size_t count) {
    BEGIN(cuMemPoolSetAccess);
    require(find(pool, POOL)->device != access->location.id);
    return CUDA_SUCCESS;
}

FUNCTION(cuMemAllocFromPoolAsync, CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
         CUstream stream) {
    BEGIN(cuMemAllocFromPoolAsync);
    *address = allocate(DEVICE_MEMORY, find(pool, POOL)->device, bytes);
    return CUDA_SUCCESS;
}

FUNCTION(cuMemAlloc, CUdeviceptr *address, size_t bytes) {
    BEGIN(cuMemAlloc);
    if (stack.depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    *address = allocate(DEVICE_MEMORY, current_device(), bytes);
    return CUDA_SUCCESS;
}

FUNCTION(cuMemFreeAsync, CUdeviceptr address, CUstream stream) {
    BEGIN(cuMemFreeAsync);
    destroy(find_memory(address, DEVICE_MEMORY));
    return CUDA_SUCCESS;
}

FUNCTION(cuMemFree, CUdeviceptr address) {
    BEGIN(cuMemFree);
    destroy(find_memory(address, DEVICE_MEMORY));
    return CUDA_SUCCESS;
}

FUNCTION(cuMemHostAlloc, void **ptr, size_t bytes, unsigned flags) {
    *ptr = RUBBISH;
    BEGIN(cuMemHostAlloc);
    *ptr = (void *)allocate(HOST_MEMORY, current_device(), bytes);
    return CUDA_SUCCESS;
}

FUNCTION(cuMemFreeHost, void *ptr) {
    BEGIN(cuMemFreeHost);
    destroy(find_memory((CUdeviceptr)ptr, HOST_MEMORY));
    return CUDA_SUCCESS;
}

FUNCTION(cuMemHostGetDevicePointer, CUdeviceptr *address, void *ptr, unsigned flags) {
    BEGIN(cuMemHostGetDevicePointer);
    *address = (CUdeviceptr)ptr;
    return CUDA_SUCCESS;
}

FUNCTION(cuMemHostRegister, void *ptr, size_t bytes, unsigned flags) {
    BEGIN(cuMemHostRegister);
    if (find_memory((CUdeviceptr)ptr, REGISTRATION))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    struct object *object = make(REGISTRATION, current_device());
    object->memory = ptr;
    object->bytes = bytes;
    return CUDA_SUCCESS;
}

FUNCTION(cuMemHostUnregister, void *ptr) {
    BEGIN(cuMemHostUnregister);
    destroy(find_memory((CUdeviceptr)ptr, REGISTRATION));
    return CUDA_SUCCESS;
}

FUNCTION(cuPointerGetAttributes, unsigned count, CUpointer_attribute *which, void **values,
         CUdeviceptr address) {
    BEGIN(cuPointerGetAttributes);
    const struct object *memory = find_memory(address, DEVICE_MEMORY);
    int type = memory ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    memory = memory ? memory : find_memory(address, REGISTRATION);
    for (unsigned i = 0; memory && i < count; i++)
        *(int *)values[i] = which[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? type : memory->device;
    return CUDA_SUCCESS;
}

/* ---- Copies and tickets ---------------------------------------------------------------------- */

static bool leaves_pinned_memory(CUdeviceptr start, size_t bytes) {
    const struct object *pinned = find_memory(start, REGISTRATION);
    return pinned && find_memory(start + bytes - 1, REGISTRATION) != pinned;
}

FUNCTION(cuMemcpyAsync, CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    BEGIN(cuMemcpyAsync);
    if (leaves_pinned_memory(to, bytes) || leaves_pinned_memory(from, bytes))
        return CUDA_ERROR_INVALID_VALUE;
    require(find_memory(to + bytes - 1, DEVICE_MEMORY) ||
            find_memory(from + bytes - 1, DEVICE_MEMORY));
    memcpy((void *)to, (void *)from, bytes);
    return CUDA_SUCCESS;
}

static char *start_of(CUmemorytype type, const void *host, CUdeviceptr device, size_t pitch) {
    CUdeviceptr address = type == CU_MEMORYTYPE_HOST ? (CUdeviceptr)host : device;
    require((type == CU_MEMORYTYPE_HOST) == !find_memory(address, DEVICE_MEMORY));
    require(pitch <= (size_t)variable("MOCK_CUDA_PITCH", INT_MAX));
    return (char *)address;
}

FUNCTION(cuMemcpy2DAsync, const CUDA_MEMCPY2D *copy, CUstream stream) {
    BEGIN(cuMemcpy2DAsync);
    char *to = start_of(copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstPitch);
    char *from = start_of(copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcPitch);
    require(copy->WidthInBytes <= copy->dstPitch && copy->WidthInBytes <= copy->srcPitch);
    for (size_t y = 0; y < copy->Height; y++)
        memcpy(to + y * copy->dstPitch, from + y * copy->srcPitch, copy->WidthInBytes);
    return CUDA_SUCCESS;
}

static void write_ticket(CUdeviceptr address, unsigned value) {
    require(address % 4 == 0 && find_memory(address, HOST_MEMORY));
    __atomic_store_n((unsigned *)address, value, __ATOMIC_RELEASE);
}

FUNCTION(cuStreamWriteValue32, CUstream stream, CUdeviceptr address, cuuint32_t value,
         unsigned flags) {
    BEGIN(cuStreamWriteValue32);
    write_ticket(address, value);
    return CUDA_SUCCESS;
}

static void fill_words(CUdeviceptr address, size_t pitch, unsigned value, size_t count) {
    require(address % 4 == 0 && find_memory(address + (count - 1) * pitch + 3, DEVICE_MEMORY));
    for (size_t i = 0; i < count; i++)
        *(unsigned *)(address + i * pitch) = value;
}

FUNCTION(cuMemsetD32Async, CUdeviceptr address, unsigned value, size_t count, CUstream stream) {
    BEGIN(cuMemsetD32Async);
    if (count == 1 && find_memory(address, HOST_MEMORY))
        write_ticket(address, value);
    else
        fill_words(address, 4, value, count);
    return CUDA_SUCCESS;
}

FUNCTION(cuMemsetD2D32Async, CUdeviceptr address, size_t pitch, unsigned value, size_t width,
         size_t height, CUstream stream) {
    BEGIN(cuMemsetD2D32Async);
    require(width == 1);
    fill_words(address, pitch, value, height);
    return CUDA_SUCCESS;
}

FUNCTION(cuMemsetD8Async, CUdeviceptr address, unsigned char value, size_t count, CUstream stream) {
    BEGIN(cuMemsetD8Async);
    require(find_memory(address + count - 1, DEVICE_MEMORY));
    memset((void *)address, value, count);
    return CUDA_SUCCESS;
}

/* ---- Modules --------------------------------------------------------------------------------- */

FUNCTION(cuModuleLoadData, CUmodule *module, const void *text) {
    *module = RUBBISH;
    BEGIN(cuModuleLoadData);
    require(strstr(text, "add.s32") || strstr(text, "rigel_copy"));
    *module = (CUmodule)make(MODULE, current_device());
    find(*module, MODULE)->is_copy = strstr(text, "rigel_copy");
    return CUDA_SUCCESS;
}

FUNCTION(cuModuleGetFunction, CUfunction *function, CUmodule module, const char *name) {
    *function = RUBBISH;
    BEGIN(cuModuleGetFunction);
    *function = (CUfunction)find(module, MODULE);
    return CUDA_SUCCESS;
}

FUNCTION(cuModuleUnload, CUmodule module) {
    BEGIN(cuModuleUnload);
    destroy(find(module, MODULE));
    return CUDA_SUCCESS;
}

// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
