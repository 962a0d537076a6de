/* The cache, fetching, changes of owner and reductions. */
#include "program.h"

/* How many ints rank 0 sends for two reads by the last rank, with `between` in between. */
static size_t sent_for_two_reads(void (*between)(starpu_data_handle_t)) {
    int values[] = {5, 0};
    starpu_data_handle_t term = owned(0, 1, &values[0]), sum = owned(last, 2, &values[1]);
    size_t before = bytes_sent();
    insert_add(sum, term);
    if (between)
        between(term);
    insert_add(sum, term);
    OK(starpu_mpi_wait_for_all(WORLD));
    starpu_data_unregister(term);
    starpu_data_unregister(sum);
    SHOW_ON(last, values[1], 10);
    return (bytes_sent() - before) / sizeof(int);
}

static void flush_one(starpu_data_handle_t handle) {
    SHOW(starpu_mpi_cached_receive(handle), me == last && last);
    SHOW(starpu_mpi_cached_send(handle, last), me == 0 && last);
    starpu_mpi_cache_flush(WORLD, handle);
    SHOW(starpu_mpi_cached_receive(handle), 0);
}

static void flush_all(starpu_data_handle_t handle) {
    starpu_mpi_cache_flush_all_data(WORLD);
    SHOW(starpu_mpi_cached_send(handle, last), 0);
}

static void rewrite(starpu_data_handle_t handle) {
    OK(starpu_mpi_task_insert(WORLD, &set_cl, STARPU_W, handle, INT_VALUE(5), 0));
}

PROGRAM(a_copy_is_kept_until_it_is_flushed_or_rewritten) {
    int sends = me == 0 && last;
    SHOW(starpu_mpi_cache_is_enabled(), 1);
    SHOW(sent_for_two_reads(NULL), sends);
    SHOW(sent_for_two_reads(flush_one), 2 * sends);
    SHOW(sent_for_two_reads(flush_all), 2 * sends);
    SHOW(sent_for_two_reads(rewrite), 2 * sends);
}

static void set_on_last(starpu_data_handle_t handle, int value) {
    OK(starpu_mpi_task_insert(WORLD, &set_cl, STARPU_W, handle, INT_VALUE(value),
                              STARPU_EXECUTE_ON_NODE, last, 0));
}

/* The last rank writes data of rank 0. With `has_home` it registers a buffer of its own for it. */
static void check_the_writers_copy(int has_home) {
    int values[] = {0, 0, 0}, local_value = 0;
    starpu_data_handle_t a = variable(me == 0 || has_home ? &values[0] : NULL);
    starpu_data_handle_t on_first = owned(0, 2, &values[1]), on_last = owned(last, 3, &values[2]);
    starpu_data_handle_t local = variable(&local_value);
    starpu_mpi_data_register(a, 1, 0);

    size_t before = bytes_sent();
    set_on_last(a, 4);
    SHOW(starpu_mpi_cached_receive(a), 0);
    SHOW(starpu_mpi_cached_send(a, last), 0);
    SHOW_ON(last, value_of(a), 4);
    insert_add(on_first, a);
    if (me == last)
        OK(starpu_task_insert(&add_cl, STARPU_RW, local, STARPU_R, a, 0));
    SHOW_ON(last, value_of(local), 4);

    /* As nothing is cached, the owner needs no flush after a change, and sends the value again. */
    if (me == 0)
        OK(starpu_task_insert(&append_cl, STARPU_RW, a, INT_VALUE(2), 0));
    insert_add(on_last, a);
    SHOW_ON(last, value_of(on_last), 42);
    OK(starpu_mpi_wait_for_all(WORLD));
    SHOW(bytes_sent() - before, sizeof(int) * (last && (me == 0 || me == last)));

    /* An inserted task never sees what the writer did to its copy, nor an older write. */
    starpu_mpi_cache_flush(WORLD, a);
    set_on_last(a, 100);
    if (last && me == last)
        OK(starpu_task_insert(&append_cl, STARPU_RW, a, INT_VALUE(9), 0));
    insert_add(on_last, a);
    set_on_last(a, 100);
    insert_append(a, 0);
    insert_add(on_last, a);
    SHOW_ON(last, value_of(on_last), 1142);

    /* StarPU 1.3 drops the writer's copy if that rank has received the data, and Rigel does not. */
    if (SINCE_1_4) {
        set_on_last(a, 7);
        OK(starpu_mpi_task_insert(WORLD, &append_cl, STARPU_RW, a, INT_VALUE(8),
                                  STARPU_EXECUTE_ON_NODE, last, 0));
        EQUAL(starpu_mpi_cached_receive(a), 0);
        EQUAL(me == last ? value_of(a) : 78, 78);
        insert_add(on_last, a);
        EQUAL(me == last ? value_of(a) : 78, 78);
    }

    starpu_mpi_cache_flush(WORLD, a);
    set_on_last(a, 6);
    starpu_data_unregister(a);
    if (me == 0 || (me == last && has_home))
        SHOW(values[0], 6);
    starpu_data_unregister(on_first);
    starpu_data_unregister(on_last);
    starpu_data_unregister(local);
}

#if SINCE_1_4
enum {
    LARGE = 1 << 18
};

BODY(fill_body) {
    memset((void *)STARPU_VECTOR_GET_PTR(buffers[0]), 1, LARGE);
}

static void fill_on(int rank, starpu_data_handle_t vector) {
    static struct starpu_codelet cl = {
        .cpu_funcs = {fill_body}, .nbuffers = 1, .modes = {STARPU_W}};
    OK(starpu_mpi_task_insert(WORLD, &cl, STARPU_W, vector, STARPU_EXECUTE_ON_NODE, rank, 0));
}

/* A page that has been given back reads as zero. */
static void check_that_the_writer_gives_memory_back(void) {
    starpu_data_handle_t vector;
    starpu_vector_data_register(&vector, -1, 0, LARGE, 1);
    starpu_mpi_data_register(vector, 1, 0);
    int ways = ranks == 1 ? 0 : ranks == 2 ? 2 : 3; /* the third is a write on a third rank */
    for (int way = 0; way < ways; way++) {
        char *middle = NULL;
        fill_on(last, vector);
        OK(starpu_mpi_get_data_on_node(WORLD, vector, 0));
        if (me == last) {
            OK(starpu_data_acquire(vector, STARPU_R));
            middle = (char *)starpu_vector_get_local_ptr(vector) + LARGE / 2;
            EQUAL(*middle, 1);
            starpu_data_release(vector);
        }
        if (way == 0)
            starpu_mpi_cache_flush(WORLD, vector);
        else if (way == 1)
            starpu_mpi_cache_flush_all_data(WORLD);
        else
            fill_on(1, vector);
        OK(starpu_mpi_wait_for_all(WORLD));
        if (middle)
            EQUAL(*middle, 0);
    }
    starpu_data_unregister(vector);
}
#endif

static void check_the_writers_copies(void) {
    check_the_writers_copy(0);
    check_the_writers_copy(1);
#if SINCE_1_4
    check_that_the_writer_gives_memory_back();
#endif
}

PROGRAM(a_writer_can_read_what_it_wrote) {
    check_the_writers_copies();
}

PROGRAM(what_a_writer_then_does_to_its_copy_is_its_own) {
    int value = 0;
    starpu_data_handle_t a = owned(0, 1, &value);
    set_on_last(a, 4);
    if (me == last)
        OK(starpu_task_insert(&set_cl, STARPU_W, a, INT_VALUE(5), 0));
    insert_append(a, 1);
    SHOW_ON(last, value_of(a), last ? 5 : 51);
    SHOW(common_value(a), last ? 41 : 51);
    starpu_data_unregister(a);
}

/* StarPU 1.3 cannot turn it on again. */
PROGRAM_IN(LAST_TURN, the_cache_can_be_off) {
    OK(starpu_mpi_cache_set(0));
    SHOW(starpu_mpi_cache_is_enabled(), 0);
    SHOW(sent_for_two_reads(NULL), 2 * (me == 0 && last));
    int value = 1;
    starpu_data_handle_t a = owned(0, 1, &value);
    SHOW(common_value(a), 1);
    if (me == 0)
        OK(starpu_task_insert(&append_cl, STARPU_RW, a, INT_VALUE(2), 0));
    SHOW(common_value(a), 12);
    starpu_data_unregister(a);
    check_the_writers_copies();
}

PROGRAM(the_program_may_deliver_a_copy_itself) {
    int values[] = {5, 1};
    starpu_data_handle_t term = owned(0, 1, &values[0]), sum = owned(last, 2, &values[1]);
    size_t before = bytes_sent();
    if (last && me == 0 && !starpu_mpi_cached_send_set(term, last))
        OK(starpu_mpi_isend_detached(term, last, 9, WORLD, NULL, NULL));
    if (last && me == last && !starpu_mpi_cached_receive_set(term))
        OK(starpu_mpi_irecv_detached(term, 0, 9, WORLD, NULL, NULL));
    insert_add(sum, term);
    starpu_mpi_cached_send_clear(term);
    starpu_mpi_cached_receive_clear(term);
    insert_add(sum, term);
    OK(starpu_mpi_wait_for_all(WORLD));
    SHOW(bytes_sent() - before, 2 * sizeof(int) * (me == 0 && last));
    SHOW(common_value(sum), 11);
    starpu_data_unregister(term);
    starpu_data_unregister(sum);
}

static void set_here(starpu_data_handle_t handle, int value) {
    OK(starpu_data_acquire(handle, STARPU_RW));
    *(int *)starpu_data_get_local_ptr(handle) = value;
    starpu_data_release(handle);
}

/* None of these needs a flush: the contents stay, or both ends change alike. */
PROGRAM(a_copy_may_be_written_if_it_stays_right) {
    int values[] = {5, 0};
    starpu_data_handle_t term = owned(0, 1, &values[0]), sum = owned(last, 2, &values[1]);
    insert_add(sum, term);
    for (int end = 0; end < 2; end++) {
        if (me == end * last)
            set_here(term, 5);
        insert_add(sum, term);
    }
    if (me == 0 || me == last)
        set_here(term, 100);
    insert_add(sum, term);
    if (me == 0)
        set_here(term, 1000);
    if (last && me == 0)
        OK(starpu_mpi_send(term, last, 9, WORLD));
    if (last && me == last)
        OK(starpu_mpi_recv(term, 0, 9, WORLD, MPI_STATUS_IGNORE));
    insert_add(sum, term);
    SHOW(common_value(sum), 1115);
    starpu_data_unregister(term);
    starpu_data_unregister(sum);
}

PROGRAM(only_two_ranks_need_take_part_in_a_fetch) {
    int value = me ? -1 : 4, calls = 0;
    starpu_data_handle_t a = variable(&value);
    starpu_mpi_data_register(a, 1, 0);
    if (me == 0 || me == last)
        starpu_mpi_get_data_on_node(WORLD, a, last);
    SHOW_ON(last, value_of(a), 4);
    insert_append(a, 2);
    if (me == 0 || me == last)
        starpu_mpi_get_data_on_node_detached(WORLD, a, last, count_call, &calls);
    await_calls(&calls, me == last && last);
    starpu_data_unregister(a);
    SHOW_ON(last, value, 42);
    SHOW(calls, me == last && last);
}

PROGRAM(data_migrates) {
    int values[] = {1, 0};
    starpu_data_handle_t a = owned(0, 1, &values[0]), where = owned(0, 2, &values[1]);
    for (int hop = 1; hop <= 4; hop++) {
        starpu_mpi_data_migrate(WORLD, a, hop % ranks);
        SHOW(starpu_mpi_data_get_rank(a), hop % ranks);
        insert_append(a, hop);
        OK(starpu_mpi_task_insert(WORLD, &where_cl, STARPU_W, where, STARPU_EXECUTE_ON_DATA, a, 0));
        SHOW(common_value(where), hop % ranks);
    }
    if (SINCE_1_4) { /* StarPU 1.3 still takes the value for a copy, and drops it */
        starpu_mpi_get_data_on_node_detached(WORLD, a, last, NULL, NULL);
        starpu_mpi_data_set_rank(a, last);
    }
    insert_append(a, 5);
    starpu_mpi_data_migrate(WORLD, a, 0);
    starpu_data_unregister(a);
    starpu_data_unregister(where);
    SHOW_ON(0, values[0], 112345);
}

PROGRAM(scatter_and_gather) {
    int values[6], calls = 0;
    starpu_data_handle_t parts[6] = {0};
    for (int i = 0; i < 6; i++) {
        values[i] = i;
        if (me == 0 || me == i % ranks) {
            parts[i] = variable(me ? NULL : &values[i]);
            starpu_mpi_data_register(parts[i], i, i % ranks);
        }
    }
    starpu_mpi_scatter_detached(parts, 6, 0, WORLD, count_call, &calls, count_call, &calls);
    for (int i = me; i < 6; i += ranks)
        OK(starpu_task_insert(&append_cl, STARPU_RW, parts[i], INT_VALUE(me), 0));
    starpu_mpi_gather_detached(parts, 6, 0, WORLD, count_call, &calls, count_call, &calls);
    OK(starpu_mpi_wait_for_all(WORLD));
    for (int i = 0; i < 6; i++) {
        if (parts[i])
            starpu_data_unregister(parts[i]);
        SHOW_ON(0, values[i], 10 * i + i % ranks);
    }
    await_calls(&calls, last ? 2 : 0);
    if (last)
        SHOW(calls, 2);
}

BODY(contribute_body) {
    VARIABLE(0) += me + 1;
}

static struct starpu_codelet contribute_cl = {
    .cpu_funcs = {contribute_body}, .nbuffers = 1, .modes = {STARPU_REDUX}};

PROGRAM(a_reduction_spans_the_ranks) {
    int value = 1000, each = ranks * (ranks + 1) / 2;
    starpu_data_handle_t sum = owned(last, 1, &value);
    set_sum_methods(sum);
    for (int i = 0; i < 3 * ranks; i++)
        OK(starpu_mpi_task_insert(WORLD, &contribute_cl, STARPU_REDUX, sum, STARPU_EXECUTE_ON_NODE,
                                  i % ranks, 0));
    starpu_mpi_redux_data(WORLD, sum);
    SHOW_ON(last, value_of(sum), 1000 + 3 * each);
    OK(starpu_task_insert(&contribute_cl, STARPU_REDUX, sum, 0));
    starpu_mpi_redux_data_prio(WORLD, sum, 1);
    SHOW(common_value(sum), 1000 + 4 * each);
    OK(starpu_mpi_wait_for_all(WORLD));
    starpu_data_unregister(sum);
}

#if SINCE_1_4
static void contribute_on_each(starpu_data_handle_t sum) {
    static struct starpu_codelet commuting_cl = {
        .cpu_funcs = {contribute_body}, .nbuffers = 1, .modes = {STARPU_RW | STARPU_COMMUTE}};
    for (int i = 0; i < 2 * ranks; i++)
        if (me == 0 || me == i % ranks)
            OK(starpu_mpi_task_insert(WORLD, &commuting_cl, STARPU_MPI_REDUX, sum,
                                      STARPU_EXECUTE_ON_NODE, i % ranks, 0));
}

PROGRAM(partial_results_are_merged_when_needed) {
    int value = 0, round = ranks * (ranks + 1);
    starpu_data_handle_t sum = owned(0, 1, &value);
    set_sum_methods(sum);
    contribute_on_each(sum);
    OK(starpu_mpi_redux_data_prio_tree(WORLD, sum, 0, 2));
    EQUAL(common_value(sum), round);
    contribute_on_each(sum);
    EQUAL(common_value(sum), 2 * round);
    OK(starpu_mpi_redux_data(WORLD, sum));
    contribute_on_each(sum);
    OK(starpu_mpi_wait_for_all(WORLD));
    starpu_data_unregister(sum);
    EQUAL(value, me ? 0 : 3 * round);
}

PROGRAM(a_barrier_ends_the_copies_of_what_the_owner_has_written) {
    int value = 1;
    starpu_data_handle_t a = owned(0, 1, &value);
    EQUAL(common_value(a), 1);
    if (me == 0)
        set_here(a, 2);
    OK(starpu_mpi_barrier(WORLD));
    EQUAL(common_value(a), 2);
    starpu_data_unregister(a);
}

PROGRAM(a_whole_and_its_pieces_may_have_one_owner) {
    int values[] = {1, 1, 0};
    starpu_data_handle_t halves[2], whole = halved(values, halves, 0);
    starpu_data_handle_t total = owned(last, 9, &values[2]);
    for (int round = 1; round <= 3; round++) {
        insert_total(total, whole);
        EQUAL(common_value(total), round == 1 ? 2 : round == 2 ? 4 : 8);
        for (int i = 0; i < 2; i++)
            insert_doubling(halves[i]);
        insert_total(total, halves[1]);
        EQUAL(common_value(total), 1 << round);
    }
    insert_doubling(whole);
    insert_total(total, halves[1]);
    EQUAL(common_value(total), 16);
    starpu_data_partition_clean(whole, 2, halves);
    starpu_data_unregister(whole);
    starpu_data_unregister(total);
}

PROGRAM(a_whole_is_right_once_its_pieces_are_gathered) {
    int values[] = {1, 1, 0};
    starpu_data_handle_t halves[2], whole = halved(values, halves, last);
    starpu_data_handle_t total = owned(last, 9, &values[2]);
    insert_doubling(halves[1]);
    OK(starpu_mpi_get_data_on_node(WORLD, halves[1], 0));
    insert_total(total, whole);
    EQUAL(common_value(total), 3);
    starpu_data_partition_clean(whole, 2, halves);
    starpu_data_unregister(whole);
    starpu_data_unregister(total);
}

PROGRAM(data_is_copied_between_owners) {
    int values[] = {8, 0}, calls = 0;
    starpu_data_handle_t from = owned(0, 1, &values[0]), to = owned(last, 2, &values[1]);
    EQUAL(common_value(to), 0);
    OK(starpu_mpi_data_cpy(to, from, WORLD, 1, count_call, &calls));
    EQUAL(common_value(to), 8);
    await_calls(&calls, me == last);
    starpu_data_unregister(from);
    starpu_data_unregister(to);
}

PROGRAM(hints_for_broadcasts_change_no_result) {
    int value = 1;
    starpu_data_handle_t a = owned(0, 1, &value);
    EQUAL(starpu_mpi_coop_sends_get_use(), 1);
    for (int is_used = 0; is_used < 2; is_used++) {
        starpu_mpi_coop_sends_set_use(is_used);
        EQUAL(starpu_mpi_coop_sends_get_use(), is_used);
        insert_append(a, 2);
        starpu_mpi_coop_sends_data_handle_nb_sends(a, last);
        EQUAL(common_value(a), is_used ? 122 : 12);
    }
    starpu_data_unregister(a);
}

PROGRAM(ranges_of_tags_are_handed_out) {
    int64_t first = starpu_mpi_tags_allocate(10), second = starpu_mpi_tags_allocate(5);
    EQUAL(second, first + 10);
    starpu_mpi_tags_free(first);
    EQUAL(starpu_mpi_tags_allocate(11), second + 5);
    EQUAL(starpu_mpi_tags_allocate(10), first);
    EQUAL(starpu_mpi_tags_allocate(INT64_MAX), -1);
    starpu_mpi_tags_free(first);
    starpu_mpi_tags_free(second);
    starpu_mpi_tags_free(second + 5);
}
#endif

/* As in a butterfly, each rank submits only its own sends and receives, and the sends come first.
 */
PROGRAM(ranks_may_order_their_messages_differently) {
    int own[2] = {me + 1, 10 * (me + 1)}, total = 0;
    if (ranks == 1)
        return;
    starpu_data_handle_t sum = owned(me, 100 + me, &total), mine[2], theirs[2];
    for (int i = 0; i < 2; i++) {
        mine[i] = owned(me, 2 * me + i, &own[i]);
        theirs[i] = owned(previous, 2 * previous + i, NULL);
    }
    for (int i = 0; i < 2; i++)
        starpu_mpi_get_data_on_node_detached(WORLD, mine[i], next, NULL, NULL);
    insert_add(sum, theirs[1]);
    insert_add(sum, theirs[0]);
    insert_add(sum, theirs[0]);
    OK(starpu_mpi_wait_for_all(WORLD));
    starpu_data_unregister(sum);
    SHOW(total, 12 * (previous + 1));
    for (int i = 0; i < 2; i++) {
        starpu_data_unregister(mine[i]);
        starpu_data_unregister(theirs[i]);
    }
}

PROGRAM(a_task_that_runs_nowhere_may_write_a_flushed_copy) {
    static struct starpu_codelet nowhere = {
        .where = STARPU_NOWHERE, .nbuffers = 1, .modes = {STARPU_W}};
    int values[] = {5, 0};
    starpu_data_handle_t term = owned(0, 1, &values[0]), sum = owned(last, 2, &values[1]);
    insert_add(sum, term);
    starpu_mpi_cache_flush(WORLD, term);
    if (me == last && last)
        OK(starpu_task_insert(&nowhere, STARPU_W, term, 0));
    insert_add(sum, term);
    OK(starpu_mpi_wait_for_all(WORLD));
    starpu_data_unregister(term);
    starpu_data_unregister(sum);
    SHOW_ON(last, values[1], 10);
}

PROGRAM(a_task_that_runs_nowhere_leaves_the_copies_current) {
    static struct starpu_codelet nowhere = {
        .where = STARPU_NOWHERE, .nbuffers = 2, .modes = {STARPU_RW, STARPU_RW}};
    int values[] = {5, 0};
    starpu_data_handle_t term = owned(0, 1, &values[0]), sum = owned(last, 2, &values[1]);
    starpu_data_handle_t other = variable(&(int){0});
    insert_add(sum, term);
    OK(starpu_mpi_wait_for_all(WORLD));
    /* If the owner looked at the data to see whether it has changed, it would wait for this hold.
     */
    OK(starpu_data_acquire(other, STARPU_RW));
    if (me == 0)
        OK(starpu_task_insert(&nowhere, STARPU_RW, term, STARPU_RW, other, 0));
    insert_add(sum, term);
    starpu_data_release(other);
    OK(starpu_mpi_wait_for_all(WORLD));
    starpu_data_unregister(other);
    starpu_data_unregister(term);
    starpu_data_unregister(sum);
    SHOW_ON(last, values[1], 10);
}
