/* E1: ranks on one node, thread levels and communicators. */
#include "launch.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

static int note_mask_cpu(const rigel_call *call) {
    return sched_getaffinity(0, sizeof(cpu_set_t), pointer_in(call));
}

/* Starts the ranks, and gives the CPUs that both ranks' workers may run on. */
static int overlap_with(const char *assignments, int *workers) {
    static const rigel_codelet note_mask = {.name = "note mask", .cpu = note_mask_cpu};
    cpu_set_t masks[2], own;
    set_environment(format("RIGEL_NCUDA=0 %s", assignments));
    must(rigel_mpi_init(NULL));
    *workers = rigel_worker_count();
    must(rigel_submit(&note_mask, .arg = POINTER(&own)));
    must(rigel_mpi_shutdown());
    MPI_Allgather(&own, sizeof own, MPI_BYTE, masks, sizeof own, MPI_BYTE, MPI_COMM_WORLD);
    CPU_AND(&own, &masks[0], &masks[1]);
    return CPU_COUNT(&own);
}

static void ranks_divide_the_cores(void) {
    rigel_machine_info machine;
    start("");
    int alone = rigel_worker_count(), workers;
    must(rigel_get_machine(&machine));
    must(rigel_shutdown());

    assert_int_equal(overlap_with("", &workers) == 0, machine.allowed_cores > 1);
    assert_in_range(workers, alone / 2 > 1 ? alone / 2 : 1, (alone + 1) / 2);
    assert_true(overlap_with(format("RIGEL_NCPU=%d", machine.allowed_cores), &workers) > 0);
    assert_int_equal(workers, machine.allowed_cores);

    start(""); /* and afterwards a process has them all again */
    assert_int_equal(rigel_worker_count(), alone);
    must(rigel_shutdown());
}

static void *wait_for_latch(void *latch) {
    await(((struct latch *)latch)->open);
    return NULL;
}

/* Only the main threads are bound apart, so the ranks still have the same cores. */
static void a_bound_main_thread_does_not_hide_the_others_cores(void) {
    cpu_set_t all, one;
    int cpu = -1, workers, expected;
    int overlap = overlap_with("", &expected);
    sched_getaffinity(0, sizeof all, &all);
    for (int passed = 0; passed <= me % CPU_COUNT(&all);)
        passed += CPU_ISSET(++cpu, &all) != 0;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    pthread_t unbound;
    struct latch latch = {0};
    pthread_create(&unbound, NULL, wait_for_latch, &latch);
    sched_setaffinity(0, sizeof one, &one);
    assert_int_equal(overlap_with("", &workers), overlap);
    assert_int_equal(workers, expected);
    sched_setaffinity(0, sizeof all, &all);
    latch.open = true;
    pthread_join(unbound, NULL);
}

static char made_up_proc[64]; /* a folder that stands for /proc/self, unless this is empty */

FILE *fopen(const char *path, const char *mode) {
    __typeof__(&fopen) real = __extension__(__typeof__(&fopen)) dlsym(RTLD_NEXT, "fopen");
    bool is_made_up = strcmp(path, "/proc/self/cgroup") == 0 ||
                      strncmp(path, "/proc/self/mount", strlen("/proc/self/mount")) == 0;
    char other[128];
    if (!is_made_up || !*made_up_proc)
        return real(path, mode);
    snprintf(other, sizeof other, "%s%s", made_up_proc, strrchr(path, '/'));
    return real(other, mode);
}

static void put(const char *folder, const char *name, const char *line) {
    mkdir(folder, 0700);
    FILE *file = fopen(format("%s/%s", folder, name), "we");
    assert_non_null(file);
    fprintf(file, "%s\n", line);
    fclose(file);
}

/* Each rank has a cgroup below the job's. `is_contained` shows it only that one, as the root. */
static double quota_with(const char *root, const char *job, const char *own, bool is_contained) {
    char group[128];
    snprintf(group, sizeof group, "%s/job/rank%d", root, me);
    if (me == 0)
        put(format("%s/job", root), "cpu.max", job);
    meet();
    put(group, "cpu.max", own);
    const char *top = is_contained ? group : root;
    put(group, "cgroup", is_contained ? "0::/" : format("0::/job/rank%d", me));
    put(group, "mounts", format("cgroup2 %s cgroup2 rw 0 0", top));
    put(group, "mountinfo", format("29 23 0:26 / %s rw - cgroup2 cgroup2 rw", top));
    strcpy(made_up_proc, group);
    rigel_machine_info machine;
    start_ranks("", USUAL);
    must(rigel_get_machine(&machine));
    must(rigel_mpi_shutdown());
    *made_up_proc = '\0';
    return machine.cpu_quota;
}

static void only_ranks_under_one_quota_divide_it(void) {
    char root[] = "/tmp/rigel-test-XXXXXX";
    int status;
    assert_true(me || mkdtemp(root));
    MPI_Bcast(root, sizeof root, MPI_CHAR, 0, MPI_COMM_WORLD);
    assert_true(quota_with(root, "max 100000", "400000 100000", false) == 4);
    assert_true(quota_with(root, "max 100000", "400000 100000", true) == 4);
    assert_true(quota_with(root, "600000 100000", "max 100000", false) == 3);
    assert_true(quota_with(root, "400000 100000", "200000 100000", false) == 2);
    assert_true(quota_with(root, "400000 100000", "400000 100000", false) == 2);
    if (me == 0)
        run_command(format("rm -r %s", root), &status);
}

static void a_communicator_has_its_own_ranks(void) {
    MPI_Comm reversed, alone;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -me, &reversed);
    MPI_Comm_split(MPI_COMM_WORLD, me, 0, &alone);
    uint32_t value = (uint32_t)me;
    start_ranks("", (rigel_mpi_config){.comm = &reversed});
    MPI_Comm_free(&reversed);
    assert_int_equal(rigel_mpi_rank(), 1 - me);
    assert_int_equal(common_value(owned_numbers("first", 0, &value, 1)), 1);
    must(rigel_mpi_shutdown());

    start(""); /* the program's own init nests with it */
    start_ranks("", (rigel_mpi_config){.comm = &alone});
    assert_int_equal(rigel_mpi_size(), 1);
    must(rigel_mpi_shutdown());
    must(rigel_shutdown());
    MPI_Comm_free(&alone);
}

static int refuse_copy(MPI_Comm comm, int key, void *state, void *value, void *copy, int *is_kept) {
    (void)comm, (void)key, (void)state, (void)value, (void)copy;
    *is_kept = 0;
    return MPI_ERR_OTHER;
}

static void a_communicators_attributes_and_hints_stay_its_own(void) {
    MPI_Comm comm;
    MPI_Info hints;
    int key;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "mpi_assert_no_any_source", "true");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, hints, &comm);
    MPI_Comm_create_keyval(refuse_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
    uint32_t value = 7;
    start_ranks("", (rigel_mpi_config){.comm = &comm});
    assert_int_equal(common_value(owned_numbers("sent", 1, &value, 1)), 7);
    must(rigel_mpi_shutdown());
    MPI_Comm_free(&comm);
    MPI_Comm_free_keyval(&key);
    MPI_Info_free(&hints);
}

static void a_null_or_an_intercommunicator_is_refused(void) {
    MPI_Comm comms[2] = {MPI_COMM_NULL};
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - me, 0, &comms[1]);
    for (int i = 0; i < 2; i++) {
        const char *words = i ? "intercommunicator" : "MPI_COMM_NULL";
        must_fail(rigel_mpi_init(&(rigel_mpi_config){.comm = &comms[i]}), RIGEL_EINVAL, words);
        must_fail(rigel_mpi_share_node(comms[i]), RIGEL_EINVAL, words);
    }
    MPI_Comm_free(&comms[1]);
}

/* C1 */
static void shutdown_can_be_repeated_after_a_release(void) {
    uint32_t value = 1;
    start_ranks("", USUAL);
    rigel_handle held = owned_numbers("held", 0, &value, 1);
    must(rigel_mpi_acquire(held, RIGEL_READ, NULL));
    if (me == 1)
        must_fail(rigel_mpi_shutdown(), RIGEL_EDEADLOCK, "\"held\"");
    must(rigel_release(held));
    must(rigel_mpi_shutdown());
    must_fail(rigel_mpi_shutdown(), RIGEL_ESTATE, "rigel_mpi_init first");
}

MPI_TEST(ranks_on_one_node, UNLESS_RACE_CHECKED(2)) {
    ranks_divide_the_cores();
    a_bound_main_thread_does_not_hide_the_others_cores();
    only_ranks_under_one_quota_divide_it();
    a_communicator_has_its_own_ranks();
    a_communicators_attributes_and_hints_stay_its_own();
    a_null_or_an_intercommunicator_is_refused();
    shutdown_can_be_repeated_after_a_release();
}

static bool begin_at_level(int count, int level) {
    int status = 0;
    const char *output = is_launched() ? NULL : launch(count, &status);
    must_succeed(output, status);
    if (!output)
        begin_mpi(level);
    return !output;
}

static bool has_own_gpus;

/* Stands for a cgroup that lets each rank open two GPUs of the four. */
int access(const char *path, int mode) {
    if (!has_own_gpus || strncmp(path, "/dev/nvidia", strlen("/dev/nvidia")) != 0)
        return faccessat(AT_FDCWD, path, mode, 0);
    return strtol(path + strlen("/dev/nvidia"), NULL, 10) / 2 == me ? 0 : -1;
}

/* The loader must find the mock, since the CUDA runtime of this program opens a driver before main.
 */
TEST(only_ranks_that_can_open_the_same_mock_gpus_divide_them) {
#ifndef HAVE_CUDA
    skip_test("needs a build with CUDA");
#endif
    const char *path = getenv("LD_LIBRARY_PATH");
    setenv("LD_LIBRARY_PATH",
           format("%s%s%s", built("tests/drivers/cuda"), path ? ":" : "", path ? path : ""), 1);
    setenv("OMPI_MCA_opal_cuda_support", "0", 1);
    if (!begin_at_level(2, MPI_THREAD_MULTIPLE))
        return;
    for (int gpus = 1; gpus <= 2; gpus++) {
        has_own_gpus = gpus == 2;
        set_environment("RIGEL_NCPU=1 MOCK_CUDA_DEVICES=2");
        must(rigel_mpi_init(NULL));
        assert_int_equal(rigel_device_count(), gpus);
        must(rigel_mpi_shutdown());
    }
    end_mpi();
}

TEST(serialized_threads_are_enough_between_waits) {
    if (!begin_at_level(2, MPI_THREAD_SERIALIZED))
        return;
    uint32_t values[2000] = {0};
    start_ranks("", USUAL);
    rigel_handle handle = owned_numbers("passed", 0, values, COUNT(values));
    for (uint32_t round = 1; round <= 20; round++) {
        must(rigel_mpi_submit_on(round % 2, &add, .data = {RIGEL_RW(handle)}, .arg = NUMBER(1)));
        uint32_t own = common_value(handle), sum;
        must(rigel_mpi_wait_all());
        MPI_Allreduce(&own, &sum, 1, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD);
        assert_int_equal(sum, 2 * round);
    }
    must(rigel_mpi_shutdown());
    end_mpi();
}

TEST(a_lower_thread_level_is_refused) {
    if (!begin_at_level(1, MPI_THREAD_FUNNELED))
        return;
    must_fail(rigel_mpi_init(NULL), RIGEL_ESTATE, "MPI_Init_thread", "MPI_THREAD_MULTIPLE");
    end_mpi();
    must_fail(rigel_mpi_init(NULL), RIGEL_ESTATE, "MPI is finalised");
}
