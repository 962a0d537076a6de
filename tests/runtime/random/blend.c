#include "blend.h"

static int blend_cpu(const rigel_call *call) {
    blend_on_host(call->data, call->count, call->arg);
    return ((const struct mix *)call->arg)->salt == FAILING_SALT;
}

extern const rigel_cuda_body blend_cuda, described_blend_cuda;
const rigel_codelet blend = {.name = "blend",
                             .cpu = blend_cpu,
#ifdef HAVE_CUDA
                             .cuda = &blend_cuda,
#endif
                             .capturable = true};
const rigel_codelet described_blend = {.name = "blend",
                                       .cpu = blend_cpu,
#ifdef HAVE_CUDA
                                       .cuda = &described_blend_cuda,
#endif
                                       .capturable = true};
