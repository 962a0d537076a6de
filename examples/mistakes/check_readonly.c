/* Writes to an operand declared read-only. Found by RIGEL_CHECK=readonly. */
#include "mistake.h"

static int peek_cpu(const rigel_call *call) {
    float *x = call->data[0].ptr;
    x[7] = 1;
    return 0;
}

static const rigel_codelet peek = {.name = "peek", .cpu = peek_cpu};

int main(void) {
    float x[100] = {0};
    rigel_handle h;
    check(rigel_init(&(rigel_config){.check = "readonly"}));
    check(rigel_register_vector(&h, "x", x, 100, sizeof *x));
    check(rigel_submit(&peek, .data = {RIGEL_R(h)}));
    check(rigel_wait_all());
    check(rigel_shutdown());
}
