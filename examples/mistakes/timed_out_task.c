/* A task runs past its time limit. */
#include "mistake.h"

static int endless_cpu(const rigel_call *call) {
    (void)call;
    sleep(600);
    return 0;
}

static const rigel_codelet endless = {.name = "endless", .cpu = endless_cpu};

int main(void) {
    check(rigel_init(&(rigel_config){.task_timeout = 0.5}));
    check(rigel_submit(&endless));
    check(rigel_wait_all());
    check(rigel_shutdown());
}
