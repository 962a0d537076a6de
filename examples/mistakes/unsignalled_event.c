/* Waits for a task behind an event that nobody is left to signal. */
#include "mistake.h"

static const rigel_codelet solve = {.name = "solve", .cpu = do_nothing};

int main(void) {
    rigel_event loaded;
    check(rigel_init(NULL));
    check(rigel_event_create(&loaded, "loaded"));
    check(rigel_submit(&solve, .after = &loaded, .after_count = 1));
    check(rigel_wait_all());
    check(rigel_shutdown());
}
