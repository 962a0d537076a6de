#include "pending.h"

#include "hdf5_calls.h"
#include "reason.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct { struct pending *oldest, *newest; } saves;
static pid_t saving_process;

static bool find(const char *path, rigel_event *done) {
    pthread_mutex_lock(&lock);
    const struct pending *save = saves.oldest;
    while (save && path && strcmp(save->path, path) != 0)
        save = save->newer;
    if (save)
        *done = save->done;
    pthread_mutex_unlock(&lock);
    return save != NULL;
}

rigel_status pending_wait(const char *path, const char *file, int line) {
    /* A save stays listed if Rigel has dropped its callback, so we wait for each only once. */
    for (rigel_event done, last = {0}; find(path, &done) && done.serial != last.serial;
         last = done) {
        rigel_status status = reason_from(rigel_wait_at(done, file, line));
        if (status == RIGEL_EDEADLOCK || status == RIGEL_ESTATE || status == RIGEL_EBUSY)
            return status;
    }
    return RIGEL_OK;
}

/* HDF5 shuts itself down at exit, and no task may be inside it then. A program that ends well gets
 * its checkpoints. Otherwise the pending saves fail, and the earlier files stay. */
static void before_hdf5_ends(int exit_status, void *arg) {
    (void)arg;
    rigel_event done;
    if (getpid() == saving_process && find(NULL, &done) &&
        (exit_status || pending_wait(NULL, NULL, 0)))
        hdf5_close_for_good();
}

/* Exit handlers run in reverse order, so HDF5 must register its own first. */
static void watch_exit(void) {
    if (hdf5_enter() == RIGEL_OK)
        hdf5_leave();
    saving_process = getpid();
    on_exit(before_hdf5_ends, NULL);
}

void pending_add(struct pending *save) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_exit);
    pthread_mutex_lock(&lock);
    LINK_AS_NEWEST(saves, save);
    pthread_mutex_unlock(&lock);
}

void pending_remove(struct pending *save) {
    pthread_mutex_lock(&lock);
    UNLINK(saves, save);
    pthread_mutex_unlock(&lock);
}
