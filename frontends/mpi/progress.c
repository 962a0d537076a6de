/* MPI has no call that sleeps until a message comes, so this thread polls. It spins only while one
 * of the rank's cores is free anyway, and its naps grow with the time since anything happened. */
#include "progress.h"

#include "divergence.h"
#include "exchange.h"
#include "resources.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#define SPIN_TIME MILLISECOND             /* while a message is awaited */
#define IDLE_SPIN_TIME (50 * MICROSECOND) /* while none is: a request may follow soon */
#define SHORTEST_NAP (30 * MICROSECOND)
#define BUSY_NAP (250 * MICROSECOND) /* with no free core; each nap's end delays a worker */
#define LONGEST_NAP (20 * MILLISECOND)
#define IDLE_NAP (50 * MILLISECOND)    /* no message is awaited, but a PROBE may come */
#define SLOW_YIELD (500 * MICROSECOND) /* this and the next: see yield_core */
#define CROWDED_TIME (10 * MILLISECOND)
#define FIRST_PROBE (200 * MILLISECOND) /* of silence, before divergence_probe */
#define LONGEST_PROBE_PERIOD (4000 * MILLISECOND)

enum {
    NAPS_PER_SILENCE = 32, /* so a message is late by about 3% of the wait for it */
    ENVELOPES_PER_ROUND = 64
};

struct idle_waiter {
    struct request request;
    rigel_event event;
};

static struct {
    pthread_t thread;

    /* Only the progress thread uses these. */
    struct request *idle_waiters;
    bool is_stopping;
    nanos active_at, probe_at, crowded_until;
} progress;

static void serve(struct request *request) {
    switch (request->kind) {
    case TRANSFER_POSTED: exchange_announce(CONTAINER_OF(request, struct transfer, posted)); break;
    case TRANSFER_GRANTED: exchange_begin(CONTAINER_OF(request, struct transfer, granted)); break;
    case SEND_MISTAKE:
        divergence_send_mistake();
        exchange_abandon();
        break;
    case SIGNAL_WHEN_IDLE:
        request->next = progress.idle_waiters;
        progress.idle_waiters = request;
        break;
    case STOP:
        progress.is_stopping = true;
        exchange_close();
        wire_begin_draining();
    }
}

/* Says whether there were any. Serving a request may free it. */
static bool serve_requests(void) {
    struct request *first = requests_take_all();
    bool has_any = first != NULL;
    for (struct request *next; first; first = next) {
        next = first->next;
        serve(first);
    }
    return has_any;
}

static bool awaits_others(void) {
    return exchange_is_waiting() || wire_is_busy() || progress.is_stopping;
}

/* Says whether data moved. The messages of divergence.c do not count, or ranks that probe each
 * other would never sleep longer. */
static bool poll_mpi(void) {
    bool has_moved = false;
    for (int i = 0, peer; i < ENVELOPES_PER_ROUND; i++) {
        struct envelope *envelope = wire_receive(&peer);
        if (!envelope)
            break;
        has_moved |= envelope->kind < PROBE;
        if (envelope->kind < PROBE)
            exchange_accept(peer, envelope);
        else if (divergence_accept(peer, envelope, progress.is_stopping))
            exchange_abandon();
    }
    uint64_t finished = transfers_finished();
    wire_poll();
    return has_moved || transfers_finished() != finished;
}

static void wake_idle_waiters(void) {
    while (progress.idle_waiters) {
        struct idle_waiter *idle_waiter =
            CONTAINER_OF(progress.idle_waiters, struct idle_waiter, request);
        progress.idle_waiters = idle_waiter->request.next;
        rigel_event_signal(idle_waiter->event, RIGEL_OK);
    }
}

/* An idle worker does not prove that a core is free, since other processes may want it. Yielding to
 * one of those costs a whole time slice, whereas a thread that wakes from sleep runs first. So
 * after a slow yield, this thread sleeps for a while in place of spinning. */
static void yield_core(nanos time) {
    sched_yield();
    nanos end = now();
    if (end - time > SLOW_YIELD)
        progress.crowded_until = end + CROWDED_TIME;
}

/* After a round in which nothing happened: probes the peers if it is time, and yields or sleeps. */
static void rest(void) {
    nanos time = now(), silence = time - progress.active_at;
    bool is_due = awaits_others(), is_hot = wire_is_streaming();
    if (is_due && time >= progress.probe_at && !progress.is_stopping) {
        divergence_probe();
        progress.probe_at = time + MIN(silence, LONGEST_PROBE_PERIOD);
    }
    bool has_free_core = rigel_idle_count() > 0;
    if (has_free_core && time >= progress.crowded_until &&
        (is_hot || silence < (is_due ? SPIN_TIME : IDLE_SPIN_TIME)))
        yield_core(time);
    else if (!is_due)
        requests_wait(IDLE_NAP);
    else if (is_hot)
        requests_wait(SHORTEST_NAP);
    else
        requests_wait(MIN(MAX(silence / NAPS_PER_SILENCE, has_free_core ? SHORTEST_NAP : BUSY_NAP),
                          LONGEST_NAP));
}

static void *run(void *unused) {
    pthread_setname_np(pthread_self(), "rigel-mpi");
    prctl(PR_SET_TIMERSLACK, 1000UL); /* the default would add 50 us to every nap */
    rigel_adopt_thread();
    while (!(progress.is_stopping && wire_is_drained())) {
        bool is_active = serve_requests();
        if (world.shares_mpi || awaits_others())
            is_active |= poll_mpi();
        if (progress.idle_waiters && !wire_is_busy() && transfers_pending() == 0)
            wake_idle_waiters();
        if (is_active) {
            progress.active_at = now();
            progress.probe_at = progress.active_at + FIRST_PROBE;
        } else {
            rest();
        }
    }
    return unused;
}

void progress_start(void) {
    requests_open();
    progress.is_stopping = false;

    static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF};
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(synchronous); i++)
        sigdelset(&blocked, synchronous[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int error = pthread_create(&progress.thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error)
        abort_job("cannot start the thread for its messages", 1);

    /* OpenMP may have bound the calling thread of every rank to one and the same core. */
    struct cpus cpus;
    resources_cpus(&cpus);
    pthread_setaffinity_np(progress.thread, sizeof cpus, cpus.sets);
}

void progress_stop(void) {
    struct request stop = {.kind = STOP};
    request_push(&stop);
    pthread_join(progress.thread, NULL);
}

rigel_status progress_wait_idle(struct site site) {
    struct idle_waiter idle_waiter = {.request.kind = SIGNAL_WHEN_IDLE};
    rigel_status status = rigel_event_create_at(
        &idle_waiter.event, "the end of this rank's messages", site.file, site.line);
    if (status)
        return status;
    request_push(&idle_waiter.request);
    return wait_as(site, idle_waiter.event);
}
