#include "records.h"

#include "packing.h"

static pthread_mutex_t order = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static atomic_bool is_held_by_barrier;

/* Of Rigel's threads, only a CPU worker may. Any other could be the progress thread, without which
 * the barrier never ends. A wait for no event fails on just those threads that must not block. */
static bool may_wait_for_barrier(void) {
    return rigel_this_cpu_worker() >= 0 || tolerate(rigel_wait((rigel_event){0})) == RIGEL_OK;
}

static bool lock_within_10_ms(void) {
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_nsec += 10000000;
    limit.tv_sec += limit.tv_nsec / 1000000000;
    limit.tv_nsec %= 1000000000;
    return pthread_mutex_timedlock(&order, &limit) == 0;
}

/* It waits in steps, since a barrier may take the lock while this thread is in line for it. */
void order_lock(call_site site) {
    while (pthread_mutex_trylock(&order) != 0 && !lock_within_10_ms())
        if (is_held_by_barrier && !may_wait_for_barrier())
            die(site, "another thread is in starpu_mpi_barrier, which cannot end while this "
                      "callback waits for it; call starpu_mpi_wait_for_all before the barrier");
}

void order_unlock(void) {
    pthread_mutex_unlock(&order);
}

void order_barrier(call_site site) {
    order_lock(site);
    is_held_by_barrier = true;
    REQUIRE(site, rigel_mpi_agree_at, RIGEL_OK);
    is_held_by_barrier = false;
    order_unlock();
}

struct record *record_find(call_site site, starpu_data_handle_t handle) {
    return (struct record *)atomic_load(starpu_rigel_get_handle_info(site, handle).attachment);
}

struct record *record_of(call_site site, starpu_data_handle_t handle) {
    struct record *record = record_find(site, handle);
    if (!record || record->rank == NOT_SET)
        die(site, "a handle has no owner: call starpu_mpi_data_register first");
    return record;
}

void record_forget_deliveries(struct record *record) {
    free(record->delivered);
    record->delivered = NULL;
}

/* Refuses to read data on its owner while other ranks have partial results of it. A task that also
 * writes is let through, since it may be one of those that reduce. It runs on any thread, under the
 * runtime's lock. */
static rigel_status check_access(void *arg, rigel_use use, const rigel_access *access) {
    struct record *record = arg;
    bool reads = use == RIGEL_USE_HOLD ? access->mode & RIGEL_READ
                                       : (access->mode & RIGEL_READ_WRITE) == RIGEL_READ;
    if (use == RIGEL_USE_TASK && starpu_rigel_submits_nowhere())
        return RIGEL_EBUSY;
    if (use == RIGEL_USE_DISCARD)
        record->lacks_contributions = false;
    return reads && record->lacks_contributions
               ? rigel_refuse(RIGEL_ESTATE, "the data " LACKS_CONTRIBUTIONS)
               : RIGEL_OK;
}

void record_publish_tag(call_site site, const struct record *record) {
    require(rigel_mpi_set_tag(record->rigel, (uint64_t)record->tag));
    if (record->tag != NOT_SET)
        require(rigel_mpi_match_by_tag(record->rigel,
                                       group_of(site, record->comm)->first_channel + FOR_TASKS));
}

struct record *record_in(call_site site, const struct group *group, starpu_data_handle_t handle) {
    struct record *record = record_of(site, handle);
    int owner = peer_or_all(site, group, record->rank);
    int known = rigel_mpi_owner(record->rigel);
    if (known == owner)
        return record;
    if (known == RIGEL_MPI_NO_RANK)
        require(rigel_mpi_set_access_check(record->rigel, check_access, record));
    REQUIRE(site, rigel_mpi_set_owner_at, record->rigel, owner);
    record_publish_tag(site, record);
    packing_attach(site, handle, record->rigel);
    return record;
}

void record_flush(call_site site, struct record *record) {
    record_forget_deliveries(record);
    REQUIRE(site, rigel_mpi_flush_at, record->rigel);
}

void record_flush_received(call_site site, struct record *record) {
    record_forget_deliveries(record);
    REQUIRE(site, rigel_mpi_flush_received_at, record->rigel);
}
