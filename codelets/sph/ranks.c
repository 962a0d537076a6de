#include "ranks.h"

#include "refuse.h"

static const struct sph_mpi *mpi; /* NULL in a lone process */
static int rank;

static struct {
    rigel_status status;
    char message[4096];
} deferred;

/* ---- Start and stop -------------------------------------------------------------------------- */

rigel_status sph_join_ranks(void) {
    return sph_is_launched(&rank) ? sph_start_mpi(&mpi) : RIGEL_OK;
}

void sph_leave_ranks(void) {
    if (mpi)
        mpi->finalize();
    mpi = NULL;
}

rigel_status sph_init(const rigel_config *config) {
    if (!mpi)
        return rigel_init(config);
    rigel_status status = mpi->init(config);
    rank = status ? rank : mpi->rank();
    return status;
}

rigel_status sph_shutdown(void) {
    return mpi ? mpi->shutdown(__FILE__, __LINE__) : rigel_shutdown();
}

int sph_rank(void) {
    return rank;
}

int sph_rank_count(void) {
    return mpi ? mpi->size() : 1;
}

/* ---- Calls that do not wait ------------------------------------------------------------------ */

rigel_status sph_defer(rigel_status status) {
    if (!mpi || !status)
        return status;
    const char *message = rigel_error_message();
    if (!deferred.status) {
        deferred.status = status;
        snprintf(deferred.message, sizeof deferred.message, "%s", message);
    }
    return RIGEL_OK;
}

rigel_status sph_set_owner(rigel_handle handle, int owner) {
    return mpi ? sph_defer(mpi->set_owner(handle, owner, __FILE__, __LINE__)) : RIGEL_OK;
}

rigel_status sph_submit_at(const rigel_task *task, const char *file, int line) {
    return mpi ? sph_defer(mpi->submit(task, SPH_WHERE_IT_WRITES, file, line))
               : rigel_submit_at(task, file, line);
}

rigel_status sph_fetch(rigel_handle handle, int to) {
    return mpi ? sph_defer(mpi->fetch(handle, to, __FILE__, __LINE__)) : RIGEL_OK;
}

rigel_status sph_discard(rigel_handle handle) {
    return mpi ? sph_defer(mpi->discard(handle, __FILE__, __LINE__)) : rigel_discard(handle);
}

static rigel_status unregister_async(rigel_handle handle) {
    return mpi ? sph_defer(mpi->unregister_async(handle, __FILE__, __LINE__))
               : rigel_unregister_async(handle);
}

void sph_forget(rigel_handle *handle) {
    if (handle->generation && sph_discard(*handle) == RIGEL_OK)
        unregister_async(*handle);
    *handle = (rigel_handle){0};
}

/* ---- Calls that wait for other ranks --------------------------------------------------------- */

/* What was kept came first, and so is the cause. */
static rigel_status first_failure(rigel_status status) {
    sph_defer(status);
    status = deferred.status;
    deferred.status = RIGEL_OK;
    if (status)
        rigel_fail(deferred.message);
    return status;
}

rigel_status sph_agree(rigel_status status) {
    return mpi ? mpi->agree(first_failure(status), __FILE__, __LINE__) : status;
}

rigel_status sph_broadcast(void *value, size_t bytes, int from) {
    if (!mpi)
        return RIGEL_OK;
    rigel_handle handle;
    rigel_status status = rigel_register_variable(&handle, "broadcast", value, bytes);
    if (status)
        return status;
    sph_set_owner(handle, from);
    sph_fetch(handle, SPH_EVERY_RANK);
    return mpi->unregister(handle, __FILE__, __LINE__);
}

rigel_status sph_wait_all(void) {
    return mpi ? sph_agree(mpi->wait_all(__FILE__, __LINE__)) : rigel_wait_all();
}
