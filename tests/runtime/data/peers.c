/* Copies from one device to another. */
#include "support/codelets.h"

enum {
    LENGTH = 5000,
    BYTES = LENGTH * sizeof(uint32_t),
    HOPS = 10
};

/* Returns the bytes that went to the host on the way. */
static uint64_t bounce(void) {
    rigel_handle h = numbers("ball", NULL, LENGTH);
    must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(0), .on = RIGEL_ON_DEVICE(0)));
    for (int i = 1; i <= HOPS; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1),
                          .on = RIGEL_ON_DEVICE(i % 2)));
    must(rigel_wait_all());
    assert_int_equal(device_facts(0).bytes_in + device_facts(1).bytes_in, HOPS * BYTES);
    uint64_t through_host = device_facts(0).bytes_out + device_facts(1).bytes_out;
    assert_int_equal(value_of(h), HOPS);
    must(rigel_shutdown());
    return through_host;
}

DEVICE_TEST(b12_direct_copies_bypass_the_host) {
    capture_stderr();
    start_devices(2, "1M", "");
    assert_int_equal(bounce(), 0);
    assert_int_equal(occurrences(captured(), "through the host"), 0);
}

TEST(b12_a_corrupt_pair_is_announced_once_and_goes_through_the_host) {
    capture_stderr();
    start("RIGEL_SIM=sm_90:1M:peer=corrupt,sm_90:1M:peer=corrupt");
    assert_int_equal(bounce(), HOPS * BYTES);
    must_contain(captured(), "wrong bytes", "sim0", "sim1", "through the host");
    assert_int_equal(occurrences(captured(), "wrong bytes"), 1);
}

TEST(b12_a_small_device_is_tested_too) {
    capture_stderr();
    start("RIGEL_SIM=sm_90:32K:peer=corrupt,sm_90:1M:peer=corrupt");
    assert_int_equal(bounce(), HOPS * BYTES);
    assert_int_equal(occurrences(captured(), "wrong bytes"), 1);
}

TEST(b12_each_direction_is_tested) {
    for (int bad = 0; bad < 2; bad++) {
        capture_stderr();
        start(format("RIGEL_SIM=sm_90:1M%s,sm_90:1M%s", bad ? "" : ":peer=corrupt",
                     bad ? ":peer=corrupt" : ""));
        assert_in_range(bounce(), (HOPS - 1) * BYTES, HOPS * BYTES);
        assert_int_equal(occurrences(captured(), "wrong bytes"), 1);
    }
}

TEST(devices_without_a_direct_path_go_through_the_host_quietly) {
    capture_stderr();
    start("RIGEL_SIM=sm_90:1M:peer=none,sm_90:1M:peer=none");
    assert_int_equal(bounce(), HOPS * BYTES);
    assert_string_equal(captured(), "");
}
