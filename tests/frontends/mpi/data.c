/* What travels, and what is kept. */
#include "lists.h"

#include <sys/mman.h>

static uint64_t bytes_moved(void) {
    must(rigel_mpi_wait_all());
    return traffic().bytes_sent + traffic().bytes_received;
}

static void copies_are_kept_until_rewritten(void) {
    uint32_t values[100] = {0};
    rigel_handle source = owned_numbers("source", 0, values, 100);
    rigel_handle target = owned_numbers("target", 1, NULL, 100);
    uint64_t before = bytes_moved();
    for (int i = 0; i < 5; i++)
        must(rigel_mpi_submit(&copy, .data = {RIGEL_R(source), RIGEL_W(target)}));
    assert_int_equal(bytes_moved() - before, sizeof values);
    assert_true(rigel_mpi_has_copy(source, 1) && rigel_mpi_concerns(source));
    assert_int_equal(tasks_run_on(-1), me == 1 ? 5 : 0);

    must(rigel_mpi_submit(&add, .data = {RIGEL_RW(source)}, .arg = NUMBER(3)));
    assert_false(rigel_mpi_has_copy(source, 1));
    if (me == 1)
        must_fail(rigel_acquire(source, RIGEL_READ, NULL), RIGEL_EINVAL, "no current copy");
    must(rigel_mpi_submit(&copy, .data = {RIGEL_R(source), RIGEL_W(target)}));
    must(rigel_mpi_flush(source));
    must(rigel_mpi_submit(&copy, .data = {RIGEL_R(source), RIGEL_W(target)}));
    assert_int_equal(bytes_moved() - before, 3 * sizeof values);
    assert_int_equal(common_value(target), 3);
    must(rigel_mpi_unregister(source));
}

static bool has_contents(rigel_handle handle) {
    rigel_handle_info info;
    must(rigel_get_handle(handle, &info));
    return info.has_contents;
}

static void write_on_rank_1_and_flush_received(rigel_handle handle, uint32_t value) {
    must(rigel_mpi_submit_on(1, &fill, .data = {RIGEL_W(handle)}, .arg = NUMBER(value)));
    must(rigel_mpi_flush_received(handle));
    assert_false(rigel_mpi_has_copy(handle, 1));
}

static void a_writer_may_keep_what_is_no_copy(void) {
    rigel_handle lenient, strict = owned_numbers("strict", 0, NULL, 100);
    write_on_rank_1_and_flush_received(strict, 1);
    assert_int_equal(has_contents(strict), me == 0);

    must(rigel_register_vector(&lenient, "lenient", NULL, 100, sizeof(uint32_t)));
    must(rigel_mpi_set_access_check(lenient, NULL, NULL));
    must(rigel_mpi_set_owner(lenient, 0));
    write_on_rank_1_and_flush_received(lenient, 2);
    assert_true(rigel_mpi_concerns(lenient));
    uint64_t before = bytes_moved();
    must(rigel_mpi_fetch(lenient, 1));
    must(rigel_mpi_flush_received(lenient));
    assert_int_equal(bytes_moved() - before, 100 * sizeof(uint32_t));
    assert_int_equal(value_of(lenient), 2);

    must(rigel_mpi_submit(&add, .data = {RIGEL_RW(lenient)}, .arg = NUMBER(3)));
    assert_int_equal(has_contents(lenient), me == 0);
    assert_int_equal(rigel_mpi_concerns(lenient), me == 0);
    must(rigel_mpi_fetch(lenient, 1));
    assert_int_equal(value_of(lenient), 5);
    must(rigel_mpi_flush_received(lenient));
    assert_int_equal(has_contents(lenient), me == 0);
    must(rigel_mpi_unregister(lenient));
    must(rigel_mpi_unregister(strict));
}

static void only_used_bytes_travel(void) {
    rigel_handle handle = register_list("list", 100000);
    must(rigel_mpi_set_owner(handle, 0));
    for (uint32_t count = 0; count <= 30000; count = count * 100 + 2) {
        rigel_buffer buffer;
        uint32_t digest = 0;
        if (me == 0) {
            must(rigel_acquire(handle, RIGEL_WRITE, &buffer));
            list_fill(buffer.ptr, count, count + 1);
            digest = list_digest(buffer.ptr);
            must(rigel_release(handle));
        }
        MPI_Bcast(&digest, 1, MPI_UINT32_T, 0, MPI_COMM_WORLD);
        uint64_t before = bytes_moved();
        must(rigel_mpi_flush(handle));
        must(rigel_mpi_acquire(handle, RIGEL_READ, &buffer));
        assert_int_equal(list_digest(buffer.ptr), digest);
        must(rigel_release(handle));
        assert_int_equal(bytes_moved() - before, 4 + 5 * count);
    }
}

/* The first word of each page, which reads as zero once the page has been given back. */
static size_t bytes_with_value(rigel_handle handle, uint32_t value) {
    rigel_replica_info info;
    must(rigel_get_replica(handle, RIGEL_HOST, &info));
    size_t bytes = 0;
    for (size_t i = 0; info.buffer.ptr && i < info.buffer.nx; i += 1024)
        bytes += *element_of(&info.buffer, i) == value ? 4096 : 0;
    return bytes;
}

static void copies_give_their_memory_back(void) {
    enum {
        BYTES = 12 << 20,
        EDGES = 2 * 65536 /* the pages that it shares with other allocations */
    };
    rigel_handle handles[6];
    for (size_t i = 0; i < COUNT(handles); i++) {
        handles[i] = owned_numbers("large", 0, NULL, BYTES / 4);
        must(rigel_mpi_submit(&fill, .data = {RIGEL_W(handles[i])}, .arg = NUMBER(7)));
    }
    must(rigel_mpi_wait_all());
    assert_int_equal(bytes_with_value(handles[0], 7), me == 0 ? BYTES : 0);
    must(rigel_mpi_gather(handles, COUNT(handles), 1));
    must(rigel_mpi_wait_all());
    assert_int_equal(bytes_with_value(handles[0], 7), BYTES);

    for (size_t i = 0; i < COUNT(handles); i++) /* more than the stale copies may keep */
        must(rigel_mpi_submit(&nothing, .data = {RIGEL_RW(handles[i])}));
    must(rigel_mpi_flush(handles[1]));
    must(rigel_mpi_move(handles[2], 1));
    must(rigel_mpi_wait_all());
    assert_int_equal(bytes_with_value(handles[0], 7) < EDGES, me == 1);
    assert_int_equal(bytes_with_value(handles[1], 7) < EDGES, me == 1);
    assert_int_equal(bytes_with_value(handles[2], 7) < EDGES, me == 0);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(common_value(handles[i]), 7);
    for (size_t i = 0; i < COUNT(handles); i++)
        must(rigel_mpi_unregister(handles[i]));
}

static void each_rank_may_have_its_own_value(void) {
    uint32_t own = (uint32_t)me, shared = 40;
    rigel_handle local = numbers("local", &own, 1), other = owned_numbers("other", 1, &shared, 1);
    must(rigel_mpi_set_owner(local, RIGEL_MPI_EVERY_RANK));
    must(rigel_mpi_submit(&add, .data = {RIGEL_RW(local)}, .arg = NUMBER(5)));
    assert_int_equal(common_value(local), me + 5);
    must(rigel_mpi_submit(&copy, .data = {RIGEL_R(other), RIGEL_W(local)}));
    assert_int_equal(value_of(local), 40);
    must(rigel_mpi_unregister(local));
    must(rigel_mpi_unregister(other));
}

static void keep_largest(const rigel_buffer *into, const rigel_buffer *from, void *arg) {
    (void)arg;
    if (*element_of(from, 0) > *element_of(into, 0))
        *element_of(into, 0) = *element_of(from, 0);
}

static void start_at_zero(const rigel_buffer *buffer, void *arg) {
    (void)arg;
    *element_of(buffer, 0) = 0;
}

/* D10 */
static void waiting_merges_partial_results(void) {
    uint32_t sum = 1000, largest = 0;
    rigel_handle total = owned_numbers("sum", 1, &sum, 1);
    rigel_handle most = owned_numbers("largest", 0, &largest, 1);
    must(rigel_set_reduction(total, RIGEL_SUM, RIGEL_INT32));
    must(rigel_set_custom_reduction(most, start_at_zero, keep_largest, NULL));
    uint64_t before = bytes_moved();
    for (int i = 0; i < 100; i++)
        must(rigel_mpi_submit_on(i % 2, &add, .data = {RIGEL_REDUCE(total)}, .arg = NUMBER(i)));
    must(rigel_mpi_submit_on(1, &add, .data = {RIGEL_REDUCE(most)}, .arg = NUMBER(9)));
    must(rigel_mpi_submit_on(0, &add, .data = {RIGEL_REDUCE(most)}, .arg = NUMBER(4)));
    assert_int_equal(bytes_moved() - before, 2 * sizeof sum);
    must(rigel_unregister(total));
    must(rigel_unregister(most));
    assert_int_equal(me ? sum : largest, me ? 1000 + 4950 : 9);
}

static void count_call(void *count, rigel_status status) {
    must(status);
    ++*(atomic_int *)count;
}

static void events_order_tasks_across_ranks(void) {
    struct latch latch = {0};
    atomic_int calls = 0;
    rigel_event done, signalled, later;
    must(rigel_event_create(&signalled, "signalled"));
    must(rigel_mpi_submit_on(1, &blocker, .arg = POINTER(&latch), .signals = signalled,
                             .done = &done, .callback = count_call, .callback_arg = &calls));
    must(rigel_mpi_submit_on(0, &nothing, .after = &done, .after_count = 1, .done = &later));
    must(rigel_mpi_agree(RIGEL_OK));
    assert_int_equal(rigel_try_wait(done), RIGEL_EBUSY);
    assert_int_equal(rigel_try_wait(signalled), RIGEL_EBUSY);
    assert_int_equal(rigel_try_wait(later), RIGEL_EBUSY);
    must(rigel_mpi_agree(RIGEL_OK));
    latch.open = true;
    must(rigel_wait(later));
    must(rigel_wait(signalled));
    assert_int_equal(calls, me == 1);

    must(rigel_mpi_submit_on(0, &failing, .done = &done));
    must(rigel_mpi_submit_on(1, &nothing, .after = &done, .after_count = 1, .done = &later));
    must_fail(rigel_wait(later), RIGEL_ETASK, "on rank 0", "\"failing\"");
    must_fail(rigel_mpi_wait_all(), RIGEL_ETASK, "\"failing\"");

    must_fail(rigel_mpi_agree(rigel_mpi_submit(&nothing, .after = &done)), RIGEL_EINVAL,
              "after_count");
    must(rigel_mpi_submit(&nothing, .after = &done, .after_count = 0));
    rigel_status status = rigel_mpi_submit_on(1, &nothing, .on = RIGEL_ON_GPU, .done = &done);
    must_fail(me == 1 ? status : rigel_wait(done), RIGEL_ENOWORKER, "\"nothing\"");
    must(rigel_mpi_wait_all());
}

MPI_TEST(copies_and_partial_results, UNLESS_RACE_CHECKED(2)) {
    start_ranks("", USUAL);
    copies_are_kept_until_rewritten();
    a_writer_may_keep_what_is_no_copy();
    only_used_bytes_travel();
    copies_give_their_memory_back();
    each_rank_may_have_its_own_value();
    waiting_merges_partial_results();
    events_order_tasks_across_ranks();
    must(rigel_mpi_shutdown());
}

/* ---- Explicit messages ----------------------------------------------------------------------- */

static void one_tag_keeps_its_order(void) {
    struct latch latch = {0};
    uint32_t values[3] = {1, 2, 3};
    rigel_handle handles[3];
    for (size_t i = 0; i < 3; i++)
        handles[i] = numbers("explicit", me == 0 ? &values[i] : NULL, 1);
    if (me == 0) {
        rigel_event last;
        must(rigel_submit(&blocker, .data = {RIGEL_RW(handles[0])}, .arg = POINTER(&latch)));
        must(rigel_mpi_send(handles[0], .peer = 1, .tag = UINT64_MAX));
        must(rigel_mpi_send(handles[1], .peer = 1, .tag = UINT64_MAX));
        must(rigel_mpi_send(handles[2], .peer = 1, .tag = UINT64_MAX, .channel = 1, .done = &last));
        must(rigel_wait(last)); /* another channel overtakes */
        latch.open = true;
    } else {
        for (size_t i = 0; i < 3; i++)
            must(rigel_mpi_receive(handles[i], .peer = 0, .tag = UINT64_MAX, .channel = i == 2));
    }
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(value_of(handles[i]), i + 1);
        must(rigel_unregister(handles[i]));
    }
}

struct rally {
    rigel_handle ball;
    int strokes_left;
};

static void strike_back(void *arg, rigel_status status) {
    struct rally *rally = arg;
    must(status);
    must_fail(rigel_mpi_wait_all(), RIGEL_ESTATE, "must not wait");
    must(rigel_submit(&add, .data = {RIGEL_RW(rally->ball)}, .arg = NUMBER(1)));
    must(rigel_mpi_send(rally->ball, .peer = 1 - me));
    if (--rally->strokes_left > 0)
        must(rigel_mpi_receive(rally->ball, .peer = 1 - me, .callback = strike_back,
                               .callback_arg = rally));
}

static void callbacks_may_go_on(void) {
    uint32_t value = 0;
    struct rally rally = {numbers("ball", &value, 1), 20};
    if (me == 0)
        must(rigel_mpi_send(rally.ball, .peer = 1));
    must(rigel_mpi_receive(rally.ball, .peer = 1 - me, .callback = strike_back,
                           .callback_arg = &rally));
    must(rigel_mpi_wait_local());
    if (me == 1)
        must(rigel_mpi_receive(rally.ball, .peer = 0));
    must(rigel_unregister(rally.ball));
    assert_int_equal(value, 40);
}

static int copy_nothing(void *arg, rigel_place to, rigel_place from) {
    (void)arg, (void)to, (void)from;
    return 0;
}

static int pack_text(void *arg, const rigel_buffer *data, void **bytes, size_t *count) {
    (void)arg;
    *count = strlen(*bytes = data->ptr) + 1;
    return 0;
}

static int unpack_text(void *arg, const rigel_buffer *data, const void *bytes, size_t count) {
    (void)arg;
    memcpy(data->ptr, bytes, count);
    return 0;
}

static void count_freed(void *arg, void *bytes, size_t count) {
    (void)bytes;
    *(size_t *)arg += count;
}

static void managed_data_travels_packed(void) {
    char text[32];
    size_t freed = 0;
    strcpy(text, me == 0 ? "a managed text" : "");
    rigel_handle handle;
    must(rigel_register_managed(
        &handle, "text",
        &(rigel_managed){.arg = text, .has_contents = true, .copy = copy_nothing}));
    must_fail(rigel_mpi_send(handle, .peer = 1 - me), RIGEL_EINVAL, "rigel_mpi_set_packing");
    must(rigel_mpi_set_packing(
        handle, &(rigel_mpi_packing){0, pack_text, unpack_text, count_freed, &freed}));
    must(rigel_mpi_set_owner(handle, 0));
    must(rigel_mpi_fetch(handle, 1));
    must(rigel_mpi_unregister(handle));
    assert_string_equal(text, "a managed text");
    assert_int_equal(freed, me == 0 ? strlen(text) + 1 : 0);
}

static void the_programs_own_messages_go_their_way(void) {
    uint32_t value = 5, own = 77, got = 0;
    MPI_Request request;
    MPI_Irecv(&got, 1, MPI_UINT32_T, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    rigel_handle handle = owned_numbers("beside", 0, &value, 1);
    assert_int_equal(common_value(handle), 5);
    MPI_Send(&own, 1, MPI_UINT32_T, 1 - me, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_int_equal(got, 77);
    must(rigel_mpi_unregister(handle));
}

MPI_TEST(explicit_messages, 2) {
    start_ranks("", USUAL);
    one_tag_keeps_its_order();
    callbacks_may_go_on();
    managed_data_travels_packed();
    the_programs_own_messages_go_their_way();
    must(rigel_mpi_shutdown());
}

/* ---- Size ------------------------------------------------------------------------------------ */

/* The sender's rows have gaps, and the chunks end inside them. Only marked pages take memory there.
 */
MPI_TEST(a_message_over_two_gibibytes, SANITIZED ? 0 : 2) {
    const size_t nx = 1000003, ny = 540, ld = me == 0 ? nx + 5 : nx, step = 50021;
    uint32_t *values = mmap(NULL, ld * ny * sizeof *values, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(values != MAP_FAILED);
    if (me == 1)
        madvise(values, ld * ny * sizeof *values, MADV_HUGEPAGE);
    for (size_t i = nx * ny - 1; me == 0 && i < nx * ny; i -= step)
        values[i / nx * ld + i % nx] = (uint32_t)i;
    start_ranks("", USUAL);
    rigel_handle matrix;
    must(rigel_register_matrix(&matrix, "huge", values, nx, ny, ld, sizeof *values));
    must(rigel_mpi_set_owner(matrix, 0));
    must(rigel_mpi_fetch(matrix, 1));
    assert_true(bytes_moved() > (uint64_t)1 << 31);
    must(rigel_mpi_shutdown());
    for (size_t i = nx * ny - 1; i < nx * ny; i -= step)
        assert_int_equal(values[i / nx * ld + i % nx], i);
}

/* A copy that moved twice is pinned, and must not stay so once its pages have been given back. */
MPI_GPU_TEST(large_copies_are_flushed_and_come_again, 2) {
    start_ranks("", USUAL);
    rigel_handle source = owned_numbers("source", 0, NULL, 1 << 20);
    rigel_handle target = owned_numbers("target", 1, NULL, 1 << 20);
    for (uint32_t round = 1; round <= 12; round++) {
        must(rigel_mpi_submit(&fill, .data = {RIGEL_W(source)}, .arg = NUMBER(round),
                              .on = RIGEL_ON_GPU));
        must(rigel_mpi_submit(&copy, .data = {RIGEL_R(source), RIGEL_W(target)},
                              .on = RIGEL_ON_GPU));
        assert_int_equal(common_value(target), round);
        if (round % 4 == 0)
            must(rigel_mpi_flush_all());
    }
    must(rigel_mpi_shutdown());
}
