/* The checker of invariants must notice damage, or the random tests would pass whatever happens. */
#include "data/memory.h"
#include "graph/order.h"
#undef fail /* cmocka has one too */

#include "runtime/invariants.h"
#include "support/codelets.h"
#include "support/harness.h"

/* Adds `amount` to a field for the time of one check. Nothing runs meanwhile. */
#define EXPECT_NOTICED(field, amount, words)                        \
    do {                                                            \
        (field) += (amount);                                        \
        const char *broken = broken_invariant();                    \
        (field) -= (amount);                                        \
        must_contain(broken ? broken : "nothing is broken", words); \
        assert_null(broken_invariant());                            \
    } while (0)

TEST(the_checker_notices_a_damaged_graph) {
    start("RIGEL_NCPU=1 RIGEL_NCUDA=0");
    invariant_patience = 1;
    uint32_t value = 0, amount = 1;
    rigel_event done;
    rigel_handle data = numbers("data", &value, 1);
    must(rigel_acquire(data, RIGEL_READ, NULL));
    must(rigel_submit(&add, .data = {RIGEL_RW(data)}, .arg = RIGEL_VALUE(amount), .done = &done));
    struct task *task = slot_at(done.slot);

    EXPECT_NOTICED(task->pending, 1, "counts a node's predecessors");
    EXPECT_NOTICED(task->phase, PHASE_READY - PHASE_WAITING, "past waiting");
    EXPECT_NOTICED(task_links(task)->readers->outstanding, 1, "a closed counter counts");
    EXPECT_NOTICED(handle_at(data.index)->order.reader_count, 1, "open counter");
    must(rigel_release(data));
    must(rigel_shutdown());
}

TEST(the_checker_notices_damaged_replicas) {
    start("RIGEL_NCPU=1 RIGEL_NCUDA=0 RIGEL_SIM=sm_90");
    uint32_t value = 0, amount = 1;
    rigel_handle data = numbers("data", &value, 1);
    must(rigel_submit(&add, .data = {RIGEL_RW(data)}, .arg = RIGEL_VALUE(amount),
                      .on = RIGEL_ON_GPU));
    must(rigel_wait_all());
    struct handle *handle = handle_at(data.index);
    struct replica *replica = handle_replica(handle, devices.at[0]);

    replica->valid = false;
    must_contain(broken_invariant(), "valid somewhere");
    replica->valid = true;
    handle->plain = true;
    must_contain(broken_invariant(), "a plain handle");
    handle->plain = false;
    EXPECT_NOTICED(handle->replica_set->transfers, 1, "counts its transfers");
    EXPECT_NOTICED(replica->block->bytes, 1, "each block belongs");
    must(rigel_shutdown());
}
