/* rigel-sph under mpirun, on local ranks. */
#include "program.h"

#include <signal.h>
#include <unistd.h>

/* Water that runs the length of its tank, and so through every rank's blocks. */
#define FLOOD "--tank 0,0:0.5,0.2 --water 0,0:0.16,0.16 --dp 0.02 --gauge 0.1 --probe 0.4,0.02 "
#define CUBE "--tank 0,0,0:0.4,0.12,0.2 --water 0,0,0:0.2,0.12,0.15 --dp 0.03 "

static void need_mpirun(void) {
#ifndef HAVE_MPI
    skip_test("needs MPI");
#elif defined(__SANITIZE_THREAD__)
    skip_test("Open MPI is not built for ThreadSanitizer");
#endif
    int status;
    if (!strstr(run_command("mpirun --version", &status), "Open MPI"))
        skip_test("needs Open MPI's mpirun");
    enter_scratch();
    set_environment("RIGEL_NCPU=1 RIGEL_NCUDA=0");
}

/* Shared memory alone. Open MPI leaks from plug-ins that it has unloaded, which have no names to be
 * suppressed by. Two mpiruns that start together race to make the same session folder. */
static const char *mpirun(const char *ranks) {
    return format("mkdir -p session && TMPDIR=$PWD/session OMPI_ALLOW_RUN_AS_ROOT=1 "
                  "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 "
                  "mpirun --quiet --oversubscribe --bind-to none --mca pml ob1 "
                  "--mca btl self,vader --mca btl_vader_single_copy_mechanism none --mca osc sm "
                  "--mca plm_rsh_agent false --mca mpi_yield_when_idle 1 "
                  "--mca odls_base_sigkill_timeout 0 %s </dev/null",
                  ranks);
}

static const char *program(const char *arguments) {
    return format("%s %s", wrapped(built("tools/rigel-sph")), arguments);
}

static const char *on_ranks(int count, int status, const char *arguments) {
    return shell(status, mpirun(format("-n %d %s", count, program(arguments))));
}

/* Two ranks, each with its own variables. */
static const char *on_unlike_ranks(const char *first, const char *second, int status,
                                   const char *arguments) {
    const char *command = program(arguments);
    return shell(
        status, mpirun(format("-n 1 env %s %s : -n 1 env %s %s", first, command, second, command)));
}

static double last_reading(const char *folder, const char *table) {
    return strtod(strrchr(read_file(format("%s/%s.csv", folder, table), NULL), ',') + 1, NULL);
}

/* The VTK files hold every bit of the particles. Readings are sums in no fixed order. */
static void must_be_the_same(const char *a, const char *b) {
    shell(0, format("diff -r -I '^# Machine: ' -x '*.csv' %s %s", a, b));
    if (access(format("%s/gauges.csv", a), F_OK) != 0)
        return;
    size_t rows = occurrences(read_file(format("%s/gauges.csv", a), NULL), "\n");
    assert_int_equal(occurrences(read_file(format("%s/gauges.csv", b), NULL), "\n"), rows);
    assert_near(last_reading(b, "gauges"), last_reading(a, "gauges"), 1e-5);
    assert_near(last_reading(b, "probes"), last_reading(a, "probes"), 0.1);
}

static void must_say_once(const char *output, const char *words) {
    must_contain(output, words);
    if (occurrences(output, "rigel-sph: ") != 1 || strstr(output, "rigel: "))
        fail_msg("there is more than one message:\n%s", output);
}

TEST(two_and_four_ranks_give_the_same_bits_as_one) {
    need_mpirun();
    const char *flood = FLOOD "--steps 400 --frames 2 --out";
    rigel_sph(0, format("%s 1", flood));
    for (int count = 2; count <= 4; count += 2) {
        /* With a block to a rank, any new cut moves particles between ranks. */
        const char *output = on_ranks(count, 0, format("--blocks %d %s %d", count, flood, count));
        must_contain(output, format("%d ranks with %d CPU workers", count, count));
        assert_int_equal(occurrences(output, "Setup: "), 1);
        assert_true(number_after(output, "cut anew ") > 0);
        must_be_the_same("1", count == 2 ? "2" : "4");
    }
}

TEST(unlike_ranks_with_simulated_devices_give_the_same_bits) {
    need_mpirun();
    rigel_sph(0, CUBE "--steps 25 --gauge 0.1,0.06 --probe 0.1,0.06,0.03 --frames 1 --out a");
    must_contain(
        on_unlike_ranks("RIGEL_NCPU=0 RIGEL_SIM=sm_90,sm_90", "RIGEL_SIM=sm_90", 0,
                        CUBE "--steps 25 --gauge 0.1,0.06 --probe 0.1,0.06,0.03 --frames 1 --out b "
                             "--blocks 9"),
        "2 ranks with 1 CPU worker", "3 devices in all; 9 blocks");
    must_be_the_same("a", "b");
}

TEST(the_block_count_comes_from_the_workers_of_all_ranks) {
    need_mpirun();
    must_contain(on_unlike_ranks("", "RIGEL_NCPU=2", 0, "--case column --dp 0.018 --steps 1"),
                 "2 ranks with 3 CPU workers", "in all; 9 blocks");
}

GPU_TEST(two_ranks_that_share_a_gpu_give_the_same_bits_as_one) {
    set_devices(1, "64M", ""); /* skips without a GPU */
    need_mpirun();
    set_environment("RIGEL_NCPU=0 RIGEL_NCUDA=1");
    const char *flow = "--case spheric2 --dp 0.04 --steps 900 --frames 2 --out";
    must_contain(rigel_sph(0, format("%s a", flow)), "cuda0");
    const char *output = on_ranks(2, 0, format("%s b", flow));
    must_contain(output, "2 ranks with 0 CPU workers", "2 devices in all; 4 blocks");
    assert_true(number_after(output, "cut anew ") > 0);
    must_be_the_same("a", "b");
}

/* The still tank is too small for a second block, so one rank has none. */
TEST(ranks_are_scored_once) {
    need_mpirun();
    const char *output = on_ranks(2, 0, "--case still --dp 0.05 --steps 7 --compare .");
    must_contain(output, "; 1 block\n", "Against hydrostatics");
    assert_int_equal(occurrences(output, "Aims: "), 1);
    assert_string_equal(listing("."), "session still-levels.svg still-pressures.svg ");
}

TEST(ranks_refuse_with_one_message) {
    need_mpirun();
    must_say_once(on_ranks(2, 2, "--dq 1"), "--dq");
    must_say_once(on_ranks(2, 2, "--compare nowhere"), "nowhere");
    must_say_once(on_ranks(2, 2, "--case spheric2 --dp 0.0002"), "on the node of rank 0");
    rigel_sph(0, PUDDLE "--steps 1 --frames 0 --gauge 0 --out a && cp -r a copy");
    must_say_once(on_ranks(2, 2, PUDDLE "--steps 2 --out a"), "--overwrite");
    shell(0, "diff -r a copy");
    must_contain(on_unlike_ranks("", "RIGEL_NCPU=many", 2, PUDDLE), "rank 1", "RIGEL_NCPU");
}

TEST(ranks_fail_with_one_message) {
    need_mpirun();
    must_say_once(on_ranks(2, 1, PUDDLE "--blocks 2 --cfl 5 --time 5"), "blew up in step");
    write_file("plain", "");
    must_say_once(on_ranks(2, 1, PUDDLE "--out plain/a"), "Not a directory");
}

/* MPI's own files must have room, so the limit comes once the run is under way. */
static const char *disturb_rank(int rank, const char *command, int status) {
    write_file("rank", "echo $$ >pid$OMPI_COMM_WORLD_RANK; exec \"$@\"");
    const char *ranks =
        format("-n 2 sh rank %s", program(PUDDLE "--blocks 2 --time 1e6 --gauge -0.8 --out a"));
    return shell(status, format("(%s) & while [ ! -e a/frame_0000.png ] && kill -0 $!; do "
                                "sleep 0.02; done; %s$(cat pid%d); wait $!",
                                mpirun(ranks), command, rank));
}

TEST(a_write_error_ends_all_ranks) {
    need_mpirun();
    must_say_once(disturb_rank(0, "prlimit --fsize=10 --pid=", 1),
                  "cannot write a/gauges.csv: File too large");
}

TEST(a_signal_to_one_rank_ends_all_with_valid_files) {
    need_mpirun();
    must_contain(disturb_rank(1, "kill -TERM ", 128 + SIGTERM), "Interrupted");
    must_contain(read_file("a/fluid.pvd", NULL), "fluid_0001.vtp", "</VTKFile>");
}

#ifdef HAVE_HDF5
TEST(a_run_that_four_ranks_began_goes_on_with_one_and_with_three) {
    need_mpirun();
    const char *flood = SANITIZED ? FLOOD "--steps 80 --frames 2" : FLOOD "--steps 300 --frames 2";
    rigel_sph(0, format("%s --out whole", flood));
    /* Stopping rank 0 with SIGTERM saves a checkpoint, at whatever step the run has come to. */
    write_file("rank", "echo $$ >pid$OMPI_COMM_WORLD_RANK; exec \"$@\"");
    const char *ranks =
        format("-n 4 sh rank %s", program(format("%s --blocks 4 --out 1 --resume", flood)));
    shell(0, format("(%s) & while [ ! -e 1/frame_0000.png ] && kill -0 $!; do sleep 0.005; done; "
                    "kill -TERM $(cat pid0); wait; cp -r 1 3",
                    mpirun(ranks)));
    must_contain(rigel_sph(0, format("%s --out 1 --resume", flood)), "Resumed at ");
    must_contain(on_ranks(3, 0, format("%s --blocks 5 --out 3 --resume", flood)), "Resumed at ");
    shell(0, "rm 1/checkpoint.h5 3/checkpoint.h5");
    must_be_the_same("whole", "1");
    must_be_the_same("whole", "3");
}
#endif

TEST(without_a_launcher_mpi_is_not_even_loaded) {
    enter_scratch();
    shell(0, format("LD_DEBUG=files %s >log 2>&1", program(PUDDLE "--steps 1")));
    shell(0, "grep -q 'file=librigel\\.' log && ! grep -E 'file=[^ ]*lib(rigel-)?mpi' log");
}
