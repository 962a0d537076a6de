#include "launch.h"

#include "sanitizers.h"

#include <unistd.h>

int me, ranks;

bool is_launched(void) {
    return getenv("TEST_IS_A_RANK") != NULL;
}

#ifdef MPICH
const char *run_ranks(int count, const char *command, int *exit_status) {
    if (!strstr(run_command("mpirun --version", exit_status), "HYDRA"))
        skip_test("needs MPICH's mpirun");
    setenv("UCX_TLS", "self,sm", 1); /* shared memory, and no look at any network */
    return run_command(format("mpirun -launcher fork -n %d %s", count, command), exit_status);
}
#else
const char *run_ranks(int count, const char *command, int *exit_status) {
    if (!strstr(run_command("mpirun --version", exit_status), "Open MPI"))
        skip_test("needs Open MPI's mpirun");
    static const char *const variables[][2] = {
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
        {"OMPI_MCA_pml", "ob1"}, /* shared memory, and no look at any network */
        {"OMPI_MCA_btl", "self,vader"},
        {"OMPI_MCA_osc", "sm"},
        {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"}, /* containers often forbid it */
        {"OMPI_MCA_mpi_yield_when_idle", "1"},
        {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
        {"OMPI_MCA_plm_rsh_agent", "false"}, /* it wants one even for local ranks */
        {"OPENBLAS_NUM_THREADS", "1"}};
    for (size_t i = 0; i < COUNT(variables); i++)
        setenv(variables[i][0], variables[i][1], 1);
    /* Two mpiruns that start together race to make the same session folder. */
    return run_command(
        format("folder=$(mktemp -d); TMPDIR=$folder mpirun --oversubscribe --bind-to "
               "none -n %d %s; status=$?; rm -r $folder; exit $status",
               count, command),
        exit_status);
}
#endif

const char *launch(int count, int *exit_status) {
    return run_ranks(count, format("env TEST_IS_A_RANK=1 %s", wrapped(this_test())), exit_status);
}

void must_succeed(const char *output, int exit_status) {
    if (exit_status == 0)
        return;
    puts(output); /* cmocka would cut it short */
    fail_msg("mpirun gave %d", exit_status);
}

void begin_mpi(int level) {
    int provided;
    __lsan_disable();
    MPI_Init_thread(NULL, NULL, level, &provided);
    __lsan_enable();
    assert_int_equal(provided, level);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

void end_mpi(void) {
    __lsan_do_leak_check(); /* now and not at exit, while MPI's plug-ins still have names */
    MPI_Finalize();
}

void run_as_ranks(int count, void (*body)(void)) {
    if (is_launched()) {
        begin_mpi(MPI_THREAD_MULTIPLE);
        body();
        end_mpi();
        return;
    }
    if (count == 0)
        skip_test("too slow under a sanitizer");
    if (on_real_gpu)
        set_devices(1, "64M", ""); /* skips without one */
    int status;
    const char *output = launch(count, &status);
    must_succeed(output, status);
    assert_int_equal(occurrences(output, "[       OK ]"), count);
}

void start_ranks(const char *assignments, rigel_mpi_config config) {
    set_environment(format("%s RIGEL_NCPU=1 %s", on_real_gpu ? "" : "RIGEL_NCUDA=0", assignments));
    must(rigel_mpi_init(&config));
}

rigel_handle owned_numbers(const char *name, int owner, uint32_t *values, size_t count) {
    rigel_handle handle = numbers(name, owner == rigel_mpi_rank() ? values : NULL, count);
    must(rigel_mpi_set_owner(handle, owner));
    return handle;
}

uint32_t common_value(rigel_handle handle) {
    must(rigel_mpi_fetch(handle, RIGEL_MPI_EVERY_RANK));
    return value_of(handle);
}

void set_all(const rigel_buffer *buffer, uint32_t value) {
    for (size_t i = 0; i < length_of(buffer); i++)
        *element_of(buffer, i) = value;
}

rigel_status write_here(rigel_handle handle, rigel_mode mode, uint32_t value) {
    rigel_buffer buffer;
    rigel_status status = rigel_acquire(handle, mode, &buffer);
    if (status)
        return status;
    set_all(&buffer, value);
    return rigel_release(handle);
}

rigel_mpi_traffic traffic(void) {
    rigel_mpi_traffic now;
    must(rigel_mpi_get_traffic(&now));
    return now;
}

void meet(void) {
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int is_over = 0; MPI_Test(&request, &is_over, MPI_STATUS_IGNORE), !is_over;)
        usleep(100);
}
