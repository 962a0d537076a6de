#include "requests.h"

#include <pthread.h>
#include <time.h>

static struct {
    /* A stack. Pushers add by compare-and-swap, and the one taker swaps out the whole stack. As
     * nobody pops a single request, a head that is freed and pushed again does no harm. */
    struct request *_Atomic newest;
    atomic_bool is_asleep;
    pthread_mutex_t mutex; /* only for sleeping on `woken` */
    pthread_cond_t woken;
} queue = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void requests_open(void) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&queue.woken, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

/* No wake-up is lost. The pusher writes `newest` and then reads `is_asleep`; requests_wait writes
 * `is_asleep` and then reads `newest`. All four are sequentially consistent, so at least one side
 * sees the other's write: the sleeper stays awake, or the pusher signals.
 *
 * The sleeper holds the mutex from before it sets `is_asleep` until it waits. So once the pusher
 * has taken the mutex, its signal cannot come too early. */
void request_push(struct request *request) {
    request->next = atomic_load(&queue.newest);
    while (!atomic_compare_exchange_weak(&queue.newest, &request->next, request)) {
    }
    if (!atomic_load(&queue.is_asleep))
        return;
    pthread_mutex_lock(&queue.mutex);
    pthread_mutex_unlock(&queue.mutex);
    pthread_cond_signal(&queue.woken);
}

/* The other side of the protocol above request_push. */
void requests_wait(nanos duration) {
    nanos end = now() + duration, second = 1000 * MILLISECOND;
    pthread_mutex_lock(&queue.mutex);
    atomic_store(&queue.is_asleep, true);
    if (!atomic_load(&queue.newest))
        pthread_cond_timedwait(&queue.woken, &queue.mutex,
                               &(struct timespec){end / second, end % second});
    atomic_store(&queue.is_asleep, false);
    pthread_mutex_unlock(&queue.mutex);
}

/* The first load keeps a spinning thread from taking the cache line away from the pushers. If it
 * misses a push, the next call or requests_wait sees it. */
struct request *requests_take_all(void) {
    if (!atomic_load_explicit(&queue.newest, memory_order_relaxed))
        return NULL;
    struct request *oldest = NULL, *next;
    for (struct request *request = atomic_exchange(&queue.newest, NULL); request; request = next) {
        next = request->next;
        request->next = oldest;
        oldest = request;
    }
    return oldest;
}
