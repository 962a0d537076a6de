#include "groups.h"

#include "../common/hash.h"

/* The two usual communicators are examined at init, so that finding their groups needs no call of
 * MPI: the progress thread may be in MPI at any later time. Any other communicator keeps its group
 * as an attribute under `key`. */
static struct {
    pthread_mutex_t lock;
    int key;
    struct group *all, *of_world, *of_job;
} groups = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The channels come from a hash of the members, so that the ranks agree on them without a message.
 * They are never those of MPI_COMM_WORLD, which start at 0. */
static uint64_t first_channel_of(const struct group *group) {
    uint64_t hash = mix_bytes(0, group->peers, (size_t)group->size * sizeof *group->peers);
    return (hash / CHANNELS | 1) * CHANNELS;
}

static struct group *examine(MPI_Comm comm) {
    int size;
    MPI_Comm_size(comm, &size);
    struct group *group = allocate(1, sizeof *group + (size_t)size * sizeof(int));
    int *ranks = allocate((size_t)size, sizeof *ranks);
    for (int rank = 0; rank < size; rank++)
        ranks[rank] = rank;
    MPI_Group members, peers;
    MPI_Comm_group(comm, &members);
    MPI_Comm_group(job.comm, &peers);
    MPI_Group_translate_ranks(members, size, ranks, peers, group->peers);
    MPI_Group_free(&members);
    MPI_Group_free(&peers);
    free(ranks);
    MPI_Comm_rank(comm, &group->me);
    group->size = size;
    group->first_channel = comm == MPI_COMM_WORLD ? 0 : first_channel_of(group);
    group->next = groups.all;
    return groups.all = group;
}

void groups_open(void) {
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &groups.key, NULL);
    groups.of_world = examine(MPI_COMM_WORLD);
    groups.of_job = examine(job.comm);
}

void groups_close(void) {
    MPI_Comm_free_keyval(&groups.key);
    for (struct group *group; (group = groups.all); free(group))
        groups.all = group->next;
}

const struct group *group_of(call_site site, MPI_Comm comm) {
    require_up(site);
    if (comm == MPI_COMM_WORLD || comm == job.comm)
        return comm == MPI_COMM_WORLD ? groups.of_world : groups.of_job;
    if (comm == MPI_COMM_NULL)
        die(site, "the communicator is MPI_COMM_NULL");
    struct group *group;
    int is_known, is_inter;
    pthread_mutex_lock(&groups.lock);
    MPI_Comm_get_attr(comm, groups.key, &group, &is_known);
    if (!is_known) {
        MPI_Comm_test_inter(comm, &is_inter);
        if (is_inter)
            die(site, "intercommunicators are not supported");
        MPI_Comm_set_attr(comm, groups.key, group = examine(comm));
    }
    pthread_mutex_unlock(&groups.lock);
    return group;
}

int peer_of(call_site site, const struct group *group, int rank) {
    if (rank < 0 || rank >= group->size)
        die(site, "there is no rank %d among the %d", rank, group->size);
    if (group->peers[rank] == MPI_UNDEFINED)
        die(site, "rank %d is outside the communicator that StarPU-MPI was started on", rank);
    return group->peers[rank];
}

int starpu_mpi_comm_register(MPI_Comm comm) {
    group_of(UNSITED, comm);
    return 0;
}

int starpu_mpi_comm_rank(MPI_Comm comm, int *rank) {
    if (!job.is_up)
        return MPI_Comm_rank(comm, rank);
    *rank = group_of(UNSITED, comm)->me;
    return 0;
}

int starpu_mpi_comm_size(MPI_Comm comm, int *size) {
    if (!job.is_up)
        return MPI_Comm_size(comm, size);
    *size = group_of(UNSITED, comm)->size;
    return 0;
}

int starpu_mpi_world_rank(void) {
    int rank;
    starpu_mpi_comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int starpu_mpi_world_size(void) {
    int size;
    starpu_mpi_comm_size(MPI_COMM_WORLD, &size);
    return size;
}
