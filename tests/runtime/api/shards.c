/* Threads that submit in shards of their own. Each is put there by hand, as its collisions with the
 * others would. */
#include "api/shard_submit.h"
#include "graph/graph.h"
#include "runtime/invariants.h"
#include "support/hangs.h"

enum {
    THREADS = 4,
    HANDLES = 3 /* of each thread */
};

static uint32_t rounds;
static rigel_handle own[THREADS][HANDLES], common;
static atomic_int threads_done;

static void *submit_chains(void *arg) {
    const rigel_handle *handles = arg;
    for (uint32_t round = 0; round < rounds; round++) {
        while (this_thread.shard.score == 0) {
            this_thread.shard.counted_from = MIN(this_thread.shard.counted_from, clock_now());
            shard_note_collision(&this_thread);
        }
        must(rigel_submit(&add, .data = {RIGEL_RW(handles[0])}, .arg = NUMBER(1)));
        must(rigel_submit(&copy, .data = {RIGEL_R(handles[0]), RIGEL_W(handles[1 + round % 2])}));
        if (round % 100 == 0)
            must(rigel_submit(&add, .data = {RIGEL_RW(common)}, .arg = NUMBER(1)));
        if (round % 1000 == 0)
            assert_int_equal(value_of(handles[1]), round + 1);
    }
    threads_done++;
    return NULL;
}

TEST(threads_in_shards_keep_the_order_of_their_own_and_of_common_data) {
    static uint32_t values[THREADS][HANDLES], sum;
    pthread_t threads[THREADS];
    rounds = SANITIZED ? 2000 : 20000;
    start("RIGEL_NCPU=2 RIGEL_WINDOW=256");
    common = numbers("common", &sum, 1);
    for (int i = 0; i < THREADS * HANDLES; i++)
        own[i / HANDLES][i % HANDLES] = numbers("own", &values[i / HANDLES][i % HANDLES], 1);
    for (int i = 0; i < THREADS; i++)
        threads[i] = spawn(submit_chains, own[i]);
    for (; threads_done < THREADS; sleep_ms(5)) {
        assert_null(broken_invariant());
        assert_in_range(graph_in_flight(), 0, rounds);
    }
    uint64_t in_shards = 0;
    for (int i = 0; i < THREADS; i++) {
        join(threads[i]);
        assert_int_equal(value_of(own[i][2]), rounds);
    }
    for (size_t i = 1; i < graph.shard_count; i++)
        in_shards += graph.shards[i].submitted;
    assert_in_range(in_shards, rounds, 3 * THREADS * rounds);
    assert_int_equal(value_of(common), THREADS * rounds / 100);
    must(rigel_shutdown());
}
