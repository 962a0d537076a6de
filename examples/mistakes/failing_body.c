/* A body fails; the task that reads its output is skipped, and the cause comes back. */
#include "mistake.h"

static int invert_cpu(const rigel_call *call) {
    const int *x = call->data[0].ptr;
    return *x == 0 ? rigel_fail("zero has no inverse") : 0;
}

static const rigel_codelet invert = {.name = "invert", .cpu = invert_cpu};
static const rigel_codelet update = {.name = "update", .cpu = do_nothing};

int main(void) {
    int x = 0;
    rigel_handle h;
    check(rigel_init(NULL));
    check(rigel_register_variable(&h, "x", &x, sizeof x));
    check(rigel_submit(&invert, .data = {RIGEL_RW(h)}));
    check(rigel_submit(&update, .data = {RIGEL_RW(h)}));
    check(rigel_unregister(h));
    check(rigel_shutdown());
}
