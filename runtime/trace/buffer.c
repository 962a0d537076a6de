#include "trace/buffer.h"

#include "base/event_count.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/status.h"
#include "base/thread.h"

#include <sys/mman.h>
#include <unistd.h>

#define WRITE_PERIOD (20 * MILLISECOND) /* what a killed process can lose */
#define LAST_PATIENCE (10 * SECOND)     /* of a process that is ending, with one write */

/* Fixed from spools_start to spools_close. */
static struct spool *oldest_spool, *newest_spool;
static _Atomic pid_t running_in; /* a forked child has no writer, and must not wait for one */

static struct {
    struct thread thread;
    struct bell work;     /* the writer sleeps here */
    struct bell progress; /* rings after each write, and when the writer is done */
    atomic_bool must_stop, must_seal;
    atomic_bool is_done; /* it has stopped, or sealed the outputs */

    /* For reports of a stall, which may outlast the run's settings. */
    _Atomic(const char *) setting; /* of the output that it is writing */
    _Atomic nanos stall_time;
} writer;

static _Atomic size_t extra_blocks; /* beyond SPOOL_BLOCKS, over all spools */

/* ---- Blocks ---------------------------------------------------------------------------------- */

/* Blocks do not come from malloc: a thread may crash with malloc's lock held, and the writer must
 * then still finish. */
static struct spool_block *map_block(void) {
    void *block =
        mmap(NULL, BLOCK_ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return block == MAP_FAILED ? NULL : block;
}

static void unmap_blocks(struct spool_block *first) {
    for (struct spool_block *next; first; first = next) {
        next = load_relaxed(&first->next);
        munmap(first, BLOCK_ROOM);
    }
}

/* NULL without memory. Only the owner takes spares, so the first one stays while it looks. */
static struct spool_block *take_block(struct spool *spool) {
    struct spool_block *block = atomic_load(&spool->spares);
    while (block &&
           !atomic_compare_exchange_weak(&spool->spares, &block, load_relaxed(&block->next))) {
    }
    if (!block && (block = map_block()) && atomic_fetch_add(&spool->block_count, 1) >= SPOOL_BLOCKS)
        atomic_fetch_add(&extra_blocks, 1);
    return block;
}

/* The owner counts an extra block before it hands over the one that it has filled. So the writer
 * comes here once more for each, and the spool stops being behind even if its owner falls idle. */
static void give_back_block(struct spool *spool, struct spool_block *block) {
    if (atomic_load(&spool->block_count) > SPOOL_BLOCKS) {
        munmap(block, BLOCK_ROOM);
        atomic_fetch_sub(&spool->block_count, 1);
        atomic_fetch_sub(&extra_blocks, 1);
        return;
    }
    struct spool_block *first = atomic_load(&spool->spares);
    do
        store_relaxed(&block->next, first);
    while (!atomic_compare_exchange_weak(&spool->spares, &first, block));
}

static void enter_block(struct spool *spool, struct spool_block *block) {
    store_relaxed(&block->end, block->bytes);
    store_relaxed(&block->next, NULL);
    spool->current = block;
}

rigel_status spool_open(struct spool *spool, struct output *output) {
    *spool = (struct spool){.scrap = map_block(), .output = output, .older = newest_spool};
    spool->oldest = spool->scrap ? take_block(spool) : NULL;
    if (!spool->oldest) {
        unmap_blocks(spool->scrap);
        return fail(RIGEL_ENOMEM, "out of memory for the buffers of %s", output->setting);
    }
    enter_block(spool, spool->oldest);
    spool->written = spool->oldest->bytes;
    *(newest_spool ? &newest_spool->newer : &oldest_spool) = spool;
    newest_spool = spool;
    return RIGEL_OK;
}

void spool_advance(struct spool *spool) {
    struct spool_block *full = spool->current;
    struct spool_block *fresh = full == spool->scrap ? NULL : take_block(spool);
    enter_block(spool, fresh ? fresh : spool->scrap);
    if (fresh)
        store_release(&full->next, fresh);
    else
        atomic_store(&spool->output->has_gap, true);
    bell_ring(&writer.work);
}

/* ---- The writer ------------------------------------------------------------------------------ */

static void set_goal(struct spool *spool) {
    struct spool_block *block = spool->oldest;
    for (struct spool_block *next; (next = load_acquire(&block->next));)
        block = next;
    spool->goal_block = block;
    spool->goal = load_acquire(&block->end);
}

static void write_up_to(struct spool *spool, const char *end) {
    store_relaxed(&writer.setting, spool->output->setting);
    output_write(spool->output, spool->written, (size_t)(end - spool->written));
    spool->written = end;
}

static void write_to_goal(struct spool *spool) {
    while (spool->oldest != spool->goal_block) {
        struct spool_block *full = spool->oldest;
        write_up_to(spool, load_relaxed(&full->end));
        spool->oldest = load_relaxed(&full->next);
        spool->written = spool->oldest->bytes;
        give_back_block(spool, full);
        bell_ring(&writer.progress);
    }
    write_up_to(spool, spool->goal);
    bell_ring(&writer.progress);
}

/* An older spool gets its goal later and is written earlier, which gives the order that spool_open
 * promises. */
static void write_out_all(void) {
    for (struct spool *spool = newest_spool; spool; spool = spool->older)
        set_goal(spool);
    for (struct spool *spool = oldest_spool; spool; spool = spool->newer)
        write_to_goal(spool);
}

/* After sealing it goes on, for threads that still run: a sealed output discards what it gets. */
static void writer_main(void *unused) {
    (void)unused;
    for (bool stops = false; !stops;) {
        uint32_t token = bell_listen(&writer.work);
        stops = atomic_load(&writer.must_stop);
        bool seals = atomic_load(&writer.must_seal);
        write_out_all();
        for (struct spool *spool = oldest_spool; seals && spool; spool = spool->newer)
            output_seal(spool->output);
        if (stops || seals) {
            atomic_store(&writer.is_done, true);
            bell_ring(&writer.progress);
        }
        if (!stops)
            bell_sleep(&writer.work, token, 0, WRITE_PERIOD);
        bell_leave(&writer.work);
    }
}

rigel_status spools_start(void) {
    if (!oldest_spool)
        return RIGEL_OK;
    atomic_store(&writer.must_stop, false);
    atomic_store(&writer.must_seal, false);
    atomic_store(&writer.is_done, false);
    store_relaxed(&writer.setting, oldest_spool->output->setting);
    store_relaxed(&writer.stall_time, settings.stall_time ? settings.stall_time : FOREVER);
    rigel_status status = thread_start(&writer.thread, "rigel-trace", writer_main, NULL);
    if (!status)
        atomic_store(&running_in, getpid());
    return status;
}

/* ---- Waiting for the writer ------------------------------------------------------------------ */

bool spools_are_behind(void) {
    return atomic_load(&extra_blocks) > 0;
}

static bool has_caught_up(void) {
    return !spools_are_behind();
}

static bool is_done(void) {
    return atomic_load(&writer.is_done);
}

/* False if one write takes longer than `patience`. */
static bool await_writer(bool (*is_over)(void), nanos patience) {
    bool is_moving = true;
    while (is_moving && !is_over()) {
        uint32_t token = bell_listen(&writer.progress);
        is_moving = is_over() || bell_sleep(&writer.progress, token, 0, patience);
        bell_leave(&writer.progress);
    }
    return is_moving;
}

static void await_writer_or_report(bool (*is_over)(void)) {
    nanos stall_time = load_relaxed(&writer.stall_time);
    if (await_writer(is_over, stall_time))
        return;
    log_line(LOG_ERROR,
             "stall: a write to the file of %s has taken %s, and the program waits for it",
             load_relaxed(&writer.setting), duration_of(stall_time).chars);
    await_writer(is_over, FOREVER);
}

static bool has_writer(void) {
    return atomic_load(&running_in) == getpid();
}

void spools_pace(void) {
    if (unlikely(spools_are_behind()) && has_writer())
        await_writer_or_report(has_caught_up);
}

/* Sealed, so that the end of the process cuts no later write in half. */
void spools_seal(void) {
    if (!has_writer() || pthread_equal(pthread_self(), writer.thread.id))
        return;
    atomic_store(&writer.must_seal, true);
    bell_ring(&writer.work);
    if (!await_writer(is_done, LAST_PATIENCE))
        log_line(LOG_ERROR, "a write to the file of %s has taken %s, so the rest is left out",
                 load_relaxed(&writer.setting), duration_of(LAST_PATIENCE).chars);
}

void spools_close(void) {
    if (has_writer()) {
        atomic_store(&writer.must_stop, true);
        bell_ring(&writer.work);
        await_writer_or_report(is_done);
        thread_join(&writer.thread);
        atomic_store(&running_in, 0);
    }
    for (struct spool *spool = oldest_spool; spool; spool = spool->newer) {
        unmap_blocks(spool->oldest);
        unmap_blocks(load_relaxed(&spool->spares));
        unmap_blocks(spool->scrap);
    }
    oldest_spool = newest_spool = NULL;
    atomic_store(&extra_blocks, 0);
}
