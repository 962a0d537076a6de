/* The result must not depend on how the work is shared out. */
#include "scenes.h"

#define STEPS (SANITIZED ? 45 : 300)

static void must_be_identical(struct picture a, struct picture b) {
    assert_true(a.time == b.time && farthest_apart(a, b) == 0);
    for (size_t i = 0; i < a.count; i++)
        assert_true(a.all[i].density == b.all[i].density &&
                    speed_of(&a.all[i]) == speed_of(&b.all[i]));
    free(b.all);
}

/* From blocks far wider than the halo to blocks that are a fraction of a column's neighbours. */
static void compare_block_counts(void) {
    for (int variant = 0; variant < 4; variant++) {
        sph_setup setup = dam_break(2 + variant / 2, (sph_walls)(variant % 2));
        setup.blocks = 1;
        struct picture alone = outcome_of(&setup, STEPS, NULL);
        setup.blocks = (int[]){2, 14, 5, 24}[variant];
        must_be_identical(alone, outcome_of(&setup, STEPS, NULL));
        free(alone.all);
    }
    must(rigel_shutdown());
}

TEST(any_block_count_gives_the_same_bits) {
    start("");
    compare_block_counts();
}

GPU_TEST(any_block_count_gives_the_same_bits_on_two_devices) {
    start_devices(2, "256M", "RIGEL_NCPU=0 RIGEL_SCHED=eager");
    compare_block_counts();
}

TEST(blocks_follow_the_water_without_changing_the_result) {
    sph_setup setup = dam_break(2, SPH_DYNAMIC);
    sph_state state;
    start("");
    setup.dp = 0.02;
    setup.blocks = 1;
    struct picture alone = outcome_of(&setup, 900, NULL);
    setup.blocks = 4;
    must_be_identical(alone, outcome_of(&setup, 900, &state));
    assert_true(state.repartitions > 0);
    free(alone.all);
    must(rigel_shutdown());
}

TEST(instruction_sets_agree) {
    start("");
    sph_setup setup = dam_break(3, SPH_ADAMI);
    setup.isa = SPH_PORTABLE;
    struct picture plain = outcome_of(&setup, STEPS, NULL);
    sph_state best;
    setup.isa = SPH_BEST_ISA;
    free(outcome_of(&setup, 1, &best).all);
    for (setup.isa = SPH_AVX2; setup.isa <= best.setup.isa; setup.isa++) {
        struct picture vectors = outcome_of(&setup, STEPS, NULL);
        assert_between(farthest_apart(plain, vectors), 0, 1e-3 * setup.dp);
        free(vectors.all);
    }
    free(plain.all);
    must(rigel_shutdown());
    if (best.setup.isa == SPH_PORTABLE)
        skip_test("this processor has no vector instructions that the solver uses");
}

static void compare_with_cpus(int devices, const char *memory, const char *settings,
                              uint64_t count) {
    sph_setup setup = dam_break(3, SPH_ADAMI);
    setup.blocks = 4;
    capture_stderr();
    start_devices(devices, memory, settings);
    struct picture on_devices = outcome_of(&setup, count, NULL);
    for (int device = 0; device < devices; device++)
        assert_true(tasks_run_on(device) > count);
    must(rigel_shutdown());
    assert_string_equal(captured(), "");
    start("");
    struct picture on_cpus = outcome_of(&setup, count, NULL);
    must(rigel_shutdown());
    assert_between(farthest_apart(on_cpus, on_devices), 0, on_real_gpu ? 1e-3 * setup.dp : 0);
    free(on_cpus.all);
    free(on_devices.all);
}

DEVICE_TEST(devices_alone_agree_with_cpus) {
    compare_with_cpus(2, "64M", "RIGEL_NCPU=0 RIGEL_SCHED=eager", 45);
}

DEVICE_TEST(a_small_device_beside_a_cpu_agrees_too) {
    compare_with_cpus(1, "1200K", "RIGEL_NCPU=1 RIGEL_SCHED=eager", 25);
}

DEVICE_TEST(every_check_passes) {
    compare_with_cpus(1, "64M", "RIGEL_CHECK=all", on_real_gpu ? 100 : 2);
}
