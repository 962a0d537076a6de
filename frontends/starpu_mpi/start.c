/* Init, shutdown, the barrier, and the wait for all tasks and messages.
 *
 * They run on the program's threads; init and shutdown on one alone. Init fails on all ranks or on
 * none, and shutdown stops MPI and StarPU only if init started them. */
#include "messages.h"
#include "reduction.h"

static struct { bool mpi, starpu; } started;

/* ---- Starting -------------------------------------------------------------------------------- */

static int start_mpi(call_site site, int *argc, char ***argv, bool initializes, MPI_Comm comm) {
    int has_begun, has_ended, level;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    if (job.is_up)
        die(site, "StarPU-MPI is running already");
    if (has_ended)
        die(site, "MPI is finalised; to start more than once, initialise MPI yourself");
    if (!has_begun && !initializes)
        die(site, "MPI is not initialised, and initialize_mpi is 0");
    if (comm == MPI_COMM_NULL)
        die(site, "the communicator is MPI_COMM_NULL");
    if (has_begun)
        MPI_Query_thread(&level);
    else if (MPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &level) != MPI_SUCCESS)
        die(site, "MPI_Init_thread failed");
    started.mpi |= !has_begun;
    return level;
}

/* If starpu_init fails on one rank, this fails on all. A rank that returned alone would leave the
 * others waiting for it. */
static int start_starpu(call_site site, MPI_Comm comm, struct starpu_conf *conf) {
    tolerate(rigel_mpi_share_node(comm)); /* it fails if the program has called starpu_init */
    int own = starpu_init_at(site, conf), worst;
    if (MPI_Allreduce(&own, &worst, 1, MPI_INT, MPI_MIN, comm) != MPI_SUCCESS)
        die(site, "MPI_Allreduce failed on the communicator");
    if (worst && !own) {
        warn(site, "starpu_init failed on another rank");
        starpu_shutdown_at(site);
    }
    started.starpu = !worst;
    return own ? own : worst;
}

static void start_messages(call_site site, MPI_Comm comm, int level) {
    if (!starpu_is_initialized())
        die(site, "call starpu_init first, or use starpu_mpi_init_conf");
    rigel_mpi_config config = {.comm = &comm, .prunes = true, .ignores_thread_level = true};
    REQUIRE(site, rigel_mpi_init_at, &config, sizeof config, sizeof(rigel_config));
    job.comm = comm;
    job.me = rigel_mpi_rank();
    job.size = rigel_mpi_size();
    job.shares_mpi = level == MPI_THREAD_MULTIPLE;
    job.keeps_copies = starpu_getenv_number("STARPU_MPI_CACHE") != 0;
    job.coop_sends = starpu_getenv_number("STARPU_MPI_COOP_SENDS") != 0;
    job.counts_bytes = starpu_getenv_number("STARPU_MPI_STATS") > 0 ||
                       starpu_getenv_number("STARPU_COMM_STATS") > 0;
    job.bytes_sent = allocate((size_t)job.size, sizeof *job.bytes_sent);
    groups_open();
    if (level < MPI_THREAD_SERIALIZED && job.me == 0 && starpu_getenv_number("STARPU_SILENT") <= 0)
        warn(site, "a thread of Rigel's calls MPI, which was initialised below "
                   "MPI_THREAD_SERIALIZED; going on");
    job.is_up = true;
}

int starpu_mpi_init_conf_at(call_site site, int *argc, char ***argv, int initialize_mpi,
                            MPI_Comm comm, struct starpu_conf *conf) {
    int level = start_mpi(site, argc, argv, initialize_mpi, comm);
    int error = start_starpu(site, comm, conf);
    if (!error)
        start_messages(site, comm, level);
    return error;
}

int starpu_mpi_init_comm_at(call_site site, int *argc, char ***argv, int initialize_mpi,
                            MPI_Comm comm) {
    start_messages(site, comm, start_mpi(site, argc, argv, initialize_mpi, comm));
    return 0;
}

int starpu_mpi_init_at(call_site site, int *argc, char ***argv, int initialize_mpi) {
    return starpu_mpi_init_comm_at(site, argc, argv, initialize_mpi, MPI_COMM_WORLD);
}

int starpu_mpi_initialize_at(call_site site) {
    return starpu_mpi_init_at(site, NULL, NULL, false);
}

int starpu_mpi_initialize_extended_at(call_site site, int *rank, int *size) {
    starpu_mpi_init_at(site, NULL, NULL, true);
    *rank = job.me;
    *size = job.size;
    return 0;
}

/* ---- Waiting and stopping -------------------------------------------------------------------- */

int starpu_mpi_wait_for_all_at(call_site site, MPI_Comm comm) {
    group_of(site, comm);
    reductions_merge_all(site);
    REQUIRE(site, rigel_mpi_wait_local_at);
    return 0;
}

/* For a group that is only a part of the job. In each round a rank hears from one that is twice as
 * far away, so at the end it has heard, directly or not, from all. */
static void dissemination_barrier(call_site site, const struct group *group) {
    char sent = 0, received;
    starpu_data_handle_t out, in;
    starpu_variable_data_register_at(site, &out, STARPU_MAIN_RAM, (uintptr_t)&sent, 1);
    starpu_variable_data_register_at(site, &in, STARPU_MAIN_RAM, (uintptr_t)&received, 1);
    struct message message = {.site = site, .group = group, .channel = FOR_BARRIERS};
    for (int distance = 1; distance < group->size; distance *= 2) {
        message_post(message, SEND, out, (group->me + distance) % group->size);
        message_await(message, RECEIVE, in, (group->me + group->size - distance) % group->size);
    }
    starpu_data_unregister_at(site, out);
    starpu_data_unregister_at(site, in);
}

int starpu_mpi_barrier_at(call_site site, MPI_Comm comm) {
    const struct group *group = group_of(site, comm);
    if (group->size == job.size)
        order_barrier(site);
    else
        dissemination_barrier(site, group);
    return 0;
}

int starpu_mpi_shutdown_at(call_site site) {
    require_up(site);
    reductions_abandon(site);
    rigel_status status = AS(site, rigel_mpi_shutdown_at);
    /* The other ranks are on their way into MPI_Finalize, and Open MPI's mpirun can hang if one
     * exits while they wait there. */
    if (status && started.mpi && rigel_mpi_size() == 0)
        MPI_Finalize();
    require(status);
    job.is_up = false;
    groups_close();
    free(job.bytes_sent);
    if (started.starpu)
        starpu_shutdown_at(site);
    if (started.mpi)
        MPI_Finalize();
    started.starpu = false;
    return 0;
}
