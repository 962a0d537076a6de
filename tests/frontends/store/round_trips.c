/* What is saved comes back, whatever else has changed. */
#include "common.h"
#include "disk.h"

#include <pthread.h>
#include <unistd.h>

DEVICE_TEST(a_save_has_the_data_at_its_place_in_the_order) {
    enter_scratch_folder();
    start_devices(2, "64M", "RIGEL_NCPU=1");
    rigel_handle a = filled("a", 5000, 1), b = filled("b", 70, 100);
    atomic_int *gate = closed_gate();
    must(rigel_submit(&gate_waiter, .data = {RIGEL_RW(a)}, .arg = POINTER(gate)));
    must(rigel_submit(&add, .data = {RIGEL_RW(a)}, .arg = NUMBER(2), .on = RIGEL_ON_DEVICE(0)));
    must(rigel_submit(&add, .data = {RIGEL_RW(b)}, .arg = NUMBER(2), .on = RIGEL_ON_DEVICE(1)));
    uint32_t step = 7;
    const rigel_item items[] = {
        {.handle = a},
        {.handle = b, .name = "other"},
        {.name = "step", .ptr = &step, .bytes = sizeof step, .type = RIGEL_INT32}};
    rigel_event done;
    must(rigel_save(FILE_NAME, .items = items, .count = COUNT(items), .done = &done));
    step = 8;
    must(rigel_submit(&add, .data = {RIGEL_RW(a)}, .arg = NUMBER(10), .on = RIGEL_ON_GPU));
    must(rigel_submit(&add, .data = {RIGEL_RW(b)}, .arg = NUMBER(10), .on = RIGEL_ON_GPU));
    assert_int_equal(access(FILE_NAME, F_OK), -1);
    *gate = 1;
    must(rigel_wait(done));
    assert_int_equal(value_of(a), 13);
    assert_int_equal(value_of(b), 112);
    assert_int_equal(saved_value("a", 5000), 3);
    assert_int_equal(saved_value("other", 70), 102);
    assert_int_equal(saved_value("step", 1), 7);

    must(restore_items(items, COUNT(items)));
    must(rigel_submit(&add, .data = {RIGEL_RW(a)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    assert_int_equal(value_of(a), 4);
    assert_int_equal(step, 7);
    assert_string_equal(listing(), FILE_NAME " ");
    must(rigel_shutdown());
    must(rigel_free(gate));
}

TEST(writers_go_on_while_the_disk_is_stuck_if_the_copy_fits) {
    enter_scratch_folder();
    start("RIGEL_NCPU=1 RIGEL_WINDOW=64");
    rigel_handle a = filled("a", 1000, 1), b = filled("b", 1000, 1);
    rigel_event written;
    disk.is_stuck = true;
    must(rigel_save(FILE_NAME, .items = &(rigel_item){.handle = a}, .count = 1, .memory = 4000));
    must(rigel_save("b.h5", .items = &(rigel_item){.handle = b}, .count = 1, .memory = 3999));
    must(rigel_submit(&add, .data = {RIGEL_RW(b)}, .arg = NUMBER(1), .done = &written));
    await(disk.calls == 2);
    for (int i = 0; i < 500; i++) /* the window must move on past the saves */
        must(rigel_submit(&add, .data = {RIGEL_RW(a)}, .arg = NUMBER(1)));
    assert_int_equal(value_of(a), 501);
    must_fail(rigel_try_wait(written), RIGEL_EBUSY, "");
    disk.is_stuck = false;
    must(rigel_shutdown());
    assert_int_equal(saved_value("a", 1000), 1);
}

TEST(strides_views_and_workers_may_differ) {
    enum {
        NX = 301,
        NY = 170,
        NZ = 4,
        LDY = 310,
        LDZ = LDY * NY + 5
    };
    static uint32_t padded[LDZ * NZ], dense[NX * NY * NZ];
    const size_t memories[] = {1, 1001, 0};
    enter_scratch_folder();
    for (size_t i = 0; i < COUNT(memories); i++) {
        rigel_handle whole, pieces[6];
        for (uint32_t k = 0; k < COUNT(padded); k++)
            padded[k] = k;
        start_devices(2, "64M", "RIGEL_NCPU=0");
        must(rigel_register_block(&whole, "u", padded, NX, NY, NZ, LDY, LDZ, 4));
        must(rigel_partition(whole, pieces, &(rigel_grid){.parts = {2, 3}}));
        for (int k = 0; k < 6; k++)
            must(rigel_submit(&add, .data = {RIGEL_RW(pieces[k])}, .arg = NUMBER(5),
                              .on = RIGEL_ON_DEVICE(k % 2)));
        must(save_items(&(rigel_item){.handle = whole}, 1, memories[i]));
        must(rigel_shutdown());

        start("RIGEL_NCPU=3");
        must(rigel_register_block(&whole, "u", dense, NX, NY, NZ, 0, 0, 4));
        must(rigel_partition(whole, pieces, &(rigel_grid){.parts = {1, 1, 4}}));
        must(restore_one(whole));
        for (int k = 0; k < 4; k++)
            must(rigel_submit(&add, .data = {RIGEL_RW(pieces[k])}, .arg = NUMBER(1)));
        memset(padded, 0, sizeof padded);
        must(rigel_register_block(&whole, "u", padded, NX, NY, NZ, LDY, LDZ, 4));
        must(restore_one(whole));
        must(rigel_shutdown());
        size_t wrong = 0;
        for (size_t k = 0; k < COUNT(dense); k++) {
            size_t at = k % NX + k / NX % NY * LDY + k / NX / NY * LDZ;
            wrong += dense[k] != at + 6 || padded[at] != at + 5;
        }
        assert_int_equal(wrong, 0);
        assert_int_equal(padded[NX], 0);
    }
}

DEVICE_TEST(custom_data_comes_back_with_its_fields_and_its_own_pointers) {
    enter_scratch_folder();
    start_devices(1, "64M", "RIGEL_NCPU=1");
    const int32_t counts[] = {0, 37, 100};
    for (size_t i = 0; i < COUNT(counts); i++) {
        rigel_handle list = register_list("list", 100), fresh = register_list("list", 100);
        write_list(list, counts[i], 42);
        must(rigel_submit(&dawdle, .data = {RIGEL_RW(list)}, .arg = MILLISECONDS(0),
                          .on = RIGEL_ON_GPU));
        must(save_items(&(rigel_item){.handle = list}, 1, i == 1 ? 50 : 0));
        must(rigel_unregister(list));
        must(restore_one(fresh));
        must(rigel_submit(&dawdle, .data = {RIGEL_RW(fresh)}, .arg = MILLISECONDS(0),
                          .on = RIGEL_ON_GPU));
        check_list(fresh, counts[i], 42);
    }
    must(rigel_shutdown());
}

static int add_one(const rigel_call *call) {
    ++*(int32_t *)call->data[0].ptr;
    return 0;
}

TEST(a_reduction_is_merged_before_it_is_saved) {
    begin();
    rigel_handle sum = numbers("sum", NULL, 1);
    must(rigel_set_reduction(sum, RIGEL_SUM, RIGEL_INT32));
    for (int i = 0; i < 50; i++)
        must(rigel_submit(&(rigel_codelet){.cpu = add_one}, .data = {RIGEL_REDUCE(sum)}));
    must(save_one(sum));
    assert_int_equal(saved_value("sum", 1), 50);
    must(rigel_shutdown());
}

TEST(many_handles_may_end_while_they_are_being_saved) {
    enum {
        HANDLES = 300
    };
    enter_scratch_folder();
    start("RIGEL_NCPU=2 RIGEL_WINDOW=64");
    rigel_item items[HANDLES];
    for (uint32_t i = 0; i < HANDLES; i++)
        items[i] = (rigel_item){.handle = filled(format("tile %u", i), i, i)};
    must(rigel_save(FILE_NAME, .items = items, .count = HANDLES, .memory = 20000));
    for (size_t i = 0; i < HANDLES; i++)
        must(rigel_unregister_async(items[i].handle));
    must(rigel_wait_all());
    for (uint32_t i = 0; i < HANDLES; i++)
        items[i] = (rigel_item){.handle = filled(format("tile %u", i), i, 0)};
    must(restore_items(items, HANDLES));
    for (size_t i = 1; i < HANDLES; i++)
        assert_int_equal(value_of(items[i].handle), i);
    must(rigel_shutdown());
}

static void *save_in_a_loop(void *name) {
    rigel_handle handle = filled(name, 100, 0);
    for (int i = 0; i < 10; i++) {
        must(rigel_submit(&add, .data = {RIGEL_RW(handle)}, .arg = NUMBER(1)));
        must(rigel_save(name, .items = &(rigel_item){.handle = handle}, .count = 1));
    }
    return NULL;
}

TEST(the_last_save_to_each_path_wins_whatever_other_threads_save) {
    char names[][8] = {"a", "b", "c"};
    pthread_t threads[COUNT(names)];
    begin();
    for (size_t i = 0; i < COUNT(names); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, save_in_a_loop, names[i]), 0);
    for (size_t i = 0; i < COUNT(names); i++)
        pthread_join(threads[i], NULL);
    must(rigel_shutdown());
    assert_string_equal(listing(), "a b c ");
    for (size_t i = 0; i < COUNT(names); i++) {
        assert_int_equal(rename(names[i], FILE_NAME), 0);
        assert_int_equal(saved_value(names[i], 100), 10);
    }
}

TEST(an_open_checkpoint_outlasts_the_next_save) {
    begin();
    rigel_item item = {.handle = filled("a", 10, 1)};
    rigel_checkpoint *checkpoint;
    must(save_one(item.handle));
    must(rigel_checkpoint_open(&checkpoint, FILE_NAME));
    must(save_one(filled("a", 10, 2)));
    must(rigel_submit(&add, .data = {RIGEL_RW(item.handle)}, .arg = NUMBER(5)));
    must(rigel_restore(checkpoint, &item, 1));
    rigel_checkpoint_close(checkpoint);
    assert_int_equal(value_of(item.handle), 1);
    must(rigel_shutdown());
}

TEST(a_save_follows_a_link_and_keeps_the_mode) {
    begin();
    succeed("mkdir far && touch far/real && chmod 600 far/real && ln -s far/real " FILE_NAME);
    must(save_one(filled("a", 10, 4)));
    assert_string_equal(succeed("readlink " FILE_NAME "; stat -c '%n %a' far/*"),
                        "far/real\nfar/real 600\n");
    assert_int_equal(saved_value("a", 10), 4);
    must(rigel_shutdown());
}

TEST(more_than_the_host_may_hold_is_saved_and_restored_in_pieces) {
    enum {
        PIECES = 32,
        LENGTH = 65536
    };
    rigel_handle pieces[PIECES];
    rigel_item items[PIECES];
    enter_scratch_folder();
    start("RIGEL_NCPU=2 RIGEL_HOST_MEMORY=1M RIGEL_SPILL_DIR=.");
    rigel_handle whole = numbers("u", NULL, (size_t)PIECES * LENGTH);
    must(rigel_partition(whole, pieces, &(rigel_grid){.parts = {PIECES}}));
    for (uint32_t i = 0; i < PIECES; i++) {
        items[i] = (rigel_item){.handle = pieces[i]};
        must(rigel_submit(&fill, .data = {RIGEL_W(pieces[i])}, .arg = NUMBER(i)));
    }
    must(save_items(items, PIECES, 0));
    capture_stderr();
    must_fail(save_one(whole), RIGEL_ETASK, FILE_NAME, "use smaller pieces");
    assert_int_not_equal(rigel_wait_all(), RIGEL_OK);
    for (uint32_t i = 0; i < PIECES; i++)
        must(rigel_submit(&fill, .data = {RIGEL_W(pieces[i])}, .arg = NUMBER(99)));
    must(restore_items(items, PIECES));
    for (uint32_t i = 0; i < PIECES; i++)
        assert_int_equal(value_of(pieces[i]), i);
    rigel_host_info host;
    must(rigel_get_host(&host));
    assert_true(host.memory_peak <= 1 << 20);
    must(rigel_shutdown());
}
