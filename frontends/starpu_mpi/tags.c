/* The range of message tags, and handing out parts of it to the program.
 *
 * Any thread. `lock` covers the list of the ranges in use, which never overlap. */
#include "layer.h"

struct range {
    int64_t first, count;
    struct range *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct range *taken; /* in ascending order */
static _Atomic int communication_tag = 42;

int starpu_mpi_comm_get_attr(MPI_Comm comm, int key, void *value, int *is_found) {
    static int64_t largest_tag = INT64_MAX;
    (void)comm;
    if ((*is_found = key == STARPU_MPI_TAG_UB))
        *(int64_t **)value = &largest_tag;
    return 0;
}

int starpu_mpi_get_communication_tag(void) {
    return communication_tag;
}

void starpu_mpi_set_communication_tag(int tag) {
    communication_tag = tag;
}

int64_t starpu_mpi_tags_allocate(int64_t count) {
    int64_t first = 0;
    pthread_mutex_lock(&lock);
    struct range **place = &taken;
    for (; *place && (*place)->first - first < count; place = &(*place)->next)
        first = (*place)->first + (*place)->count;
    bool fits = count > 0 && count <= INT64_MAX - first;
    if (fits) {
        struct range *range = allocate(1, sizeof *range);
        *range = (struct range){first, count, *place};
        *place = range;
    }
    pthread_mutex_unlock(&lock);
    return fits ? first : -1;
}

void starpu_mpi_tags_free(int64_t first) {
    if (first == -1)
        return;
    pthread_mutex_lock(&lock);
    struct range **place = &taken;
    while (*place && (*place)->first != first)
        place = &(*place)->next;
    struct range *range = *place;
    if (!range)
        die(UNSITED, "no range from starpu_mpi_tags_allocate starts at %lld", (long long)first);
    *place = range->next;
    pthread_mutex_unlock(&lock);
    free(range);
}
