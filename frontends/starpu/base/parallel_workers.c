/* Parallel workers. StarPU merges fixed groups of workers. Here each task asks Rigel for as many
 * cores as such a group has, and gets neighbouring ones. For the program's threads. */
#include "base/contexts.h"

struct starpu_parallel_worker_config {
    int groups, cores;
};

/* The objects of that level which have a CPU worker. */
static int count_objects(hwloc_obj_type_t level) {
    hwloc_topology_t machine = starpu_get_hwloc_topology();
    int count = 0;
    for (hwloc_obj_t object = NULL;
         (object = hwloc_get_next_obj_by_type(machine, level, object));) {
        bool has_worker = false;
        for (int worker = 0; object->cpuset && !has_worker && worker < layer.cpus; worker++)
            has_worker = hwloc_bitmap_intersects(object->cpuset,
                                                 starpu_worker_get_hwloc_obj(worker)->cpuset);
        count += has_worker;
    }
    return count;
}

static int read_options(call_site site, va_list list, int *groups_each) {
    for (int keyword; (keyword = va_arg(list, int));) {
        if (keyword == STARPU_PARALLEL_WORKER_NB)
            *groups_each = va_arg(list, int);
        else if (keyword == STARPU_PARALLEL_WORKER_TYPE)
            (void)va_arg(list, int); /* NOLINT(bugprone-branch-clone): the types differ */
        else if (keyword == STARPU_PARALLEL_WORKER_POLICY_NAME)
            (void)va_arg(list, const char *);
        else
            return refuse(site, EINVAL, "%#x is no keyword; does the list end with 0?",
                          (unsigned)keyword);
    }
    return *groups_each < 1 ? refuse(site, EINVAL, "there cannot be %d groups", *groups_each) : 0;
}

struct starpu_parallel_worker_config *starpu_parallel_worker_init(hwloc_obj_type_t level, ...) {
    int groups_each = 1;
    va_list list;
    va_start(list, level);
    bool is_wrong = check_up(UNSITED) || read_options(UNSITED, list, &groups_each);
    va_end(list);
    if (is_wrong)
        return NULL;
    int objects = count_objects(level);
    if (objects == 0) {
        warn(UNSITED, "no CPU worker lies in an object of the level %s",
             hwloc_obj_type_string(level));
        return NULL;
    }
    int cores = STARPU_MAX(layer.cpus / objects / groups_each, 1);
    contexts_set_cores(cores);
    return HEAP_COPY((struct starpu_parallel_worker_config){layer.cpus / cores, cores});
}

int starpu_parallel_worker_shutdown(struct starpu_parallel_worker_config *config) {
    if (!config)
        return refuse(UNSITED, EINVAL, "the config is NULL");
    if (layer_is_up())
        contexts_set_cores(0);
    free(config);
    return 0;
}

int starpu_parallel_worker_print(struct starpu_parallel_worker_config *config) {
    if (!config)
        return refuse(UNSITED, EINVAL, "the config is NULL");
    printf("parallel workers: %d, with cores in each: %d\n", config->groups, config->cores);
    return 0;
}
