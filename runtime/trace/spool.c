#include "trace/spool.h"

#include "base/bell.h"
#include "base/status.h"
#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define WRITE_PERIOD (20 * MILLISECOND) /* what a killed process can lose */
#define LAST_PATIENCE SECOND

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

/* Fixed from spools_start to spools_close. */
static struct spool *spools;
static _Atomic pid_t running_in; /* a forked child must leave the files alone */

static struct {
    struct thread thread;
    struct bell bell;
    atomic_bool stopping;
} timer;

rigel_status spool_open(struct spool *spool, struct output *output) {
    *spool = (struct spool){.bytes = malloc(SPOOL_ROOM), .output = output, .next = spools};
    if (!spool->bytes)
        return fail(RIGEL_ENOMEM, "out of memory for the buffers of %s", output->setting);
    spools = spool;
    return RIGEL_OK;
}

static void write_out(struct spool *spool) {
    size_t filled = load_acquire(&spool->filled);
    output_write(spool->output, spool->bytes + spool->written, filled - spool->written);
    spool->written = filled;
}

void spool_empty(struct spool *spool) {
    lock_take(&spool->output->lock);
    write_out(spool);
    spool->written = 0;
    store_relaxed(&spool->filled, 0);
    lock_drop(&spool->output->lock);
}

static void write_out_all(void) {
    for (struct spool *spool = spools; spool; spool = spool->next) {
        lock_take(&spool->output->lock);
        write_out(spool);
        lock_drop(&spool->output->lock);
    }
}

static void timer_main(void *unused) {
    (void)unused;
    while (!atomic_load(&timer.stopping)) {
        uint32_t token = bell_listen(&timer.bell);
        if (!atomic_load(&timer.stopping))
            bell_sleep(&timer.bell, token, 0, WRITE_PERIOD);
        bell_leave(&timer.bell);
        write_out_all();
    }
}

/* The holder may be the very thread that has crashed. */
static bool take_patiently(struct lock *lock, nanos deadline) {
    while (atomic_exchange(&lock->held, true)) {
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

static void on_fatal_signal(int number) {
    int saved = errno;
    spools_seal();
    signal(number, SIG_DFL);
    raise(number); /* arrives on return, so a core file shows the place of the fault */
    errno = saved;
}

/* A handler of the program's own stays. */
static void replace_handlers(void (*old)(int), void (*new)(int)) {
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction action;
        if (sigaction(fatal_signals[i], NULL, &action) == 0 && action.sa_handler == old)
            sigaction(fatal_signals[i],
                      &(struct sigaction){.sa_handler = new, .sa_flags = SA_ONSTACK}, NULL);
    }
}

rigel_status spools_start(void) {
    if (!spools)
        return RIGEL_OK;
    atomic_store(&running_in, getpid());
    replace_handlers(SIG_DFL, on_fatal_signal);
    return thread_start(&timer.thread, "rigel-trace", timer_main, NULL);
}

void spools_close(void) {
    atomic_store(&timer.stopping, true);
    bell_ring(&timer.bell);
    thread_join(&timer.thread);
    atomic_store(&timer.stopping, false);
    write_out_all();
    if (atomic_exchange(&running_in, 0))
        replace_handlers(on_fatal_signal, SIG_DFL);
    for (; spools; spools = spools->next)
        free(spools->bytes);
}
