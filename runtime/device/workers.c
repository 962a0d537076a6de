#include "device/workers.h"

#include "base/status.h"

#include <stdlib.h>
#include <string.h>

struct cpus cpus;
struct worker_set worker_sets[1 + MOST_WORKER_SETS];

static rigel_status fill_set(struct worker_set *set, const int *workers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (workers[i] < 0 || workers[i] >= worker_count())
            return fail(RIGEL_EINVAL, "workers[%zu] is %d, but they go from 0 to %d", i, workers[i],
                        worker_count() - 1);
        const struct stream *stream = worker_stream(workers[i]);
        for (int s = 0; stream && s < stream->device->stream_count; s++)
            set->has[stream_worker(&stream->device->streams[s])] = true;
        set->has[workers[i]] = true;
        set->has_cpus = set->has_cpus || !stream;
    }
    return RIGEL_OK;
}

rigel_status worker_set_find(const int *workers, size_t count, int *set) {
    size_t size = (size_t)worker_count() * sizeof(bool);
    struct worker_set wanted = {.has = calloc(1, size)};
    rigel_status status = wanted.has ? fill_set(&wanted, workers, count)
                                     : fail(RIGEL_ENOMEM, "out of memory for a set of workers");
    for (*set = 1; !status && worker_sets[*set].has; ++*set) {
        if (memcmp(worker_sets[*set].has, wanted.has, size) == 0)
            break;
        if (*set == MOST_WORKER_SETS)
            status = fail(RIGEL_EINVAL, "scopes can have at most %d different sets of workers",
                          MOST_WORKER_SETS);
    }
    if (status || worker_sets[*set].has)
        free(wanted.has);
    else
        worker_sets[*set] = wanted;
    return status;
}

void worker_sets_close(void) {
    for (int set = 1; set <= MOST_WORKER_SETS; set++)
        free(worker_sets[set].has);
    memset(worker_sets, 0, sizeof worker_sets);
}
