/* A copy is cut into chunks, each of which passes through one of a few slots of pinned memory. The
 * lane's copy thread makes all the driver calls. It cuts the host's side of each chunk into slices,
 * which it and its helpers take from one queue, so a helper that has no core at the moment holds
 * nobody up. */
#include "cuda/staging.h"

#include "base/pool.h"
#include "base/thread.h"
#include "cuda/gpu.h"
#include "device/host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    SLOTS = 4,
    SLOT_BYTES = 4 << 20, /* smaller chunks lose to the driver's cost for each */
    SLICE_BYTES = 128 << 10,
    SLICES = SLOTS * (SLOT_BYTES / SLICE_BYTES),
    SMALLEST_COPY = 256 << 10,
    MOST_HELPERS = 9 /* a core moves 5 to 8 GB/s, and the bus 50 */
};

#define HELPER_SPIN (200 * MICROSECOND)

struct slice {
    const struct copy *copy;
    size_t offset, bytes; /* in the data without its gaps */
    char *pinned;
    atomic_uint *left; /* its slot's count of unfinished slices */
};

struct staging {
    char *memory;
    CUevent moved[SLOTS]; /* follows the slot's last transfer on the stream */
    unsigned next_slot;
    /* A ring without a lock. queue_slices writes entries and then stores `queued`, which take_slice
     * loads with acquire before it claims an entry by advancing `taken`. After copying, take_slice
     * decrements the slot's `left`, which slices_are_done loads with acquire. Only when that is 0
     * are the slot and its entries used again, so the ring cannot overflow. */
    struct slice slices[SLICES];
    LINE_ALIGNED _Atomic uint64_t queued;
    LINE_ALIGNED _Atomic uint64_t taken;
    LINE_ALIGNED atomic_uint left[SLOTS];
    LINE_ALIGNED struct event_count wakeup;
    atomic_bool stopping;
    const struct device *device; /* NULL until the first copy starts the helpers */
    struct thread helpers[MOST_HELPERS];
};

/* ---- Slices ---------------------------------------------------------------------------------- */

static void copy_slice(const struct slice *slice) {
    const struct copy *copy = slice->copy;
    const struct copy_end *host = copy->to.on_host ? &copy->to : &copy->from;
    for (size_t done = 0, bytes; done < slice->bytes; done += bytes) {
        size_t row = (slice->offset + done) / copy->row_bytes,
               column = (slice->offset + done) % copy->row_bytes;
        char *pageable = host->ptr + row / copy->rows * host->plane_pitch +
                         row % copy->rows * host->row_pitch + column;
        bytes = MIN(copy->row_bytes - column, slice->bytes - done);
        if (copy->to.on_host)
            memcpy(pageable, slice->pinned + done, bytes);
        else
            memcpy(slice->pinned + done, pageable, bytes);
    }
}

/* Claims one slice and copies it. False if the queue is empty. */
static bool take_slice(struct staging *staging) {
    uint64_t next = load_relaxed(&staging->taken);
    do {
        if (next >= load_acquire(&staging->queued)) /* `taken` may be seen ahead of `queued` */
            return false;
    } while (!atomic_compare_exchange_weak(&staging->taken, &next, next + 1));
    struct slice slice = staging->slices[next % SLICES];
    copy_slice(&slice);
    atomic_fetch_sub(slice.left, 1);
    return true;
}

static void helper_main(void *arg) {
    struct staging *staging = arg;
    host_place_near(staging->device);
    this_thread.copies_for = staging->device;
    while (!atomic_load(&staging->stopping)) {
        uint32_t epoch = event_count_prepare(&staging->wakeup);
        if (atomic_load(&staging->taken) == atomic_load(&staging->queued) &&
            !atomic_load(&staging->stopping))
            event_count_wait(&staging->wakeup, epoch, HELPER_SPIN, FOREVER);
        event_count_finish(&staging->wakeup);
        while (take_slice(staging)) {
        }
    }
}

/* A helper that cannot start only makes copies slower. */
static void start_helpers(struct staging *staging, const struct device *device) {
    staging->device = device;
    for (int i = 0; i < MIN(MOST_HELPERS, host_allowance() - 1); i++)
        thread_start(&staging->helpers[i], phrase_of("rigel-stage%d", i).chars, helper_main,
                     staging);
}

/* ---- Chunks ---------------------------------------------------------------------------------- */

struct staged_copy {
    struct staging *staging;
    const struct copy *copy;
    CUstream stream;
    size_t bytes, chunk_bytes, chunks;
    CUresult result;
};

static unsigned slot_of(const struct staged_copy *run, size_t chunk) {
    return (unsigned)((run->staging->next_slot + chunk) % SLOTS);
}

static size_t bytes_of_chunk(const struct staged_copy *run, size_t chunk) {
    return MIN(run->chunk_bytes, run->bytes - chunk * run->chunk_bytes);
}

static char *memory_of(const struct staged_copy *run, size_t chunk) {
    return run->staging->memory + (size_t)slot_of(run, chunk) * SLOT_BYTES;
}

static void queue_slices(const struct staged_copy *run, size_t chunk) {
    struct staging *staging = run->staging;
    atomic_uint *left = &staging->left[slot_of(run, chunk)];
    size_t bytes = bytes_of_chunk(run, chunk);
    uint64_t queued = load_relaxed(&staging->queued);
    store_relaxed(left, (unsigned)((bytes + SLICE_BYTES - 1) / SLICE_BYTES));
    for (size_t at = 0; at < bytes; at += SLICE_BYTES)
        staging->slices[queued++ % SLICES] =
            (struct slice){run->copy, chunk * run->chunk_bytes + at, MIN(SLICE_BYTES, bytes - at),
                           memory_of(run, chunk) + at, left};
    atomic_store(&staging->queued, queued);
    event_count_notify(&staging->wakeup);
}

static bool slices_are_done(const struct staged_copy *run, size_t chunk) {
    return load_acquire(&run->staging->left[slot_of(run, chunk)]) == 0;
}

static void start_transfer(struct staged_copy *run, size_t chunk) {
    bool to_host = run->copy->to.on_host;
    CUdeviceptr pinned = (uintptr_t)memory_of(run, chunk);
    CUdeviceptr there =
        (uintptr_t)(to_host ? run->copy->from.ptr : run->copy->to.ptr) + chunk * run->chunk_bytes;
    run->result = cu.cuMemcpyAsync(to_host ? pinned : there, to_host ? there : pinned,
                                   bytes_of_chunk(run, chunk), run->stream);
    if (run->result == CUDA_SUCCESS)
        run->result = cu.cuEventRecord(run->staging->moved[slot_of(run, chunk)], run->stream);
}

static bool transfer_is_done(struct staged_copy *run, size_t chunk) {
    CUresult result = cu.cuEventQuery(run->staging->moved[slot_of(run, chunk)]);
    if (result != CUDA_ERROR_NOT_READY)
        run->result = result;
    return result == CUDA_SUCCESS;
}

/* A chunk passes two stages: the host's copy into its slot and then the transfer, or for a copy to
 * the host the reverse. The counts are of the chunks that have begun the first stage, have begun
 * the second, and need nothing more. Each step function moves one chunk on, and says whether it
 * could. */

struct progress {
    size_t begun, halfway, ended;
};

static bool step_to_device(struct staged_copy *run, struct progress *at) {
    if (at->halfway < at->begun && slices_are_done(run, at->halfway)) {
        start_transfer(run, at->halfway++);
        at->ended = at->halfway;
    } else if (at->begun < MIN(run->chunks, at->halfway + SLOTS) &&
               transfer_is_done(run, at->begun)) {
        queue_slices(run, at->begun++);
    } else {
        return false;
    }
    return true;
}

static bool step_to_host(struct staged_copy *run, struct progress *at) {
    if (at->ended < at->halfway && slices_are_done(run, at->ended))
        at->ended++;
    else if (at->begun < MIN(run->chunks, at->ended + SLOTS))
        start_transfer(run, at->begun++);
    else if (at->halfway < at->begun && transfer_is_done(run, at->halfway))
        queue_slices(run, at->halfway++);
    else
        return false;
    return true;
}

static bool has_slices_left(const struct staging *staging) {
    unsigned left = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        left += load_acquire(&staging->left[slot]);
    return left > 0;
}

CUresult staging_copy(struct staging *staging, const struct device *device, CUstream stream,
                      const struct copy *copy) {
    size_t bytes = copy->row_bytes * copy->rows * copy->planes;
    /* A small copy is still cut into several chunks, of at least 4 slices, so that the stages
     * overlap. */
    size_t chunk_bytes = MIN(SLOT_BYTES, MAX(bytes / SLOTS / SLICE_BYTES, 4) * SLICE_BYTES);
    struct staged_copy run = {staging,     copy,        stream,
                              bytes,       chunk_bytes, (bytes + chunk_bytes - 1) / chunk_bytes,
                              CUDA_SUCCESS};
    if (!staging->device)
        start_helpers(staging, device);

    struct progress at = {0};
    nanos idle_since = 0;
    /* After a failure, the queued slices must still end, since they point to the caller's
     * memory. */
    while (run.result == CUDA_SUCCESS ? at.ended < run.chunks : has_slices_left(staging)) {
        bool has_stepped = run.result == CUDA_SUCCESS &&
                           (copy->to.on_host ? step_to_host : step_to_device)(&run, &at);
        if (has_stepped || take_slice(staging)) {
            idle_since = 0;
            continue;
        }
        nanos now = clock_now();
        idle_since = idle_since ? idle_since : now;
        spin_pause(now - idle_since);
    }
    staging->next_slot = slot_of(&run, run.chunks);
    return run.result;
}

bool staging_suits(const struct copy *copy) {
    const struct copy_end *there = copy->to.on_host ? &copy->from : &copy->to;
    return copy->to.on_host != copy->from.on_host &&
           copy->row_bytes * copy->rows * copy->planes >= SMALLEST_COPY &&
           (copy->rows == 1 || there->row_pitch == copy->row_bytes) &&
           (copy->planes == 1 || there->plane_pitch == copy->rows * copy->row_bytes);
}

/* ---- Opening and closing --------------------------------------------------------------------- */

static void destroy(struct staging *staging) {
    for (int slot = 0; slot < SLOTS; slot++)
        if (staging->moved[slot])
            cu.cuEventDestroy(staging->moved[slot]);
    if (staging->memory != MAP_FAILED)
        munmap(staging->memory, (size_t)SLOTS * SLOT_BYTES);
    free(staging);
}

/* Maps huge pages and registers them, which takes a fraction of the time of cuMemHostAlloc. */
struct staging *staging_open(void) {
    size_t bytes = (size_t)SLOTS * SLOT_BYTES;
    struct staging *staging = calloc_lines(1, sizeof *staging);
    if (!staging)
        return NULL;
    staging->memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool works = staging->memory != MAP_FAILED;
    if (works)
        madvise(staging->memory, bytes, MADV_HUGEPAGE);
    for (int slot = 0; works && slot < SLOTS; slot++)
        works = gpu_make_event(&staging->moved[slot], CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS;
    if (works && cu.cuMemHostRegister(staging->memory, bytes, 0) == CUDA_SUCCESS)
        return staging;
    destroy(staging);
    return NULL;
}

void staging_close(struct staging *staging) {
    if (!staging)
        return;
    atomic_store(&staging->stopping, true);
    event_count_notify(&staging->wakeup);
    for (int i = 0; i < MOST_HELPERS; i++)
        thread_join(&staging->helpers[i]);
    cu.cuMemHostUnregister(staging->memory);
    destroy(staging);
}
