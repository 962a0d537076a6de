/* --checkpoint-every and --resume. Wherever a run is stopped, the result must be the same. */
#include "program.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef HAVE_HDF5
/* Its frames are low, and so quick to draw. */
#define FLOOD                                                                         \
    "--tank 0,0:2,0.16 --water 0,0:0.16,0.12 --dp 0.02 --gauge 0.1 --probe 0.2,0.02 " \
    "--blocks 3 "

static void begin(void) {
    enter_scratch();
    set_environment("RIGEL_NCPU=1 RIGEL_NCUDA=0");
}

static off_t size_of(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 ? facts.st_size : 0;
}

static void must_have_the_same_results(void) {
    shell(0, "diff -r -I '^# Machine: ' -x checkpoint.h5 whole stopped");
}

/* Sends the signal once the table has that many bytes and, if it `aims`, a checkpoint is being
 * written. Says whether the run was still going. */
static bool stop_run(const char *arguments, int number, off_t table_bytes, bool aims) {
    pid_t child = start_rigel_sph(arguments, creat("log", 0600));
    int status;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (size_of("stopped/gauges.csv") >= table_bytes &&
            (!aims || access("stopped/checkpoint.h5.partial", F_OK) == 0)) {
            kill(child, number);
            assert_int_equal(waitpid(child, &status, 0), child);
            break;
        }
        usleep(200);
    }
    if (status != 0 && !(WIFSIGNALED(status) && WTERMSIG(status) == number))
        fail_msg("the run failed:\n%s", read_file("log", NULL));
    return status != 0;
}

TEST(a_run_that_is_killed_again_and_again_ends_with_the_same_bits) {
    begin();
    const char *run = SANITIZED ? FLOOD "--time 0.02 --frames 0" : FLOOD "--time 0.15 --frames 3";
    rigel_sph(0, format("%s --out whole", run));
    uint64_t seed = 21;
    off_t length = size_of("whole/gauges.csv"), kills = SANITIZED ? 3 : 12;
    for (off_t i = 0; i < kills; i++) {
        off_t target = (i * length + (off_t)random_below(&seed, (size_t)length)) / kills;
        stop_run(format("%s --out stopped --checkpoint-every 0 --resume", run), SIGKILL, target,
                 i % 2);
    }
    rigel_sph(0, format("%s --out stopped --resume", run));
    must_have_the_same_results();
}

TEST(sigterm_saves_first_and_other_workers_go_on) {
    begin();
    const char *endless = PUDDLE "--time 1e6 --frames 2 --gauge -0.8 --out stopped";
    assert_true(stop_run(format("%s --checkpoint-every 1e6", endless), SIGTERM, 100, false));
    must_contain(read_file("log", NULL), "Interrupted", "--resume", "stopped/checkpoint.h5");
    double steps = number_after(read_file("log", NULL), " s in ");
    set_environment("RIGEL_NCPU=0 RIGEL_NCUDA=0 RIGEL_SIM=sm_90,sm_90");
    assert_true(stop_run(format("%s --resume --blocks 3", endless), SIGTERM,
                         size_of("stopped/gauges.csv") + 1, false));
    assert_near(number_after(read_file("log", NULL), " s, after "), steps, 0);

    steps = number_after(read_file("log", NULL), " s in ");
    rigel_sph(0, format(PUDDLE "--steps %.0f --frames 2 --gauge -0.8 --out whole", steps));
    shell(0, "cmp whole/fluid_0001.vtp stopped/fluid_0001.vtp");
    assert_string_equal(shell(0, "wc -l <stopped/gauges.csv"),
                        format("%.0f\n", 2 + floor(steps / 5)));
}

TEST(a_checkpoint_that_does_not_fit_fails_the_run_and_leaves_nothing) {
    begin();
    const char *run = PUDDLE "--steps 45 --frames 0 --gauge -0.8 --out";
    rigel_sph(0, format("%s whole", run));
    const char *output = shell(1, format("prlimit --fsize=8000 %s %s stopped --checkpoint-every 0",
                                         built("tools/rigel-sph"), run));
    must_contain(output, "rigel-sph: cannot save \"stopped/checkpoint.h5\": File too large");
    assert_int_equal(occurrences(output, "cannot save"), 1);
    assert_string_equal(listing("stopped"), "gauges.csv settings.txt ");
    must_contain(rigel_sph(2, format("%s stopped --resume --cfl 0.1", run)), "settings.txt",
                 "with --cfl 0.2, and this one has --cfl 0.1");
    shell(0, "sed -i 's/$/ \\r/' stopped/settings.txt"); /* as an editor might leave it */
    must_contain(rigel_sph(0, format("%s stopped --resume", run)), "starts from the beginning");
    must_have_the_same_results();
}

TEST(a_resumed_run_has_the_same_scores) {
    begin();
    const char *run = "--case still --dp 0.1 --time 0.1 --frames 0 --compare . --out";
    rigel_sph(0, format("%s whole | grep -E 'met|missed|short' >scores", run));
    stop_run(format("%s stopped --resume", run), SIGTERM, 100, false);
    must_contain(rigel_sph(2, "--case still --dp 0.1 --time 0.1 --frames 0 --out stopped --resume"),
                 "a run with --compare");
    rigel_sph(0, format("%s stopped --resume | grep -E 'met|missed|short' | cmp - scores", run));
    must_have_the_same_results();
}

TEST(a_resume_that_cannot_give_the_same_run_is_refused_and_changes_nothing) {
    begin();
    const char *run = PUDDLE "--frames 0 --gauge -0.8 --out a";
    rigel_sph(0, format("%s --steps 6 --checkpoint-every 9 && cp -r a copy", run));
    const char *cases[][2] = {
        {"--steps 7 --resume", "a/checkpoint.h5 is from a run with --steps 6, and this one has"},
        {"--steps 6 --resume --walls dynamic", "--walls adami, and this one has --walls dynamic"},
        {"--steps 6 --resume --gauge 1", "a run without --gauge 1\n"},
        {"--steps 6 --checkpoint-every 9", "--overwrite"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        must_contain(rigel_sph(2, format("%s %s", run, cases[i][0])), cases[i][1]);
    must_contain(rigel_sph(2, PUDDLE "--frames 0 --out a --steps 6 --resume"),
                 "a run with --gauge -0.8\n");
    shell(0, "diff -r a copy && truncate -s -1 a/gauges.csv");
    must_contain(rigel_sph(2, format("%s --steps 6 --resume", run)), "a/gauges.csv", "lost rows");
    shell(0, "truncate -s -1 a/checkpoint.h5");
    must_contain(rigel_sph(2, format("%s --steps 6 --resume", run)), "checkpoint.h5", "truncated");
    rigel_sph(0, format("%s --steps 6 --overwrite", run));
    must_contain(rigel_sph(2, format("%s --steps 6 --resume", run)), "left no checkpoint.h5");
}

TEST(the_options_for_checkpoints_are_checked) {
    assert_true(parse("--out a --checkpoint-every 1.5 --resume"));
    assert_true(options.checkpoint_every == 1.5 && options.resume);
    const char *cases[][2] = {{"--resume", "needs --out"},
                              {"--checkpoint-every 1", "needs --out"},
                              {"--out a --checkpoint-every -1", "must be from 0"},
                              {"--out a --resume --overwrite", "conflicts"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_false(parse(cases[i][0]));
        must_contain(rigel_error_message(), cases[i][1]);
    }
}
#else
TEST(without_hdf5_the_options_for_checkpoints_are_refused) {
    enter_scratch();
    must_contain(rigel_sph(2, "--out a --resume"), "--resume needs HDF5");
    must_contain(rigel_sph(2, "--out a --checkpoint-every 1"), "built without it");
}
#endif
