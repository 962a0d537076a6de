/* The hooks of rigel/ext.h for data that travels between processes. */
#include "support/codelets.h"

#include <rigel/ext.h>

#include <pthread.h>

struct loan {
    atomic_bool has_come;
    rigel_status status;
    rigel_buffer buffer;
};

static void note_loan(void *arg, rigel_status status, const rigel_buffer *buffer) {
    struct loan *loan = arg;
    loan->status = status;
    if (buffer)
        loan->buffer = *buffer;
    loan->has_come = true;
}

TEST(a_loan_needs_no_worker_and_can_end_with_poison) {
    struct latch latch = {0};
    struct loan writing = {0}, reading = {0};
    start("RIGEL_NCPU=1");
    rigel_handle x = numbers("x", NULL, 4);
    must(rigel_submit(&blocker, .arg = POINTER(&latch)));
    await(latch.entered);
    assert_int_equal(rigel_idle_count(), 0);
    must_fail(rigel_end_loan(x, RIGEL_OK, NULL), RIGEL_EINVAL, "\"x\" is not lent");
    must(rigel_lend(x, RIGEL_WRITE, note_loan, &writing));
    must(rigel_lend(x, RIGEL_READ, note_loan, &reading));
    assert_true(writing.has_come && writing.buffer.ptr && !reading.has_come);
    must_fail(rigel_release(x), RIGEL_EINVAL, "\"x\" is not held");
    must(rigel_end_loan(x, RIGEL_EDEVICE, "the cable is cut"));
    assert_true(reading.has_come && reading.status == RIGEL_EDEVICE);
    must_fail(rigel_acquire(x, RIGEL_READ, NULL), RIGEL_EDEVICE, "the cable is cut");

    rigel_event event;
    must(rigel_event_create(&event, "message"));
    must(rigel_event_signal_with(event, RIGEL_ETASK, "in its own words"));
    must_fail(rigel_wait(event), RIGEL_ETASK, "in its own words");
    latch.open = true;
    await(rigel_idle_count() == 1);
    must(rigel_shutdown());
}

TEST(only_a_loan_that_writes_can_poison_and_it_needs_no_message) {
    uint32_t value = 4;
    struct loan loan = {0};
    start("");
    rigel_handle x = numbers("x", &value, 1);
    must(rigel_lend(x, RIGEL_READ, note_loan, &loan));
    assert_ptr_equal(loan.buffer.ptr, &value);
    must(rigel_end_loan(x, RIGEL_EDEVICE, "the cable is cut"));
    assert_int_equal(value_of(x), 4);
    must(rigel_lend(x, RIGEL_READ_WRITE, note_loan, &loan));
    must(rigel_end_loan(x, RIGEL_ESYSTEM, NULL));
    must_fail(rigel_unregister(x), RIGEL_ESYSTEM, "no reason was given");
    must(rigel_shutdown());
}

DEVICE_TEST(a_loan_gets_what_a_device_wrote) {
    struct loan loan = {0};
    start_devices(1, "64M", "RIGEL_NCPU=0");
    rigel_handle x = numbers("x", NULL, 1000);
    must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(6)));
    must(rigel_lend(x, RIGEL_READ_WRITE, note_loan, &loan));
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)));
    await(loan.has_come);
    for (size_t i = 0; i < 1000; i++)
        *element_of(&loan.buffer, i) *= 7;
    must(rigel_end_loan(x, RIGEL_OK, NULL));
    assert_int_equal(value_of(x), 43);
    must(rigel_shutdown());
}

/* C9: the loan's end would not make room, so the window must not wait for it. */
TEST(the_window_grows_behind_an_own_hold_beside_a_loan) {
    struct loan loan = {0};
    uint32_t values[2] = {0};
    start("RIGEL_WINDOW=16 RIGEL_STALL_TIME=1h");
    rigel_handle held = numbers("held", &values[0], 1), lent = numbers("lent", &values[1], 1);
    must(rigel_lend(lent, RIGEL_WRITE, note_loan, &loan));
    must(rigel_submit(&add, .data = {RIGEL_RW(lent)}, .arg = NUMBER(1)));
    must(rigel_acquire(held, RIGEL_READ, NULL));
    for (int i = 0; i < 200; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(held)}, .arg = NUMBER(1)));
    must(rigel_release(held));
    must(rigel_end_loan(lent, RIGEL_OK, NULL));
    must(rigel_shutdown());
    assert_int_equal(values[0] + values[1], 201);
}

static void *end_loans_slowly(void *arg) {
    for (int i = 0; i < 60; i++) {
        sleep_ms(10);
        must(rigel_end_loan(*(rigel_handle *)arg, RIGEL_OK, NULL));
    }
    return NULL;
}

/* C8 */
TEST(loans_that_keep_ending_are_no_stall) {
    struct loan loan = {0};
    pthread_t thread;
    start("RIGEL_STALL_TIME=500ms");
    capture_stderr();
    rigel_handle x = numbers("x", NULL, 1);
    for (int i = 0; i < 60; i++)
        must(rigel_lend(x, RIGEL_WRITE, note_loan, &loan));
    pthread_create(&thread, NULL, end_loans_slowly, &x);
    must(rigel_wait_all());
    pthread_join(thread, NULL);
    assert_string_equal(captured(), "");
    must(rigel_shutdown());
}

static size_t loans_given_back;

static void give_back(void *arg, rigel_status status, const rigel_buffer *buffer) {
    assert_true(!status && buffer);
    loans_given_back++;
    must(rigel_end_loan(*(rigel_handle *)arg, RIGEL_OK, NULL));
}

TEST(a_long_chain_of_loans_may_end_in_their_callbacks) {
    enum {
        LENGTH = 50000
    };
    start("RIGEL_WINDOW=100000");
    rigel_handle x = numbers("x", NULL, 1);
    must(rigel_acquire(x, RIGEL_WRITE, NULL));
    for (int i = 0; i < LENGTH; i++)
        must(rigel_lend(x, RIGEL_WRITE, give_back, &x));
    must(rigel_release(x));
    assert_int_equal(loans_given_back, LENGTH);
    must(rigel_shutdown());
}

static void submit_many(void *arg, rigel_status status, const rigel_buffer *buffer) {
    for (int i = 0; i < 100; i++)
        must(rigel_submit(&nothing));
    give_back(arg, status, buffer);
}

TEST(a_loans_callback_on_a_program_thread_is_neither_paused_nor_recorded) {
    rigel_recording recording;
    start("RIGEL_WINDOW=1");
    rigel_handle x = numbers("x", NULL, 1);
    must(rigel_acquire(x, RIGEL_WRITE, NULL));
    must(rigel_lend(x, RIGEL_WRITE, submit_many, &x));
    must(rigel_record_begin());
    must(rigel_release(x));
    must(rigel_record_end(&recording));
    must(rigel_lend(x, RIGEL_WRITE, submit_many, &x));
    must(rigel_wait_all());
    assert_int_equal(tasks_run_on(-1), 200);
    must(rigel_shutdown());
}

/* E1 */
TEST(more_processes_than_cores_get_one_each) {
    const rigel_turn alone = {0}, last = {99999, 100000};
    rigel_machine_info machine;
    must_fail(rigel_share_machine((rigel_turn){2, 2}, alone, alone), RIGEL_EINVAL,
              "below its count");
    must(rigel_share_machine(last, last, last));
    start("");
    must(rigel_get_machine(&machine));
    assert_true(rigel_worker_count() == 1 && machine.allowed_cores == 1);
    must_fail(rigel_share_machine(alone, alone, alone), RIGEL_ESTATE, "is running");
    must(rigel_shutdown());
}
