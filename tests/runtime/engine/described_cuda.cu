#include "described.h"

#include <rigel/cuda.h>

namespace {

struct bulk {
    uint32_t words[500];
};

__device__ uint64_t nanoseconds() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* The last thread of the launch does the work, so a wrong shape shows. */
__device__ void step(uint32_t *value, const step_plan &plan, int *late_status) {
    if (blockIdx.x != plan.blocks - 1 || threadIdx.x != plan.threads - 1)
        return;
    for (uint64_t start = plan.milliseconds ? nanoseconds() : 0;
         start && nanoseconds() - start < plan.milliseconds * 1000000ULL;)
        __nanosleep(10000);
    if (plan.faults)
        *reinterpret_cast<volatile uint32_t *>(static_cast<uintptr_t>(plan.more_launches)) = 1;
    if (plan.late_status)
        *late_status = plan.late_status;
    *value = stepped(*value, plan.salt, plan.kernel);
}

__global__ void plain_kernel(uint32_t *value, step_plan plan, int *late_status) {
    step(value, plan, late_status);
}

#ifdef MISFIT

int describe(const rigel_described_call *call) {
    const auto &plan = *static_cast<const step_plan *>(call->arg);
    return rigel_launch(call, plain_kernel, {plan.blocks, plan.threads},
                        static_cast<uint32_t *>(call->data[0].ptr), plan, nullptr);
}

int describe_unlisted(const rigel_call *call) {
    return rigel_call_described(describe, call);
}

} // namespace

RIGEL_CUDA_DESCRIBED_BODY(misfit_step_cuda, describe, plain_kernel);
extern "C" const rigel_cuda_body unlisted_step_cuda =
    RIGEL_CUDA_DESCRIBING_FIELDS(describe_unlisted, nullptr, 0, "", nullptr);

#else

__global__ void __launch_bounds__(128) bounded_kernel(char shift, uint32_t *value, step_plan plan) {
    step(value + shift, plan, nullptr);
}

__global__ void bulky_kernel(uint32_t *value, step_plan plan, bulk more) {
    plan.salt = more.words[499];
    step(value, plan, nullptr);
}

__global__ void
#if __CUDA_ARCH__ >= 900
__cluster_dims__(2)
#endif
    clustered_kernel(uint32_t *value, step_plan plan) {
    step(value, plan, nullptr);
}

int describe_one(const rigel_described_call *call, const step_plan &plan) {
    auto *value = static_cast<uint32_t *>(call->data[0].ptr);
    rigel_launch_config config = {plan.blocks, plan.threads, plan.shared_bytes};
    bulk more;
    switch (plan.kernel) {
    case BOUNDED_STEP: return rigel_launch(call, bounded_kernel, config, 0, value, plan);
    case CLUSTERED_STEP: return rigel_launch(call, clustered_kernel, config, value, plan);
    case BULKY_STEP:
        more = {};
        more.words[499] = plan.salt;
        return rigel_launch(call, bulky_kernel, config, value, plan, more);
    default: return rigel_launch(call, plain_kernel, config, value, plan, call->late_status);
    }
}

int describe(const rigel_described_call *call) {
    const auto &plan = *static_cast<const step_plan *>(call->arg);
    int result = 0;
    for (int i = 0; !result && i <= plan.more_launches; i++)
        result = describe_one(call, plan);
    return result;
}

int launch(const rigel_call *call) {
    const auto &plan = *static_cast<const step_plan *>(call->arg);
    for (int i = 0; i <= plan.more_launches; i++)
        plain_kernel<<<plan.blocks, plan.threads, 0, call->stream>>>(
            static_cast<uint32_t *>(call->data[0].ptr), plan, nullptr);
    return 0;
}

} // namespace

RIGEL_CUDA_DESCRIBED_BODY(step_cuda, describe, plain_kernel, bounded_kernel, bulky_kernel,
                          clustered_kernel);
RIGEL_CUDA_BODY(ordinary_step_cuda, launch, plain_kernel);

/* For the bodies in C. */
extern "C" __global__ void step_from_c_kernel(uint32_t *value, uint32_t salt) {
    if (blockIdx.y == 0 && threadIdx.x == 0)
        *value = stepped(*value, salt, PLAIN_STEP);
}

#endif
