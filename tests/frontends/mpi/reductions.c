/* Reductions across ranks: the bits of a floating-point sum, and what its lanes cost. */
#include "launch.h"

enum {
    LANES = 64,       /* of a small floating-point sum */
    LARGE = 8192 + 8, /* so many doubles have fewer lanes, which end with each round */
    MOST_RESULTS = 64
};

static double *double_at(const rigel_buffer *buffer, size_t index) {
    return (double *)buffer->ptr + index / buffer->nx * buffer->ldy + index % buffer->nx;
}

static rigel_handle sum_of(double *values, size_t nx, size_t ny, size_t ld) {
    rigel_handle handle;
    must(rigel_register_matrix(&handle, "sum", values, nx, ny, ld, sizeof(double)));
    must(rigel_set_reduction(handle, RIGEL_SUM, RIGEL_DOUBLE));
    return handle;
}

/* ---- The same bits --------------------------------------------------------------------------- */

/* Adds two terms of any sign and size, so that it matters what the partial result was before. It
 * leaves most of a large buffer alone. */
static int scatter_cpu(const rigel_call *call) {
    uint64_t state = *(const uint64_t *)call->arg;
    const rigel_buffer *sum = &call->data[0];
    for (size_t i = 0; i < sum->nx * sum->ny; i += i < 16 ? 1 : 1000)
        for (int term = 0; term < 2; term++) {
            double mantissa = (double)(int64_t)random_next(&state) / 0x1p63;
            *double_at(sum, i) += mantissa * (double)(1 << random_below(&state, 24));
        }
    return 0;
}

static const rigel_codelet scatter = {.name = "scatter", .cpu = scatter_cpu};

/* One program, which runs with or without MPI. */
struct run {
    bool uses_mpi;
    uint64_t terms;
    size_t count;
    uint64_t results[MOST_RESULTS];
};

static void keep_result(struct run *run, rigel_handle sum) {
    rigel_buffer buffer;
    must(run->uses_mpi ? rigel_mpi_acquire(sum, RIGEL_READ, &buffer)
                       : rigel_acquire(sum, RIGEL_READ, &buffer));
    uint64_t digest = 0, bits;
    for (size_t i = 0; i < buffer.nx * buffer.ny; i++) {
        memcpy(&bits, double_at(&buffer, i), sizeof bits);
        digest ^= bits;
        digest = random_next(&digest);
    }
    must(rigel_release(sum));
    assert_in_range(run->count, 0, MOST_RESULTS - 1);
    run->results[run->count++] = digest;
}

/* The ranks get the reducers in turn, in blocks or at random. Some tasks list the sum twice. */
static void submit_round(struct run *run, rigel_handle sum, int reducers, size_t deal) {
    for (int i = 0; i < reducers; i++) {
        uint64_t seed = random_next(&run->terms);
        int rank = deal == 0   ? i % ranks
                   : deal == 1 ? ranks - 1 - i * ranks / reducers
                               : (int)(seed % (uint64_t)ranks);
        rigel_task task = {RIGEL_TASK_FIELDS(&scatter), .data = {RIGEL_REDUCE(sum)},
                           .arg = RIGEL_VALUE(seed)};
        if (i % 7 == 3)
            task.data[1] = task.data[0];
        must(run->uses_mpi ? rigel_mpi_submit_at(&task, rank, __FILE__, __LINE__)
                           : rigel_submit_at(&task, __FILE__, __LINE__));
    }
}

static void submit_rounds(struct run *run, rigel_handle sum, int owner) {
    static const int reducers[] = {1, 9, LANES, 2 * LANES + 23, LANES + 1};
    if (run->uses_mpi)
        must(rigel_mpi_set_owner(sum, owner));
    for (size_t round = 0; round < COUNT(reducers); round++) {
        submit_round(run, sum, reducers[round], (round + run->count / COUNT(reducers)) % 3);
        keep_result(run, sum);
    }
    submit_round(run, sum, 5, 0); /* a wait ends a round too, and so does a fetch */
    must(run->uses_mpi ? rigel_mpi_wait_all() : rigel_wait_all());
    submit_round(run, sum, 5, 1);
    must(run->uses_mpi ? rigel_mpi_fetch(sum, owner)
                       : rigel_submit(&nothing, .data = {RIGEL_R(sum)}));
    submit_round(run, sum, 5, 2);
    keep_result(run, sum);
    must(run->uses_mpi ? rigel_mpi_unregister(sum) : rigel_unregister(sum));
}

/* With contents, without, with gaps, as a piece, and large. */
static void run_sums(struct run *run) {
    double values[3][24];
    rigel_handle whole, pieces[2];
    for (size_t i = 0; i < 24; i++)
        values[0][i] = values[1][i] = values[2][i] = 1e6 / (double)(i + 3);
    submit_rounds(run, sum_of(values[0], 16, 1, 16), 0);
    submit_rounds(run, sum_of(NULL, 16, 1, 16), ranks - 1);
    submit_rounds(run, sum_of(values[1], 4, 4, 6), ranks / 2);
    submit_rounds(run, sum_of(NULL, LARGE, 1, LARGE), ranks / 2);
    must(
        rigel_partition(whole = sum_of(values[2], 24, 1, 24), pieces, &(rigel_grid){.parts = {2}}));
    must(rigel_set_reduction(pieces[1], RIGEL_SUM, RIGEL_DOUBLE));
    if (run->uses_mpi)
        must(rigel_mpi_set_owner(pieces[1], ranks - 1));
    for (size_t deal = 0; deal < 3; deal++) {
        submit_round(run, pieces[1], LANES + 9, deal);
        keep_result(run, pieces[1]);
    }
    must(rigel_unregister(whole));
}

static void compare_with_one_process(void) {
    struct run alone = {.uses_mpi = false};
    start("RIGEL_NCPU=2");
    run_sums(&alone);
    must(rigel_shutdown());
    static const char *const settings[] = {"RIGEL_WINDOW=16", "RIGEL_SIM=sm_90:4M RIGEL_NCPU=0"};
    for (size_t i = 0; i < COUNT(settings); i++) {
        struct run together = {.uses_mpi = true};
        start_ranks(settings[i], USUAL);
        run_sums(&together);
        must(rigel_mpi_shutdown());
        for (size_t k = 0; k < alone.count; k++)
            if (together.results[k] != alone.results[k])
                fail_msg("result %zu differs with %s", k, settings[i]);
    }
}

MPI_TEST(a_sum_on_one_rank_has_the_bits_of_one_process, UNLESS_RACE_CHECKED(1)) {
    compare_with_one_process();
}

MPI_TEST(a_sum_on_two_ranks_has_the_bits_of_one_process, 2) {
    compare_with_one_process();
}

MPI_TEST(a_sum_on_three_ranks_has_the_bits_of_one_process, UNLESS_RACE_CHECKED(3)) {
    compare_with_one_process();
}

MPI_TEST(a_sum_on_four_ranks_has_the_bits_of_one_process, UNLESS_RACE_CHECKED(4)) {
    compare_with_one_process();
}

/* ---- Whole numbers, which any order adds exactly --------------------------------------------- */

static int count_cpu(const rigel_call *call) {
    *double_at(&call->data[0], 0) += *(const uint32_t *)call->arg;
    return 0;
}

static const rigel_codelet counting = {.name = "count", .cpu = count_cpu};

static void count_on(int rank, rigel_handle sum, uint32_t amount) {
    must(rigel_mpi_submit_on(rank, &counting, .data = {RIGEL_REDUCE(sum)}, .arg = NUMBER(amount)));
}

static rigel_handle owned_sum(int owner, size_t length) {
    rigel_handle sum = sum_of(NULL, length, 1, length);
    must(rigel_mpi_set_owner(sum, owner));
    return sum;
}

static uint64_t common_count(rigel_handle sum) {
    rigel_buffer buffer;
    must(rigel_mpi_acquire(sum, RIGEL_READ, &buffer));
    double count = *double_at(&buffer, 0);
    must(rigel_release(sum));
    return (uint64_t)count;
}

/* Local reducers and waits, tasks on every rank, discards and changes of owner come in between. */
static void nothing_is_lost_or_added_twice(uint64_t seed) {
    static double memory[1];
    int owner = (int)random_below(&seed, (size_t)ranks), busy = owner;
    rigel_handle sum = sum_of(memory, 1, 1, 1);
    must(rigel_mpi_set_owner(sum, owner));
    must(rigel_mpi_discard(sum));
    uint64_t expected = 0;
    for (int round = 0; round < 12; round++) {
        unsigned may_reduce = 1U << owner;
        for (size_t left = 1 + random_below(&seed, round % 2 ? 8 : 4 * LANES); left > 0; left--) {
            uint32_t amount = 1 + (uint32_t)random_below(&seed, 1000);
            int rank = (int)random_below(&seed, (size_t)ranks);
            size_t choice = random_below(&seed, 100);
            busy = choice % 50 == 20 ? rank : busy; /* so that ranks lose all their lanes */
            expected += choice == 0 ? amount * (uint32_t)ranks : amount;
            if (choice < 15 && choice > 0 && may_reduce >> rank & 1) {
                if (rank == me)
                    must(rigel_submit(&counting, .data = {RIGEL_REDUCE(sum)},
                                      .arg = NUMBER(amount)));
                continue;
            }
            count_on(choice == 0 ? RIGEL_MPI_EVERY_RANK : busy, sum, amount);
            may_reduce |= choice == 0 ? ~0U : 1U << busy;
            if (choice == 99)
                must(rigel_mpi_wait_local());
        }
        if (round % 5 == 3) {
            must(rigel_mpi_discard(sum));
            expected = 0;
            continue;
        }
        if (round % 3 == 1)
            must(rigel_mpi_move(sum, owner = (owner + 1) % ranks));
        assert_int_equal(common_count(sum), expected);
    }
    must(rigel_mpi_unregister(sum));
}

static uint64_t messages_of_round(rigel_handle sum, int reducers) {
    must(rigel_mpi_wait_all());
    uint64_t sent = traffic().messages_sent;
    for (int i = 0; i < reducers; i++)
        count_on(i * ranks / reducers, sum, 1);
    must(rigel_mpi_wait_all());
    return traffic().messages_sent - sent;
}

static void a_lane_travels_once_and_an_exact_reduction_once_a_rank(void) {
    rigel_handle sum = owned_sum(0, 1), largest;
    assert_int_equal(messages_of_round(sum, 2 * ranks), me ? 2 : 0);
    must(rigel_register_variable(&largest, "largest", NULL, sizeof(double)));
    must(rigel_set_reduction(largest, RIGEL_MAX, RIGEL_DOUBLE));
    must(rigel_mpi_set_owner(largest, 0));
    assert_int_equal(messages_of_round(largest, 100), me ? 1 : 0);
}

/* The first round cannot merge while its owner holds the sum, so the later ones must wait. */
static void large_rounds_do_not_pile_up_on_the_owner(void) {
    rigel_handle sum = owned_sum(0, LARGE);
    count_on(0, sum, 1);
    must(rigel_mpi_fetch(sum, 0));
    must(rigel_mpi_wait_all());
    uint64_t before = traffic().messages_received;
    if (me == 0)
        must(rigel_acquire(sum, RIGEL_READ, NULL));
    for (int round = 0; round < 5; round++) {
        count_on(0, sum, 1);
        count_on(1, sum, 1);
        must(rigel_mpi_fetch(sum, 0));
    }
    if (me == 0) {
        await(traffic().messages_received > before);
        sleep_ms(50);
        assert_int_equal(traffic().messages_received - before, 1);
        must(rigel_release(sum));
    }
    assert_int_equal(common_count(sum), 11);
}

static void a_failure_in_a_lane_poisons_the_sum(void) {
    rigel_handle sum = owned_sum(0, 1);
    for (int i = 0; i < 3 * LANES; i++)
        must(rigel_mpi_submit_on(i / LANES, i == LANES + 5 ? &failing : &counting,
                                 .data = {RIGEL_REDUCE(sum)}, .arg = NUMBER(1)));
    must_fail(rigel_mpi_acquire(sum, RIGEL_READ, NULL), RIGEL_ETASK, "on rank 1", "\"failing\"");
    must_fail(rigel_mpi_wait_all(), RIGEL_ETASK, "\"failing\"");
    must(rigel_mpi_discard(sum));

    count_on(0, sum, 1);
    rigel_status status =
        rigel_mpi_submit_on(1, &nothing, .data = {RIGEL_REDUCE(sum)}, .on = RIGEL_ON_GPU);
    must_fail(rigel_mpi_agree(status), RIGEL_ENOWORKER, "\"nothing\"");
    must_fail(rigel_mpi_acquire(sum, RIGEL_READ, NULL), RIGEL_ENOWORKER, "\"nothing\"");
    must(rigel_mpi_discard(sum));
    for (int i = 0; i < 2 * LANES; i++)
        count_on(i % ranks, sum, 1);
    assert_int_equal(common_count(sum), 2 * LANES);
}

static void a_plan_may_only_reduce_into_a_lane(void) {
    rigel_access access = RIGEL_REDUCE(owned_sum(0, 1));
    for (int rank = 0; rank < ranks; rank++) {
        rigel_mpi_plan plan = {.data = &access, .count = 1, .rank = ranks - 1 - rank};
        must(rigel_mpi_before_task(&plan));
        if (plan.runs_here) {
            must_fail(rigel_acquire(access.handle, RIGEL_WRITE, NULL), RIGEL_EINVAL, "not merged");
            must(rigel_submit(&counting, .data = {access}, .arg = NUMBER(2)));
        }
        must(rigel_mpi_after_task(&plan, RIGEL_OK));
    }
    assert_int_equal(common_count(access.handle), 2 * ranks);
}

static void ranks_that_prune_have_one_partial_result_each(void) {
    start_ranks("", (rigel_mpi_config){.prunes = true});
    rigel_handle sum = owned_sum(1, 1);
    for (int i = 0; i < 2 * LANES; i++)
        if (i % ranks == me || rigel_mpi_concerns(sum))
            count_on(i % ranks, sum, 1);
    must(rigel_mpi_wait_all());
    assert_int_equal(traffic().messages_sent, me != 1);
    assert_int_equal(common_count(sum), 2 * LANES);
    must(rigel_mpi_shutdown());
}

static void ranks_must_agree_that_it_is_a_sum(void) {
    rigel_handle sum;
    start_ranks("RIGEL_LOG=off", USUAL);
    must(rigel_register_variable(&sum, "sum", NULL, sizeof(double)));
    must(rigel_set_reduction(sum, me ? RIGEL_SUM : RIGEL_MAX, RIGEL_DOUBLE));
    must(rigel_mpi_set_owner(sum, 0));
    meet();
    must_fail_the_job(rigel_mpi_submit_on(1, &nothing, .data = {RIGEL_REDUCE(sum)}),
                      "submit different things", "into a floating-point sum");
}

MPI_TEST(the_lanes_of_a_sum_travel, 3) {
    start_ranks("", USUAL);
    for (uint64_t seed = 1; seed <= (SANITIZED ? 2 : 6); seed++)
        nothing_is_lost_or_added_twice(seed);
    a_lane_travels_once_and_an_exact_reduction_once_a_rank();
    large_rounds_do_not_pile_up_on_the_owner();
    a_plan_may_only_reduce_into_a_lane();
    a_failure_in_a_lane_poisons_the_sum();
    must(rigel_mpi_shutdown());
    ranks_that_prune_have_one_partial_result_each();
    ranks_must_agree_that_it_is_a_sum();
}

/* ---- Codelets -------------------------------------------------------------------------------- */

static int start_product_cpu(const rigel_call *call) {
    set_all(&call->data[0], 1);
    return 0;
}

static int multiply_cpu(const rigel_call *call) {
    for (size_t i = 0; i < length_of(&call->data[0]); i++)
        *element_of(&call->data[0], i) *= call->count > 1 ? *element_of(&call->data[1], i) : 3;
    return 0;
}

/* With one handle it is a reducer, and with two the merge. */
static const rigel_codelet multiply = {.name = "multiply", .cpu = multiply_cpu};

static void multiply_on_each_rank(size_t length) {
    static const rigel_codelet start_product = {.name = "start", .cpu = start_product_cpu};
    rigel_handle product = owned_numbers("product", 1, NULL, length);
    must(rigel_set_reduction_codelets(product, &start_product, &multiply));
    uint32_t expected = 1;
    for (int round = 0; round < 3; round++) { /* in the first, the owner has no contents */
        for (int i = 0; i < 2 * ranks; i++) {
            if (round == 0 && i % ranks == 1)
                continue;
            must(rigel_mpi_submit_on(i % ranks, &multiply, .data = {RIGEL_REDUCE(product)}));
            expected *= 3;
        }
        assert_int_equal(common_value(product), expected);
    }
    must(rigel_mpi_unregister(product));
}

/* Large data has four lanes here, so the fifth rank's partial result must wait for room. */
MPI_TEST(a_reduction_of_codelets_merges_across_ranks, SANITIZED ? 2 : 5) {
    start_ranks("", USUAL);
    multiply_on_each_rank(1);
    multiply_on_each_rank(20000);

    rigel_handle lacking = owned_numbers("lacking", 0, NULL, 1);
    if (me != 0)
        must(rigel_set_reduction(lacking, RIGEL_SUM, RIGEL_INT32));
    must(rigel_mpi_submit_on(1, &add, .data = {RIGEL_REDUCE(lacking)}, .arg = NUMBER(1)));
    must_fail(rigel_mpi_wait_all(), RIGEL_EINVAL, "\"lacking\" has no reduction");
    must(rigel_mpi_discard(lacking));
    must(rigel_mpi_shutdown());
}
