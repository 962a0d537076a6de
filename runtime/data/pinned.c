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
    HUGE_PAGE = 2 << 20,
    WORTH_PINNING = 1 << 20
};

/* Values of a handle's `pinning`. */
enum {
    NOT_TRIED,
    NOT_OURS, /* pinned already, or not pinnable */
    OURS
};

struct allocation {
    void *ptr;
    size_t bytes;
    struct device *pinned_by;
    size_t users;  /* pointers of handles that lead into it */
    bool is_freed; /* and waits for those to end */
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

/* One device's pinning serves them all. */
static struct device *pin(void *ptr, size_t bytes) {
    for (int i = 0; i < devices.count; i++) {
        struct device *device = devices.at[i];
        if (!device->driver->pin || device_is_lost(device))
            continue;
        if (device->driver->pin(device, ptr, bytes))
            return device;
        log_line(LOG_WARNING, "rigel_alloc of %s: %s; copies of it will be slower",
                 bytes_of(bytes).chars, status_message());
        break;
    }
    return NULL;
}

static void unpin(struct allocation *allocation) {
    if (allocation->pinned_by)
        allocation->pinned_by->driver->unpin(allocation->pinned_by, allocation->ptr);
    allocation->pinned_by = NULL;
}

static void destroy(struct allocation *allocation) {
    unpin(allocation);
    free(allocation->ptr);
    free(allocation);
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
    allocation->pinned_by = pin(allocation->ptr, whole_pages);

    pthread_mutex_lock(&mutex);
    bool listed = tsearch(allocation, &tree, compare) != NULL;
    allocation_count += listed;
    pthread_mutex_unlock(&mutex);
    if (!listed) {
        destroy(allocation);
        return fail(RIGEL_ENOMEM, "out of host memory");
    }
    *ptr = allocation->ptr;
    return RIGEL_OK;
}

static struct allocation *allocation_around(void *ptr) {
    struct allocation **found = tfind(&(struct allocation){.ptr = ptr, .bytes = 1}, &tree, compare);
    return found ? *found : NULL;
}

/* Takes the mutex held, and drops it. */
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
    if (!allocation || allocation->ptr != ptr || allocation->is_freed) {
        pthread_mutex_unlock(&mutex);
        return fail(RIGEL_EINVAL, "%p did not come from rigel_alloc, or was freed already", ptr);
    }
    allocation->is_freed = true;
    destroy_if_due(allocation);
    return RIGEL_OK;
}

static void count_user(void *ptr, bool comes) {
    pthread_mutex_lock(&mutex);
    struct allocation *allocation = allocation_around(ptr);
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

/* Only memory without gaps: a neighbour in those gaps would be pinned in part, and slow to copy. */
void pinned_consider(struct handle *handle, struct device *device) {
    struct handle *root = handle_root(handle);
    const rigel_buffer *host = &root->host;
    size_t bytes = shape_bytes(host);
    bool is_dense = (host->ny * host->nz == 1 || host->ldy == host->nx) &&
                    (host->nz == 1 || host->ldz == host->nx * host->ny);
    unsigned char untried = NOT_TRIED;
    if (device->driver->pin && is_dense && bytes >= WORTH_PINNING &&
        atomic_compare_exchange_strong(&root->pinning, &untried, NOT_OURS) &&
        device->driver->pin(device, host->ptr, bytes))
        atomic_store(&root->pinning, OURS);
}

const struct device *pinned_obstacle(const struct handle *handle) {
    for (int i = 0; atomic_load(&handle->pinning) == OURS && i < devices.count; i++)
        if (devices.at[i]->driver->unpin && atomic_load(&devices.at[i]->hung))
            return devices.at[i];
    return NULL;
}

void pinned_forget(struct handle *handle) {
    for (int i = 0; atomic_load(&handle->pinning) == OURS && i < devices.count; i++) {
        struct device *device = devices.at[i];
        if (device->driver->unpin) {
            device->driver->unpin(device, handle->host.ptr);
            return;
        }
    }
}

bool pinned_undo(struct handle *handle) {
    if (pinned_obstacle(handle))
        return false;
    pinned_forget(handle);
    atomic_store(&handle->pinning, NOT_TRIED);
    return true;
}

static void unpin_node(const void *node, VISIT visit, int depth) {
    (void)depth;
    if (visit == leaf || visit == postorder)
        unpin(*(struct allocation *const *)node);
}

void pinned_unpin_all(void) {
    pthread_mutex_lock(&mutex);
    twalk(tree, unpin_node);
    pthread_mutex_unlock(&mutex);
}
