/* Launches the programs of this folder: see program.h. */
#include "frontends/mpi/launch.h"
#include "support/shell.h"

#include <sys/stat.h>
#include <unistd.h>

#define ON_RIGEL "tests/frontends/starpu_mpi/on_rigel"
#define ON_STARPU "tests/frontends/starpu_mpi/on_starpu"
#define ON_CPUS "STARPU_NCPU=1 RIGEL_NCUDA=0"
#define ON_DEVICES "STARPU_NCPU=0 RIGEL_NCUDA=0 RIGEL_SIM=sm_90:64M"
/* Open MPI's own leaks can be told from others only before the program finalises it. */
#define ANY_START (SANITIZED ? "serialized" : "conf")

struct launch {
    int ranks;
    const char *start, *program;
};

/* Gives what mpirun printed, and leaves what the ranks showed in `shown`. Free both. */
static char *run(struct launch launch, const char *variables, const char *executable, char **shown,
                 int *status) {
#ifdef __SANITIZE_THREAD__
    skip_test("Open MPI is not built for TSan");
#endif
    const char *folder = enter_scratch_folder();
    char *output = strdup(run_ranks(launch.ranks,
                                    format("env STARPU_COMM_STATS=1 %s %s %s %s %s", variables,
                                           wrapped(built(executable)), launch.start, folder,
                                           launch.program ? launch.program : ""),
                                    status));
    *shown = strdup(succeed("grep -s '' [0-9] /dev/null; rm -f [0-9]"));
    return output;
}

static char *results_of(struct launch launch, const char *variables, const char *executable) {
    char *shown;
    int status;
    char *output = run(launch, variables, executable, &shown, &status);
    if (status != 0 || strstr(output, "rigel: ")) {
        printf("%s%s", shown, output);
        fail_msg("%s %s gave %d", variables, executable, status);
    }
    assert_int_equal(occurrences(shown, "shutdown: has_ended"), launch.ranks);
    free(output);
    return shown;
}

static void compare(struct launch launch, const char *variables, const char *executable) {
    char *theirs = results_of(launch, variables, executable);
    char *ours = results_of(launch, ON_CPUS, ON_RIGEL);
    assert_string_equal(ours, theirs);
    free(ours);
    free(theirs);
}

static void compare_with_devices(int count, const char *start) {
    if (SANITIZED && count != 2)
        skip_test("two ranks are enough under a sanitizer");
    compare((struct launch){count, start, NULL}, ON_DEVICES, ON_RIGEL);
}

/* StarPU measures the machine into files of its home, and ranks that share one race for them. */
static void compare_with_starpu(int count, const char *start) {
    if (!HAVE_REFERENCE_STARPU_MPI)
        skip_test("needs StarPU-MPI 1.3 (libstarpu-dev), and a build without a sanitizer");
    compare((struct launch){count, start, NULL},
            "STARPU_SILENT=1 STARPU_NCPU=1 STARPU_NCUDA=0 STARPU_NOPENCL=0 STARPU_WORKERS_NOBIND=1 "
            "STARPU_MPI_NOBIND=1 sh -c 'STARPU_HOME=$PWD/home$$ exec \"$@\"' sh",
            ON_STARPU);
}

TEST(one_rank_on_devices) {
    compare_with_devices(1, "late");
}

TEST(two_ranks_on_devices) {
    compare_with_devices(2, "serialized");
}

TEST(four_ranks_on_devices) {
    compare_with_devices(4, "conf");
}

TEST(one_rank_like_starpu) {
    compare_with_starpu(1, "conf");
}

TEST(two_ranks_like_starpu) {
    compare_with_starpu(2, "serialized");
}

TEST(four_ranks_like_starpu) {
    compare_with_starpu(4, "late");
}

TEST(a_thread_inserts_during_barriers) {
    free(results_of((struct launch){2, ANY_START, "a_thread_inserts_during_barriers"}, ON_CPUS,
                    ON_RIGEL));
}

GPU_TEST(two_ranks_share_a_card) {
    set_devices(1, "64M", ""); /* skips without a GPU */
    set_environment("");
    compare((struct launch){2, ANY_START, "a_block_hops_between_workers"},
            "STARPU_NCPU=0 STARPU_NCUDA=1", ON_RIGEL);
}

/* ---- Mistakes -------------------------------------------------------------------------------- */

static const char *report_of(const char *program) {
    static char *output;
    char *shown;
    int status;
    if (SANITIZED && strncmp(program, "nobody", strlen("nobody")) != 0)
        skip_test("the unmatched messages are enough under a sanitizer");
    output = run((struct launch){2, "conf", program}, ON_CPUS, ON_RIGEL, &shown, &status);
    free(shown);
    if (status == 0)
        fail_msg("the job succeeded:\n%s", output);
    return output;
}

#define REPORTS(program, ...)                           \
    TEST(reported_if_##program) {                       \
        must_contain(report_of(#program), __VA_ARGS__); \
    }

REPORTS(one_rank_skips_an_insert, "rank 1 has come to a barrier", "from rank 1 with tag 2",
        "mistakes.c:9")
REPORTS(the_tags_differ, "rank 1 has come to a barrier", "from rank 1 with tag 20", "mistakes.c:16")
REPORTS(a_handle_has_no_owner, "starpu_mpi_task_insert at mistakes.c:20",
        "starpu_mpi_data_register")
REPORTS(the_rank_does_not_exist, "starpu_mpi_isend_detached at mistakes.c:24", "no rank 2")
REPORTS(the_sizes_differ, "starpu_mpi_recv at mistakes.c:", "has 8 bytes, and the handle 4")
REPORTS(the_owner_has_no_value, "starpu_mpi_get_data_on_node at mistakes.c:", "has no value")
REPORTS(nobody_receives, "never received the message with tag 77")
REPORTS(nobody_sends, "rank 0 has come to shutdown", "from rank 0 with tag 78", "mistakes.c:")
REPORTS(nobody_takes_a_synchronous_send, "rank 1 has come to shutdown", "to rank 1 with tag 79")
REPORTS(no_worker_can_run_the_task, "starpu_data_unregister", "on rank 1", "no worker can run")
REPORTS(the_owner_writes_with_no_flush, "rank 0: a send (#1)", "starpu_mpi_cache_flush")
REPORTS(the_owner_reads_an_unmerged_sum, "starpu_data_acquire", "call starpu_mpi_redux_data")
REPORTS(an_unmerged_sum_is_unregistered, "tag 1 lacks", "call starpu_mpi_redux_data")
REPORTS(a_whole_lacks_a_piece, "rank 0 owns", "lacks a part")
REPORTS(the_callback_of_a_message_inserts_during_a_barrier,
        "starpu_mpi_task_insert at program.c:", "another thread is in starpu_mpi_barrier")

/* ---- The install ----------------------------------------------------------------------------- */

TEST(pkg_config_switches_an_mpi_project_over) {
    const char *library = install_in_scratch_folder(), *root = enter_scratch_folder();
    assert_null(strstr(succeed(format("readelf -d %s/librigel-starpu.so", library)), "libmpi"));

    setenv("PKG_CONFIG_PATH", format("%s/pkgconfig", library), 1);
    assert_null(strstr(succeed("pkg-config --libs starpumpi-1.3 || true"), "rigel"));
    assert_null(strstr(succeed("pkg-config --cflags --libs rigel-starpumpi-cpu"), "CUDA"));
    must_contain(succeed("pkg-config --libs rigel-starpumpi"), "-lrigel-starpumpi", "-lrigel ");

    setenv("PKG_CONFIG_PATH", format("%s/rigel-starpu", library), 1);
    assert_string_equal(
        succeed("pkg-config --modversion starpumpi-1.2 starpumpi-1.3 starpumpi-1.4"),
        "1.4.0\n1.4.0\n1.4.0\n");
    succeed(format("sed -i 's|^prefix=|&%s|' %s/rigel-starpu/*.pc", root, library));
    succeed(format(
        "cc -Wall -Werror %s/tests/frontends/starpu_mpi/program.c -o %s/program $(pkg-config "
        "--cflags --libs starpumpi-1.3)",
        SOURCE_FOLDER, root));
    must_contain(succeed(format("readelf -d %s/program", root)), "librigel-starpumpi.so");
}
