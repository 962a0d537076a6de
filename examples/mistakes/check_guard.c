/* Writes one element past the end. Found by RIGEL_CHECK=guard. */
#include "mistake.h"

static int clear_cpu(const rigel_call *call) {
    float *x = call->data[0].ptr;
    for (size_t i = 0; i <= call->data[0].nx; i++)
        x[i] = 0;
    return 0;
}

static const rigel_codelet clear = {.name = "clear", .cpu = clear_cpu};

int main(void) {
    float x[100] = {0};
    rigel_handle h;
    check(rigel_init(&(rigel_config){.check = "guard"}));
    check(rigel_register_vector(&h, "x", x, 100, sizeof *x));
    check(rigel_submit(&clear, .data = {RIGEL_W(h)}));
    check(rigel_unregister(h));
    check(rigel_shutdown());
}
