/* vector_scale on data that is resident on the GPU, against the card's own copy bandwidth. Both
 * count bytes read plus bytes written. */
#include "vector_scale/vector_scale.h"

#include "bench.h"

#include <cuda_runtime_api.h>

enum {
    LENGTH = 1 << 28, /* 1 GiB of floats, far beyond any cache */
    PASSES = 100,
    ROUNDS = 7
};

static const size_t bytes = (size_t)LENGTH * sizeof(float);

static void must_cuda(cudaError_t error) {
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static double rate_since(double start) {
    return 2.0 * (double)bytes * PASSES / (seconds_now() - start) / 1e9;
}

static double copy_rate(void *to, const void *from) {
    double start = seconds_now();
    for (int pass = 0; pass < PASSES; pass++)
        must_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, NULL));
    must_cuda(cudaDeviceSynchronize());
    return rate_since(start);
}

/* Each round multiplies by exactly -2. */
static double scale_rate(rigel_handle vector) {
    double start = seconds_now();
    for (int pass = 0; pass < PASSES; pass++) {
        float factor = pass == 0 ? -4 : pass % 2 ? 0.5F : 2;
        must(rigel_submit(&vector_scale, .data = {RIGEL_RW(vector)}, .arg = RIGEL_VALUE(factor),
                          .on = RIGEL_ON_DEVICE(0)));
    }
    must(rigel_wait_all());
    return rate_since(start);
}

static float first_value(size_t index) {
    return 1 + (float)(index * 2654435761U % 1000003) / 1024;
}

int main(void) {
    rigel_device_info device;
    must(rigel_init(NULL));
    require(rigel_device_count() > 0, "there is no GPU");
    must(rigel_get_device(0, &device));
    require(device.cuda_ordinal >= 0, "a simulated device gives no speed figure");
    must_cuda(cudaSetDevice(device.cuda_ordinal));

    void *memory, *from, *to;
    must(rigel_alloc(&memory, bytes));
    float *x = memory;
    for (size_t i = 0; i < LENGTH; i++)
        x[i] = first_value(i);
    must_cuda(cudaMalloc(&from, bytes));
    must_cuda(cudaMalloc(&to, bytes));
    must_cuda(cudaMemcpy(from, x, bytes, cudaMemcpyHostToDevice));
    rigel_handle vector;
    must(rigel_register_vector(&vector, "x", x, LENGTH, sizeof *x));

    double copies[1 + ROUNDS], scales[1 + ROUNDS]; /* the first of each warms up */
    float growth = 1;
    for (int round = 0; round <= ROUNDS; round++) {
        copies[round] = copy_rate(to, from);
        scales[round] = scale_rate(vector);
        growth *= -2;
    }
    must(rigel_unregister(vector));
    for (size_t i = 0; i < LENGTH; i++)
        require(x[i] == growth * first_value(i), "an element is wrong");

    double copy = median(copies + 1, ROUNDS), scale = median(scales + 1, ROUNDS);
    printf("%s: device copy %.0f GB/s, vector_scale %.0f GB/s, ratio %.3f\n", device.model, copy,
           scale, scale / copy);
    must(rigel_free(memory));
    must(rigel_shutdown());
    return 0;
}
