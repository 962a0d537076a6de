/* Bad input is refused, and changes nothing. */
#include "support/codelets.h"

#include <rigel/ext.h>

#define must_refuse(call, ...) must_fail(call, RIGEL_EINVAL, __VA_ARGS__)
#define GRID(...) (&(rigel_grid){__VA_ARGS__})

static rigel_handle custom_data(void) {
    static void *descriptor;
    static const rigel_array array = {0, 16};
    rigel_layout layout = {
        .descriptor_size = sizeof descriptor, .arrays = &array, .array_count = 1};
    rigel_handle handle;
    must(rigel_register_custom(&handle, "list", &descriptor, &layout));
    return handle;
}

TEST(bad_partitions_are_refused) {
    uint32_t x[6] = {0};
    rigel_handle pieces[8];
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", x, COUNT(x));
    must_refuse(rigel_partition(h, NULL, GRID(.parts = {2})), "NULL");
    must_refuse(rigel_partition(h, pieces, NULL), "NULL");
    must_refuse(rigel_partition((rigel_handle){0}, pieces, GRID(.parts = {2})), "never registered");
    must_refuse(rigel_partition(h, pieces, GRID(.parts = {7})), "\"x\"", "along x", "7 parts");
    must_refuse(rigel_partition(h, pieces, GRID(.parts = {2, 2})), "along y");
    must_refuse(rigel_partition(h, pieces, GRID(.parts = {2, SIZE_MAX / 2 + 1})), "at most");
    must_refuse(rigel_partition(h, pieces, GRID(.parts = {2}, .lengths = {(size_t[]){2, 3}})),
                "add up to 5");
    must_refuse(
        rigel_partition(h, pieces, GRID(.parts = {2}, .lengths = {(size_t[]){SIZE_MAX, 7}})),
        "lengths");
    must_refuse(rigel_partition(custom_data(), pieces, GRID(.parts = {1})), "custom layout");
    must_refuse(rigel_unpartition(h), "no piece");

    pieces[0] = h;
    for (int depth = 0; depth < 32; depth++)
        must(rigel_partition(pieces[0], pieces, GRID(.parts = {1})));
    must_refuse(rigel_partition(pieces[0], pieces + 1, GRID(.parts = {1})), "32 deep");
    must_refuse(rigel_unregister(pieces[0]), "is a piece");
    must_refuse(rigel_unregister_async(pieces[0]), "is a piece");
    must(rigel_submit(&add, .data = {RIGEL_RW(pieces[0])}, .arg = NUMBER(1)));
    assert_int_equal(value_of(h), 1);
    must(rigel_shutdown());
}

TEST(the_pieces_end_with_the_whole) {
    uint32_t x[2] = {0};
    rigel_handle pieces[2], inner;
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", x, COUNT(x));
    must(rigel_partition(h, pieces, GRID(.parts = {2})));
    must(rigel_acquire(pieces[0], RIGEL_READ, NULL));
    must(rigel_unregister_async(h));
    for (int has_ended = 0; has_ended < 2; has_ended++) {
        const char *words = has_ended ? "stale" : "being unregistered";
        must_refuse(rigel_submit(&nothing, .data = {RIGEL_R(pieces[1])}), words);
        must_refuse(rigel_partition(pieces[1], &inner, GRID(.parts = {1})), words);
        must_refuse(rigel_unpartition(pieces[1]), words);
        must_refuse(rigel_set_reduction(pieces[1], RIGEL_SUM, RIGEL_INT32), words);
        if (!has_ended)
            must(rigel_release(pieces[0]));
        must(rigel_wait_all());
    }
    must(rigel_shutdown());
}

static void no_identity(const rigel_buffer *buffer, void *arg) {
    (void)buffer;
    (void)arg;
}

static void no_combination(const rigel_buffer *into, const rigel_buffer *from, void *arg) {
    (void)into;
    no_identity(from, arg);
}

TEST(bad_reductions_are_refused) {
    uint32_t x = 1;
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1);
    must_refuse(rigel_set_reduction(h, (rigel_operation)0, RIGEL_INT32), "RIGEL_SUM");
    must_refuse(rigel_set_reduction(h, (rigel_operation)4, RIGEL_INT32), "RIGEL_SUM");
    must_refuse(rigel_set_reduction(h, RIGEL_SUM, RIGEL_UNTYPED), "a type");
    must_refuse(rigel_set_reduction(h, RIGEL_SUM, (rigel_type)99), "99");
    must_refuse(rigel_set_reduction(h, RIGEL_SUM, RIGEL_DOUBLE), "\"x\"", "4 bytes");
    must_refuse(rigel_set_custom_reduction(h, NULL, no_combination, NULL), "NULL");
    must_refuse(rigel_set_custom_reduction(h, no_identity, NULL, NULL), "NULL");
    must_refuse(rigel_set_reduction(custom_data(), RIGEL_SUM, RIGEL_BYTE), "custom layout");
    must_refuse(rigel_submit(&nothing, .data = {RIGEL_REDUCE(h)}), "rigel_set_reduction");

    must(rigel_set_reduction(h, RIGEL_SUM, RIGEL_INT32));
    must(rigel_set_reduction(h, RIGEL_SUM, RIGEL_INT32));
    must_refuse(rigel_set_reduction(h, RIGEL_MAX, RIGEL_INT32), "another reduction");
    must_refuse(rigel_set_reduction(h, RIGEL_SUM, RIGEL_FLOAT), "another reduction");
    must_refuse(rigel_set_custom_reduction(h, no_identity, no_combination, NULL), "another");
    must(rigel_submit(&add, .data = {RIGEL_REDUCE(h)}, .arg = NUMBER(1)));
    assert_int_equal(value_of(h), 2);
    must(rigel_shutdown());
}

TEST(bad_modes_are_refused) {
    static const rigel_mode modes[] = {RIGEL_SCRATCH_SPACE, RIGEL_REDUCTION, RIGEL_COMMUTING_WRITE,
                                       RIGEL_READ, RIGEL_WRITE};
    uint32_t x = 1;
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_set_reduction(h, RIGEL_SUM, RIGEL_INT32));
    for (size_t i = 0; i < 3; i++) {
        must_refuse(rigel_acquire(h, modes[i], NULL), "for tasks alone");
        must_refuse(rigel_try_acquire(h, modes[i], NULL), "for tasks alone");
        for (size_t j = i + 1; j < COUNT(modes); j++) {
            must_refuse(rigel_submit(&nothing, .data = {{h, modes[i] | modes[j]}}),
                        "not an access");
            must_refuse(rigel_submit(&nothing, .data = {{h, modes[i]}, {h, modes[j]}}), "not mix");
            must_refuse(rigel_submit(&nothing, .data = {{h, modes[j]}, {h, modes[i]}}), "not mix");
        }
    }
    must_refuse(rigel_submit(&nothing, .data = {{h, 256 + RIGEL_REDUCTION}}), "not an access");
    must_refuse(rigel_submit(&nothing, .data = {RIGEL_SCRATCH(custom_data())}), "custom layout");
    must_refuse(rigel_submit(&nothing, .data = {RIGEL_COMMUTE(numbers("empty", NULL, 1))}),
                "\"empty\" is read");
    assert_int_equal(value_of(h), 1);
    must(rigel_shutdown());
}

TEST(a_refused_reducer_gives_no_contents) {
    rigel_event signalled;
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", NULL, 1);
    must(rigel_set_reduction(h, RIGEL_SUM, RIGEL_INT32));
    must(rigel_event_create(&signalled, NULL));
    must(rigel_event_signal(signalled, RIGEL_OK));
    must_refuse(rigel_submit(&nothing, .data = {RIGEL_REDUCE(h)}, .signals = signalled), "signals");
    must_refuse(rigel_acquire(h, RIGEL_READ, NULL), "\"x\" is read");
    must(rigel_shutdown());
}

static int looks;

static void look_at_the_whole(void *whole) {
    must_refuse(rigel_get_handle(*(rigel_handle *)whole, &(rigel_handle_info){0}), "stale");
    must_refuse(rigel_ensure_host_buffer(*(rigel_handle *)whole, &(rigel_buffer){0}), "stale");
    looks++;
}

static void look_at_a_sibling(void *piece) {
    must(rigel_get_handle(*(rigel_handle *)piece, &(rigel_handle_info){0}));
    looks++;
}

/* Any thread may look while an asynchronous unregister runs; the callbacks choose the moment. */
TEST(a_handle_that_is_half_destroyed_is_not_looked_into) {
    rigel_handle older[2], newer[2];
    start("");
    rigel_handle whole = numbers("whole", NULL, 4);
    must(rigel_partition(whole, older, GRID(.parts = {2})));
    must(rigel_partition(whole, newer, GRID(.parts = {2})));
    must(rigel_set_end_callback(older[0], look_at_a_sibling, &older[1]));
    must(rigel_set_end_callback(older[1], look_at_the_whole, &whole));
    must(rigel_unregister_async(whole));
    must(rigel_wait_all());
    must(rigel_shutdown());
    assert_int_equal(looks, 2);
}
