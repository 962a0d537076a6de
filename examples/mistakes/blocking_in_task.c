/* A body waits for other tasks. */
#include "mistake.h"

static int parent_cpu(const rigel_call *call) {
    (void)call;
    check(rigel_wait_all());
    return 0;
}

static const rigel_codelet parent = {.name = "parent", .cpu = parent_cpu};

int main(void) {
    check(rigel_init(NULL));
    check(rigel_submit(&parent));
    check(rigel_shutdown());
}
