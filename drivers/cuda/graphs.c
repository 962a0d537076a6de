/* Makes the CUDA graphs of replays without disturbing the program. Described launches become nodes
 * directly, and other bodies are captured.
 *
 * While a stream is being captured, cudaDeviceSynchronize fails on every thread that uses its
 * context. So the capture takes place on a stream of another context: a green one, which shares the
 * primary context's memory and code and costs little. Its kernel nodes are then handed to the
 * primary context. */
#include "cuda/graphs.h"

#include "base/log.h"
#include "base/status.h"

#include <pthread.h>
#include <stdlib.h>

#if CUDA_VERSION >= 12040

enum {
    OLDEST_TESTED_DRIVER = 13000, /* known to keep the captures of the two contexts apart */
    MOST_SPARES = 64
};

/* The driver frees 2 MB of each green context only with the primary one, which the CUDA runtime
 * never lets go. So a program that starts Rigel again and again must use the same ones each time.
 * The first shutdown still destroys them, so that most programs leave nothing behind. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct green_context spares[MOST_SPARES];
static atomic_bool has_closed;

/* Fills `*wanted` from a spare of the same device, if there is one. A spare from before a
 * cudaDeviceReset has gone with the old primary context, so it is dropped without being
 * destroyed. */
static bool take_spare(struct green_context *wanted) {
    pthread_mutex_lock(&mutex);
    for (struct green_context *spare = spares; !wanted->handle && spare < spares + MOST_SPARES;
         spare++) {
        if (!spare->handle || spare->device != wanted->device)
            continue;
        if (spare->primary == wanted->primary)
            *wanted = *spare;
        spare->handle = NULL;
    }
    pthread_mutex_unlock(&mutex);
    return wanted->handle != NULL;
}

static bool keep_as_spare(const struct green_context *green) {
    size_t i = 0;
    pthread_mutex_lock(&mutex);
    while (i < MOST_SPARES && spares[i].handle)
        i++;
    if (i < MOST_SPARES)
        spares[i] = *green;
    pthread_mutex_unlock(&mutex);
    return i < MOST_SPARES;
}

static CUresult make_capture_stream(struct gpu *gpu) {
    if (cu.version < OLDEST_TESTED_DRIVER || !cu.has_green_contexts)
        return CUDA_ERROR_NOT_SUPPORTED;
    struct green_context *green = &gpu->green;
    *green = (struct green_context){.device = gpu->handle, .is_kept = has_closed};
    CUresult result = cu.cuCtxGetId(gpu->context, &green->primary);
    if (result || take_spare(green))
        return result;

    CUdevResource processors;
    CUdevResourceDesc description;
    CUgreenCtx context;
    if ((result = cu.cuDeviceGetDevResource(gpu->handle, &processors, CU_DEV_RESOURCE_TYPE_SM)) ||
        (result = cu.cuDevResourceGenerateDesc(&description, &processors, 1)) ||
        (result =
             cu.cuGreenCtxCreate(&context, description, gpu->handle, CU_GREEN_CTX_DEFAULT_STREAM)))
        return result;
    if ((result = cu.cuGreenCtxStreamCreate(&green->stream, context, CU_STREAM_NON_BLOCKING, 0)))
        cu.cuGreenCtxDestroy(context);
    else
        green->handle = context;
    return result;
}

void graphs_close(struct gpu *gpu) {
    if (!gpu->green.handle || (gpu->green.is_kept && keep_as_spare(&gpu->green)))
        return;
    has_closed = true;
    cu.cuStreamDestroy(gpu->green.stream);
    cu.cuGreenCtxDestroy(gpu->green.handle);
}

#else

static CUresult make_capture_stream(struct gpu *gpu) {
    (void)gpu;
    return CUDA_ERROR_NOT_SUPPORTED;
}

void graphs_close(struct gpu *gpu) {
    (void)gpu;
}

#endif

static bool has_capture_stream(const struct device *device) {
    struct gpu *gpu = device->state;
    if (!gpu->has_tried_capture &&
        cuda_check(make_capture_stream(gpu), "capture graphs apart from the program"))
        log_line(LOG_INFO, "%s: %s; replays will launch each kernel", device->name,
                 status_message());
    gpu->has_tried_capture = true;
    return gpu->green.handle != NULL;
}

/* With `func` cleared, the driver finds the node's kernel by `kern`, in the context `ctx`. */
static CUresult move_to_primary_context(const struct gpu *gpu, CUgraphNode node) {
    CUgraphNodeType type;
    CUDA_KERNEL_NODE_PARAMS launch;
    CUresult result = cu.cuGraphNodeGetType(node, &type);
    if (result || type != CU_GRAPH_NODE_TYPE_KERNEL ||
        (result = cu.cuGraphKernelNodeGetParams(node, &launch)) || !launch.kern)
        return result;
    launch.func = NULL;
    launch.ctx = gpu->context;
    return cu.cuGraphKernelNodeSetParams(node, &launch);
}

static CUresult move_nodes(const struct gpu *gpu, CUgraph graph, size_t count) {
    CUgraphNode *nodes = malloc(count * sizeof(CUgraphNode));
    CUresult result = nodes ? cu.cuGraphGetNodes(graph, nodes, &count) : CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; result == CUDA_SUCCESS && i < count; i++)
        result = move_to_primary_context(gpu, nodes[i]);
    free(nodes);
    return result;
}

/* Updating a graph of the same shape costs a fraction of instantiating one. */
static CUresult instantiate(struct cuda_graph **made, CUgraph graph) {
    CUgraphExec executable = (CUgraphExec)*made;
    CUgraphExecUpdateResultInfo outcome;
    if (executable && cu.cuGraphExecUpdate(executable, graph, &outcome) == CUDA_SUCCESS)
        return CUDA_SUCCESS;
    if (executable)
        cu.cuGraphExecDestroy(executable); /* launches that are under way finish first */
    CUresult result = cu.cuGraphInstantiateWithFlags(&executable, graph, 0);
    *made = result == CUDA_SUCCESS ? (struct cuda_graph *)executable : NULL;
    return result;
}

static int compare_nodes(const void *a, const void *b) {
    const CUgraphNode *left = a, *right = b;
    return ((uintptr_t)*left > (uintptr_t)*right) - ((uintptr_t)*left < (uintptr_t)*right);
}

/* A graph in the making, and the nodes that the next one will follow. During a capture the driver
 * has all that, and the fields are its last answer. */
struct graph_builder {
    CUstream capturing; /* NULL if the graph is built directly */
    CUgraph graph;
    const CUgraphNode *tips;
    size_t tip_count;
    CUgraphNode last_added;
};

static CUresult read_tips(struct graph_builder *builder) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    CUresult result = builder->capturing
                          ? cu.capture_info(builder->capturing, &status, NULL, &builder->graph,
                                            &builder->tips, &builder->tip_count)
                          : CUDA_SUCCESS;
    return result || status == CU_STREAM_CAPTURE_STATUS_ACTIVE
               ? result
               : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

static CUresult set_tips(struct graph_builder *builder, CUgraphNode *nodes, size_t count) {
    builder->tips = count ? nodes : NULL;
    builder->tip_count = count;
    return builder->capturing ? cu.set_dependencies(builder->capturing, count ? nodes : NULL, count,
                                                    CU_STREAM_SET_CAPTURE_DEPENDENCIES)
                              : CUDA_SUCCESS;
}

CUresult graphs_add_kernel(struct graph_builder *builder, const CUDA_KERNEL_NODE_PARAMS *launch) {
    CUgraphNode node;
    CUresult result = read_tips(builder);
    if (result || (result = cu.cuGraphAddKernelNode(&node, builder->graph,
                                                    builder->tip_count ? builder->tips : NULL,
                                                    builder->tip_count, launch)))
        return result;
    builder->last_added = node;
    return set_tips(builder, &builder->last_added, 1);
}

/* Makes what is queued next follow these nodes alone. The driver refuses a node that repeats. */
static bool branch_from(struct graph_builder *builder, CUgraphNode *nodes, size_t count) {
    size_t distinct = 0;
    qsort(nodes, count, sizeof(CUgraphNode), compare_nodes);
    for (size_t i = 0; i < count; i++)
        if (distinct == 0 || nodes[i] != nodes[distinct - 1])
            nodes[distinct++] = nodes[i];
    return set_tips(builder, nodes, distinct) == CUDA_SUCCESS;
}

/* The node that the next launch would follow; NULL unless there is exactly one. */
static CUgraphNode last_node(struct graph_builder *builder) {
    return read_tips(builder) == CUDA_SUCCESS && builder->tip_count == 1 ? builder->tips[0] : NULL;
}

/* Queues each step behind those that it follows. `nodes` has room for the last node of each step,
 * and then for each entry of `work->after`. `nodes` is NULL for a chain. */
static enum capture_result queue_steps(const struct capture *work, struct graph_builder *builder,
                                       CUgraphNode *nodes) {
    for (size_t step = 0; step < work->steps; step++) {
        size_t count = nodes ? work->first_after[step + 1] - work->first_after[step] : 0;
        for (size_t i = 0; i < count; i++)
            nodes[work->steps + i] = nodes[work->after[work->first_after[step] + i]];
        if (nodes && !branch_from(builder, nodes + work->steps, count))
            return CAPTURE_NEEDS_CHAIN;
        if (work->call(work->context, step, builder->capturing))
            return CAPTURE_FAILED;
        if (nodes && !(nodes[step] = last_node(builder)))
            return CAPTURE_NEEDS_CHAIN;
    }
    return CAPTURED;
}

/* The capture is relaxed, so that a body may still create the handles of CUDA libraries. */
static bool begin_graph(struct device *device, const struct capture *work,
                        struct graph_builder *builder) {
    const struct gpu *gpu = device->state;
    if (work->is_described)
        return cu.cuGraphCreate(&builder->graph, 0) == CUDA_SUCCESS;
    if (!has_capture_stream(device))
        return false;
    builder->capturing = gpu->green.stream;
    return cu.cuStreamBeginCapture(builder->capturing, CU_STREAM_CAPTURE_MODE_RELAXED) ==
           CUDA_SUCCESS;
}

enum capture_result gpu_capture(struct device *device, const struct capture *work,
                                struct cuda_graph **made) {
    struct gpu *gpu = device->state;
    struct graph_builder builder = {0};
    if (!begin_graph(device, work, &builder))
        return CAPTURE_IMPOSSIBLE;
    CUgraphNode *nodes =
        work->after ? calloc(work->steps + work->first_after[work->steps], sizeof(CUgraphNode))
                    : NULL;
    gpu->builder = &builder;
    enum capture_result outcome = queue_steps(work, &builder, nodes);
    gpu->builder = NULL;
    free(nodes);
    CUgraph graph = builder.capturing ? NULL : builder.graph;
    size_t count = 0;
    CUresult result =
        builder.capturing ? cu.cuStreamEndCapture(builder.capturing, &graph) : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS)
        result = cu.cuGraphGetNodes(graph, NULL, &count);
    if (outcome == CAPTURED && cuda_check(result, "capture a graph"))
        outcome = CAPTURE_FAILED;
    else if (outcome == CAPTURED && count == 0)
        outcome = CAPTURE_EMPTY;
    else if (outcome == CAPTURED && made &&
             ((builder.capturing && move_nodes(gpu, graph, count)) || instantiate(made, graph)))
        outcome = CAPTURE_IMPOSSIBLE;
    if (graph)
        cu.cuGraphDestroy(graph);
    return outcome;
}

rigel_status gpu_launch_graph(struct stream *stream, struct cuda_graph *graph) {
    return cuda_check(cu.cuGraphLaunch((CUgraphExec)graph, stream->native), "launch a graph");
}

void gpu_free_graph(struct cuda_graph *graph) {
    cu.cuGraphExecDestroy((CUgraphExec)graph);
}
