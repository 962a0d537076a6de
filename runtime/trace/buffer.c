#include "trace/buffer.h"

#include "base/event_count.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/status.h"
#include "base/thread.h"

#include <sys/mman.h>
#include <unistd.h>

#define WRITE_PERIOD (20 * MILLISECOND) /* the most that a killed process can lose */
#define LAST_PATIENCE (10 * SECOND)     /* how long an ending process waits for one write */

/* The list of buffers is fixed from trace_buffers_start to trace_buffers_close. */
static struct trace_buffer *oldest_buffer, *newest_buffer;
static _Atomic pid_t running_in; /* the flusher's process: a forked child must not wait for it */

static struct {
    struct thread thread;
    struct event_count work;     /* the flusher sleeps here */
    struct event_count progress; /* notified after each write, and with `is_done` */
    atomic_bool must_stop, must_seal;
    atomic_bool is_done; /* the flusher has stopped, or has sealed the outputs */

    /* Copies for the report of a stall, which may come after the run's settings are freed. */
    _Atomic(const char *) setting; /* names the output that is being written */
    _Atomic nanos stall_time;
} flusher;

static _Atomic size_t extra_blocks; /* beyond BLOCKS_KEPT, over all buffers */

/* ---- Blocks ---------------------------------------------------------------------------------- */

/* Blocks do not come from malloc: a thread may crash with malloc's lock held, and the flusher must
 * then still finish. */
static struct trace_block *map_block(void) {
    void *block =
        mmap(NULL, BLOCK_ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return block == MAP_FAILED ? NULL : block;
}

static void unmap_blocks(struct trace_block *first) {
    for (struct trace_block *next; first; first = next) {
        next = load_relaxed(&first->next);
        munmap(first, BLOCK_ROOM);
    }
}

/* Pops a spare or maps a new block; NULL without memory. The flusher pushes spares in
 * give_back_block, and only the owner pops them. So the top block cannot leave and return during
 * the compare-and-swap (no ABA problem). */
static struct trace_block *take_block(struct trace_buffer *buffer) {
    struct trace_block *block = atomic_load(&buffer->spares);
    while (block &&
           !atomic_compare_exchange_weak(&buffer->spares, &block, load_relaxed(&block->next))) {
    }
    if (!block && (block = map_block()) && atomic_fetch_add(&buffer->block_count, 1) >= BLOCKS_KEPT)
        atomic_fetch_add(&extra_blocks, 1);
    return block;
}

/* The flusher frees a written block if the buffer has too many, and otherwise pushes it for
 * take_block. The owner counts an extra block before it hands over the one that it has filled. So
 * this runs once more for each extra block, and the buffer stops being behind even if its owner
 * falls idle. */
static void give_back_block(struct trace_buffer *buffer, struct trace_block *block) {
    if (atomic_load(&buffer->block_count) > BLOCKS_KEPT) {
        munmap(block, BLOCK_ROOM);
        atomic_fetch_sub(&buffer->block_count, 1);
        atomic_fetch_sub(&extra_blocks, 1);
        return;
    }
    struct trace_block *first = atomic_load(&buffer->spares);
    do
        store_relaxed(&block->next, first);
    while (!atomic_compare_exchange_weak(&buffer->spares, &first, block));
}

static void enter_block(struct trace_buffer *buffer, struct trace_block *block) {
    store_relaxed(&block->end, block->bytes);
    store_relaxed(&block->next, NULL);
    buffer->current = block;
}

rigel_status trace_buffer_open(struct trace_buffer *buffer, struct output *output) {
    *buffer = (struct trace_buffer){.scrap = map_block(), .output = output, .older = newest_buffer};
    buffer->oldest = buffer->scrap ? take_block(buffer) : NULL;
    if (!buffer->oldest) {
        unmap_blocks(buffer->scrap);
        return fail(RIGEL_ENOMEM, "out of memory for the buffers of %s", output->setting);
    }
    enter_block(buffer, buffer->oldest);
    buffer->written = buffer->oldest->bytes;
    *(newest_buffer ? &newest_buffer->newer : &oldest_buffer) = buffer;
    newest_buffer = buffer;
    return RIGEL_OK;
}

void trace_buffer_advance(struct trace_buffer *buffer) {
    struct trace_block *full = buffer->current;
    struct trace_block *fresh = full == buffer->scrap ? NULL : take_block(buffer);
    enter_block(buffer, fresh ? fresh : buffer->scrap);
    if (fresh)
        store_release(&full->next, fresh); /* pairs with the load in set_goal */
    else
        atomic_store(&buffer->output->has_gap, true);
    event_count_notify(&flusher.work);
}

/* ---- The flusher ----------------------------------------------------------------------------- */

/* Fixes how far this round writes. The acquire loads pair with the release stores in
 * trace_buffer_advance and trace_buffer_commit. */
static void set_goal(struct trace_buffer *buffer) {
    struct trace_block *block = buffer->oldest;
    for (struct trace_block *next; (next = load_acquire(&block->next));)
        block = next;
    buffer->goal_block = block;
    buffer->goal = load_acquire(&block->end);
}

static void write_up_to(struct trace_buffer *buffer, const char *end) {
    store_relaxed(&flusher.setting, buffer->output->setting);
    output_write(buffer->output, buffer->written, (size_t)(end - buffer->written));
    buffer->written = end;
}

static void write_to_goal(struct trace_buffer *buffer) {
    while (buffer->oldest != buffer->goal_block) {
        struct trace_block *full = buffer->oldest;
        write_up_to(buffer, load_relaxed(&full->end));
        buffer->oldest = load_relaxed(&full->next);
        buffer->written = buffer->oldest->bytes;
        give_back_block(buffer, full);
        event_count_notify(&flusher.progress);
    }
    write_up_to(buffer, buffer->goal);
    event_count_notify(&flusher.progress);
}

/* An older buffer gets its goal later and is written earlier, which gives the order that
 * trace_buffer_open promises. */
static void write_out_all(void) {
    for (struct trace_buffer *buffer = newest_buffer; buffer; buffer = buffer->older)
        set_goal(buffer);
    for (struct trace_buffer *buffer = oldest_buffer; buffer; buffer = buffer->newer)
        write_to_goal(buffer);
}

/* The flusher goes on after sealing, so that threads which still run are not throttled for ever. A
 * sealed output discards what it gets. */
static void flusher_main(void *unused) {
    (void)unused;
    for (bool stops = false; !stops;) {
        uint32_t epoch = event_count_prepare(&flusher.work);
        stops = atomic_load(&flusher.must_stop);
        bool seals = atomic_load(&flusher.must_seal);
        write_out_all();
        for (struct trace_buffer *buffer = oldest_buffer; seals && buffer; buffer = buffer->newer)
            output_seal(buffer->output);
        if (stops || seals) {
            atomic_store(&flusher.is_done, true);
            event_count_notify(&flusher.progress);
        }
        if (!stops)
            event_count_wait(&flusher.work, epoch, 0, WRITE_PERIOD);
        event_count_finish(&flusher.work);
    }
}

rigel_status trace_buffers_start(void) {
    if (!oldest_buffer)
        return RIGEL_OK;
    atomic_store(&flusher.must_stop, false);
    atomic_store(&flusher.must_seal, false);
    atomic_store(&flusher.is_done, false);
    store_relaxed(&flusher.setting, oldest_buffer->output->setting);
    store_relaxed(&flusher.stall_time, settings.stall_time ? settings.stall_time : FOREVER);
    rigel_status status = thread_start(&flusher.thread, "rigel-trace", flusher_main, NULL);
    if (!status)
        atomic_store(&running_in, getpid());
    return status;
}

/* ---- Waiting for the flusher ----------------------------------------------------------------- */

bool trace_buffers_are_behind(void) {
    return atomic_load(&extra_blocks) > 0;
}

static bool has_caught_up(void) {
    return !trace_buffers_are_behind();
}

static bool is_done(void) {
    return atomic_load(&flusher.is_done);
}

/* Waits until `is_over`. Returns false if one write takes longer than `patience`. */
static bool await_flusher(bool (*is_over)(void), nanos patience) {
    bool is_moving = true;
    while (is_moving && !is_over()) {
        uint32_t epoch = event_count_prepare(&flusher.progress);
        is_moving = is_over() || event_count_wait(&flusher.progress, epoch, 0, patience);
        event_count_finish(&flusher.progress);
    }
    return is_moving;
}

static void await_flusher_or_report(bool (*is_over)(void)) {
    nanos stall_time = load_relaxed(&flusher.stall_time);
    if (await_flusher(is_over, stall_time))
        return;
    log_line(LOG_ERROR,
             "stall: a write to the file of %s has taken %s, and the program waits for it",
             load_relaxed(&flusher.setting), duration_of(stall_time).chars);
    await_flusher(is_over, FOREVER);
}

static bool has_flusher(void) {
    return atomic_load(&running_in) == getpid();
}

void trace_buffers_throttle(void) {
    if (unlikely(trace_buffers_are_behind()) && has_flusher())
        await_flusher_or_report(has_caught_up);
}

/* The outputs are sealed so that the end of the process cannot cut a later write in half. */
void trace_buffers_seal(void) {
    if (!has_flusher() || pthread_equal(pthread_self(), flusher.thread.id))
        return;
    atomic_store(&flusher.must_seal, true);
    event_count_notify(&flusher.work);
    if (!await_flusher(is_done, LAST_PATIENCE))
        log_line(LOG_ERROR, "a write to the file of %s has taken %s, so the rest is left out",
                 load_relaxed(&flusher.setting), duration_of(LAST_PATIENCE).chars);
}

void trace_buffers_close(void) {
    if (has_flusher()) {
        atomic_store(&flusher.must_stop, true);
        event_count_notify(&flusher.work);
        await_flusher_or_report(is_done);
        thread_join(&flusher.thread);
        atomic_store(&running_in, 0);
    }
    for (struct trace_buffer *buffer = oldest_buffer; buffer; buffer = buffer->newer) {
        unmap_blocks(buffer->oldest);
        unmap_blocks(load_relaxed(&buffer->spares));
        unmap_blocks(buffer->scrap);
    }
    oldest_buffer = newest_buffer = NULL;
    atomic_store(&extra_blocks, 0);
}
