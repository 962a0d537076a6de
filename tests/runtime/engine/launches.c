/* Launches that CUDA refuses: B1, B2 and B3. */
#include "inside.h"
#include "support/codelets.h"
#include "support/flawed.h"

#include <dlfcn.h>

enum {
    LENGTH = 3000
};

/* B1 */
TEST(a_refused_launch_poisons_its_output_and_spares_the_device) {
    start("RIGEL_NCPU=1 RIGEL_SIM=sm_90:1M:refuse=2");
    rigel_handle x = numbers("x", NULL, LENGTH), y = numbers("y", NULL, LENGTH);
    must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(2), .on = RIGEL_ON_GPU));
    const char *site = format("launches.c:%d", __LINE__ - 1);
    must(rigel_submit(&copy, .data = {RIGEL_R(x), RIGEL_W(y)}, .on = RIGEL_ON_GPU));
    must_fail(rigel_acquire(x, RIGEL_READ, NULL), RIGEL_ELAUNCH, "fill", site, "refused on sim0");
    must_fail(rigel_acquire(y, RIGEL_READ, NULL), RIGEL_ELAUNCH, site);
    must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(3), .on = RIGEL_ON_GPU));
    assert_int_equal(value_of(x), 3);
    assert_false(device_facts(0).lost);
    must(rigel_shutdown());
}

/* ---- A CUDA runtime made of one error slot ---- */

static int last_error;

static int take_error(void) {
    int error = last_error;
    last_error = 0;
    return error;
}

static const char *error_text(int error) {
    return format("words for %d", error);
}

static int query_kernel(const void *kernel, rigel_kernel_limits *limits) {
    *limits = *(const rigel_kernel_limits *)kernel;
    return 0;
}

static int leave_and_return(const rigel_call *call) {
    const int *errors = call->arg;
    last_error = errors[0] ? errors[0] : last_error;
    return errors[1];
}

static rigel_status launch_mock(int left, int returned) {
    static const rigel_kernel_limits light = {16, 1024, 0, 49152}, heavy = {106, 512, 64, 49088};
    static const void *const kernels[] = {&light, &heavy};
    const rigel_cuda_body cuda = {sizeof cuda,
                                  leave_and_return,
                                  kernels,
                                  2,
                                  "light<1, 2>, heavy",
                                  NULL,
                                  take_error,
                                  error_text,
                                  query_kernel,
                                  NULL,
                                  false,
                                  NULL};
    return launch_directly(&cuda, &(rigel_call){.arg = (int[]){left, returned}});
}

/* B1 */
TEST(a_refusal_gives_each_kernels_limits) {
    must_fail(launch_mock(701, 0), RIGEL_ELAUNCH, "words for 701", "light<1, 2> uses 16 registers",
              "heavy uses 106 registers", "largest block is 512", "rigel_cuda_shape");
    must_fail(launch_mock(0, 701), RIGEL_ELAUNCH, "heavy uses 106 registers");
    must_fail(launch_mock(1, 0), RIGEL_ELAUNCH, "49088 bytes of dynamic shared memory");
    must_fail(launch_mock(209, 0), RIGEL_ELAUNCH, "list every kernel");
}

/* B3 */
TEST(an_earlier_error_is_not_the_bodys) {
    last_error = 701;
    must(launch_mock(0, 0));
    must(launch_mock(600, 0)); /* a query's "not ready" */
}

/* ---- The real CUDA runtime ---- */

#ifdef HAVE_CUDA

static const rigel_cuda_body *heavy_in(const char *plugin) {
    void *library =
        dlopen(built(format("tests/runtime/engine/%s.so", plugin)), RTLD_NOW | RTLD_LOCAL);
    assert_string_equal(library ? "" : dlerror(), "");
    const rigel_cuda_body *cuda = dlsym(library, "heavy_cuda");
    assert_non_null(cuda);
    return cuda;
}

static rigel_status run_heavy(const rigel_cuda_body *cuda, rigel_handle x, struct shape shape) {
    const rigel_codelet heavy = {.name = "heavy", .cuda = cuda};
    must(rigel_submit(&heavy, .data = {RIGEL_W(x)}, .arg = RIGEL_VALUE(shape)));
    return rigel_wait_all();
}

static void exceed_the_registers(const rigel_cuda_body *cuda) {
    rigel_handle x = numbers("x", NULL, LENGTH);
    for (int returns_error = 0; returns_error < 2; returns_error++) {
        must(run_heavy(cuda, x, (struct shape){.value = 1}));
        assert_int_equal(value_of(x), 1);
        struct shape too_wide = {.value = 2, .threads = 1024, .returns_error = returns_error};
        must_fail(run_heavy(cuda, x, too_wide), RIGEL_ELAUNCH, "heavy",
                  "launches.c:", "refused on cuda0", "heavy_kernel uses ", "largest block is ");
        assert_in_range(strtol(strstr(rigel_error_message(), " uses ") + 6, NULL, 10), 65, 255);
        assert_in_range(strtol(strstr(rigel_error_message(), "block is ") + 9, NULL, 10), 32, 1023);
        must_fail(rigel_acquire(x, RIGEL_READ, NULL), RIGEL_ELAUNCH, "registers");
    }
    must(run_heavy(cuda, x, (struct shape){.value = 3}));
    assert_int_equal(value_of(x), 3);
}

/* B1 */
GPU_TEST(too_many_registers_fail_the_task) {
    start_devices(1, "16M", "RIGEL_NCPU=1");
    exceed_the_registers(&heavy_cuda);
    must(rigel_shutdown());
}

/* B1 */
GPU_TEST(too_much_shared_memory_fails_the_task) {
    start_devices(1, "16M", "RIGEL_NCPU=1");
    rigel_handle x = numbers("x", NULL, LENGTH);
    for (unsigned threads = 0; threads <= 64; threads += 64) {
        must(run_heavy(&heavy_cuda, x, (struct shape){.value = 1, .shared_bytes = 40000}));
        assert_int_equal(value_of(x), 1);
        struct shape greedy = {.value = 2, .threads = threads, .shared_bytes = 1 << 20};
        must_fail(run_heavy(&heavy_cuda, x, greedy), RIGEL_ELAUNCH, "heavy_kernel",
                  "bytes of dynamic shared memory");
        must_fail(rigel_acquire(x, RIGEL_READ, NULL), RIGEL_ELAUNCH, "heavy_kernel");
    }
    must(rigel_shutdown());
}

/* B2 */
GPU_TEST(a_refusal_is_seen_in_every_copy_of_the_runtime) {
    start_devices(1, "16M", "RIGEL_NCPU=1");
    exceed_the_registers(heavy_in("shared_runtime"));
    exceed_the_registers(heavy_in("static_runtime"));
    exceed_the_registers(&heavy_cuda);
    must(rigel_shutdown());
}

/* B2. With no GPU the launch fails for want of one, which each copy must report just the same. */
TEST(each_body_is_bound_to_its_own_copy_of_the_runtime) {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    const rigel_cuda_body *copies[] = {&heavy_cuda, heavy_in("shared_runtime"),
                                       heavy_in("static_runtime")};
    const rigel_call call = {.data = &(rigel_buffer){0}, .arg = &(struct shape){.threads = 1024}};
    for (size_t i = 0; i < COUNT(copies); i++) {
        assert_ptr_not_equal(copies[i]->error_text(1),
                             copies[(i + 1) % COUNT(copies)]->error_text(1));
        must_fail(launch_directly(copies[i], &call), RIGEL_ELAUNCH, "CUDA error");
    }
}

static int leave_an_error(const rigel_call *call) {
    return heavy_cuda.body(call);
}

/* B3 */
GPU_TEST(a_handled_error_is_blamed_on_nobody) {
    start_devices(1, "16M", "RIGEL_NCPU=1");
    rigel_handle x = numbers("x", NULL, LENGTH);
    must(run_heavy(&heavy_cuda, x, (struct shape){.value = 1, .recovers = true}));
    assert_int_equal(value_of(x), 1);

    /* Hooks of another copy leave this one's error in its slot, on the device's thread. */
    rigel_cuda_body blind = *heavy_in("static_runtime");
    blind.body = leave_an_error;
    must(run_heavy(&blind, x, (struct shape){.threads = 1024}));
    must(run_heavy(&heavy_cuda, x, (struct shape){.value = 2, .threads = 64}));
    assert_int_equal(value_of(x), 2);
    must(rigel_shutdown());
}

#endif

static atomic_int calls_by_order[3];

/* Its argument is 1 to fail, and 2 if its input has failed. */
static int obey(const rigel_call *call) {
    int order = *(const int *)call->arg;
    calls_by_order[order]++;
    return order == 1 ? rigel_fail("out of turn") : 0;
}

static int no_error(void) {
    return 0;
}

/* Brief tasks share a ticket, so a failure is recorded well after its launch. */
DEVICE_TEST(a_failure_among_brief_tasks_skips_just_those_that_depend_on_it) {
    enum {
        WARM_UP = 400,
        TASKS = 200,
        FAILING = 10,
        HEALING = 150
    };
    const rigel_cuda_body cuda = {
        .size = sizeof cuda, .body = obey, .take_error = no_error, .error_text = error_text};
    const rigel_codelet brief = {.name = "brief", .cpu = obey, .cuda = &cuda};
    for (int healing = FAILING + 5; healing <= HEALING; healing += HEALING - FAILING - 5) {
        uint32_t value = 0;
        if (on_real_gpu)
            start_devices(1, "16M", "");
        else
            start(format("RIGEL_SIM=sm_90:16M:refuse=%d", WARM_UP + FAILING + 1));
        rigel_handle x = numbers("x", &value, 1);
        calls_by_order[0] = 0;
        for (int i = -WARM_UP; i < TASKS; i++) {
            int order = i < FAILING || i >= healing ? 0 : i == FAILING ? 1 : 2;
            if (i == 0)
                must(rigel_acquire(x, RIGEL_READ, NULL));
            must(rigel_submit(&brief, .data = {{x, i == healing ? RIGEL_WRITE : RIGEL_READ_WRITE}},
                              .arg = RIGEL_VALUE(order), .on = RIGEL_ON_GPU));
        }
        must(rigel_release(x));
        must_fail(rigel_wait_all(), on_real_gpu ? RIGEL_ETASK : RIGEL_ELAUNCH, "brief");
        must(rigel_unregister(x));
        assert_int_equal(calls_by_order[0], WARM_UP + TASKS - (healing - FAILING));
        assert_int_equal(calls_by_order[2], 0);
        must(rigel_shutdown());
    }
}
