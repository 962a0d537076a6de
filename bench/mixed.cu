#include "mixed.h"

#include <rigel/cuda.h>

static __host__ __device__ uint32_t stir(uint32_t value) {
    return (value ^ value >> 15) * 0x2c1b3c6dU + 1;
}

static __host__ __device__ void stir_one(uint32_t *x) {
    uint32_t value = *x;
    for (int round = 0; round < 32; round++)
        value = stir(value);
    *x = value;
}

static __host__ __device__ void stir_in_turn(uint32_t *x) {
    uint32_t carried = 0;
    for (size_t i = 0; i < MIXED_LENGTH; i++)
        x[i] = carried = stir(carried + x[i]);
}

static __global__ void wide_kernel(uint32_t *x) {
    stir_one(x + blockIdx.x * blockDim.x + threadIdx.x);
}

static __global__ void serial_kernel(uint32_t *x) {
    stir_in_turn(x);
}

static uint32_t *numbers_of(const rigel_call *call) {
    return static_cast<uint32_t *>(call->data[0].ptr);
}

static int wide_on_cpu(const rigel_call *call) {
    for (size_t i = 0; i < MIXED_LENGTH; i++)
        stir_one(numbers_of(call) + i);
    return 0;
}

static int serial_on_cpu(const rigel_call *call) {
    stir_in_turn(numbers_of(call));
    return 0;
}

static int wide_on_gpu(const rigel_call *call) {
    wide_kernel<<<MIXED_LENGTH / 256, 256, 0, call->stream>>>(numbers_of(call));
    return 0;
}

static int serial_on_gpu(const rigel_call *call) {
    serial_kernel<<<1, 1, 0, call->stream>>>(numbers_of(call));
    return 0;
}

RIGEL_CUDA_BODY(wide_cuda, wide_on_gpu, wide_kernel);
RIGEL_CUDA_BODY(serial_cuda, serial_on_gpu, serial_kernel);

const rigel_codelet wide_work = {.name = "wide", .cpu = wide_on_cpu, .cuda = &wide_cuda};
const rigel_codelet serial_work = {.name = "serial", .cpu = serial_on_cpu, .cuda = &serial_cuda};
