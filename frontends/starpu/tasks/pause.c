#include "tasks/pause.h"

#include "base/internal_task.h"

static struct {
    pthread_mutex_t lock;
    pthread_cond_t resumed;
    int depth; /* negative if starpu_resume came first */
    rigel_event end;
} paused = {.lock = PTHREAD_MUTEX_INITIALIZER, .resumed = PTHREAD_COND_INITIALIZER};

void starpu_pause_at(call_site site) {
    die_if(check_up(site));
    pthread_mutex_lock(&paused.lock);
    if (++paused.depth == 1)
        require(AS(site, rigel_event_create_at, &paused.end, "starpu_resume"));
    atomic_store(&layer.is_paused, paused.depth > 0);
    pthread_mutex_unlock(&paused.lock);
}

static void resume(call_site site, bool wholly) {
    pthread_mutex_lock(&paused.lock);
    bool ends = paused.depth == 1 || (paused.depth > 1 && wholly);
    rigel_event end = paused.end;
    paused.depth = wholly ? 0 : paused.depth - 1;
    atomic_store(&layer.is_paused, paused.depth > 0);
    pthread_cond_broadcast(&paused.resumed);
    pthread_mutex_unlock(&paused.lock);
    /* Let a worker signal the event. It then queues all the waiting tasks before it takes one, so
     * that the first to run is the one of highest priority. */
    if (ends)
        require(submit_empty(site, &(rigel_task){.signals = end}));
}

void starpu_resume_at(call_site site) {
    die_if(check_up(site));
    resume(site, false);
}

void pause_cancel(call_site site) {
    resume(site, true);
}

int starpu_is_paused(void) {
    return atomic_load(&layer.is_paused);
}

rigel_event pause_end(void) {
    pthread_mutex_lock(&paused.lock);
    rigel_event end = paused.depth > 0 ? paused.end : (rigel_event){0};
    pthread_mutex_unlock(&paused.lock);
    return end;
}

void pause_block(void) {
    pthread_mutex_lock(&paused.lock);
    while (paused.depth > 0)
        pthread_cond_wait(&paused.resumed, &paused.lock);
    pthread_mutex_unlock(&paused.lock);
}
