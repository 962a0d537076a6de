#include "cpu/affinity.h"

#include "base/text.h"

#include <dirent.h>
#include <dlfcn.h>
#include <hwloc/linux.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CPUS = 16384, /* twice what Linux can be built for; a cpu_set_t holds only 1024 */
    WORDS = MOST_CPUS / (8 * sizeof(unsigned long))
};

static bool add_cpus_of(pid_t thread, hwloc_bitmap_t cpus) {
    unsigned long words[WORDS];
    bool added = sched_getaffinity(thread, sizeof words, (cpu_set_t *)words) == 0;
    for (unsigned i = 0; added && i < WORDS; i++)
        if (words[i])
            added = hwloc_bitmap_set_ith_ulong(cpus, i,
                                               words[i] | hwloc_bitmap_to_ith_ulong(cpus, i)) == 0;
    return added;
}

/* Under OMP_PROC_BIND, GNU's OpenMP runtime binds the main thread to one core before main starts.
 * The mask that the process came with lives on in its list of places. A runtime that came with a
 * plug-in is not among the global symbols, so it is also asked for by name. */
static void add_openmp_places(void *library, hwloc_bitmap_t cpus) {
    static const char *const names[] = {"omp_get_proc_bind", "omp_get_num_places",
                                        "omp_get_place_num_procs", "omp_get_place_proc_ids"};
    struct {
        int (*binds)(void);
        int (*place_count)(void);
        int (*cpu_count)(int place);
        void (*list_cpus)(int place, int *ids);
    } omp;
    void *functions[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!(functions[i] = dlsym(library, names[i])))
            return;
    memcpy(&omp, functions, sizeof omp);
    for (int place = 0, places = omp.binds() ? omp.place_count() : 0; place < places; place++) {
        int count = omp.cpu_count(place), *ids = calloc((size_t)count + 1, sizeof *ids);
        if (ids)
            omp.list_cpus(place, ids);
        for (int i = 0; ids && i < count; i++)
            hwloc_bitmap_set(cpus, (unsigned)ids[i]);
        free(ids);
    }
}

static void add_openmp_cpus(hwloc_bitmap_t cpus) {
    if (!getenv("OMP_PROC_BIND") && !getenv("OMP_PLACES") && !getenv("GOMP_CPU_AFFINITY") &&
        !getenv("KMP_AFFINITY"))
        return;
    add_openmp_places(RTLD_DEFAULT, cpus);
    void *library = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library) {
        add_openmp_places(library, cpus);
        dlclose(library);
    }
}

bool affinity_of_process(hwloc_bitmap_t cpus) {
    hwloc_bitmap_zero(cpus);
    if (!add_cpus_of(0, cpus))
        return false;
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        if (*entry->d_name != '.')
            add_cpus_of((pid_t)strtol(entry->d_name, NULL, 10), cpus); /* fails if it has exited */
    if (threads)
        closedir(threads);
    add_openmp_cpus(cpus);
    return true;
}

bool affinity_bind(hwloc_const_bitmap_t cpus) {
    unsigned long words[WORDS];
    for (unsigned i = 0; i < WORDS; i++)
        words[i] = hwloc_bitmap_to_ith_ulong(cpus, i);
    return sched_setaffinity(0, sizeof words, (cpu_set_t *)words) == 0;
}

/* Where the kernel shows no siblings, as in some sandboxes, each CPU counts as a core. */
int affinity_count_cores(const char *root, hwloc_const_bitmap_t cpus) {
    hwloc_bitmap_t left = hwloc_bitmap_dup(cpus), siblings = hwloc_bitmap_alloc();
    int count = 0;
    for (int cpu = -1; left && siblings && (cpu = hwloc_bitmap_next(left, cpu)) >= 0; count++) {
        struct phrase path =
            phrase_of("%s/sys/devices/system/cpu/cpu%d/topology/thread_siblings", root, cpu);
        if (hwloc_linux_read_path_as_cpumask(path.chars, siblings) == 0)
            hwloc_bitmap_andnot(left, left, siblings);
    }
    hwloc_bitmap_free(left);
    hwloc_bitmap_free(siblings);
    return count;
}
