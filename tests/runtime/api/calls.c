/* Every public call, from every place that a program can make it, with NULL or zeroed arguments. */
#include "support/codelets.h"

#include <rigel/ext.h>

static bool is_up, may_block, is_in_body;
static int rounds;

/* The rows, by where the call may be made. Each gives the status that it has there. */
#define always(call, status) must_fail(call, status, "")
#define anywhere(call, status) always(call, is_up ? (status) : RIGEL_ESTATE)
#define blocking(call, status) anywhere(call, may_block ? (status) : RIGEL_ESTATE)

static const rigel_handle none;
static const rigel_event no_event;
static const rigel_scope no_scope;
static const rigel_recording no_recording;

static void never_called(void *arg, rigel_status status, const rigel_buffer *buffer) {
    fail_msg("called with %p, %d and %p", arg, (int)status, (const void *)buffer);
}

static void refuse_null_pointers(void) {
    rigel_handle handle;
    always(rigel_register_vector(NULL, NULL, NULL, 1, 1), RIGEL_EINVAL);
    always(rigel_register_on_device(NULL, NULL, 0, NULL), RIGEL_EINVAL);
    anywhere(rigel_register_on_device(&handle, NULL, 0, NULL), RIGEL_EINVAL);
    anywhere(rigel_register_custom(&handle, NULL, NULL, NULL), RIGEL_EINVAL);
    anywhere(rigel_register_managed(&handle, NULL, NULL), RIGEL_EINVAL);
    anywhere(rigel_register_alias(&handle, NULL), RIGEL_EINVAL);
    always(rigel_partition(none, NULL, NULL), RIGEL_EINVAL);
    always(rigel_partition_parts(none, NULL, NULL, 0), RIGEL_EINVAL);
    always(rigel_set_custom_reduction(none, NULL, NULL, NULL), RIGEL_EINVAL);
    always(rigel_ensure_host_buffer(none, NULL), RIGEL_EINVAL);
    anywhere(rigel_set_access_check(none, NULL, NULL), RIGEL_EINVAL);
    always(rigel_acquire_async(none, RIGEL_READ, NULL, NULL), RIGEL_EINVAL);
    always(rigel_lend(none, RIGEL_READ, NULL, NULL), RIGEL_EINVAL);
    always(rigel_alloc(NULL, 0), RIGEL_EINVAL);
    always(rigel_alloc_on_device(NULL, 0, 0), RIGEL_EINVAL);
    always(rigel_free(NULL), RIGEL_OK);
    always(rigel_pin(NULL, 1), RIGEL_EINVAL);
    always(rigel_unpin(NULL), RIGEL_OK);
    anywhere(rigel_free_on_device(NULL, 0), RIGEL_OK);
    always(rigel_copy(NULL, 0, NULL, 0), RIGEL_EINVAL);
    anywhere(rigel_submit_at(NULL, NULL, 0), RIGEL_EINVAL);
    anywhere(rigel_submit(NULL), RIGEL_EINVAL);
    always(rigel_defer(NULL, no_event), RIGEL_ESTATE);
    always(rigel_event_create(NULL, NULL), RIGEL_EINVAL);
    always(rigel_scope_create(NULL, NULL, NULL, 0), RIGEL_EINVAL);
    always(rigel_record_end(NULL), RIGEL_ESTATE);
    anywhere(rigel_get_worker(0, NULL), RIGEL_EINVAL);
    anywhere(rigel_get_device(0, NULL), RIGEL_EINVAL);
    anywhere(rigel_get_machine(NULL), RIGEL_EINVAL);
    always(rigel_inspect(NULL, NULL, NULL), RIGEL_EINVAL);
    always(rigel_binary_fits(NULL, 0, 0), RIGEL_EINVAL);
    always(rigel_refuse(RIGEL_ETASK, NULL), RIGEL_ETASK);
    assert_false(rigel_get_setting(0, NULL, NULL, NULL));
    assert_true(rigel_get_local(NULL, NULL, NULL) && rigel_fail(NULL));
    assert_null(rigel_set_call_name(NULL));
    rigel_set_reporter(NULL);
}

static void refuse_zeroed_handles(void) {
    rigel_handle piece;
    anywhere(rigel_partition(none, &piece, &(rigel_grid){0}), RIGEL_EINVAL);
    anywhere(rigel_partition_parts(none, &piece, &(rigel_part){0}, 1), RIGEL_EINVAL);
    anywhere(rigel_unpartition(none), RIGEL_EINVAL);
    anywhere(rigel_set_type(none, RIGEL_UNTYPED), RIGEL_EINVAL);
    anywhere(rigel_set_tolerance(none, 0), RIGEL_EINVAL);
    anywhere(rigel_set_reduction(none, RIGEL_SUM, RIGEL_BYTE), RIGEL_EINVAL);
    anywhere(rigel_set_name(none, NULL), RIGEL_EINVAL);
    anywhere(rigel_set_end_callback(none, NULL, NULL), RIGEL_EINVAL);
    anywhere(rigel_prefetch(none, 0), RIGEL_EINVAL);
    anywhere(rigel_write_back(none), RIGEL_EINVAL);
    anywhere(rigel_discard(none), RIGEL_EINVAL);
    anywhere(rigel_evict(none, 0), RIGEL_EINVAL);
    anywhere(rigel_trim(none), RIGEL_EINVAL);
    anywhere(rigel_fill_gaps(none), RIGEL_EINVAL);
    anywhere(rigel_begin_lanes(none, 0), RIGEL_EINVAL);
    anywhere(rigel_get_lane(none, 0, RIGEL_READ, NULL), RIGEL_EINVAL);
    anywhere(rigel_end_lanes(none), RIGEL_EINVAL);
    anywhere(rigel_suspend_copies(none), RIGEL_EINVAL);
    anywhere(rigel_resume_copies(none), RIGEL_EINVAL);
    anywhere(rigel_ensure_host_buffer(none, &(rigel_buffer){0}), RIGEL_EINVAL);
    anywhere(rigel_get_handle(none, NULL), RIGEL_EINVAL);
    anywhere(rigel_get_replica(none, 0, NULL), RIGEL_EINVAL);
    anywhere(rigel_submit(&nothing, .data = {RIGEL_R(none)}), RIGEL_EINVAL);
    blocking(rigel_acquire(none, RIGEL_READ, NULL), RIGEL_EINVAL);
    blocking(rigel_try_acquire(none, RIGEL_READ, NULL), RIGEL_EINVAL);
    blocking(rigel_acquire_for(none, RIGEL_READ, NULL, 0), RIGEL_EINVAL);
    anywhere(rigel_acquire_async(none, RIGEL_READ, never_called, NULL), RIGEL_EINVAL);
    anywhere(rigel_lend(none, RIGEL_READ, never_called, NULL), RIGEL_EINVAL);
    anywhere(rigel_end_loan(none, RIGEL_OK, NULL), RIGEL_EINVAL);
    anywhere(rigel_weaken(none), RIGEL_EINVAL);
    anywhere(rigel_detach(none), RIGEL_EINVAL);
    anywhere(rigel_release(none), RIGEL_EINVAL);
    blocking(rigel_unregister(none), RIGEL_EINVAL);
    blocking(rigel_wait_for_handle(none), RIGEL_EINVAL);
    anywhere(rigel_unregister_async(none), RIGEL_EINVAL);
}

static void take_other_zeros(void) {
    rigel_handle handle;
    const char *words;
    anywhere(rigel_register_vector(&handle, NULL, NULL, 0, 0), RIGEL_EINVAL);
    anywhere(rigel_register_on_device(&handle, NULL, 0, &(rigel_buffer){0}), RIGEL_EINVAL);
    anywhere(rigel_register_custom(&handle, NULL, &words, &(rigel_layout){0}), RIGEL_EINVAL);
    anywhere(rigel_register_managed(&handle, NULL, &(rigel_managed){0}), RIGEL_EINVAL);
    anywhere(rigel_copy(&(rigel_buffer){0}, 0, &(rigel_buffer){0}, 0), RIGEL_EINVAL);
    anywhere(rigel_submit_at(&(rigel_task){0}, NULL, 0), RIGEL_EINVAL);
    anywhere(rigel_submit(&(rigel_codelet){0}), RIGEL_EINVAL);
    anywhere(rigel_cancel(no_event), RIGEL_EINVAL);
    anywhere(rigel_event_signal(no_event, RIGEL_OK), RIGEL_EINVAL);
    anywhere(rigel_event_signal_with(no_event, RIGEL_OK, NULL), RIGEL_EINVAL);
    anywhere(rigel_try_wait(no_event), RIGEL_OK);
    blocking(rigel_wait(no_event), RIGEL_OK);
    blocking(rigel_wait_for(no_event, 0), RIGEL_OK);
    blocking(rigel_scope_wait(no_scope), RIGEL_EINVAL);
    anywhere(rigel_scope_cancel(no_scope), RIGEL_EINVAL);
    anywhere(rigel_scope_free(no_scope), RIGEL_EINVAL);
    always(rigel_wait_children(), is_in_body ? RIGEL_OK : RIGEL_ESTATE);
    blocking(rigel_wait_all(), RIGEL_OK);
    anywhere(rigel_cancel_all(), RIGEL_OK);
    blocking(rigel_record_begin(), RIGEL_OK);
    assert_int_equal(rigel_is_recording(), is_up && may_block);
    blocking(rigel_record_end(&(rigel_recording){0}), RIGEL_OK);
    anywhere(rigel_set_argument_at(no_recording, 0, NULL, 0, NULL, 0), RIGEL_EINVAL);
    anywhere(rigel_replay(no_recording), RIGEL_EINVAL);
    anywhere(rigel_recording_free(no_recording), RIGEL_EINVAL);
    anywhere(rigel_set_window(0), RIGEL_OK);
    anywhere(rigel_dump(), RIGEL_OK);
    always(rigel_binary_fits(&(rigel_binary){0}, 0, 0), RIGEL_ENOWORKER);
    always(rigel_share_machine((rigel_turn){0}, (rigel_turn){0}, (rigel_turn){0}),
           is_up ? RIGEL_ESTATE : RIGEL_OK);
    if (is_up)
        blocking(rigel_init(&(rigel_config){0}), RIGEL_OK);
    blocking(rigel_shutdown(), RIGEL_OK);
    assert_int_equal(rigel_get_setting(0, &words, &words, &words), is_up);
    assert_int_equal(rigel_device_count(), is_up);
    assert_int_equal(rigel_worker_count(), 2 * is_up);
    assert_true(rigel_idle_count() <= is_up && rigel_this_cpu_worker() < (is_up && !may_block));
    assert_true(rigel_pending_count() == 0 || !may_block);
    assert_true(*rigel_version() && *rigel_status_name((rigel_status)-1));
}

/* What may be called anywhere also works there. The handle is left for shutdown to bring home. */
static void do_real_work(uint32_t *value) {
    void *host, *device;
    rigel_event event;
    rigel_handle handle = numbers(NULL, value, 1), piece;
    must(rigel_alloc(&host, 0));
    must(rigel_alloc_on_device(&device, 0, sizeof *value));
    must(rigel_copy(&(rigel_buffer){device, 1, 1, 1, 0, 0, sizeof *value}, 0,
                    &(rigel_buffer){value, 1, 1, 1, 0, 0, sizeof *value}, RIGEL_HOST));
    must(rigel_free_on_device(device, 0));
    must(rigel_free(host));
    must(rigel_event_create(&event, NULL));
    must(rigel_partition(handle, &piece, &(rigel_grid){0}));
    must(rigel_prefetch(piece, 0));
    must(rigel_submit(&add, .data = {RIGEL_RW(piece)}, .arg = NUMBER(1), .after = &event,
                      .after_count = 1));
    must(rigel_unpartition(piece));
    must(rigel_write_back(handle));
    must(rigel_event_signal(event, RIGEL_OK));
}

static uint32_t values[8];

static void call_all(void *unused) {
    (void)unused;
    refuse_null_pointers();
    refuse_zeroed_handles();
    take_other_zeros();
    if (is_up)
        do_real_work(&values[rounds++]);
}

static int call_all_in_body(const rigel_call *call) {
    is_in_body = true;
    call_all(NULL);
    is_in_body = false;
    return rigel_defer(call, no_event) ? 0 : rigel_fail("and so it ends");
}

static void call_all_in_callback(void *unused, rigel_status status) {
    must(status);
    call_all(unused);
}

static void call_all_with_data(void *unused, rigel_status status, const rigel_buffer *buffer) {
    assert_non_null(buffer);
    call_all_in_callback(unused, status);
}

TEST(every_call_keeps_to_its_comment_in_every_place) {
    const rigel_codelet caller = {.name = "caller", .cpu = call_all_in_body};
    capture_stderr();
    call_all(NULL);
    start("RIGEL_NCPU=1 RIGEL_SIM=sm_90 RIGEL_CUDA_STREAMS=1");
    is_up = may_block = true;
    call_all(NULL);
    must(rigel_wait_all());

    may_block = false;
    for (int on = RIGEL_ON_CPU; on <= RIGEL_ON_GPU; on++) {
        must(rigel_submit(&caller, .on = on));
        must_fail(rigel_wait_all(), RIGEL_ETASK, "and so it ends");
    }
    must(rigel_submit(&nothing, .callback = call_all_in_callback));
    must(rigel_wait_all());
    rigel_handle handle = numbers("x", NULL, 1);
    must(rigel_acquire_async(handle, RIGEL_WRITE, call_all_with_data, NULL));
    must(rigel_wait_all());
    must(rigel_release(handle));
    must(rigel_lend(handle, RIGEL_WRITE, call_all_with_data, NULL)); /* these two: on this thread */
    must(rigel_end_loan(handle, RIGEL_OK, NULL));
    must(rigel_wait_all());
    must(rigel_set_end_callback(handle, call_all, NULL));
    must(rigel_unregister(handle));
    must(rigel_shutdown());

    is_up = false;
    call_all(NULL);
    assert_int_equal(rounds, 7);
    for (int i = 0; i < rounds; i++)
        assert_int_equal(values[i], 1);
}
