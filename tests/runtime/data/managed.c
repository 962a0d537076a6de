/* The hooks of rigel/ext.h that concern memory. */
#include "support/codelets.h"

#include <rigel/cuda_body.h>
#include <rigel/ext.h>

enum {
    LENGTH = 1000
};

static rigel_buffer numbers_at(void *ptr, size_t count) {
    return (rigel_buffer){ptr, count, 1, 1, 0, 0, sizeof(uint32_t)};
}

DEVICE_TEST(copies_pass_between_any_two_memories) {
    uint32_t from[LENGTH], to[LENGTH] = {0};
    for (uint32_t i = 0; i < LENGTH; i++)
        from[i] = i;
    start_devices(2, "16M", "");
    int route[] = {RIGEL_HOST, 0, 0, 1, RIGEL_HOST};
    rigel_buffer stops[COUNT(route)];
    for (size_t i = 0; i < COUNT(route); i++) {
        stops[i] = numbers_at(i ? to : from, LENGTH);
        if (route[i] != RIGEL_HOST)
            must(rigel_alloc_on_device(&stops[i].ptr, route[i], sizeof from));
        if (i)
            must(rigel_copy(&stops[i], route[i], &stops[i - 1], route[i - 1]));
    }
    assert_memory_equal(to, from, sizeof to);
    rigel_buffer shorter = numbers_at(to, 5);
    must_fail(rigel_copy(&shorter, RIGEL_HOST, &stops[1], 0), RIGEL_EINVAL, "differ in shape");
    must_fail(rigel_copy(stops, 2, stops, 0), RIGEL_EINVAL, "no device 2");
    must_fail(rigel_alloc_on_device(&shorter.ptr, RIGEL_HOST, 1), RIGEL_EINVAL, "not a device");
    for (size_t i = 1; i < 4; i++)
        must(rigel_free_on_device(stops[i].ptr, route[i]));
    must(rigel_shutdown());
}

DEVICE_TEST(an_eviction_never_drops_the_only_copy) {
    start_devices(1, "16M", "");
    rigel_handle x = numbers("x", NULL, LENGTH);
    rigel_replica_info info;
    must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(4), .on = RIGEL_ON_GPU));
    must(rigel_wait_all());
    must(rigel_get_replica(x, 0, &info));
    assert_true(info.valid && info.evictable && info.buffer.ptr && info.buffer.nx == LENGTH);
    must(rigel_get_replica(x, RIGEL_HOST, &info));
    assert_false(info.valid);
    assert_int_equal(rigel_evict(x, 0), RIGEL_EBUSY);
    await(rigel_evict(x, 0) == RIGEL_OK);
    must(rigel_get_replica(x, 0, &info));
    assert_null(info.buffer.ptr);
    assert_int_equal(value_of(x), 4);
    must(rigel_shutdown());
}

/* Of 3 by 2 numbers, in rows of 4 on one side and of 5 on the other. */
DEVICE_TEST(a_copy_follows_the_strides_of_each_side) {
    const uint32_t wanted[10] = {1, 2, 3, 0, 0, 5, 6, 7, 0, 0};
    uint32_t values[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    start_devices(2, "16M", "");
    rigel_buffer from = {values, 3, 2, 1, 4, 0, sizeof(uint32_t)}, first = from, second = from;
    second.ldy = 6;
    must(rigel_alloc_on_device(&first.ptr, 0, sizeof values));
    must(rigel_alloc_on_device(&second.ptr, 1, 12 * sizeof(uint32_t)));
    must(rigel_copy(&first, 0, &from, RIGEL_HOST));
    must(rigel_copy(&second, 1, &first, 0));
    for (int from_host = 0; from_host < 2; from_host++) {
        uint32_t got[10] = {0};
        rigel_buffer to = {got, 3, 2, 1, 5, 0, sizeof(uint32_t)};
        must(rigel_copy(&to, RIGEL_HOST, from_host ? &from : &second, from_host ? RIGEL_HOST : 1));
        assert_memory_equal(got, wanted, sizeof got);
    }
    from.ny = 1;
    must_fail(rigel_copy(&first, 0, &from, RIGEL_HOST), RIGEL_EINVAL, "differ in shape");
    must(rigel_free_on_device(first.ptr, 0));
    must(rigel_free_on_device(second.ptr, 1));
    must(rigel_shutdown());
}

TEST(a_front_ends_device_memory_is_outside_the_cap_and_is_refused_after_a_loss) {
    uint32_t value = 0;
    void *ptr, *second = &value;
    start("RIGEL_SIM=sm_90:1M:fault=1");
    must(rigel_alloc_on_device(&ptr, 0, 2 << 20));
    assert_int_equal(device_facts(0).memory_used, 0);
    must(rigel_submit(&nothing, .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "sim0");
    must_fail(rigel_alloc_on_device(&second, 0, 1), RIGEL_EDEVICE, "sim0");
    assert_null(second);
    rigel_buffer here = numbers_at(&value, 1), there = numbers_at(ptr, 1);
    must_fail(rigel_copy(&here, RIGEL_HOST, &there, 0), RIGEL_EDEVICE, "sim0");
    must(rigel_free_on_device(ptr, 0));
    must(rigel_shutdown());
}

DEVICE_TEST(a_copy_in_use_cannot_be_evicted_and_an_outdated_one_is_not_valid) {
    uint32_t values[LENGTH] = {0};
    rigel_replica_info info;
    start_devices(1, "16M", "");
    atomic_int *gate = closed_gate();
    rigel_handle x = numbers("x", values, LENGTH);
    must(rigel_evict(x, 0));
    must_fail(rigel_evict(x, RIGEL_HOST), RIGEL_EINVAL, "the host's copy");
    must(
        rigel_submit(&gate_waiter, .data = {RIGEL_R(x)}, .arg = POINTER(gate), .on = RIGEL_ON_GPU));
    await(tasks_run_on(0) == 1);
    must(rigel_get_replica(x, 0, &info));
    assert_true(info.valid && !info.evictable);
    must_fail(rigel_evict(x, 0), RIGEL_EBUSY, "in use");
    *gate = 1;

    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1), .on = RIGEL_ON_CPU));
    must(rigel_wait_all());
    must(rigel_get_replica(x, 0, &info));
    assert_true(!info.valid && info.evictable && info.buffer.ptr);
    must(rigel_get_replica(x, RIGEL_HOST, &info));
    assert_true(info.valid && !info.evictable && info.buffer.ptr == values);
    must(rigel_evict(x, 0));
    assert_int_equal(device_facts(0).bytes_out, 0);
    must(rigel_free(gate));
    must(rigel_shutdown());
}

struct strip {
    uint32_t *values;
    size_t count;
    bool refuses;
    atomic_int ends;
};

static int copy_strip(void *arg, rigel_place to, rigel_place from) {
    const struct strip *strip = arg;
    rigel_buffer target = numbers_at(to.memory ? to.memory : strip->values, strip->count);
    rigel_buffer source = numbers_at(from.memory ? from.memory : strip->values, strip->count);
    return strip->refuses ? rigel_fail("out of order")
                          : (int)rigel_copy(&target, to.device, &source, from.device);
}

static void count_end(void *arg) {
    ((struct strip *)arg)->ends++;
}

static rigel_managed layout_of(struct strip *strip, bool has_contents) {
    return (rigel_managed){.arg = strip,
                           .block_bytes = strip->count * sizeof(uint32_t),
                           .has_contents = has_contents,
                           .copy = copy_strip};
}

/* Adds 1 to a strip wherever it is, by way of the host. */
static int bump(const rigel_call *call) {
    const struct strip *strip = pointer_in(call);
    uint32_t values[LENGTH];
    rigel_buffer here = numbers_at(values, strip->count);
    rigel_buffer there = numbers_at(call->device < 0 ? ((struct strip *)call->data[0].ptr)->values
                                                     : call->data[0].ptr,
                                    strip->count);
    must(rigel_copy(&here, RIGEL_HOST, &there, call->device));
    for (size_t i = 0; i < strip->count; i++)
        values[i]++;
    return (int)rigel_copy(&there, call->device, &here, RIGEL_HOST);
}

static int no_error(void) {
    return 0;
}

static const char *error_text(int error) {
    return format("error %d", error);
}

static const rigel_cuda_body bump_cuda = {
    .size = sizeof bump_cuda, .body = bump, .take_error = no_error, .error_text = error_text};
static const rigel_codelet bumping = {
    .name = "bump", .cpu = bump, .cuda = &bump_cuda, .settled = true};

DEVICE_TEST(a_managed_layout_moves_and_is_cut) {
    uint32_t values[LENGTH] = {0};
    struct strip strips[] = {{.values = values, .count = LENGTH},
                             {.values = values, .count = 300},
                             {.values = values + 300, .count = 700}};
    rigel_managed layouts[] = {layout_of(strips, true), layout_of(strips + 1, false),
                               layout_of(strips + 2, false)};
    rigel_handle handles[3];
    start_devices(2, "16M", "RIGEL_NCPU=1");
    must(rigel_register_managed(handles, "strip", layouts));
    must(rigel_partition_parts(handles[0], handles + 1,
                               ((rigel_part[]){{.managed = layouts + 1}, {.managed = layouts + 2}}),
                               2));
    const int places[] = {RIGEL_ON_DEVICE(0), RIGEL_ON_DEVICE(1), RIGEL_ON_DEVICE(0), RIGEL_ON_CPU};
    for (int i = 0; i < 30; i++)
        must(rigel_submit(&bumping, .data = {RIGEL_RW(handles[i % 3])},
                          .arg = POINTER(&strips[i % 3]), .on = places[i % 4]));
    for (int i = 0; i < 3; i++)
        must(rigel_set_end_callback(handles[i], count_end, &strips[i]));
    must(rigel_unregister(handles[0]));
    for (size_t i = 0; i < LENGTH; i++)
        assert_int_equal(values[i], 20);
    assert_true(strips[0].ends == 1 && strips[1].ends == 1 && strips[2].ends == 1);
    must(rigel_shutdown());
}

DEVICE_TEST(the_checks_pass_managed_data_through_and_say_so_once) {
    uint32_t values[LENGTH] = {0};
    struct strip strip = {.values = values, .count = LENGTH};
    rigel_managed layout = layout_of(&strip, true);
    rigel_handle handle;
    capture_stderr();
    start_devices(1, "16M", "RIGEL_CHECK=all");
    must(rigel_register_managed(&handle, "strip", &layout));
    for (int i = 0; i < 3; i++)
        must(rigel_submit(&bumping, .data = {RIGEL_RW(handle)}, .arg = POINTER(&strip)));
    must(rigel_shutdown());
    assert_int_equal(values[0], 3);
    assert_int_equal(occurrences(captured(), "cannot look into the layout of \"strip\""), 1);
}

DEVICE_TEST(a_managed_copy_that_fails_poisons_the_data) {
    uint32_t values[LENGTH] = {0};
    struct strip strip = {.values = values, .count = LENGTH, .refuses = true};
    rigel_managed empty = layout_of(&strip, false), filled = layout_of(&strip, true);
    rigel_handle handle;
    start_devices(1, "16M", "");
    must(rigel_register_managed(&handle, "empty", &empty));
    must_fail(rigel_submit(&bumping, .data = {RIGEL_RW(handle)}), RIGEL_EINVAL,
              "nothing has written");
    must(rigel_register_managed(&handle, "strip", &filled));
    must(rigel_submit(&bumping, .data = {RIGEL_RW(handle)}, .arg = POINTER(&strip),
                      .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "the copy of \"strip\"", "out of order");
    assert_int_equal(rigel_unregister(handle), RIGEL_ETASK);
    must(rigel_shutdown());
}

DEVICE_TEST(parts_may_overlap_and_must_lie_in_the_whole) {
    start_devices(1, "16M", "RIGEL_NCPU=1");
    rigel_handle whole = numbers("whole", NULL, 10), y = numbers("y", NULL, 6), pieces[2];
    rigel_buffer host;
    must(rigel_ensure_host_buffer(whole, &host));
    uint32_t *first = host.ptr;
    rigel_part parts[] = {{.buffer = numbers_at(first, 6)}, {.buffer = numbers_at(first + 5, 6)}};
    must_fail(rigel_partition_parts(whole, pieces, parts, 2), RIGEL_EINVAL, "piece 1",
              "does not lie in");
    parts[1].buffer.ptr = first + 4;
    must(rigel_partition_parts(whole, pieces, parts, 2));
    must(rigel_submit(&fill, .data = {RIGEL_W(whole)}, .arg = NUMBER(3), .on = RIGEL_ON_GPU));
    for (int i = 0; i < 2; i++) {
        must(rigel_submit(&copy, .data = {RIGEL_R(pieces[i]), RIGEL_W(y)}, .on = RIGEL_ON_GPU));
        assert_int_equal(value_of(y), 3);
    }
    must(rigel_shutdown());
}
