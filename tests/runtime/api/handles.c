/* The hooks of rigel/ext.h that name, describe and watch a handle. */
#include "support/codelets.h"

#include <rigel/ext.h>

static rigel_handle_info info_of(rigel_handle handle) {
    rigel_handle_info info;
    must(rigel_get_handle(handle, &info));
    return info;
}

TEST(a_name_is_copied_and_given_only_once) {
    char name[] = "first";
    start("");
    rigel_handle x = numbers(NULL, NULL, 1);
    assert_null(info_of(x).name);
    must(rigel_set_name(x, name));
    name[0] = 'F';
    must(rigel_set_name(x, "second"));
    must_fail(rigel_release(x), RIGEL_EINVAL, "\"first\" is not held");
    assert_string_equal(info_of(x).name, "first");
    must(rigel_shutdown());
}

TEST(a_handle_describes_itself) {
    uint32_t values[5 * 4];
    rigel_handle x, y;
    start("");
    must(rigel_register_matrix(&y, "y", values, 3, 4, 5, sizeof(uint32_t)));
    rigel_handle_info info = info_of(y);
    assert_true(info.shape.nx == 3 && info.shape.ny == 4 && info.shape.ldy == 3);
    assert_true(!info.shape.ptr && info.has_contents && !info.managed && !info.layout);

    must(rigel_register_matrix(&x, "x", NULL, 3, 4, 0, sizeof(uint32_t)));
    info = info_of(x);
    assert_string_equal(info.name, "x");
    assert_true(length_of(&info.shape) == 12 && !info.has_contents && !info.combine);
    must(rigel_set_reduction(x, RIGEL_SUM, RIGEL_INT32));
    must(rigel_submit(&add, .data = {RIGEL_REDUCE(x)}, .arg = NUMBER(1)));
    assert_true(info_of(x).has_contents && info_of(x).combine);
    must(rigel_unregister(x));
    must_fail(rigel_get_handle(x, &info), RIGEL_EINVAL, "unregistered");
    must(rigel_shutdown());
}

static int copy_nothing(void *arg, rigel_place to, rigel_place from) {
    (void)arg, (void)to, (void)from;
    return 0;
}

TEST(managed_data_may_have_a_block_on_the_host_which_counts) {
    rigel_managed managed = {.arg = &managed,
                             .block_bytes = 1 << 20,
                             .has_contents = true,
                             .copy = copy_nothing,
                             .has_host_block = true};
    rigel_handle x;
    rigel_buffer block, held;
    rigel_host_info host;
    start("");
    must_fail(rigel_register_managed(&x, "x", &managed), RIGEL_EINVAL, "cannot have contents");
    managed.has_contents = false;
    must(rigel_register_managed(&x, "x", &managed));
    must(rigel_ensure_host_buffer(x, &block));
    must(rigel_acquire(x, RIGEL_WRITE, &held));
    assert_true(held.ptr == &managed && block.nx == 1 << 20);
    memset(block.ptr, 1, block.nx);
    must(rigel_get_host(&host));
    assert_int_equal(host.memory_used, 1 << 20);
    must(rigel_release(x));
    must(rigel_unregister(x));
    must(rigel_get_host(&host));
    assert_int_equal(host.memory_used, 0);
    must(rigel_shutdown());
}

TEST(managed_data_says_so_and_has_no_layout) {
    rigel_managed managed = {.arg = &managed, .block_bytes = 1, .copy = copy_nothing};
    rigel_handle x;
    start("");
    must(rigel_register_managed(&x, "x", &managed));
    assert_true(info_of(x).managed && !info_of(x).layout);
    must(rigel_shutdown());
}

/* A front end combines the values of two processes with what the handle describes. */
TEST(a_described_reduction_combines_two_values) {
    int32_t sum = 3, part = 4;
    start("");
    rigel_handle x = numbers("x", NULL, 1);
    must(rigel_set_reduction(x, RIGEL_SUM, RIGEL_INT32));
    rigel_handle_info info = info_of(x);
    rigel_buffer into = info.shape, from = info.shape;
    into.ptr = &sum;
    from.ptr = &part;
    info.combine(&into, &from, info.combine_arg);
    assert_int_equal(sum, 7);
    must(rigel_shutdown());
}

static void count_end(void *count) {
    ++*(atomic_int *)count;
}

TEST(the_last_end_callback_runs_once_when_nothing_uses_the_handle) {
    atomic_int replaced = 0, unregistered = 0, left = 0;
    struct latch latch = {0};
    start("");
    rigel_handle x = numbers("x", NULL, 1);
    must(rigel_set_end_callback(x, count_end, &replaced));
    must(rigel_set_end_callback(x, count_end, &unregistered));
    must(rigel_set_end_callback(numbers("y", NULL, 1), count_end, &left));
    must(rigel_submit(&blocker, .data = {RIGEL_W(x)}, .arg = POINTER(&latch)));
    must(rigel_unregister_async(x));
    await(latch.entered);
    assert_int_equal(unregistered, 0);
    latch.open = true;
    must(rigel_wait_all());
    assert_true(unregistered == 1 && left == 0);
    must(rigel_shutdown());
    assert_true(replaced == 0 && unregistered == 1 && left == 1);
}

TEST(trimming_needs_a_write_hold_and_spares_the_programs_own_memory) {
    enum {
        LENGTH = 1 << 18
    };
    static uint32_t own[LENGTH];
    start("");
    for (int is_own = 0; is_own < 2; is_own++) {
        rigel_buffer buffer;
        rigel_handle x = numbers("x", is_own ? own : NULL, LENGTH);
        must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(9)));
        must_fail(rigel_trim(x), RIGEL_EINVAL, "not held for writing");
        must(rigel_acquire(x, RIGEL_READ, NULL));
        must_fail(rigel_trim(x), RIGEL_EINVAL, "not held for writing");
        must(rigel_release(x));
        must(rigel_acquire(x, RIGEL_READ_WRITE, &buffer));
        must(rigel_trim(x));
        assert_int_equal(*element_of(&buffer, LENGTH / 2), is_own ? 9 : 0);
        must(rigel_release(x));
    }
    must(rigel_shutdown());
}
