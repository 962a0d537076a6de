/* RIGEL_SCHED=auto over many tasks. */
#include "scene.h"

enum {
    TASKS = 100
};

TEST(codelets_end_up_on_the_side_that_suits_them) {
    open_scene(2, 1, "");
    const rigel_codelet *likes_devices = unknown(100, 1), *likes_cpus = unknown(1, 100);
    for (int round = 0; round < TASKS; round++) {
        submit(likes_devices, .data = {RIGEL_W(temporary(256))});
        submit(likes_cpus, .data = {RIGEL_W(temporary(256))});
    }
    assert_in_range(count_runs(likes_devices, CPU), 0, TASKS / 10);
    assert_in_range(count_runs(likes_cpus, GPU), 0, TASKS / 10);
    close_scene();
}

/* The devices are alike, and the first has a backlog that is shorter than a copy. */
TEST(a_chain_stays_where_its_data_is) {
    open_scene(1, 2, "");
    set_copy_time(10);
    const rigel_codelet *codelet = known(100, 1, BLOCK);
    rigel_handle x = new_block();
    place_of(submit(codelet, .data = {RIGEL_RW(x)}, .on = tied_to(GPU)));
    for (int i = 0; i < 10; i++) {
        pause_workers();
        add_backlog(GPU, 5, 0);
        assert_int_equal(place_of(submit(codelet, .data = {RIGEL_RW(x)})), GPU);
    }
    close_scene();
}
