/* E5: ranks that submit different things. */
#include "launch.h"

static rigel_handle handles[4]; /* one for each rank */
static uint32_t values[5000];

/* Once a rank knows, its calls fail. */
static void may_fail(rigel_status status) {
    if (status)
        must_fail(status, RIGEL_ESTATE, "submit different things");
}

/* The ranks meet, or two of them could find that they differ while a slow one is still here. */
static void begin(rigel_mpi_config config) {
    start_ranks("RIGEL_LOG=off", config);
    for (int rank = 0; rank < ranks; rank++)
        handles[rank] = owned_numbers(format("h%d", rank), rank, values, COUNT(values));
    meet();
}

#define must_end_with(...)                                                                     \
    do {                                                                                       \
        must_fail(rigel_mpi_wait_all(), RIGEL_ESTATE, "submit different things", __VA_ARGS__); \
        must_fail(rigel_mpi_submit(&nothing), RIGEL_ESTATE, __VA_ARGS__);                      \
        must_fail(rigel_mpi_shutdown(), RIGEL_ESTATE, __VA_ARGS__);                            \
    } while (0)

static const char *at_line(int line) {
    return format("at divergence.c:%d", line);
}

/* No message follows, so the collective call finds it. */
static void another_codelet(void) {
    begin(USUAL);
    int line = __LINE__;
    if (me == 3)
        may_fail(rigel_mpi_submit(&fill, .data = {RIGEL_RW(handles[0])}, .arg = NUMBER(1)));
    else
        may_fail(rigel_mpi_submit(&add, .data = {RIGEL_RW(handles[0])}, .arg = NUMBER(1)));
    for (int i = 0; i < 100; i++)
        may_fail(rigel_mpi_submit(&nothing, .data = {RIGEL_RW(handles[i % 4])}));
    must_end_with("first in call 5", "rank 3: task \"fill\" (RW \"h0\" #0) on rank 0",
                  at_line(line + 2), "task \"add\"", at_line(line + 4));
}

/* The message has the right number and size, and the wrong data. */
static void another_version(void) {
    begin(USUAL);
    if (me != 1)
        may_fail(rigel_mpi_submit(&add, .data = {RIGEL_RW(handles[1])}, .arg = NUMBER(1)));
    may_fail(rigel_mpi_fetch(handles[1], 2));
    if (me == 2)
        assert_int_not_equal(rigel_acquire(handles[1], RIGEL_READ, NULL), RIGEL_OK);
    must_end_with("first in call 5", "task \"add\"",
                  "rank 1: rigel_mpi_fetch (\"h1\" #1) on rank 2");
}

/* Each rank waits for a message that no other sends, unless it is so slow that it hears of the
 * difference before it has asked for one. */
static void other_handles(void) {
    begin(USUAL);
    rigel_status status =
        rigel_mpi_submit_on(me, &nothing, .data = {RIGEL_R(handles[(me + 1) % ranks])});
    must_fail(status ? status : rigel_wait_all(), RIGEL_ESTATE, "submit different things");
    must_end_with("first in call 5", "task \"nothing\" (R \"h");
}

static void another_owner(void) {
    begin(USUAL);
    owned_numbers("disputed", me / 2, NULL, 1);
    meet();
    must_end_with("rigel_mpi_set_owner (\"disputed\" #4) on rank 0", "#4) on rank 1");
}

/* Rank 3 waits in the collective call, and rank 0 to send it something large. */
static void one_task_fewer(void) {
    begin(USUAL);
    for (int i = 0; i < (me == 3 ? 9 : 10); i++)
        may_fail(rigel_mpi_submit(&copy,
                                  .data = {RIGEL_R(handles[i < 9 ? 2 : 0]), RIGEL_W(handles[3])}));
    must_end_with("first in call 14", "task \"copy\"", "rank 3: rigel_mpi_wait_all");
}

/* All but rank 1 run on, and forget the step. */
static void beyond_the_history(void) {
    begin((rigel_mpi_config){.history = 8});
    if (me == 1)
        must_fail(rigel_mpi_acquire(handles[0], RIGEL_READ, NULL), RIGEL_ESTATE, "or earlier");
    for (int i = 0; i < 100; i++)
        may_fail(rigel_mpi_submit(&nothing));
    must_end_with("or earlier", "raise `history`");
}

/* Ranks 1 and 2 are no neighbours in a meeting, and rank 2 never waits for the message. */
static void pruned_by_the_receiver(void) {
    begin((rigel_mpi_config){.prunes = true});
    rigel_handle small = owned_numbers("small", 1, &(uint32_t){0}, 1);
    meet();
    if (me == 1)
        may_fail(rigel_mpi_submit_on(2, &nothing, .data = {RIGEL_R(small)}));
    must_end_with("ranks 1 and 2", "rank 1: a send (\"small\" #4) for task \"nothing\" on rank 2",
                  "rank 2: rigel_mpi_wait_all");
}

static void pruned_by_the_sender(void) {
    begin((rigel_mpi_config){.prunes = true});
    if (me == 2)
        may_fail(rigel_mpi_submit_on(2, &nothing, .data = {RIGEL_R(handles[1])}));
    must_end_with("ranks 1 and 2", "rank 2: a receive (\"h1\" #1) for task \"nothing\"");
}

/* Ranks that prune need not know the same handles, if they name them. */
static void pruned_rightly(void) {
    start_ranks("", (rigel_mpi_config){.prunes = true});
    uint32_t own = (uint32_t)me;
    rigel_handle ring[2];
    for (int i = 0; i < 2; i++) {
        int owner = (me + i) % ranks;
        ring[i] = owned_numbers("ring", owner, &own, 1);
        must(rigel_mpi_set_tag(ring[i], UINT64_MAX - (uint64_t)owner));
    }
    must(rigel_mpi_fetch(ring[0], (me + ranks - 1) % ranks));
    must(rigel_mpi_fetch(ring[1], me));
    assert_int_equal(value_of(ring[1]), (me + 1) % ranks);
    must(rigel_mpi_shutdown());
}

MPI_TEST(the_first_difference_is_named_on_every_rank, 4) {
    another_codelet();
    another_version();
    other_handles();
    another_owner();
    one_task_fewer();
    beyond_the_history();
    pruned_by_the_receiver();
    pruned_by_the_sender();
    pruned_rightly();
}
