/* Described launches on a real GPU. Every promise must hold in the middle of a chain. */
#include "described.h"

#include "cuda/gpu.h"
#include "support/codelets.h"

#include <rigel/cuda.h>

#include <dlfcn.h>

enum {
    HANDLES = 4,
    BURST = 1500,
    MIDDLE = 1100 /* by then the chains are made */
};

static atomic_int cpu_calls;

static int step_on_cpu(const rigel_call *call) {
    const struct step_plan *plan = call->arg;
    cpu_calls++;
    *element_of(call->data, 0) = stepped(*element_of(call->data, 0), plan->salt, plan->kernel);
    return 0;
}

static const rigel_codelet step = {.name = "step", .cuda = &step_cuda, .capturable = true};
static const rigel_codelet ordinary_step = {
    .name = "ordinary", .cuda = &ordinary_step_cuda, .capturable = true};

static uint32_t values[HANDLES], expected[HANDLES];
static rigel_handle handles[HANDLES];
/* With this as their second operand, tasks have the size of an odd one, and so share its timings.
 */
static rigel_handle constant;

static bool has_long_chain(void) {
    for (int i = 0; i < devices.at[0]->stream_count; i++)
        for (size_t length = LONGEST_CHAIN / 2; length <= LONGEST_CHAIN; length++)
            if (launch_backlog_of(&devices.at[0]->streams[i])->chains.by_length[length].chains[0])
                return true;
    return false;
}

static struct step_plan plain(uint32_t salt) {
    return (struct step_plan){.salt = salt, .blocks = 2, .threads = 32};
}

static void expect(int handle, struct step_plan plan) {
    for (int i = 0; i <= plan.more_launches; i++)
        expected[handle] = stepped(expected[handle], plan.salt, plan.kernel);
}

static void send(const rigel_codelet *codelet, int handle, struct step_plan plan) {
    must(rigel_submit(codelet, .data = {RIGEL_RW(handles[handle]), RIGEL_R(constant)},
                      .arg = RIGEL_VALUE(plan)));
    expect(handle, plan);
}

/* Afterwards the codelets are known to be brief. */
static void begin(const char *assignments) {
    static uint32_t zero;
    start_devices(1, "16M", format("RIGEL_NCPU=1 %s", assignments));
    constant = numbers("constant", &zero, 1);
    for (int i = 0; i < HANDLES; i++) {
        values[i] = expected[i] = 1;
        handles[i] = numbers(format("h%d", i), &values[i], 1);
    }
    for (int i = 0; i < 40; i++) {
        send(i % 2 ? &step : &ordinary_step, i / 2 % HANDLES, plain(0));
        must(rigel_wait_all());
    }
}

/* A tool, or another process on the GPU, can make kernels seem too long for a chain. */
static void must_have_chained(void) {
    assert_true(is_wrapped || has_long_chain());
}

static void end(void) {
    for (int i = 0; i < HANDLES; i++) {
        must(rigel_unregister(handles[i]));
        assert_int_equal(values[i], expected[i]);
    }
    must(rigel_shutdown());
}

/* Sends a backlog on the first handle, with one odd task in its middle. That one reads the first
 * handle and updates the second. */
static rigel_status send_around(const rigel_codelet *codelet, struct step_plan odd) {
    must(rigel_acquire(handles[0], RIGEL_READ, NULL));
    for (uint32_t i = 0; i < BURST; i++) {
        send(&step, 0, plain(i));
        if (i == MIDDLE)
            must(rigel_submit_at(RIGEL_TASK(codelet,
                                            .data = {RIGEL_RW(handles[1]), RIGEL_R(handles[0])},
                                            .arg = RIGEL_VALUE(odd)),
                                 "odd.c", 1));
    }
    must(rigel_release(handles[0]));
    return rigel_wait_all();
}

static void heal(int handle) {
    must(rigel_acquire(handles[handle], RIGEL_WRITE, NULL));
    values[handle] = expected[handle];
    must(rigel_release(handles[handle]));
}

static struct step_plan random_plan(uint64_t *seed) {
    struct step_plan plan = {
        .salt = (uint32_t)random_next(seed),
        .kernel = (enum step_kernel)random_below(seed, random_below(seed, 16) ? 2 : STEP_KERNELS),
        .blocks = 2 + 2 * (unsigned)random_below(seed, 5),
        .threads = 32 << random_below(seed, 3),
        .shared_bytes = 256 * (unsigned)(random_below(seed, 40) == 0)};
    plan.more_launches = random_below(seed, 100) ? 0 : (int)random_below(seed, 70);
    return plan;
}

GPU_TEST(described_launches_mix_with_ordinary_bodies_and_streams_exclusively) {
    uint64_t seed = 1;
    begin("RIGEL_CUDA_STREAMS=3");
    for (int round = 0; round < 4; round++) {
        must(rigel_acquire(handles[0], RIGEL_READ, NULL));
        for (int i = 0; i < BURST; i++) {
            struct step_plan plan = random_plan(&seed);
            int handle = random_below(&seed, 4) ? 0 : (int)random_below(&seed, HANDLES);
            int stream =
                round % 2 && random_below(&seed, 30) == 0 ? 1 + (int)random_below(&seed, 3) : 0;
            must(rigel_submit(random_below(&seed, 30) ? &step : &ordinary_step,
                              .data = {RIGEL_RW(handles[handle]), RIGEL_R(handles[0])},
                              .arg = RIGEL_VALUE(plan),
                              .on = stream ? RIGEL_ON_WORKER(stream) : 0));
            expect(handle, plan);
        }
        must(rigel_release(handles[0]));
        for (int i = 0; i < HANDLES; i++)
            assert_int_equal(value_of(handles[i]), expected[i]);
    }
    must_have_chained();
    end();
}

GPU_TEST(a_lone_described_launch_waits_for_no_chain) {
    begin("");
    for (uint32_t i = 0; i < 500; i++) {
        send(&step, 0, plain(i));
        assert_int_equal(value_of(handles[0]), expected[0]);
    }
    assert_false(has_long_chain());
    end();
}

static void must_refuse(struct step_plan odd, const char *words) {
    must_fail(send_around(&step, odd), RIGEL_ELAUNCH, "odd.c:1", "refused on cuda0", words);
    must_fail(rigel_acquire(handles[1], RIGEL_READ, NULL), RIGEL_ELAUNCH, "odd.c:1");
    assert_int_equal(value_of(handles[0]), expected[0]);
    heal(1);
}

/* B1 */
GPU_TEST(a_refused_launch_in_a_chain_fails_its_own_task_alone_exclusively) {
    begin("");
    send(&step, 1, (struct step_plan){.kernel = BOUNDED_STEP, .blocks = 1, .threads = 128});
    send(&step, 1, (struct step_plan){.kernel = CLUSTERED_STEP, .blocks = 2, .threads = 1});
    must_refuse((struct step_plan){.kernel = BOUNDED_STEP, .blocks = 1, .threads = 256},
                "largest block is 128");
    must_refuse((struct step_plan){.blocks = 0, .threads = 32}, "plain_kernel uses");
    must_refuse((struct step_plan){.blocks = 2, .threads = 32, .shared_bytes = 1 << 20},
                "bytes of dynamic shared memory");
    if (device_facts(0).capability >= 90)
        must_refuse((struct step_plan){.kernel = CLUSTERED_STEP, .blocks = 3, .threads = 1},
                    "cluster");
    must_have_chained();
    end();
}

GPU_TEST(a_late_status_in_a_chain_fails_its_own_task_alone_exclusively) {
    begin("");
    struct step_plan odd = plain(0);
    odd.late_status = 7;
    must_fail(send_around(&step, odd), RIGEL_ETASK, "odd.c:1", "status 7");
    heal(1);
    must_have_chained();
    end();
}

GPU_TEST(a_kernel_for_another_gpu_stays_out_of_a_chain_exclusively) {
    begin("");
    capture_stderr();
    if (device_facts(0).capability == 75)
        skip_test("the kernel fits this GPU");
    const rigel_codelet misfit = {.name = "misfit", .cpu = step_on_cpu, .cuda = &misfit_step_cuda};
    const rigel_codelet unlisted = {.name = "unlisted", .cuda = &unlisted_step_cuda};
    must(send_around(&misfit, plain(5)));
    expect(1, plain(5));
    assert_int_equal(cpu_calls, 1);
    must_contain(captured(), "misfit", "plain_kernel");
    must_fail(send_around(&unlisted, plain(5)), RIGEL_ELAUNCH, "odd.c:1",
              "list every kernel of the body in RIGEL_CUDA_DESCRIBED_BODY");
    heal(1);
    must_have_chained();
    end();
}

static void fault_in_the_middle(const char *assignments) {
    if (is_wrapped)
        skip_test("it faults on purpose");
    begin(assignments);
    capture_stderr();
    struct step_plan odd = plain(0);
    odd.faults = true;
    must_fail(send_around(&step, odd), RIGEL_EDEVICE, "is lost", "odd.c:1");
}

/* B4 */
GPU_TEST(a_fault_in_a_chain_is_among_the_suspects_exclusively) {
    fault_in_the_middle("");
    must_contain(rigel_error_message(), "suspect:", "RIGEL_CHECK=sync");
    must_have_chained();
    rigel_shutdown();
}

GPU_TEST(sync_finds_the_described_launch_that_faults) {
    fault_in_the_middle("RIGEL_CHECK=sync");
    must_contain(strstr(rigel_error_message(), "it was running task"), "odd.c:1");
    assert_int_equal(occurrences(rigel_error_message(), "suspect"), 0);
    rigel_shutdown();
}

/* B5 */
GPU_TEST(a_stall_in_a_chain_is_among_the_suspects_exclusively) {
    begin("RIGEL_STALL_TIME=0.2");
    capture_stderr();
    struct step_plan odd = plain(0);
    odd.milliseconds = 900;
    must(send_around(&step, odd));
    expect(1, odd);
    must_contain(captured(), "stall: task \"step\"", "odd.c:1", "plain_kernel");
    must_have_chained();
    end();
}

GPU_TEST(a_described_launch_past_its_limit_is_named_alone) {
    begin("");
    capture_stderr();
    const rigel_codelet limited = {.name = "limited", .cuda = &step_cuda, .timeout = 0.3};
    struct step_plan odd = plain(0);
    odd.milliseconds = 1500;
    must_fail(send_around(&limited, odd), RIGEL_ETIMEOUT, "\"limited\"", "odd.c:1", "time limit");
    rigel_shutdown();
}

/* ---- From C ---------------------------------------------------------------------------------- */

void step_from_c_kernel(uint32_t *value, uint32_t salt);

/* The plan's `kernel` chooses a mistake. */
static int describe_in_c(const rigel_described_call *call) {
    const struct step_plan *plan = call->arg;
    void *value = call->data[0].ptr;
    size_t too_wide = plan->salt;
    rigel_launch_config config = {.grid = {.x = 1, .y = 3}, .block.x = plan->threads};
    if (plan->kernel == 1)
        return rigel_launch(call, step_from_c_kernel, config, RIGEL_VALUE(value));
    if (plan->kernel == 2)
        return rigel_launch(call, step_from_c_kernel, config, RIGEL_VALUE(value),
                            RIGEL_VALUE(too_wide));
    return rigel_launch(call, step_from_c_kernel, config, RIGEL_VALUE(value),
                        RIGEL_VALUE(plan->salt));
}

RIGEL_CUDA_DESCRIBED_BODY(step_in_c_cuda, describe_in_c, step_from_c_kernel);

GPU_TEST(a_body_in_c_describes_launches_and_has_its_arguments_checked) {
    const rigel_codelet in_c = {.name = "in C", .cuda = &step_in_c_cuda};
    if (is_wrapped)
        skip_test("Rigel counts the kernel's parameters by a call that fails");
    begin("");
    for (int mistake = 1; mistake <= 2; mistake++) {
        send(&in_c, 1, (struct step_plan){.kernel = (enum step_kernel)mistake, .threads = 32});
        must_fail(rigel_wait_all(), RIGEL_ELAUNCH, "\"in C\"",
                  mistake == 1 ? "more parameters than the 1"
                               : "has 8 bytes, and the kernel's parameter has 4");
        heal(1);
    }
    for (uint32_t i = 0; i < BURST; i++)
        send(&in_c, 0, plain(i));
    end();
}

/* ---- Plug-ins and replays -------------------------------------------------------------------- */

GPU_TEST(chains_outlive_the_plug_in_whose_kernels_they_held_exclusively) {
    begin("");
    for (int round = 0; round < 3; round++) {
        void *library = dlopen(built("tests/runtime/engine/described.so"), RTLD_NOW | RTLD_LOCAL);
        assert_string_equal(library ? "" : dlerror(), "");
        const rigel_codelet loaded = {.name = "loaded", .cuda = dlsym(library, "step_cuda")};
        for (uint32_t i = 0; i < 10; i++) {
            send(&loaded, 0, plain(i));
            must(rigel_wait_all());
        }
        must(rigel_acquire(handles[0], RIGEL_READ, NULL));
        for (uint32_t i = 0; i < BURST; i++)
            send(&loaded, 0, plain(i));
        must(rigel_release(handles[0]));
        assert_int_equal(dlclose(library), 0);
        must(send_around(&step, plain(1)));
        expect(1, plain(1));
    }
    must_have_chained();
    end();
}

static void replay_with(const rigel_codelet *every_third) {
    enum {
        STEPS = 12
    };
    struct step_plan plans[STEPS];
    rigel_recording recording;
    uint64_t seed = 2, launches = device_facts(0).graph_launches;
    must(rigel_record_begin());
    for (int i = 0; i < STEPS; i++) {
        plans[i] = random_plan(&seed);
        plans[i].more_launches = i % 5 == 0;
        must(rigel_submit(i % 3 ? &step : every_third, .data = {RIGEL_RW(handles[i % 2])},
                          .arg = RIGEL_VALUE(plans[i])));
    }
    must(rigel_record_end(&recording));
    for (int round = 0; round < 6; round++) {
        plans[1].salt += round == 3;
        must(rigel_set_argument(recording, 1, plans[1]));
        must(rigel_replay(recording));
        for (int i = 0; i < STEPS; i++)
            expect(i % 2, plans[i]);
    }
    assert_int_equal(value_of(handles[1]), expected[1]);
    assert_int_equal(device_facts(0).graph_launches - launches, 5);
    plans[1].blocks = 0;
    must(rigel_set_argument(recording, 1, plans[1]));
    must(rigel_replay(recording));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "in task \"step\"", "CUDA error");
    heal(0);
    heal(1);
}

GPU_TEST(replays_make_graphs_of_described_launches_alone_or_among_captured_ones) {
    begin("");
    replay_with(&step);
    replay_with(&ordinary_step);
    end();
}
