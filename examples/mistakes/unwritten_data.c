/* Reads data that has no buffer and that no task has written. */
#include "mistake.h"

static const rigel_codelet sum = {.name = "sum", .cpu = do_nothing};

int main(void) {
    rigel_handle h;
    check(rigel_init(NULL));
    check(rigel_register_vector(&h, "scratch", NULL, 100, sizeof(float)));
    check(rigel_submit(&sum, .data = {RIGEL_R(h)}));
    check(rigel_shutdown());
}
