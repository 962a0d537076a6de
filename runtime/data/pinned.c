#include "data/pinned.h"

#include "base/log.h"
#include "base/status.h"
#include "data/custom.h"
#include "device/device.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20
};

struct allocation {
    void *ptr;
    size_t bytes;
    struct device *pinned_by;
    size_t users;    /* pointers of handles that lead into it */
    bool is_freed;   /* by the program; it is destroyed once it has no users */
    bool is_foreign; /* the program's own memory, from rigel_pin */
    bool has_lapsed; /* unpinned by a shutdown; still listed so that rigel_unpin is no error */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *tree; /* of allocations, so that a wrong pointer is an error and not a crash */
static _Atomic size_t allocation_count;

/* Allocations never overlap, so a key of one byte finds the one that holds it. */
static int compare(const void *a, const void *b) {
    const struct allocation *left = a, *right = b;
    return ((uintptr_t)left->ptr >= (uintptr_t)right->ptr + right->bytes) -
           ((uintptr_t)right->ptr >= (uintptr_t)left->ptr + left->bytes);
}

/* One device's pinning serves them all. Memory that is pinned already is left as it is. */
static rigel_status pin(struct allocation *allocation) {
    for (int i = 0; i < devices.count; i++) {
        struct device *device = devices.at[i];
        if (!device->driver->pin || device_is_lost(device))
            continue;
        rigel_status status = device->driver->pin(device, allocation->ptr, allocation->bytes);
        allocation->pinned_by = status ? NULL : device;
        return status == RIGEL_EBUSY ? RIGEL_OK : status;
    }
    return RIGEL_OK;
}

static void unpin(struct allocation *allocation) {
    if (allocation->pinned_by)
        allocation->pinned_by->driver->pin(allocation->pinned_by, allocation->ptr, 0);
    allocation->pinned_by = NULL;
}

static void destroy(struct allocation *allocation) {
    unpin(allocation);
    if (!allocation->is_foreign)
        free(allocation->ptr);
    free(allocation);
}

/* Adds the allocation to the tree, or destroys it on failure. An overlapping rigel_pin that the
 * program never undid gives way to Rigel's own memory, and once it has lapsed to any. */
static rigel_status add_to_tree(struct allocation *allocation) {
    pthread_mutex_lock(&mutex);
    struct allocation **found = tsearch(allocation, &tree, compare),
                      *other = found && *found != allocation ? *found : NULL;
    bool replaces = other && other->is_foreign && (!allocation->is_foreign || other->has_lapsed);
    if (replaces)
        tdelete(other, &tree, compare);
    allocation_count += (size_t)(found && !other) - replaces;
    pthread_mutex_unlock(&mutex);
    if (replaces) {
        destroy(other);
        return add_to_tree(allocation);
    }
    if (found && !other)
        return RIGEL_OK;
    rigel_status status =
        found ? fail(RIGEL_EINVAL, "a part of the memory at %p is pinned already", allocation->ptr)
              : fail(RIGEL_ENOMEM, "out of host memory");
    destroy(allocation);
    return status;
}

rigel_status pinned_allocate(void **ptr, size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t whole_pages = (MAX(bytes, 1) + page - 1) / page * page; /* pinning is by the page */
    struct allocation *allocation = bytes <= PTRDIFF_MAX / 2 ? calloc(1, sizeof *allocation) : NULL;
    if (!allocation ||
        posix_memalign(&allocation->ptr, bytes >= HUGE_PAGE ? HUGE_PAGE : page, whole_pages) != 0) {
        free(allocation);
        return fail(RIGEL_ENOMEM, "out of host memory for %s", bytes_of(bytes).chars);
    }
    if (bytes >= HUGE_PAGE)
        madvise(allocation->ptr, whole_pages, MADV_HUGEPAGE);
    allocation->bytes = whole_pages;
    rigel_status status = add_to_tree(allocation);
    if (status)
        return status;
    if (pin(allocation))
        log_line(LOG_WARNING, "rigel_alloc of %s: %s; copies of it will be slower",
                 bytes_of(bytes).chars, status_message());
    *ptr = allocation->ptr;
    return RIGEL_OK;
}

static struct allocation *allocation_around(void *ptr) {
    struct allocation **found = tfind(&(struct allocation){.ptr = ptr, .bytes = 1}, &tree, compare);
    return found ? *found : NULL;
}

/* Destroys an allocation, which may be NULL, if it is freed and has no users. Called with the mutex
 * held, and unlocks it. */
static void destroy_if_due(struct allocation *allocation) {
    bool is_due = allocation && allocation->is_freed && allocation->users == 0;
    if (is_due) {
        tdelete(allocation, &tree, compare);
        allocation_count--;
    }
    pthread_mutex_unlock(&mutex);
    /* Unpinning waits for running kernels, and a lost device's may never end. */
    if (is_due && allocation->pinned_by && device_is_lost(allocation->pinned_by))
        free(allocation);
    else if (is_due)
        destroy(allocation);
}

rigel_status pinned_free(void *ptr) {
    pthread_mutex_lock(&mutex);
    struct allocation *allocation = allocation_around(ptr);
    if (!allocation || allocation->ptr != ptr || allocation->is_freed || allocation->is_foreign) {
        pthread_mutex_unlock(&mutex);
        return fail(RIGEL_EINVAL, "%p did not come from rigel_alloc, or was freed already", ptr);
    }
    allocation->is_freed = true;
    destroy_if_due(allocation);
    return RIGEL_OK;
}

rigel_status pinned_pin(void *ptr, size_t bytes) {
    pthread_mutex_lock(&mutex);
    const struct allocation *around = allocation_around(ptr);
    bool is_rigels = around && !around->is_foreign;
    pthread_mutex_unlock(&mutex);
    if (is_rigels)
        return RIGEL_OK;
    if (bytes > UINTPTR_MAX - (uintptr_t)ptr)
        return fail(RIGEL_EINVAL, "the size overflows");
    struct allocation *allocation = malloc(sizeof *allocation);
    if (!allocation)
        return fail(RIGEL_ENOMEM, "out of host memory");
    *allocation = (struct allocation){.ptr = ptr, .bytes = MAX(bytes, 1), .is_foreign = true};
    rigel_status status = add_to_tree(allocation);
    if (!status && (status = pin(allocation)))
        pinned_unpin(ptr);
    return status == RIGEL_EDEVICE ? RIGEL_ESYSTEM : status;
}

rigel_status pinned_unpin(void *ptr) {
    pthread_mutex_lock(&mutex);
    struct allocation *allocation = allocation_around(ptr);
    if (!allocation || (allocation->is_foreign && allocation->ptr != ptr)) {
        pthread_mutex_unlock(&mutex);
        return fail(RIGEL_EINVAL, "%p was not given to rigel_pin, or was unpinned already", ptr);
    }
    allocation->is_freed |= allocation->is_foreign;
    destroy_if_due(allocation->is_foreign ? allocation : NULL);
    return RIGEL_OK;
}

static void count_user(void *ptr, bool comes) {
    pthread_mutex_lock(&mutex);
    struct allocation *allocation = allocation_around(ptr);
    if (allocation && allocation->is_foreign)
        allocation = NULL;
    if (allocation && comes)
        allocation->users++;
    else if (allocation && allocation->users) /* a dangling pointer was never counted */
        allocation->users--;
    destroy_if_due(allocation);
}

void pinned_count_user(const struct handle *handle, bool comes) {
    if (allocation_count == 0 || handle->owns_host || (handle->traits && handle->traits->view) ||
        shape_bytes(&handle->host) == 0)
        return;
    count_user(handle->host.ptr, comes);
    const struct custom *custom = handle_custom(handle);
    for (size_t i = 0; custom && i < custom->layout.array_count; i++)
        if (custom->layout.arrays[i].capacity)
            count_user(custom_array(custom->descriptors, &custom->layout.arrays[i]), comes);
}

static void unpin_node(const void *node, VISIT visit, int depth) {
    (void)depth;
    struct allocation *allocation = *(struct allocation *const *)node;
    if (visit != leaf && visit != postorder)
        return;
    unpin(allocation);
    allocation->has_lapsed = true;
}

void pinned_unpin_all(void) {
    pthread_mutex_lock(&mutex);
    twalk(tree, unpin_node);
    pthread_mutex_unlock(&mutex);
}
