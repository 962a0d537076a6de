#include "tasks/usage.h"

#include "../../common/hash.h"

enum {
    ENTRIES = 256,
    MOST_PROBES = 8 /* some programs have a codelet for each task */
};

static struct entry {
    const struct starpu_codelet *_Atomic cl;
    _Atomic unsigned long tasks;
} tables[STARPU_NMAXWORKERS][ENTRIES];

/* The codelet's entry, or the free one that it would get; NULL if there is no room. */
static inline struct entry *find(int worker, const struct starpu_codelet *cl) {
    size_t first = bucket_index((uintptr_t)cl, ENTRIES);
    for (size_t i = first; i < first + MOST_PROBES; i++) {
        struct entry *entry = &tables[worker][i % ENTRIES];
        const struct starpu_codelet *found = atomic_load_explicit(&entry->cl, memory_order_relaxed);
        if (!found || found == cl)
            return entry;
    }
    return NULL;
}

void usage_count(int worker, const struct starpu_codelet *cl) {
    struct entry *entry = find(worker, cl);
    if (!entry)
        return;
    unsigned long tasks = atomic_load_explicit(&entry->tasks, memory_order_relaxed);
    atomic_store_explicit(&entry->cl, cl, memory_order_relaxed);
    atomic_store_explicit(&entry->tasks, tasks + 1, memory_order_relaxed);
}

void usage_close(void) {
    memset(tables, 0, (size_t)layer.workers * sizeof *tables);
}

void starpu_codelet_display_stats(struct starpu_codelet *cl) {
    const char *name = cl->name ? cl->name : cl->model ? cl->model->symbol : NULL;
    fprintf(stderr, "Tasks of codelet %s:\n", name ? name : "(unnamed)");
    for (int worker = 0; worker < layer.workers; worker++) {
        char worker_name[128];
        const struct entry *entry = find(worker, cl);
        starpu_worker_get_name(worker, worker_name, sizeof worker_name);
        if (entry)
            fprintf(stderr, "\t%s: %lu\n", worker_name, entry->cl == cl ? entry->tasks : 0);
        else
            fprintf(stderr, "\t%s: not counted, as it has run too many codelets\n", worker_name);
    }
}
