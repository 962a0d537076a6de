/* A front end's say over the accesses to a handle. */
#include "support/codelets.h"

#include <rigel/ext.h>

static rigel_status count_and_refuse_writes(void *arg, rigel_use use, const rigel_access *access) {
    ((int *)arg)[use]++;
    bool is_refused = use != RIGEL_USE_UNREGISTER && (access->mode & RIGEL_WRITE);
    return is_refused ? rigel_refuse(RIGEL_EINVAL, "use the front end's call") : RIGEL_OK;
}

TEST(an_access_check_sees_every_use_of_a_handle_and_its_pieces) {
    uint32_t values[4] = {3, 3, 3, 3};
    int seen[RIGEL_USE_UNREGISTER + 1] = {0};
    rigel_handle halves[2], quarters[2];
    capture_stderr();
    start("");
    rigel_handle x = numbers("x", values, 4);
    must(rigel_set_access_check(x, count_and_refuse_writes, seen));
    must(rigel_submit(&nothing, .data = {RIGEL_R(x)}));
    must_fail(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)), RIGEL_EINVAL,
              "rigel_submit at", "data[0]: use the front end's call");
    must(rigel_partition(x, halves, &(rigel_grid){.parts = {2}}));
    must(rigel_partition(halves[1], quarters, &(rigel_grid){.parts = {2}}));
    must_fail(rigel_acquire(quarters[0], RIGEL_WRITE, NULL), RIGEL_EINVAL, "front end's call");
    must_fail(rigel_discard(halves[0]), RIGEL_EINVAL, "front end's call");
    must(rigel_write_back(x));
    assert_int_equal(value_of(quarters[1]), 3);

    rigel_handle_info info;
    must(rigel_get_handle(quarters[0], &info));
    assert_memory_equal(&info.whole, &halves[1], sizeof info.whole);
    must(rigel_get_handle(x, &info));
    assert_int_equal(info.whole.generation, 0);

    must(rigel_unregister(x));
    assert_in_range(seen[RIGEL_USE_TASK], 2, 3); /* a refused task may be asked about twice */
    assert_memory_equal(seen, ((int[]){seen[RIGEL_USE_TASK], 2, 1, 1, 1}), sizeof seen);
    must(rigel_shutdown());
    assert_string_equal(captured(), "");
}

TEST(the_last_access_check_counts_also_for_a_replay_and_null_ends_it) {
    uint32_t value = 0;
    int replaced[RIGEL_USE_UNREGISTER + 1] = {0}, seen[COUNT(replaced)] = {0};
    rigel_recording recording;
    start("");
    rigel_handle x = numbers("x", &value, 1);
    must(rigel_record_begin());
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)));
    must(rigel_record_end(&recording));
    must(rigel_set_access_check(x, count_and_refuse_writes, replaced));
    must(rigel_set_access_check(x, count_and_refuse_writes, seen));
    must_fail(rigel_replay(recording), RIGEL_EINVAL, "use the front end's call");
    assert_true(seen[RIGEL_USE_TASK] && !replaced[RIGEL_USE_TASK]);
    must(rigel_set_access_check(x, NULL, NULL));
    must(rigel_replay(recording));
    must(rigel_shutdown());
    assert_int_equal(value, 1);
}
