/* Tiny GPU tasks on CUDASTF's stream backend. */
#include <cuda/experimental/stf.cuh>

#include "../../bench.h"
#include "../gpu.h"

#include <optional>
#include <vector>

namespace stf = cuda::experimental::stf;

static std::optional<stf::stream_ctx> context;
static std::vector<stf::logical_data<stf::slice<uint64_t>>> handles;
static uint64_t *pinned; /* or CUDASTF would pin each value, and they share pages */

static void begin(uint64_t *values, int count) {
    stf::cuda_safe_call(cudaMallocHost(&pinned, sizeof *pinned * STRIDE * count));
    std::copy_n(values, STRIDE * count, pinned);
    context.emplace();
    for (int i = 0; i < count; i++)
        handles.push_back(context->logical_data(stf::make_slice(pinned + i * STRIDE, 1)));
}

static void submit_batch() {
    for (int serial = 0; serial < BATCH; serial++)
        context->task(handles[serial % handles.size()].rw())
                ->*[serial](cudaStream_t stream, stf::slice<uint64_t> value) {
                        advance_kernel<<<1, 1, 0, stream>>>(value.data_handle(), serial);
                    };
}

static void wait_for_all() {
    stf::cuda_safe_call(cudaGetLastError());
    stf::cuda_safe_call(cudaStreamSynchronize(context->fence()));
}

static void end(uint64_t *values) {
    context->finalize();
    std::copy_n(pinned, STRIDE * handles.size(), values);
    handles.clear();
    context.reset();
    stf::cuda_safe_call(cudaFreeHost(pinned));
}

int main(int argc, char **argv) {
    static const gpu_method method = {"cudastf", begin, submit_batch, wait_for_all, end};
    return measure_gpu(&method, 1, argc, argv);
}
