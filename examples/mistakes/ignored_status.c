/* Never looks at a status. Rigel prints the first unread error at shutdown. */
#include "mistake.h"

int main(void) {
    int x = 0;
    rigel_handle h;
    check(rigel_init(NULL));
    check(rigel_register_variable(&h, "x", &x, sizeof x));
    rigel_release(h);
    rigel_shutdown();
    return EXIT_FAILURE;
}
