/* Memory that the program already has on a device. */
#include "support/card.h"

enum {
    NX = 20,
    NY = 6,
    NZ = 2,
    LDY = 23,
    LDZ = 150,
    ROOM = LDZ * NZ
};

struct resident {
    rigel_handle handle;
    rigel_buffer buffer;
};

static struct resident make_resident(int device) {
    uint32_t values[ROOM];
    for (uint32_t i = 0; i < ROOM; i++)
        values[i] = i;
    struct resident made = {.buffer = {card_allocate(sizeof values), NX, NY, NZ, LDY, LDZ, 4}};
    card_copy(made.buffer.ptr, values, sizeof values);
    must(rigel_register_on_device(&made.handle, "resident", device, &made.buffer));
    return made;
}

/* The gaps must be as they were. */
static void expect_added(struct resident resident, uint32_t added) {
    uint32_t values[ROOM], expected[ROOM];
    card_copy(values, resident.buffer.ptr, sizeof values);
    card_free(resident.buffer.ptr);
    for (uint32_t i = 0; i < ROOM; i++)
        expected[i] = i;
    resident.buffer.ptr = expected;
    for (size_t i = 0; i < length_of(&resident.buffer); i++)
        *element_of(&resident.buffer, i) += added;
    assert_memory_equal(values, expected, sizeof values);
}

DEVICE_TEST(device_memory_gets_the_last_value_wherever_it_was_written) {
    static const int places[] = {RIGEL_ON_DEVICE(1), RIGEL_ON_CPU, RIGEL_ON_DEVICE(0)};
    start_devices(2, "1M", "");
    for (uint32_t steps = 0; steps <= 6; steps++) {
        struct resident resident = make_resident(1);
        for (size_t i = 0; i < steps; i++)
            must(rigel_submit(&add, .data = {RIGEL_RW(resident.handle)}, .arg = NUMBER(1),
                              .on = places[i % COUNT(places)]));
        must(rigel_unregister(resident.handle));
        expect_added(resident, steps);
    }
    struct resident left = make_resident(0);
    must(rigel_submit(&add, .data = {RIGEL_RW(left.handle)}, .arg = NUMBER(9), .on = RIGEL_ON_CPU));
    must(rigel_shutdown());
    expect_added(left, 9);
}

DEVICE_TEST(device_memory_is_used_in_place_and_is_outside_the_cap) {
    start_devices(1, "512B", "");
    struct resident resident = make_resident(0);
    rigel_handle others[] = {numbers("a", NULL, 128), numbers("b", NULL, 128)};
    for (uint32_t i = 0; i < 10; i++) {
        must(rigel_submit(&add, .data = {RIGEL_RW(resident.handle)}, .arg = NUMBER(1),
                          .on = RIGEL_ON_GPU));
        must(rigel_submit(&fill, .data = {RIGEL_W(others[i % 2]), RIGEL_R(resident.handle)},
                          .arg = NUMBER(i), .on = RIGEL_ON_GPU));
    }
    must(rigel_unregister(resident.handle));
    assert_int_equal(device_facts(0).bytes_in, 0);
    assert_int_equal(value_of(others[0]), 8);
    expect_added(resident, 10);
    must(rigel_shutdown());
}

DEVICE_TEST(device_memory_can_be_partitioned) {
    rigel_handle pieces[4];
    start_devices(1, "1M", "");
    struct resident resident = make_resident(0);
    must(rigel_partition(resident.handle, pieces, &(rigel_grid){.parts = {2, 2}}));
    for (size_t i = 0; i < COUNT(pieces); i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(pieces[i])}, .arg = NUMBER(5),
                          .on = i % 2 ? RIGEL_ON_CPU : RIGEL_ON_GPU));
    must(rigel_unregister(resident.handle));
    expect_added(resident, 5);
    must(rigel_shutdown());
}

DEVICE_TEST(bad_device_buffers_are_refused) {
    uint32_t host[4];
    rigel_handle h;
    start_devices(1, "1M", "");
    rigel_buffer buffer = {.ptr = card_allocate(sizeof host), .nx = 4, .element_size = 4};
    must_fail(rigel_register_on_device(&h, "x", 1, &buffer), RIGEL_EINVAL, "no device 1");
    must_fail(rigel_register_on_device(&h, "x", 0, NULL), RIGEL_EINVAL, "NULL");
    must_fail(rigel_register_on_device(&h, "x", 0, &(rigel_buffer){buffer.ptr, 2, 2, 1, 1, 0, 4}),
              RIGEL_EINVAL, "stride");
    if (on_real_gpu)
        must_fail(rigel_register_on_device(&h, "x", 0, &(rigel_buffer){host, 4, 1, 1, 0, 0, 4}),
                  RIGEL_EINVAL, "\"x\"", "not device memory");
    must(rigel_register_on_device(&h, "x", 0, &buffer));
    must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(6), .on = RIGEL_ON_CPU));
    must(rigel_unregister(h));
    card_copy(host, buffer.ptr, sizeof host);
    assert_int_equal(host[3], 6);
    card_free(buffer.ptr);
    must(rigel_shutdown());
}

TEST(unregister_says_when_the_buffers_device_is_lost) {
    rigel_handle h;
    start("RIGEL_SIM=sm_90:1M:fault=1");
    struct resident resident = make_resident(0);
    must(rigel_submit(&fill, .data = {RIGEL_W(resident.handle)}, .arg = NUMBER(1),
                      .on = RIGEL_ON_CPU));
    must(rigel_wait_all());
    must(rigel_submit(&nothing, .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "sim0");
    assert_int_equal(value_of(resident.handle), 1);
    must_fail(rigel_unregister(resident.handle), RIGEL_EDEVICE, "\"resident\"", "lost");
    must_fail(rigel_register_on_device(&h, "x", 0, &resident.buffer), RIGEL_EDEVICE, "lost");
    must(rigel_shutdown());
    card_free(resident.buffer.ptr);
}
