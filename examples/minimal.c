#include <rigel.h>
#include <stdio.h>

static int scale_cpu(const rigel_call *call) {
    float *x = call->data[0].ptr;
    const float *factor = call->arg;
    for (size_t i = 0; i < call->data[0].nx; i++)
        x[i] *= *factor;
    return 0;
}

static const rigel_codelet scale = {.name = "scale", .cpu = scale_cpu};

int main(void) {
    float x[4] = {1, 2, 3, 4}, factor = 10;
    rigel_handle v;
    if (rigel_init(NULL) || rigel_register_vector(&v, "v", x, 4, sizeof *x) ||
        rigel_submit(&scale, .data = {RIGEL_RW(v)}, .arg = RIGEL_VALUE(factor)) ||
        rigel_unregister(v) || rigel_shutdown()) {
        fprintf(stderr, "%s\n", rigel_error_message());
        return 1;
    }
    printf("%g %g %g %g\n", (double)x[0], (double)x[1], (double)x[2], (double)x[3]);
    return 0;
}
