/* The Fortran module, through the programs cases.F90 and gpu.f90, and the example. */
#include "support/shell.h"

#define ON_CPUS "RIGEL_NCUDA=0 RIGEL_NCPU=3"
#define ON_SIMULATED_DEVICES "RIGEL_NCUDA=0 RIGEL_NCPU=0 RIGEL_SIM=sm_90:16M,sm_80:16M"

static void require_fortran(void) {
#ifndef FORTRAN_COMPILER
    skip_test("needs a Fortran compiler");
#endif
}

static const char *run(const char *variables, const char *program, int wanted_status) {
    require_fortran();
    return shell(wanted_status, format("%s %s", variables, wrapped(built(program))));
}

static const char *run_case(const char *variables, const char *name) {
    const char *output = run(variables, format("tests/frontends/fortran/cases %s", name), 0);
    must_contain(output, "passed\n");
    return output;
}

/* A test that runs one case on CPUs, and again on devices alone. */
#define CASE(test, name)                      \
    TEST(test) {                              \
        run_case(ON_CPUS, name);              \
        run_case(ON_SIMULATED_DEVICES, name); \
    }

CASE(fortran_registers_each_type_and_rank, "types")
CASE(fortran_sections_are_used_in_place, "sections")
CASE(fortran_refuses_what_it_cannot_use_in_place, "bad_sections")
CASE(fortran_partitions_by_the_shape_of_the_pieces, "partitions")
CASE(fortran_halos_have_a_border_up_to_the_edge, "halos")
CASE(fortran_reduces, "reductions")
CASE(fortran_has_events_and_callbacks, "events")
CASE(fortran_holds_give_checked_pointers, "holds")
CASE(fortran_failures_name_a_file_string_that_is_gone, "failures")
CASE(fortran_bodies_refuse_unsuitable_variables, "mismatches")
CASE(fortran_arguments_are_read_only_as_their_own_type, "argument_types")
CASE(fortran_operands_are_read_only_as_their_own_type, "operand_types")
CASE(fortran_buffers_are_read_only_as_their_own_type, "buffer_types")
CASE(fortran_arguments_take_their_allocatable_components_along, "components")
CASE(fortran_bodies_submit_from_many_threads, "threads")

CASE(fortran_scopes_keep_their_failures_and_cancellations, "scopes")
CASE(fortran_waits_have_time_limits, "time_limits")

/* The same for bodies with children. One worker runs each child on top of its waiting parent. */
#define NESTED_CASE(test, name)                                           \
    TEST(test) {                                                          \
        run_case("RIGEL_NCUDA=0 RIGEL_NCPU=1", name);                     \
        run_case(ON_CPUS, name);                                          \
        run_case("RIGEL_NCUDA=0 RIGEL_NCPU=2 RIGEL_SIM=sm_90:16M", name); \
    }

NESTED_CASE(a_fortran_body_sorts_by_recursion, "recursion")
NESTED_CASE(a_fortran_body_lends_its_own_variables_to_children, "own_data")
NESTED_CASE(fortran_arguments_outlive_the_body_that_submitted_them, "nested_components")
NESTED_CASE(a_fortran_child_fails_its_parent, "failing_children")
NESTED_CASE(fortran_types_are_checked_apart_from_those_of_waiting_bodies, "nested_types")

TEST(fortran_codelets_have_cores_block_or_have_no_children) {
    run_case(ON_CPUS, "codelet_options");
}

TEST(fortran_saves_and_restores_checkpoints) {
#ifndef HAVE_HDF5
    skip_test("needs HDF5");
#endif
    const char *program =
        "tests/frontends/fortran/checkpoints " SOURCE_FOLDER "/tests/frontends/store/format1.h5";
    enter_scratch_folder();
    assert_string_equal(run(ON_CPUS, program, 0), "passed\n");
    assert_string_equal(run(ON_SIMULATED_DEVICES, program, 0), "passed\n");
}

TEST(fortran_passes_its_config) {
    must_contain(run_case("", "config"), rigel_version());
}

TEST(fortran_places_tasks) {
    run_case("RIGEL_NCUDA=0 RIGEL_NCPU=1 RIGEL_SIM=sm_90:8M,sm_80:8M", "placement");
}

TEST(fortran_stops_at_a_failure_without_stat) {
    must_contain(
        run(ON_CPUS " GFORTRAN_ERROR_BACKTRACE=0", "tests/frontends/fortran/cases no_stat", 1),
        "rigel_release at solver.f90:12: ");
    must_contain(run(ON_CPUS " GFORTRAN_ERROR_BACKTRACE=0",
                     "tests/frontends/fortran/cases no_stat_in_body", 1),
                 "rigel_operand 1 in \"where\": the task has 0");
}

TEST(a_fortran_reduction_is_stopped_at_data_of_another_type) {
    must_contain(run(ON_CPUS " GFORTRAN_ERROR_BACKTRACE=0",
                     "tests/frontends/fortran/cases reduction_type", 1),
                 "rigel_pointer: the data is real(real32), and the pointer is integer(int32)");
}

static void expect_line(const char **output, const char *what, const char *wanted) {
    int length = (int)strcspn(*output, "\n");
    if (strcmp(format("%.*s", length, *output), wanted) != 0)
        fail_msg("%s is %s in C, and %.*s in Fortran", what, wanted, length, *output);
    *output += length + 1;
}

#define STRUCT(type) {#type, "%ld", sizeof(type), 0},
#define FIELD(type, field) \
    {#type "." #field, "%ld %ld", offsetof(type, field), sizeof((type *)NULL)->field},
#define CONSTANT(value) {#value, "%ld", (long)(value), 0},

TEST(fortran_types_and_constants_match_the_header) {
    static const struct {
        const char *name, *pattern;
        long first, second;
    } entries[] = {
#include "layout.inc"
    };
    const char *output = run_case(ON_CPUS, "layout");
    for (size_t i = 0; i < COUNT(entries); i++)
        expect_line(&output, entries[i].name,
                    format(entries[i].pattern, entries[i].first, entries[i].second));
    assert_string_equal(output, "passed\n");
}

/* The example's stencil, applied serially. It keeps away from the plate's edges. */
static double hottest_point(void) {
    enum {
        STEPS = 40,
        SIDE = 2 * STEPS + 3
    };
    static double plates[2][SIDE][SIDE];
    plates[0][SIDE / 2][SIDE / 2] = 1000;
    for (int step = 0; step < STEPS; step++) {
        double(*old)[SIDE] = plates[step % 2];
        for (int i = 1; i < SIDE - 1; i++)
            for (int j = 1; j < SIDE - 1; j++)
                plates[1 - step % 2][i][j] = 0.2 * (old[i][j] + old[i - 1][j] + old[i + 1][j] +
                                                    old[i][j - 1] + old[i][j + 1]);
    }
    return plates[0][SIDE / 2][SIDE / 2];
}

TEST(the_fortran_example_matches_a_serial_stencil) {
    char wanted[64];
    snprintf(wanted, sizeof wanted, "total heat 1000.000, hottest point %.3f\n", hottest_point());
    assert_string_equal(run(ON_CPUS, "examples/fortran/heat", 0), wanted);
    assert_string_equal(run(ON_SIMULATED_DEVICES, "examples/fortran/heat", 0), wanted);
}

/* The program inherits the variables that set_devices sets. */
static const char *launch_blocks_of(int threads) {
#ifndef HAVE_CUDA
    skip_test("needs the CUDA toolkit");
#endif
    set_devices(1, "64M", "");
    return run("", format("tests/frontends/fortran/gpu %d", threads), 0);
}

DEVICE_TEST(fortran_cuda_bodies_launch_on_the_stream) {
    assert_string_equal(launch_blocks_of(256), "passed\n");
}

TEST(a_fortran_cuda_body_is_kept_off_a_device_that_its_program_lacks_code_for) {
#ifndef HAVE_CUDA
    skip_test("needs the CUDA toolkit");
#endif
    must_contain(run("RIGEL_NCUDA=0 RIGEL_SIM=sm_35:64M GFORTRAN_ERROR_BACKTRACE=0",
                     "tests/frontends/fortran/gpu 256", 1),
                 "rigel_submit: ", "\"scale\"", "sm_35");
}

GPU_TEST(a_fortran_body_with_a_refused_launch_fails) {
    must_contain(launch_blocks_of(4096), "RIGEL_ELAUNCH: ", "\"scale\"", "CUDA error");
}

TEST(fortran_updates_an_array_in_a_file) {
    const double before[] = {7, 2, 2, 2, 2, 2, 2}, after[] = {7, 4.5, 4.5, 4.5, 4.5, 4.5, 4.5};
    size_t size;
    enter_scratch_folder();
    write_bytes("field.bin", before, sizeof before);
    run_case(ON_SIMULATED_DEVICES, "files");
    assert_memory_equal(read_file("field.bin", &size), after, sizeof after);
    assert_int_equal(size, sizeof after);
}
