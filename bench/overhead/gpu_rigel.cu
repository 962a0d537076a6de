/* Tiny GPU tasks on Rigel with default settings: with an ordinary body, with a described one,
 * and replayed. */
#include <rigel/cuda.h>

#include "../bench.h"
#include "gpu.h"

static rigel_handle handles[WIDE];
static int handle_count;
static rigel_recording recording;

static int launch(const rigel_call *call) {
    advance_kernel<<<1, 1, 0, call->stream>>>(static_cast<uint64_t *>(call->data[0].ptr),
                                              *static_cast<const int *>(call->arg));
    return 0;
}

RIGEL_CUDA_BODY(advance_cuda, launch, advance_kernel);

static int describe(const rigel_described_call *call) {
    return rigel_launch(call, advance_kernel, {1, 1}, static_cast<uint64_t *>(call->data[0].ptr),
                        *static_cast<const int *>(call->arg));
}

RIGEL_CUDA_DESCRIBED_BODY(described_cuda, describe, advance_kernel);

static int describe_varied(const rigel_described_call *call) {
    int serial = *static_cast<const int *>(call->arg);
    variant next = variant_of(serial);
    return rigel_launch(call, next.kernel, {next.blocks, next.threads},
                        static_cast<uint64_t *>(call->data[0].ptr), serial);
}

RIGEL_CUDA_DESCRIBED_BODY(varied_cuda, describe_varied, varied_kernel<32>, varied_kernel<64>,
                          varied_kernel<128>);

static void begin(uint64_t *values, int count) {
    handle_count = count;
    for (int i = 0; i < count; i++)
        must(rigel_register_variable(&handles[i], NULL, values + i * STRIDE, sizeof *values));
}

template <const rigel_cuda_body *BODY> static void submit_batch() {
    static const rigel_codelet codelet = {.name = "advance", .cuda = BODY, .capturable = true};
    for (int serial = 0; serial < BATCH; serial++)
        must(rigel_submit(&codelet, .data = {RIGEL_RW(handles[serial % handle_count])},
                          .arg = RIGEL_VALUE(serial)));
}

static void wait_for_all() {
    must(rigel_wait_all());
}

static void end(uint64_t *) {
    for (int i = 0; i < handle_count; i++)
        must(rigel_unregister(handles[i]));
}

static void begin_replays(uint64_t *values, int count) {
    begin(values, count);
    must(rigel_record_begin());
    submit_batch<&advance_cuda>();
    must(rigel_record_end(&recording));
}

static void replay() {
    must(rigel_replay(recording));
}

static void end_replays(uint64_t *values) {
    must(rigel_recording_free(recording));
    end(values);
}

int main(int argc, char **argv) {
    static const gpu_method methods[] = {
        {"tasks", begin, submit_batch<&advance_cuda>, wait_for_all, end},
        {"described", begin, submit_batch<&described_cuda>, wait_for_all, end},
        {"varied", begin, submit_batch<&varied_cuda>, wait_for_all, end},
        {"replay", begin_replays, replay, wait_for_all, end_replays}};
    rigel_config one_gpu = {.cuda_count = 1}; /* as the baselines use */
    must(rigel_init(&one_gpu));
    int status = measure_gpu(methods, COUNT_OF(methods), argc, argv);
    must(rigel_shutdown());
    return status;
}
