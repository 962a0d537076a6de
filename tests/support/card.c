#include "card.h"

#ifdef HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

void *card_allocate(size_t bytes) {
    void *ptr = on_real_gpu ? NULL : malloc(bytes);
#ifdef HAVE_CUDA
    if (on_real_gpu)
        assert_int_equal(cudaMalloc(&ptr, bytes), cudaSuccess);
#endif
    assert_non_null(ptr);
    return ptr;
}

void card_free(void *ptr) {
#ifdef HAVE_CUDA
    if (on_real_gpu) {
        assert_int_equal(cudaFree(ptr), cudaSuccess);
        return;
    }
#endif
    free(ptr);
}

void card_copy(void *to, const void *from, size_t bytes) {
#ifdef HAVE_CUDA
    if (on_real_gpu) {
        assert_int_equal(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), cudaSuccess);
        assert_int_equal(cudaDeviceSynchronize(), cudaSuccess);
        return;
    }
#endif
    memcpy(to, from, bytes);
}

bool card_has_pinned(const void *ptr) {
#ifdef HAVE_CUDA
    struct cudaPointerAttributes attributes;
    if (on_real_gpu) {
        assert_int_equal(cudaPointerGetAttributes(&attributes, ptr), cudaSuccess);
        return attributes.type == cudaMemoryTypeHost;
    }
#endif
    (void)ptr;
    return false;
}

size_t card_free_bytes(void) {
    size_t available = 0;
#ifdef HAVE_CUDA
    if (on_real_gpu)
        assert_int_equal(cudaMemGetInfo(&available, &(size_t){0}), cudaSuccess);
#endif
    return available;
}

#ifdef HAVE_CUDA
static cudaStream_t capturing;
static void *captured_target;
#endif

void card_begin_capture(void) {
#ifdef HAVE_CUDA
    captured_target = card_allocate(4);
    assert_int_equal(cudaStreamCreate(&capturing), cudaSuccess);
    assert_int_equal(cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal), cudaSuccess);
    assert_int_equal(cudaMemsetAsync(captured_target, 0, 4, capturing), cudaSuccess);
#endif
}

void card_end_capture(void) {
#ifdef HAVE_CUDA
    cudaGraph_t graph;
    size_t nodes = 0;
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
    assert_int_equal(cudaStreamEndCapture(capturing, &graph), cudaSuccess);
    assert_int_equal(cudaGraphGetNodes(graph, NULL, &nodes), cudaSuccess);
    assert_int_equal(nodes, 1);
    assert_int_equal(cudaThreadExchangeStreamCaptureMode(&mode), cudaSuccess);
    assert_int_equal(mode, cudaStreamCaptureModeGlobal);
    assert_int_equal(cudaGraphDestroy(graph), cudaSuccess);
    assert_int_equal(cudaStreamDestroy(capturing), cudaSuccess);
    card_free(captured_target);
#endif
}
