/* Divides zero by zero. Found by RIGEL_CHECK=nan. */
#include "mistake.h"

static int normalize_cpu(const rigel_call *call) {
    float *x = call->data[0].ptr;
    x[42] /= x[0];
    return 0;
}

static const rigel_codelet normalize = {.name = "normalize", .cpu = normalize_cpu};

int main(void) {
    float x[100] = {0};
    rigel_handle h;
    check(rigel_init(&(rigel_config){.check = "nan"}));
    check(rigel_register_vector(&h, "x", x, 100, sizeof *x));
    check(rigel_set_type(h, RIGEL_FLOAT));
    check(rigel_submit(&normalize, .data = {RIGEL_RW(h)}));
    check(rigel_unregister(h));
    check(rigel_shutdown());
}
