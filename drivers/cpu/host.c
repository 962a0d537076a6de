/* Implements device/host.h. hwloc takes longer to load its plug-ins and read the machine than all
 * the rest of a start. So the topology is loaded only where it matters which core is which, or when
 * the program asks. That late loading is under a mutex, and all else is fixed after host_open. */
#include "device/host.h"

#include "base/log.h"
#include "base/settings.h"
#include "base/status.h"
#include "cpu/affinity.h"
#include "cpu/quota.h"
#include "device/workers.h"

#include <errno.h>
#include <hwloc.h>
#include <hwloc/linux.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static struct {
    hwloc_topology_t topology; /* NULL until it is needed; under the mutex after the start */
    bool is_foreign;           /* the environment has given hwloc some other machine */
    hwloc_bitmap_t mask;       /* the CPUs that Rigel's threads may use */
    char *mask_text;
    hwloc_obj_t *cores; /* those that meet the mask, neighbours first; NULL if only counted */
    int core_count;
    double quota;
    struct quota memory_quota;
} host;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

struct host_share host_share;

/* hwloc loads its plug-ins with the first topology and unloads them with the last, so this empty
 * topology keeps them loaded from one start to the next, until the library goes. */
static hwloc_topology_t plugin_keeper;

__attribute__((destructor)) static void drop_plugin_keeper(void) {
    if (plugin_keeper)
        hwloc_topology_destroy(plugin_keeper);
    plugin_keeper = NULL;
}

/* Leaves out what Rigel does not need, and what takes hundreds of files to find. */
static void limit_discovery(hwloc_topology_t topology) {
    unsigned long flags = 0;
#if HWLOC_API_VERSION >= 0x00020500
    flags |= HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING; /* or it visits every core, other jobs' too */
#endif
#if HWLOC_API_VERSION >= 0x00020800
    flags |= HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
             HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#endif
    hwloc_topology_set_flags(topology, flags);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L1CACHE, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L2CACHE, HWLOC_TYPE_FILTER_KEEP_NONE);
}

static bool is_hwloc_steered(void) {
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, "HWLOC_", strlen("HWLOC_")) == 0)
            return true;
    return false;
}

static rigel_status load_topology(void) {
    if (!plugin_keeper && hwloc_topology_init(&plugin_keeper) != 0)
        plugin_keeper = NULL;
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return fail(RIGEL_ENOMEM, "hwloc cannot start: %s", strerror(errno));
    limit_discovery(topology);
    if (hwloc_topology_load(topology) != 0) {
        fail(RIGEL_ESYSTEM, "hwloc cannot read the machine: %s%s", strerror(errno),
             is_hwloc_steered() ? "; see the HWLOC_ variables of the environment" : "");
        hwloc_topology_destroy(topology);
        return RIGEL_ESYSTEM;
    }
    host.topology = topology;
    return RIGEL_OK;
}

/* Keeps only this process's part of the cores (see rigel_share_machine), unless more workers were
 * asked for than that has. The list has neighbours first, so the cores of one part share caches. */
static void keep_own_share(void) {
    int first, count = share_of(host_share.cores, host.core_count, &first);
    if (settings.cpu_workers > count)
        return;
    for (int i = 0; i < host.core_count; i++)
        if (i < first || i >= first + count)
            hwloc_bitmap_andnot(host.mask, host.mask, host.cores[i]->cpuset);
    memmove(host.cores, host.cores + first, (size_t)count * sizeof(hwloc_obj_t));
    host.core_count = count;
}

static rigel_status out_of_memory(void) {
    return fail(RIGEL_ENOMEM, "out of memory for the list of cores");
}

/* Lists the cores of the mask, and cuts the mask down to the topology. A hardware thread that lies
 * in no core counts as a core. */
static rigel_status list_cores(void) {
    rigel_status status = load_topology();
    if (status)
        return status;
    host.is_foreign = !hwloc_topology_is_thissystem(host.topology);
    if (host.is_foreign)
        log_line(settings.bind_cores ? LOG_WARNING : LOG_INFO,
                 "hwloc describes another machine, so no thread is bound; if it is this one, set "
                 "HWLOC_THISSYSTEM=1");
    hwloc_const_cpuset_t machine = hwloc_topology_get_allowed_cpuset(host.topology);
    if (host.is_foreign || !hwloc_bitmap_intersects(host.mask, machine))
        hwloc_bitmap_fill(host.mask);
    int threads = hwloc_get_nbobjs_by_type(host.topology, HWLOC_OBJ_PU);
    host.cores = calloc((size_t)MAX(threads, 1), sizeof(hwloc_obj_t));
    if (!host.cores || hwloc_bitmap_and(host.mask, host.mask, machine) != 0)
        return out_of_memory();

    for (int i = 0; i < threads; i++) {
        hwloc_obj_t thread = hwloc_get_obj_by_type(host.topology, HWLOC_OBJ_PU, (unsigned)i);
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(host.topology, HWLOC_OBJ_CORE, thread);
        bool is_listed = host.core_count && host.cores[host.core_count - 1] == core;
        if (!is_listed && hwloc_bitmap_intersects(thread->cpuset, host.mask))
            host.cores[host.core_count++] = core ? core : thread;
    }
    if (host.core_count == 0)
        return fail(RIGEL_ESYSTEM, "hwloc finds no CPU that this process may use");
    keep_own_share();
    return RIGEL_OK;
}

static rigel_status count_cores(void) {
    host.core_count = affinity_count_cores("", host.mask);
    return host.core_count ? RIGEL_OK : out_of_memory();
}

rigel_status host_open(void) {
    if (!(host.mask = hwloc_bitmap_alloc()))
        return out_of_memory();
    bool count_is_enough = affinity_of_process(host.mask) && !settings.bind_cores &&
                           host_share.cores.count <= 1 && !is_hwloc_steered();
    rigel_status status = count_is_enough ? count_cores() : list_cores();
    if (status)
        return status;
    size_t room = (size_t)hwloc_bitmap_list_snprintf(NULL, 0, host.mask) + 1;
    if (!(host.mask_text = malloc(room)))
        return out_of_memory();
    hwloc_bitmap_list_snprintf(host.mask_text, room, host.mask);
    host.quota = cpu_quota("") / MAX(host_share.quota.count, 1);
    host.memory_quota = memory_quota("");
    return RIGEL_OK;
}

void host_close(void) {
    free(host.cores);
    free(host.mask_text);
    hwloc_bitmap_free(host.mask);
    if (host.topology)
        hwloc_topology_destroy(host.topology);
    memset(&host, 0, sizeof host);
}

static void describe_topology(rigel_machine_info *info) {
    hwloc_obj_t package = hwloc_get_obj_by_type(host.topology, HWLOC_OBJ_PACKAGE, 0);
    const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    int core_depth = hwloc_get_type_or_below_depth(host.topology, HWLOC_OBJ_CORE);
    info->cpu_model = model ? model : info->cpu_model;
    info->packages = MAX(hwloc_get_nbobjs_by_type(host.topology, HWLOC_OBJ_PACKAGE), 1);
    info->cores = (int)hwloc_get_nbobjs_by_depth(host.topology, core_depth);
    info->threads = hwloc_get_nbobjs_by_type(host.topology, HWLOC_OBJ_PU);
}

/* If hwloc fails, the CPUs that the process may use are reported as the whole machine. */
void host_describe(rigel_machine_info *info) {
    info->cpu_model = "unknown";
    info->packages = 1;
    info->cores = info->allowed_cores = host.core_count;
    info->threads = hwloc_bitmap_weight(host.mask);
    info->allowed_cpus = host.mask_text;
    info->cpu_quota = host.quota;
    info->hwloc_version = HWLOC_VERSION;
    pthread_mutex_lock(&mutex);
    if (host.topology || !load_topology())
        describe_topology(info);
    else
        log_line(LOG_INFO, "%s", status_message());
    pthread_mutex_unlock(&mutex);
}

struct host_memory host_memory(void) {
    size_t physical = (size_t)get_phys_pages() * (size_t)getpagesize();
    double quota = host.memory_quota.amount;
    return (struct host_memory){physical, quota < (double)physical ? (size_t)quota : 0};
}

size_t host_memory_taken(void) {
    return memory_taken(&host.memory_quota);
}

int host_allowance(void) {
    /* Rounded down: a worker beyond the quota gets the whole process throttled. */
    if (host.quota > 0 && host.quota < host.core_count)
        return MAX(1, (int)host.quota);
    return host.core_count;
}

static hwloc_obj_t core_of(int worker) {
    return host.cores[worker % host.core_count];
}

/* Workers that are not pinned have no neighbours. */
int host_distance(int worker, int other) {
    if (!settings.bind_cores)
        return 0;
    hwloc_obj_t shared =
        hwloc_get_common_ancestor_obj(host.topology, core_of(worker), core_of(other));
    return core_of(worker)->depth - shared->depth;
}

/* Binds to the part of `wanted` inside the mask, or to the whole mask if there is none. */
static void place_within(hwloc_const_cpuset_t wanted) {
    hwloc_bitmap_t set = host.is_foreign ? NULL : hwloc_bitmap_dup(host.mask);
    if (!set)
        return;
    if (wanted && hwloc_bitmap_intersects(set, wanted))
        hwloc_bitmap_and(set, set, wanted);
    if (!affinity_bind(set))
        log_line(settings.bind_cores ? LOG_WARNING : LOG_DEBUG, "cannot bind a thread: %s",
                 strerror(errno));
    hwloc_bitmap_free(set);
}

void host_place_worker(int worker) {
    place_within(settings.bind_cores ? core_of(worker)->cpuset : NULL);
}

void host_place_team(bool (*is_member)(int worker, const void *team), const void *team) {
    hwloc_bitmap_t cores = settings.bind_cores ? hwloc_bitmap_alloc() : NULL;
    for (int worker = 0; cores && worker < cpus.count; worker++)
        if (is_member(worker, team))
            hwloc_bitmap_or(cores, cores, core_of(worker)->cpuset);
    place_within(cores);
    hwloc_bitmap_free(cores);
}

void host_place_near(const struct device *device) {
    hwloc_bitmap_t near = hwloc_bitmap_alloc();
    struct phrase path = phrase_of("/sys/bus/pci/devices/%s/local_cpus", device->pci_address);
    bool known =
        near && *device->pci_address && hwloc_linux_read_path_as_cpumask(path.chars, near) == 0;
    place_within(known ? near : NULL);
    hwloc_bitmap_free(near);
}
