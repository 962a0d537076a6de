/* Two tasks share a variable that Rigel does not know of, and are submitted in the wrong order.
 * Priorities often hide that; with RIGEL_CHECK=serial it fails every time. */
#include "mistake.h"

static _Atomic bool loaded;

static int load_cpu(const rigel_call *call) {
    (void)call;
    loaded = true;
    return 0;
}

static const rigel_codelet load = {.name = "load", .cpu = load_cpu};

static int solve_cpu(const rigel_call *call) {
    (void)call;
    return loaded ? 0 : rigel_fail("nothing is loaded");
}

static const rigel_codelet solve = {.name = "solve", .cpu = solve_cpu};

int main(void) {
    check(rigel_init(&(rigel_config){.check = "serial"}));
    check(rigel_submit(&solve));
    check(rigel_submit(&load, .priority = 1));
    check(rigel_wait_all());
    check(rigel_shutdown());
}
