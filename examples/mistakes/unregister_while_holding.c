/* Unregisters a handle without releasing it first. */
#include "mistake.h"

int main(void) {
    int x = 0;
    rigel_handle h;
    check(rigel_init(NULL));
    check(rigel_register_variable(&h, "x", &x, sizeof x));
    check(rigel_acquire(h, RIGEL_READ, NULL));
    check(rigel_unregister(h));
    check(rigel_shutdown());
}
