#include "bodies.h"

#include <rigel/cuda.h>

namespace {

constexpr uint64_t LONGEST_WAIT = 3000000000ULL; /* nanoseconds */

__global__ void resize_kernel(struct bag bag, struct sizes sizes) {
    bag_resize(bag, sizes);
}

__global__ void digest_kernel(struct bag bag, uint32_t *digest) {
    *digest = bag_digest(bag);
}

__device__ uint64_t nanoseconds() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void report_kernel(int *late_status, int status, const volatile int *go) {
    for (uint64_t start = nanoseconds(); go && !*go && nanoseconds() - start < LONGEST_WAIT;)
        __nanosleep(10000);
    *late_status = status;
}

int resize_on_gpu(const rigel_call *call) {
    auto *bag = static_cast<struct bag *>(call->data[0].ptr);
    const auto *sizes = static_cast<const struct sizes *>(call->arg);
    resize_kernel<<<1, 1, 0, call->stream>>>(*bag, *sizes);
    bag->tag_count = sizes->tags;
    return 0;
}

int digest_on_gpu(const rigel_call *call) {
    digest_kernel<<<1, 1, 0, call->stream>>>(*static_cast<const struct bag *>(call->data[0].ptr),
                                             static_cast<uint32_t *>(call->data[1].ptr));
    return 0;
}

int report_on_gpu(const rigel_call *call) {
    const auto *verdict = static_cast<const struct verdict *>(call->arg);
    report_kernel<<<1, 1, 0, call->stream>>>(call->late_status, verdict->status, verdict->go);
    return 0;
}

} // namespace

RIGEL_CUDA_BODY(resize_cuda, resize_on_gpu, resize_kernel);
RIGEL_CUDA_BODY(digest_cuda, digest_on_gpu, digest_kernel);
RIGEL_CUDA_BODY(report_cuda, report_on_gpu, report_kernel);
