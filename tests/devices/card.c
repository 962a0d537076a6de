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
