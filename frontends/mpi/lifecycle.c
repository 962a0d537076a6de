/* rigel_mpi_init and rigel_mpi_shutdown, which open and close all the other modules.
 *
 * They run on one thread of the program, which also owns `state`. Init fails on all ranks or on
 * none. A rank that exits or finalises MPI without shutdown aborts the job, because the others
 * would wait for it for ever. */
#include "collectives.h"
#include "data.h"
#include "divergence.h"
#include "exchange.h"
#include "progress.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    USUAL_HISTORY = 32768,
    LONGEST_HISTORY = 1 << 24
};

static struct {
    bool has_initialised_mpi;
    bool owes_shutdown; /* from init until rigel_shutdown has succeeded */
    bool is_watching;
    pid_t process;
} state;

/* ---- Leaving without shutdown ---------------------------------------------------------------- */

static void check_exit(int exit_status, void *unused) {
    (void)unused;
    if (world.is_up && getpid() == state.process)
        abort_job("exits without rigel_mpi_shutdown",
                  exit_status & 255 ? exit_status : EXIT_FAILURE);
}

/* The destructor of an attribute of MPI_COMM_SELF. MPI_Finalize runs it before anything else. */
static int check_finalize(MPI_Comm comm, int key, void *value, void *unused) {
    (void)comm, (void)key, (void)value, (void)unused;
    if (world.is_up)
        abort_job("calls MPI_Finalize before rigel_mpi_shutdown", EXIT_FAILURE);
    return MPI_SUCCESS;
}

static void watch_for_leaving(void) {
    state.process = getpid();
    if (state.is_watching)
        return;
    state.is_watching = true;
    int key;
    REQUIRE(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, check_finalize, &key, NULL));
    REQUIRE(MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL));
    MPI_Comm_free_keyval(&key);
    on_exit(check_exit, NULL);
}

/* ---- Init ------------------------------------------------------------------------------------ */

static rigel_status start_mpi(int *level, struct site site) {
    int has_begun, has_ended;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    if (has_ended)
        return refuse(RIGEL_ESTATE, site,
                      "MPI is finalised; to start Rigel more than once, initialise MPI yourself");
    if (has_begun)
        MPI_Query_thread(level);
    else if (MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, level) != MPI_SUCCESS)
        return refuse(RIGEL_ESYSTEM, site, "MPI_Init_thread failed");
    state.has_initialised_mpi |= !has_begun;
    return RIGEL_OK;
}

static rigel_status check_config(const rigel_mpi_config *config, int level, MPI_Comm comm,
                                 struct site site) {
    int prunes = config->prunes, pruning_ranks;
    REQUIRE(MPI_Allreduce(&prunes, &pruning_ranks, 1, MPI_INT, MPI_SUM, comm));
    if (pruning_ranks != 0 && pruning_ranks != world.size)
        return refuse(RIGEL_EINVAL, site, "`prunes` is set on %d of the %d ranks", pruning_ranks,
                      world.size);
    if (config->history > LONGEST_HISTORY)
        return refuse(RIGEL_EINVAL, site, "`history` is %zu and the limit is %d", config->history,
                      LONGEST_HISTORY);
    if (level < MPI_THREAD_SERIALIZED && !config->ignores_thread_level)
        return refuse(
            RIGEL_ESTATE, site,
            "Rigel calls MPI from a thread of its own; initialise MPI with MPI_Init_thread "
            "and MPI_THREAD_MULTIPLE, or at least MPI_THREAD_SERIALIZED");
    return RIGEL_OK;
}

/* Gives all ranks a failure if any has one. */
static rigel_status share_failure(rigel_status status, MPI_Comm comm, struct site site) {
    struct failure failure = {0};
    int own = status ? world.rank : world.size, lowest;
    REQUIRE(MPI_Allreduce(&own, &lowest, 1, MPI_INT, MPI_MIN, comm));
    if (lowest == world.size)
        return RIGEL_OK;
    failure_keep(&failure, status);
    REQUIRE(MPI_Bcast(&failure, sizeof failure, MPI_BYTE, lowest, comm));
    return status
               ? status
               : refuse(failure.status, site, "rank %d failed: %s", lowest, failure.message.chars);
}

static void stop_sharing(void) {
    tolerate(rigel_share_machine((rigel_turn){0}, (rigel_turn){0}, (rigel_turn){0}));
}

static rigel_status start_runtime(const rigel_mpi_config *config, size_t runtime_size, int level,
                                  MPI_Comm comm, struct site site) {
    tolerate(rigel_mpi_share_node(comm)); /* it fails if the program has called rigel_init */
    rigel_status own = check_config(config, level, comm, site);
    if (!own)
        own = rigel_init_at(config->runtime, runtime_size, site.file, site.line);
    struct failure failure = {0};
    failure_keep(&failure, share_failure(own, comm, site));
    if (!failure.status)
        return RIGEL_OK;
    if (!own)
        tolerate(rigel_shutdown_at(site.file, site.line));
    stop_sharing();
    return failure_restore(&failure);
}

rigel_status rigel_mpi_init_at(const rigel_mpi_config *given, size_t config_size,
                               size_t runtime_size, const char *file, int line) {
    struct site site = {"rigel_mpi_init", file, line};
    if (state.owes_shutdown)
        return refuse(RIGEL_ESTATE, site, "it has been called already, and does not nest");
    rigel_mpi_config config = {0};
    rigel_status status =
        given ? read_sized(&config, sizeof config, given, config_size, site) : RIGEL_OK;
    int level = MPI_THREAD_SINGLE;
    if (status || (status = start_mpi(&level, site)))
        return status;
    MPI_Comm comm = config.comm ? *config.comm : MPI_COMM_WORLD;
    if ((status = check_communicator(comm, site)))
        return status;
    MPI_Comm_rank(comm, &world.rank);
    MPI_Comm_size(comm, &world.size);
    if ((status = start_runtime(&config, runtime_size, level, comm, site)))
        return status;

    world.prunes = config.prunes;
    world.shares_mpi = level == MPI_THREAD_MULTIPLE;
    history_open(config.history ? config.history : USUAL_HISTORY);
    wire_open(comm);
    exchange_open();
    divergence_open();
    watch_for_leaving();
    progress_start();
    rigel_set_reporter(transfers_describe);
    state.owes_shutdown = true;
    world.is_up = true;
    return RIGEL_OK;
}

int rigel_mpi_rank(void) {
    return world.is_up ? world.rank : RIGEL_MPI_NO_RANK;
}

int rigel_mpi_size(void) {
    return world.is_up ? world.size : 0;
}

/* ---- Shutdown -------------------------------------------------------------------------------- */

static void stop_messages(void) {
    world.is_up = false;
    progress_stop();
    rigel_set_reporter(NULL);
    wire_close();
    history_close();
    data_close();
}

rigel_status rigel_mpi_shutdown_at(const char *file, int line) {
    struct site site = {"rigel_mpi_shutdown", file, line};
    struct failure first = {0};
    if (!state.owes_shutdown)
        return check_up(site);
    if (world.is_up) {
        bool is_over;
        rigel_status status = collective_wait(site, true, &is_over);
        if (!is_over)
            return status;
        failure_keep(&first, status);
        stop_messages();
        failure_keep(&first, transfers_collect_failure());
        if (first.status && !divergence_diagnosis())
            log_error(first.message.chars); /* rigel_shutdown prints its failures too */
    }
    rigel_status status = CALL_AS(site, rigel_shutdown_at(file, line));
    if (status == RIGEL_EDEADLOCK)
        return status;
    failure_keep(&first, status);
    state.owes_shutdown = false;
    stop_sharing();
    if (state.has_initialised_mpi)
        MPI_Finalize();
    return failure_restore(&first);
}
