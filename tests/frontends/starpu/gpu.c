/* The scenes of program.c. */
#include "scene.h"

/* `build` is fitting, shared (the same, with the shared CUDA runtime), unfitting or mixed. */
static const char *play(const char *build, const char *scene, int wanted_status) {
#ifndef HAVE_CUDA
    skip_test("needs a build with CUDA");
#endif
    set_devices(1, "64M", "");
    must(rigel_init(NULL));
    int capability = device_facts(0).capability;
    must(rigel_shutdown());
    if (capability / 10 == 8 && (!strcmp(build, "unfitting") || !strcmp(build, "mixed")))
        skip_test("needs a GPU that cannot run sm_80");
    set_environment("");
    int status;
    const char *output =
        run_command(format("STARPU_NCPU=2 STARPU_SILENT=0 STARPU_SCHED=eager %s exec %s/%s %s",
                           on_real_gpu ? "STARPU_NCUDA=1" : "STARPU_NCUDA=0 RIGEL_SIM=sm_90",
                           wrapped(built("tests/frontends/starpu")), build, scene),
                    &status);
    fputs(output, stderr);
    assert_int_equal(status, wanted_status);
    return output;
}

/* A2 */
DEVICE_TEST(a_file_for_another_card_runs_on_the_cpus) {
    const char *output = play("unfitting", "wrong_card", 0);
    must_contain(output, "right, with 64 tasks on the CPUs", "\"scale\"", "sm_80");
    assert_int_equal(occurrences(output, "rigel: "), 1);
}

/* The codelet that fits has no CPU function. */
GPU_TEST(of_mixed_files_the_fitting_one_uses_the_gpu) {
    static const char *const scenes[] = {"mixed_unchecked", "mixed_checked"};
    for (size_t i = 0; i < COUNT(scenes); i++) {
        const char *output = play("mixed", scenes[i], 0);
        must_contain(output, "right, with 32 tasks on the CPUs", "\"misfit\"");
        assert_int_equal(occurrences(output, "rigel: "), 1);
    }
}

/* B1, B2 */
static void check_refusals(const char *build) {
    must_contain(play(build, "refused_unchecked", 1), "starpu_data_unregister", "\"refused\"",
                 "CUDA error");
    must_contain(play(build, "refused_checked", 1), "starpu_data_unregister", "\"refused\"",
                 "CUDA error", "kernels.cu:");
}

GPU_TEST(refused_launches_with_the_static_runtime) {
    check_refusals("fitting");
}

GPU_TEST(refused_launches_with_the_shared_runtime) {
    check_refusals("shared");
}

GPU_TEST(asynchronous_and_synchronous_functions_alternate) {
    assert_string_equal(play("fitting", "both_kinds", 0), "right, with 0 tasks on the CPUs\n");
    assert_string_equal(play("shared", "both_kinds", 0), "right, with 0 tasks on the CPUs\n");
}

GPU_TEST(asynchronous_functions_may_use_either_default_stream) {
    assert_string_equal(play("fitting", "default_streams", 0),
                        "right, with 16 tasks on the CPUs\n");
}

GPU_TEST(memory_is_pinned_between_the_two_calls) {
    assert_string_equal(play("fitting", "pinning", 0), "right, with 0 tasks on the CPUs\n");
}

GPU_TEST(the_cublas_handle_is_bound_to_the_stream) {
#ifndef HAVE_CUDA_BLAS
    skip_test("needs cuBLAS");
#endif
    assert_string_equal(play("shared", "cublas", 0), "right, with 0 tasks on the CPUs\n");
}

GPU_TEST(the_main_thread_has_cublas_and_cusolver_handles) {
#ifndef HAVE_CUDA_BLAS
    skip_test("needs cuBLAS");
#endif
    assert_string_equal(play("shared", "libraries_on_the_main_thread", 0), "right\n");
}

GPU_TEST(pieces_move_between_the_gpu_and_the_cpus) {
    assert_string_equal(play("fitting", "partitions", 0), "right, with 16 tasks on the CPUs\n");
}

GPU_TEST(reductions_with_and_without_cpu_functions) {
    assert_string_equal(play("fitting", "reductions", 0), "right\n");
}

GPU_TEST(an_interface_of_the_programs_own) {
    assert_string_equal(play("fitting", "own_interface", 0), "right, with 0 tasks on the CPUs\n");
}

GPU_TEST(a_hold_on_the_gpu) {
    assert_string_equal(play("fitting", "hold_on_the_gpu", 0), "right, with 0 tasks on the CPUs\n");
}

GPU_TEST(writers_without_consistency_lose_no_update) {
    assert_string_equal(play("fitting", "without_consistency", 0),
                        "right, with 16 tasks on the CPUs\n");
}

GPU_TEST(a_pause_and_a_late_tag_hold_back_kernels) {
    assert_string_equal(play("fitting", "pause_and_late_tags", 0),
                        "right, with 0 tasks on the CPUs\n");
}

/* C1 */
GPU_TEST(unregister_while_holding_after_a_kernel) {
    skip_if_a_wrapper_has_threads();
    const char *output = play("fitting", "unregister_while_holding", 1);
    must_contain(output, "deadlock", "starpu_data_unregister", "hold taken at");
    assert_int_equal(occurrences(output, "program.c:"), 3); /* and where it was registered */
}
