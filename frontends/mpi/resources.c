#include "resources.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* ---- CPUs ------------------------------------------------------------------------------------ */

static void add_thread(struct cpus *cpus, pid_t thread) {
    struct cpus own;
    if (sched_getaffinity(thread, sizeof own, own.sets) == 0)
        CPU_OR_S(sizeof own, cpus->sets, cpus->sets, own.sets);
}

#define FIND(type, name) (__extension__(type) dlsym(library, name))

static void add_places(struct cpus *cpus, void *library) {
    int (*binds)(void) = FIND(int (*)(void), "omp_get_proc_bind");
    int (*count_places)(void) = FIND(int (*)(void), "omp_get_num_places");
    int (*count_cpus)(int) = FIND(int (*)(int), "omp_get_place_num_procs");
    void (*list_cpus)(int, int *) = FIND(void (*)(int, int *), "omp_get_place_proc_ids");
    if (!binds || !count_places || !count_cpus || !list_cpus || !binds())
        return;
    for (int place = count_places(); place-- > 0;) {
        int count = count_cpus(place), *ids = allocate((size_t)count, sizeof *ids);
        list_cpus(place, ids);
        for (int i = 0; i < count; i++)
            CPU_SET_S((size_t)ids[i], sizeof *cpus, cpus->sets);
        free(ids);
    }
}

/* A call into an OpenMP runtime may start it, so it is asked only if the environment tells it to
 * bind threads. If a plug-in loaded GNU's, its symbols are not global, so it is also opened by
 * name. */
static void add_openmp_places(struct cpus *cpus) {
    static const char *const settings[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                           "KMP_AFFINITY"};
    bool may_bind = false;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        may_bind |= getenv(settings[i]) != NULL;
    void *gnu = may_bind ? dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (may_bind)
        add_places(cpus, RTLD_DEFAULT);
    if (gnu) {
        add_places(cpus, gnu);
        dlclose(gnu);
    }
}

void resources_cpus(struct cpus *cpus) {
    *cpus = (struct cpus){0};
    add_thread(cpus, 0);
    glob_t threads;
    if (glob("/proc/self/task/*", GLOB_NOSORT, NULL, &threads) == 0) {
        for (size_t i = 0; i < threads.gl_pathc; i++)
            add_thread(cpus, (pid_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10));
        globfree(&threads);
    }
    add_openmp_places(cpus);
}

/* ---- Quotas ---------------------------------------------------------------------------------- */

/* The file's word number `index` as a number; 0 for "max", or if there is no such file. */
static double number_in(const char *folder, const char *name, int index) {
    char path[2 * PATH_MAX], text[2][32] = {"", ""};
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    int count = fscanf(file, "%31s %31s", text[0], text[1]);
    fclose(file);
    return index < count ? (double)strtoll(text[index], NULL, 10) : 0;
}

static void add_quota(struct quota *quotas, const char *folder, bool is_version_2) {
    double time = number_in(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    double period = number_in(folder, is_version_2 ? "cpu.max" : "cpu.cfs_period_us", is_version_2);
    struct stat facts;
    if (time <= 0 || period <= 0 || stat(folder, &facts) != 0)
        return;
    size_t place = 0;
    while (place + 1 < MOST_QUOTAS && quotas[place].cores > 0)
        place++;
    quotas[place] = (struct quota){facts.st_dev, facts.st_ino, time / period};
}

/* Adds the quotas from `group` up to the mount point. A container may mount only a subtree of the
 * cgroups, so leading names are dropped from `group` until the rest exists under the mount. */
static void add_ancestry(struct quota *quotas, const char *mount, const char *group,
                         bool is_version_2) {
    char folder[PATH_MAX];
    struct stat facts;
    for (;; group = strchrnul(group + 1, '/')) {
        snprintf(folder, sizeof folder, "%s%s", mount, group);
        if (!*group || stat(folder, &facts) == 0)
            break;
    }
    for (char *end = strchr(folder, '\0'); end && end >= folder + strlen(mount);
         end = strrchr(folder, '/')) {
        *end = '\0';
        add_quota(quotas, folder, is_version_2);
    }
}

static void add_hierarchy(struct quota *quotas, const char *group, bool is_version_2) {
    FILE *mounts = fopen("/proc/self/mounts", "re");
    if (!mounts)
        return;
    char strings[2 * PATH_MAX];
    for (struct mntent mount; getmntent_r(mounts, &mount, strings, sizeof strings);)
        if (strcmp(mount.mnt_type, is_version_2 ? "cgroup2" : "cgroup") == 0 &&
            (is_version_2 || hasmntopt(&mount, "cpu")))
            add_ancestry(quotas, mount.mnt_dir, group, is_version_2);
    fclose(mounts);
}

/* Each line of /proc/self/cgroup is "id:controllers:path". Version 2 lists no controllers. */
void resources_quotas(struct quota quotas[MOST_QUOTAS]) {
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (!*controllers || hasmntopt(&(struct mntent){.mnt_opts = controllers}, "cpu"))
            add_hierarchy(quotas, strcmp(group, "/") == 0 ? "" : group, !*controllers);
    }
    fclose(groups);
}
