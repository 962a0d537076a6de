/* Asks to write what it still holds for reading. */
#include "mistake.h"

int main(void) {
    int x = 0;
    rigel_handle h;
    check(rigel_init(NULL));
    check(rigel_register_variable(&h, "x", &x, sizeof x));
    check(rigel_acquire(h, RIGEL_READ, NULL));
    check(rigel_acquire(h, RIGEL_READ_WRITE, NULL));
    check(rigel_shutdown());
}
