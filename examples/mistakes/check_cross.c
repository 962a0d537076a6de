/* A device, here simulated, gets one element wrong. Found by RIGEL_CHECK=cross. */
#include "mistake.h"

static int shift_cpu(const rigel_call *call) {
    float *x = call->data[0].ptr;
    size_t count = call->data[0].nx - (call->device >= 0);
    for (size_t i = 0; i < count; i++)
        x[i] += 1;
    return 0;
}

static const rigel_codelet shift = {.name = "shift", .cpu = shift_cpu};

int main(void) {
    float x[100] = {0};
    rigel_handle h;
    check(
        rigel_init(&(rigel_config){.cuda_count = RIGEL_NONE, .sim = "sm_90:1M", .check = "cross"}));
    check(rigel_register_vector(&h, "x", x, 100, sizeof *x));
    check(rigel_set_type(h, RIGEL_FLOAT));
    check(rigel_submit(&shift, .data = {RIGEL_RW(h)}, .on = RIGEL_ON_GPU));
    check(rigel_unregister(h));
    check(rigel_shutdown());
}
