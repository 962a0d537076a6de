/* The rate of a large buffer that goes to the GPU and back again and again, pinned and pageable. */
#include "vector_scale/vector_scale.h"

#include "bench.h"

enum {
    LENGTH = 1 << 26, /* 256 MiB */
    TRIPS = 9
};

static void measure(const char *kind, float *x) {
    rigel_handle vector;
    float factor = 2;
    double rates[TRIPS];
    for (size_t i = 0; i < LENGTH; i++)
        x[i] = 1;
    must(rigel_register_vector(&vector, kind, x, LENGTH, sizeof *x));
    for (int trip = 0; trip < TRIPS; trip++) {
        double start = seconds_now();
        must(rigel_submit(&vector_scale, .data = {RIGEL_RW(vector)}, .arg = RIGEL_VALUE(factor),
                          .on = RIGEL_ON_GPU));
        must(rigel_acquire(vector, RIGEL_READ_WRITE, NULL));
        rates[trip] = 2.0 * LENGTH * sizeof *x / (seconds_now() - start) / 1e9;
        must(rigel_release(vector));
    }
    must(rigel_unregister(vector));
    for (size_t i = 0; i < LENGTH; i++)
        require(x[i] == 1 << TRIPS, "an element is wrong");
    printf("  %-8s first trip %.1f GB/s, later ones %.1f GB/s\n", kind, rates[0],
           median(rates + 1, TRIPS - 1));
}

int main(void) {
    rigel_device_info device;
    void *pinned, *pageable = malloc(LENGTH * sizeof(float));
    require(pageable != NULL, "out of memory");
    must(rigel_init(NULL));
    must(rigel_get_device(0, &device));
    require(device.cuda_ordinal >= 0, "a simulated device gives no speed figure");
    must(rigel_alloc(&pinned, LENGTH * sizeof(float)));
    printf("256 MiB to %s and back:\n", device.model);
    measure("pinned", pinned);
    measure("pageable", pageable);
    must(rigel_free(pinned));
    must(rigel_shutdown());
    free(pageable);
    return 0;
}
