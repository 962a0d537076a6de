extern "C" {
#include "habits.h"
}

#include <rigel/cuda.h>

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define NAMED(name) per_thread_##name
#else
#define NAMED(name) legacy_##name
#endif

static __global__ void slow_increment(unsigned *number) {
    unsigned before = *number;
    for (long long start = clock64(); clock64() - start < 200000;) {
    }
    *number = before + 1;
}

static unsigned *number_in(const rigel_call *call) {
    return static_cast<unsigned *>(call->data[0].ptr);
}

static void launch(void *number) {
    slow_increment<<<1, 1>>>(static_cast<unsigned *>(number));
}

static int on_the_stream(const rigel_call *call) {
    slow_increment<<<1, 1, 0, call->stream>>>(number_in(call));
    return 0;
}

static int without_a_stream(const rigel_call *call) {
    launch(number_in(call));
    return 0;
}

struct NAMED(increment) {
    __device__ void operator()(unsigned &number) const {
        number++;
    }
};

static int with_thrust(const rigel_call *call) {
    thrust::for_each_n(thrust::device, number_in(call), 1, NAMED(increment)());
    return 0;
}

static int with_memcpy(const rigel_call *call) {
    unsigned number;
    cudaMemcpy(&number, number_in(call), sizeof number, cudaMemcpyDeviceToHost);
    number++;
    return cudaMemcpy(number_in(call), &number, sizeof number, cudaMemcpyHostToDevice);
}

#define BODY(name, function) RIGEL_CUDA_BODY(name, function, slow_increment)
BODY(NAMED(stream_body), on_the_stream);
BODY(NAMED(default_body), without_a_stream);
BODY(NAMED(thrust_body), with_thrust);
BODY(NAMED(memcpy_body), with_memcpy);

const struct habits NAMED(habits) = {&NAMED(stream_body), &NAMED(default_body), &NAMED(thrust_body),
                                     &NAMED(memcpy_body), launch};
