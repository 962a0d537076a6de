/* Failures that are known only when the kernel has run. */
#include "support/bodies.h"
#include "support/codelets.h"

#define VERDICT(...) \
    { &(struct verdict){__VA_ARGS__}, sizeof(struct verdict) }

static int report_cpu(const rigel_call *call) {
    const struct verdict *verdict = call->arg;
    await(!verdict->go || __atomic_load_n(verdict->go, __ATOMIC_ACQUIRE));
    assert_int_equal(*call->late_status, 0);
    *call->late_status = verdict->status;
    return 0;
}

static const rigel_codelet report = {
    .name = "report", .cpu = report_cpu, .cuda = ON_GPU(report_cuda)};

DEVICE_TEST(a_late_status_fails_its_task_and_no_other) {
    static const char *const checks[] = {"none", "sync"};
    for (size_t c = 0; c < COUNT(checks); c++) {
        uint32_t x = 0;
        start_devices(1, "1M", format("RIGEL_CHECK=%s RIGEL_CUDA_STREAMS=1", checks[c]));
        rigel_handle h = numbers("x", &x, 1);
        for (int on = RIGEL_ON_CPU; on <= RIGEL_ON_GPU; on++) {
            must(rigel_submit(&report, .data = {RIGEL_RW(h)}, .arg = VERDICT(-42, NULL), .on = on));
            must_fail(rigel_wait_all(), RIGEL_ETASK, "\"report\"", "-42");
            must_fail(rigel_acquire(h, RIGEL_READ, NULL), RIGEL_ETASK, "-42");
            /* Enough to come round to the same word of status, which these leave alone. */
            for (uint32_t i = 0; i <= 300; i++)
                must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(i), .on = on));
            must(rigel_submit(&report, .data = {RIGEL_RW(h)}, .arg = VERDICT(0, NULL), .on = on));
            must(rigel_wait_all());
            assert_int_equal(value_of(h), 300);
        }
        must(rigel_shutdown());
    }
}

DEVICE_TEST(tasks_issued_behind_a_late_failure_get_its_cause) {
    uint32_t values[3] = {0};
    void *go;
    rigel_event ends[4];
    start_devices(1, "1M", "");
    must(rigel_alloc(&go, sizeof(int)));
    *(int *)go = 0;
    rigel_handle x = numbers("x", &values[0], 1), y = numbers("y", &values[1], 1),
                 other = numbers("other", &values[2], 1);
    /* Loading a kernel would wait for the one that is held up. */
    must(rigel_submit(&copy, .data = {RIGEL_R(other), RIGEL_W(y)}, .on = RIGEL_ON_GPU));
    must(rigel_submit(&add, .data = {RIGEL_RW(other)}, .arg = NUMBER(0), .on = RIGEL_ON_GPU));
    must(rigel_wait_all());

    must(rigel_submit(&report, .data = {RIGEL_RW(x)}, .arg = VERDICT(11, go), .on = RIGEL_ON_GPU,
                      .done = &ends[0]));
    must(rigel_submit(&report, .data = {RIGEL_RW(x)}, .arg = VERDICT(22, NULL), .on = RIGEL_ON_GPU,
                      .done = &ends[1]));
    await(tasks_run_on(0) == 4);
    must(rigel_submit(&copy, .data = {RIGEL_R(x), RIGEL_W(y)}, .on = RIGEL_ON_GPU,
                      .done = &ends[2]));
    must(rigel_submit(&report, .arg = VERDICT(0, NULL), .on = RIGEL_ON_GPU, .after = ends,
                      .after_count = 1, .done = &ends[3]));
    must(rigel_submit(&add, .data = {RIGEL_RW(other)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    __atomic_store_n((int *)go, 1, __ATOMIC_RELEASE);

    for (size_t i = 0; i < COUNT(ends); i++)
        must_fail(rigel_wait(ends[i]), RIGEL_ETASK, "status 11");
    must_fail(rigel_wait_all(), RIGEL_ETASK, "status 11");
    must_fail(rigel_unregister(x), RIGEL_ETASK, "status 11");
    must_fail(rigel_unregister(y), RIGEL_ETASK, "status 11");
    assert_int_equal(value_of(other), 1);
    must(rigel_free(go));
    must(rigel_shutdown());
}
