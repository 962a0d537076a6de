/* A task takes far longer than the stall time, here half a second. That is only reported. */
#include "mistake.h"

static int slow_cpu(const rigel_call *call) {
    (void)call;
    sleep(3);
    return 0;
}

static const rigel_codelet slow = {.name = "slow", .cpu = slow_cpu};

int main(void) {
    check(rigel_init(&(rigel_config){.stall_time = 0.5}));
    check(rigel_submit(&slow));
    check(rigel_wait_all());
    check(rigel_shutdown());
    return EXIT_FAILURE;
}
