/* Each of two tasks is to start after the other. */
#include "mistake.h"

static const rigel_codelet chicken = {.name = "chicken", .cpu = do_nothing};
static const rigel_codelet egg = {.name = "egg", .cpu = do_nothing};

int main(void) {
    rigel_event laid, hatched;
    check(rigel_init(NULL));
    check(rigel_event_create(&laid, "laid"));
    check(rigel_submit(&chicken, .after = &laid, .after_count = 1, .done = &hatched));
    check(rigel_submit(&egg, .after = &hatched, .after_count = 1, .signals = laid));
    check(rigel_wait_all());
    check(rigel_shutdown());
}
