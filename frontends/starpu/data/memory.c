#include "data/memory.h"

#include "base/frame.h"
#include "base/table.h"

enum {
    POLL_MICROSECONDS = 200,
    WORTH_PINNING = 64 << 10 /* bytes from which starpu_malloc_on_node pins host memory */
};

/* Memory that is tracked, because Rigel allocated it or it counts as used. Untracked memory came
 * from malloc on the host, and from an arena on a device. */
struct allocation {
    struct table_entry entry; /* its key is the address */
    unsigned node;
    size_t bytes; /* how many count as used */
    bool is_rigels;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table allocations[STARPU_MAXNODES];
static struct table in_host_blocks; /* what arenas gave in main memory, and nobody is to free */
static size_t bytes_on[STARPU_MAXNODES];

static _Atomic size_t alignment = 64;
static starpu_malloc_hook malloc_hook;
static starpu_free_hook free_hook;

static _Thread_local struct arena *block;

/* Main memory is counted before it is allocated, by `reserve`. */
static void note(void *ptr, unsigned node, size_t bytes, bool is_rigels) {
    struct allocation *allocation = allocate(1, sizeof *allocation);
    *allocation = (struct allocation){{(uintptr_t)ptr, NULL}, node, bytes, is_rigels};
    pthread_mutex_lock(&lock);
    table_add(&allocations[node], &allocation->entry);
    bytes_on[node] += node == STARPU_MAIN_RAM ? 0 : bytes;
    pthread_mutex_unlock(&lock);
}

/* Stops tracking the memory, if it was tracked. Says whether Rigel allocated it. */
static bool forget(void *ptr, unsigned node) {
    pthread_mutex_lock(&lock);
    struct allocation *allocation =
        node < STARPU_MAXNODES ? table_find(&allocations[node], (uintptr_t)ptr) : NULL;
    if (allocation) {
        table_remove(&allocations[node], &allocation->entry);
        bytes_on[node] -= allocation->bytes;
    }
    pthread_mutex_unlock(&lock);
    bool is_rigels = allocation && allocation->is_rigels;
    free(allocation);
    return is_rigels;
}

/* Rigel may have ended the block, and malloc have given the address out again. Then there are two
 * calls to free it, and whichever comes second does so. */
static bool forget_in_host_block(void *ptr) {
    pthread_mutex_lock(&lock);
    struct table_entry *entry = table_find(&in_host_blocks, (uintptr_t)ptr);
    bool is_found = entry;
    if (entry)
        table_remove(&in_host_blocks, entry);
    pthread_mutex_unlock(&lock);
    free(entry);
    return is_found;
}

static void free_on_device(void *item) {
    struct allocation *allocation = item;
    tolerate(rigel_free_on_device((void *)allocation->entry.key, device_of(allocation->node)));
    free(allocation);
}

/* Host memory stays tracked, since the program may free it after shutdown. */
void memory_close(void) {
    for (unsigned node = 1; node_exists(node); node++) {
        pthread_mutex_lock(&lock);
        struct table left = allocations[node];
        allocations[node] = (struct table){0};
        bytes_on[node] = 0;
        pthread_mutex_unlock(&lock);
        table_clear(&left, free_on_device);
    }
}

/* ---- The host -------------------------------------------------------------------------------- */

bool can_spill(void) {
    return layer_is_up() &&
           (layer.has_disk || strcmp(setting_value("RIGEL_SPILL_DIR"), "none") != 0);
}

/* Only a limit that was asked for counts. The one that Rigel takes from a cgroup shrinks by itself
 * as the program allocates. */
static rigel_host_info describe_host(void) {
    rigel_host_info host = {.memory_limit = SIZE_MAX};
    if (layer_is_up())
        require(rigel_get_host(&host));
    if (strcmp(setting_value("RIGEL_HOST_MEMORY"), "auto") == 0)
        host.memory_limit = SIZE_MAX;
    return host;
}

/* Counts the bytes, unless they would go past the limit. */
static bool try_to_reserve(size_t bytes, unsigned flags) {
    rigel_host_info host = {.memory_limit = SIZE_MAX};
    if (!(flags & STARPU_MEMORY_OVERFLOW))
        host = describe_host();
    if (!(flags & STARPU_MALLOC_NORECLAIM) && can_spill())
        host.memory_used = 0; /* that data can go to the disk */
    pthread_mutex_lock(&lock);
    size_t used = bytes_on[STARPU_MAIN_RAM] + host.memory_used;
    bool fits = used <= host.memory_limit && bytes <= host.memory_limit - used;
    bytes_on[STARPU_MAIN_RAM] += fits ? bytes : 0;
    pthread_mutex_unlock(&lock);
    return fits;
}

/* Whether tasks are under way that will end without this thread, and may free memory. */
static bool may_get_room(void) {
    return !this_frame && !layer.is_paused && !tasks_may_be_stuck() && rigel_pending_count();
}

static int reserve(call_site site, size_t bytes, unsigned flags) {
    for (;; starpu_usleep(POLL_MICROSECONDS)) {
        bool waits = (flags & STARPU_MEMORY_WAIT) && may_get_room();
        if (try_to_reserve(bytes, flags))
            return 0;
        if (!waits)
            return refuse(
                site, ENOMEM,
                "no room for %zu bytes: main memory is limited to %zu, and %zu are in use", bytes,
                describe_host().memory_limit, starpu_memory_get_used(STARPU_MAIN_RAM));
    }
}

static void unreserve(size_t bytes) {
    pthread_mutex_lock(&lock);
    bytes_on[STARPU_MAIN_RAM] -= bytes;
    pthread_mutex_unlock(&lock);
}

void starpu_malloc_set_align(size_t wanted) {
    if (wanted == 0 || (wanted & (wanted - 1)))
        die(UNSITED, "%zu is no power of two", wanted);
    if (wanted > alignment)
        alignment = wanted;
}

void starpu_malloc_set_hooks(starpu_malloc_hook allocator, starpu_free_hook releaser) {
    malloc_hook = allocator;
    free_hook = releaser;
}

int starpu_malloc_flags(void **ptr, size_t bytes, int flags) {
    if (!ptr)
        return refuse(UNSITED, EINVAL, "the place for the pointer is NULL");
    if (malloc_hook)
        return malloc_hook(STARPU_MAIN_RAM, ptr, bytes, flags);
    *ptr = NULL;
    if (bytes > PTRDIFF_MAX)
        return refuse(UNSITED, ENOMEM, "out of host memory for %zu bytes", bytes);
    size_t counted = (unsigned)flags & STARPU_MALLOC_COUNT ? bytes : 0;
    int error = counted ? reserve(UNSITED, counted, (unsigned)flags) : 0;
    if (error)
        return error;
    bool pins = ((unsigned)flags & STARPU_MALLOC_PINNED) && layer_is_up() && layer.has_gpu &&
                alignment <= (size_t)sysconf(_SC_PAGESIZE);
    if (pins)
        error = result_of(rigel_alloc(ptr, bytes));
    else if (posix_memalign(ptr, alignment, STARPU_MAX(bytes, 1)) != 0)
        error = refuse(UNSITED, ENOMEM, "out of host memory for %zu bytes", bytes);
    if (error)
        unreserve(counted);
    else if (pins || counted)
        note(*ptr, STARPU_MAIN_RAM, counted, pins);
    return error;
}

int starpu_malloc(void **ptr, size_t bytes) {
    return starpu_malloc_flags(ptr, bytes, STARPU_MALLOC_PINNED);
}

int starpu_free_flags(void *ptr, size_t bytes, int flags) {
    if (!layer.is_forked && forget_in_host_block(ptr))
        return 0;
    if (free_hook)
        return free_hook(STARPU_MAIN_RAM, ptr, bytes, flags);
    if (!layer.is_forked && forget(ptr, STARPU_MAIN_RAM))
        return result_of(rigel_free(ptr));
    free(ptr);
    return 0;
}

int starpu_free_noflag(void *ptr, size_t bytes) {
    return starpu_free_flags(ptr, bytes, STARPU_MALLOC_PINNED);
}

int starpu_free(void *ptr) {
    return starpu_free_noflag(ptr, 0);
}

/* StarPU lets a program pin before starpu_init, or twice, and unpin what it never pinned. Copies
 * are right without a pin, so only the driver's refusal is reported. */

int starpu_memory_pin(void *ptr, size_t bytes) {
    rigel_status status = tolerate(rigel_pin(ptr, bytes));
    return status == RIGEL_ESYSTEM ? result_of(status) : 0;
}

int starpu_memory_unpin(void *ptr, size_t bytes) {
    (void)bytes;
    tolerate(rigel_unpin(ptr));
    return 0;
}

/* ---- Any node -------------------------------------------------------------------------------- */

void memory_set_arena(struct arena *arena) {
    block = arena;
}

/* NULL if there is no arena on that node, or it lacks the room. */
static void *take_from_arena(unsigned node, size_t bytes) {
    if (!block || block->node != node || bytes > block->left || bytes < block->least)
        return NULL;
    void *ptr = block->next;
    size_t taken = STARPU_MIN(bytes + -bytes % DEVICE_ALIGNMENT, block->left);
    block->next += taken;
    block->left -= taken;
    if (node == STARPU_MAIN_RAM) {
        struct table_entry *entry = HEAP_COPY((struct table_entry){(uintptr_t)ptr, NULL});
        pthread_mutex_lock(&lock);
        table_add(&in_host_blocks, entry);
        pthread_mutex_unlock(&lock);
    }
    return ptr;
}

uintptr_t starpu_malloc_on_node_flags(unsigned node, size_t bytes, int flags) {
    die_if(check_node(UNSITED, node));
    void *ptr = take_from_arena(node, STARPU_MAX(bytes, 1));
    if (ptr)
        return (uintptr_t)ptr;
    if (node == STARPU_MAIN_RAM)
        return starpu_malloc_flags(&ptr, bytes, flags) ? 0 : (uintptr_t)ptr;
    bytes = STARPU_MAX(bytes, 1);
    if (result_of(rigel_alloc_on_device(&ptr, device_of(node), bytes)))
        return 0;
    note(ptr, node, bytes, true);
    return (uintptr_t)ptr;
}

/* What the program's own interfaces allocate outside a block counts, and is never refused: nothing
 * can be spilled to make room for it. */
static int default_flags(size_t bytes) {
    return (int)(STARPU_MALLOC_COUNT | STARPU_MEMORY_OVERFLOW |
                 (bytes >= WORTH_PINNING ? STARPU_MALLOC_PINNED : 0));
}

uintptr_t starpu_malloc_on_node(unsigned node, size_t bytes) {
    return starpu_malloc_on_node_flags(node, bytes, default_flags(bytes));
}

void starpu_free_on_node_flags(unsigned node, uintptr_t address, size_t bytes, int flags) {
    if (node == STARPU_MAIN_RAM)
        starpu_free_flags((void *)address, bytes, flags);
    else if (forget((void *)address, node))
        tolerate(
            rigel_free_on_device((void *)address, device_of(node))); /* the device may be lost */
}

void starpu_free_on_node(unsigned node, uintptr_t address, size_t bytes) {
    starpu_free_on_node_flags(node, address, bytes, default_flags(bytes));
}

void starpu_malloc_on_node_set_default_flags(unsigned node, int flags) {
    (void)node, (void)flags;
}

static rigel_device_info device_at(call_site site, unsigned node) {
    rigel_device_info device;
    die_if(check_node(site, node));
    require(rigel_get_device(device_of(node), &device));
    return device;
}

size_t starpu_memory_get_used(unsigned node) {
    size_t used = node == STARPU_MAIN_RAM ? describe_host().memory_used
                                          : device_at(UNSITED, node).memory_used;
    pthread_mutex_lock(&lock);
    used += bytes_on[node];
    pthread_mutex_unlock(&lock);
    return used;
}

starpu_ssize_t starpu_memory_get_total(unsigned node) {
    size_t limit = node == STARPU_MAIN_RAM ? describe_host().memory_limit
                                           : device_at(UNSITED, node).memory_limit;
    return limit == SIZE_MAX ? -1 : (starpu_ssize_t)limit;
}

starpu_ssize_t starpu_memory_get_available(unsigned node) {
    starpu_ssize_t total = starpu_memory_get_total(node);
    starpu_ssize_t used = (starpu_ssize_t)starpu_memory_get_used(node);
    return total < 0 ? total : STARPU_MAX(total - used, 0);
}

static starpu_ssize_t sum_over_nodes(starpu_ssize_t (*bytes_at)(unsigned node)) {
    starpu_ssize_t sum = 0;
    for (unsigned node = 0; node_exists(node); node++) {
        starpu_ssize_t bytes = bytes_at(node);
        sum += STARPU_MAX(bytes, 0);
    }
    return sum;
}

starpu_ssize_t starpu_memory_get_total_all_nodes(void) {
    return sum_over_nodes(starpu_memory_get_total);
}

starpu_ssize_t starpu_memory_get_available_all_nodes(void) {
    return sum_over_nodes(starpu_memory_get_available);
}
