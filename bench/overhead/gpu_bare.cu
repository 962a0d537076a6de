/* Tiny GPU tasks with no runtime: a loop of launches on one stream, and a hand-built CUDA graph in
 * which each kernel follows only the last one on the same data. */
#include "../bench.h"
#include "gpu.h"

static cudaStream_t stream;
static cudaGraphExec_t executable;
static uint64_t *on_device;
static int handle_count;

static void check(cudaError_t error) {
    if (error != cudaSuccess)
        require(0, cudaGetErrorString(error));
}

static size_t bytes_in_use() {
    return sizeof *on_device * STRIDE * handle_count;
}

static void wait_for_stream() {
    check(cudaGetLastError());
    check(cudaStreamSynchronize(stream));
}

static void begin(uint64_t *values, int count) {
    handle_count = count;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&on_device, bytes_in_use()));
    check(cudaMemcpyAsync(on_device, values, bytes_in_use(), cudaMemcpyHostToDevice, stream));
    wait_for_stream();
}

static void launch_batch() {
    for (int serial = 0; serial < BATCH; serial++)
        advance_kernel<<<1, 1, 0, stream>>>(on_device + serial % handle_count * STRIDE, serial);
}

static void launch_varied_batch() {
    for (int serial = 0; serial < BATCH; serial++) {
        variant next = variant_of(serial);
        next.kernel<<<next.blocks, next.threads, 0, stream>>>(
            on_device + serial % handle_count * STRIDE, serial);
    }
}

static void end(uint64_t *values) {
    check(cudaMemcpy(values, on_device, bytes_in_use(), cudaMemcpyDeviceToHost));
    check(cudaFree(on_device));
    check(cudaStreamDestroy(stream));
}

static void begin_graph(uint64_t *values, int count) {
    begin(values, count);
    cudaGraph_t graph;
    cudaGraphNode_t nodes[BATCH];
    check(cudaGraphCreate(&graph, 0));
    for (int serial = 0; serial < BATCH; serial++) {
        uint64_t *value = on_device + serial % count * STRIDE;
        void *arguments[] = {&value, &serial};
        cudaKernelNodeParams kernel = {};
        kernel.func = reinterpret_cast<void *>(advance_kernel);
        kernel.gridDim = kernel.blockDim = dim3(1);
        kernel.kernelParams = arguments;
        const cudaGraphNode_t *before = serial < count ? nullptr : &nodes[serial - count];
        check(cudaGraphAddKernelNode(&nodes[serial], graph, before, before ? 1 : 0, &kernel));
    }
    check(cudaGraphInstantiate(&executable, graph, 0));
    check(cudaGraphDestroy(graph));
}

static void launch_graph() {
    check(cudaGraphLaunch(executable, stream));
}

static void end_graph(uint64_t *values) {
    check(cudaGraphExecDestroy(executable));
    end(values);
}

int main(int argc, char **argv) {
    static const gpu_method methods[] = {
        {"launches", begin, launch_batch, wait_for_stream, end},
        {"varied-launches", begin, launch_varied_batch, wait_for_stream, end},
        {"graph", begin_graph, launch_graph, wait_for_stream, end_graph}};
    return measure_gpu(methods, COUNT_OF(methods), argc, argv);
}
