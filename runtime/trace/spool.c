#include "trace/spool.h"

#include "base/bell.h"
#include "base/status.h"
#include "base/thread.h"

#include <stdlib.h>
#include <unistd.h>

#define WRITE_PERIOD (20 * MILLISECOND) /* what a killed process can lose */
#define LAST_PATIENCE SECOND

/* Fixed from spools_start to spools_close. */
static struct spool *spools;
static _Atomic pid_t running_in; /* a forked child must leave the files alone */

static struct {
    struct thread thread;
    struct bell bell;
    atomic_bool stopping;
} writer;

static char *block_at(const struct spool *spool, uint64_t number) {
    return spool->bytes + number % SPOOL_BLOCKS * BLOCK_ROOM;
}

static void enter_block(struct spool *spool, uint64_t number) {
    spool->limit = block_at(spool, number) + BLOCK_ROOM - LARGEST_RECORD;
    store_release(&spool->current, number);
    store_release(&spool->end, block_at(spool, number));
}

rigel_status spool_open(struct spool *spool, struct output *output) {
    *spool = (struct spool){
        .bytes = malloc((size_t)SPOOL_BLOCKS * BLOCK_ROOM), .output = output, .next = spools};
    if (!spool->bytes)
        return fail(RIGEL_ENOMEM, "out of memory for the buffers of %s", output->setting);
    enter_block(spool, 0);
    spools = spool;
    return RIGEL_OK;
}

static void write_up_to(struct spool *spool, const char *block, const char *end) {
    size_t filled = (size_t)(end - block);
    output_write(spool->output, block + spool->written, filled - spool->written);
    spool->written = filled;
}

static void write_out(struct spool *spool) {
    uint64_t current = load_acquire(&spool->current);
    for (uint64_t number = load_relaxed(&spool->unwritten); number < current; number++) {
        write_up_to(spool, block_at(spool, number), spool->ends[number % SPOOL_BLOCKS]);
        spool->written = 0;
        store_release(&spool->unwritten, number + 1);
    }
    /* The owner may be on its way into this block or out of it, but cannot come round to it. */
    const char *block = block_at(spool, current), *end = load_acquire(&spool->end);
    if (end > block && end < block + BLOCK_ROOM)
        write_up_to(spool, block, end);
}

void spool_advance(struct spool *spool) {
    uint64_t current = load_relaxed(&spool->current);
    if (current + 1 - load_acquire(&spool->unwritten) == SPOOL_BLOCKS) {
        lock_take(&spool->output->lock);
        write_out(spool);
        lock_drop(&spool->output->lock);
    }
    spool->ends[current % SPOOL_BLOCKS] = load_relaxed(&spool->end);
    enter_block(spool, current + 1);
    bell_ring(&writer.bell);
}

static void write_out_all(void) {
    for (struct spool *spool = spools; spool; spool = spool->next) {
        lock_take(&spool->output->lock);
        write_out(spool);
        lock_drop(&spool->output->lock);
    }
}

static void writer_main(void *unused) {
    (void)unused;
    for (bool stopping = false; !stopping;) {
        uint32_t token = bell_listen(&writer.bell);
        write_out_all();
        stopping = atomic_load(&writer.stopping);
        if (!stopping)
            bell_sleep(&writer.bell, token, 0, WRITE_PERIOD);
        bell_leave(&writer.bell);
    }
}

/* The holder may be the very thread that has crashed. */
static bool take_patiently(struct lock *lock, nanos deadline) {
    while (!lock_try(lock)) {
        if (clock_now() > deadline)
            return false;
        clock_sleep(20 * MICROSECOND);
    }
    return true;
}

/* Sealed, so that the end of the process cuts no later write in half. */
void spools_seal(void) {
    if (atomic_load(&running_in) != getpid())
        return;
    nanos deadline = clock_now() + LAST_PATIENCE;
    for (struct spool *first = spools, *next; first; first = next) {
        struct output *output = first->output;
        bool is_taken = take_patiently(&output->lock, deadline);
        for (next = first; next && next->output == output; next = next->next)
            if (is_taken)
                write_out(next);
        if (is_taken) {
            output_seal(output);
            lock_drop(&output->lock);
        }
    }
}

rigel_status spools_start(void) {
    if (!spools)
        return RIGEL_OK;
    atomic_store(&running_in, getpid());
    return thread_start(&writer.thread, "rigel-trace", writer_main, NULL);
}

void spools_close(void) {
    atomic_store(&writer.stopping, true);
    bell_ring(&writer.bell);
    thread_join(&writer.thread);
    atomic_store(&writer.stopping, false);
    write_out_all();
    atomic_store(&running_in, 0);
    for (; spools; spools = spools->next)
        free(spools->bytes);
}
