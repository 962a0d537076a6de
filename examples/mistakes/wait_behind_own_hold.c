/* Waits for a task that cannot start until this thread releases its data. */
#include "mistake.h"

static const rigel_codelet update = {.name = "update", .cpu = do_nothing};

int main(void) {
    int x = 0;
    rigel_handle h;
    check(rigel_init(NULL));
    check(rigel_register_variable(&h, "x", &x, sizeof x));
    check(rigel_acquire(h, RIGEL_READ, NULL));
    check(rigel_submit(&update, .data = {RIGEL_RW(h)}));
    check(rigel_wait_all());
    check(rigel_shutdown());
}
