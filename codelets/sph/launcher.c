#include "launcher.h"

#include "refuse.h"

#include <stdlib.h>
#include <string.h>

/* Slurm's own variables are not among these: a batch script has them too. */
bool sph_is_launched(int *rank) {
    static const struct {
        const char *rank, *size;
    } launchers[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, /* Open MPI */
                     {"PMI_RANK", "PMI_SIZE"},               /* MPICH, Intel MPI, srun --mpi=pmi2 */
                     {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}}; /* srun --mpi=pmix */
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const char *own = getenv(launchers[i].rank), *size = getenv(launchers[i].size);
        if (own) {
            *rank = (int)strtol(own, NULL, 10);
            return !size || strcmp(size, "1") != 0;
        }
    }
    return false;
}

#ifdef HAVE_MPI
#include <rigel/mpi.h>

#include <dlfcn.h>
#include <limits.h>

#define LIBRARY "librigel-mpi.so.0"

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(SPH_EVERY_RANK == RIGEL_MPI_EVERY_RANK && SPH_WHERE_IT_WRITES == RIGEL_MPI_NO_RANK,
               "these are passed on as they are");

static __typeof__(&rigel_mpi_init_at) init_at;

static rigel_status init(const rigel_config *config) {
    return init_at(&(rigel_mpi_config){.runtime = config}, sizeof(rigel_mpi_config),
                   sizeof(rigel_config), __FILE__, __LINE__);
}

/* The one beside the librigel that is in use, which holds the text of the version. MPI's plug-ins
 * need its symbols to be global. */
static void *open_library(void) {
    Dl_info rigel;
    const char *slash = dladdr(rigel_version(), &rigel) ? strrchr(rigel.dli_fname, '/') : NULL;
    char path[PATH_MAX] = LIBRARY;
    if (slash)
        snprintf(path, sizeof path, "%.*s/" LIBRARY, (int)(slash - rigel.dli_fname),
                 rigel.dli_fname);
    return dlopen(path, RTLD_NOW | RTLD_GLOBAL);
}

/* With the type that the header gives it. The global scope lets a preloaded profiler stand in. */
#define FIND(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_DEFAULT, #function))

rigel_status sph_start_mpi(const struct sph_mpi **mpi) {
    static struct sph_mpi calls = {.init = init};
    __typeof__(&MPI_Init_thread) init_thread;
    bool is_loaded =
        open_library() && (init_thread = FIND(MPI_Init_thread)) &&
        (calls.finalize = FIND(MPI_Finalize)) && (init_at = FIND(rigel_mpi_init_at)) &&
        (calls.shutdown = FIND(rigel_mpi_shutdown_at)) && (calls.rank = FIND(rigel_mpi_rank)) &&
        (calls.size = FIND(rigel_mpi_size)) && (calls.set_owner = FIND(rigel_mpi_set_owner_at)) &&
        (calls.submit = FIND(rigel_mpi_submit_at)) && (calls.fetch = FIND(rigel_mpi_fetch_at)) &&
        (calls.discard = FIND(rigel_mpi_discard_at)) &&
        (calls.unregister = FIND(rigel_mpi_unregister_at)) &&
        (calls.unregister_async = FIND(rigel_mpi_unregister_async_at)) &&
        (calls.agree = FIND(rigel_mpi_agree_at)) && (calls.wait_all = FIND(rigel_mpi_wait_all_at));
    if (!is_loaded)
        return sph_refuse(RIGEL_ESYSTEM, "started as one of several ranks, but cannot load MPI: %s",
                          dlerror());
    int level; /* only Rigel calls MPI, and it checks the level */
    if (init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level) != MPI_SUCCESS)
        return sph_refuse(RIGEL_ESYSTEM, "MPI_Init_thread failed");
    *mpi = &calls;
    return RIGEL_OK;
}
#else
rigel_status sph_start_mpi(const struct sph_mpi **mpi) {
    (void)mpi;
    return sph_refuse(RIGEL_ESTATE,
                      "started as one of several ranks, but Rigel was built without MPI");
}
#endif
