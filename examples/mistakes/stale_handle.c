/* Uses a handle after unregistering it. */
#include "mistake.h"

static const rigel_codelet update = {.name = "update", .cpu = do_nothing};

int main(void) {
    int x = 0;
    rigel_handle h;
    check(rigel_init(NULL));
    check(rigel_register_variable(&h, "x", &x, sizeof x));
    check(rigel_unregister(h));
    check(rigel_submit(&update, .data = {RIGEL_RW(h)}));
    check(rigel_shutdown());
}
