#include "engine/pager.h"

#include "base/settings.h"
#include "base/thread.h"
#include "data/host_limit.h"
#include "data/spilling.h"
#include "engine/starvation.h"
#include "policy/lookahead.h"
#include "profile/observe.h"
#include "sched/dispatch.h"

/* A claim may come to wait in vain by things that do not wake the pager, such as a thread that
 * starts to wait while it has a hold. */
#define NAP_WHILE_STARVED (5 * MILLISECOND)

static pthread_mutex_t mutex =
    PTHREAD_MUTEX_INITIALIZER; /* for starting the threads and opening the file */
static struct thread pager, reader;
static atomic_bool stopping;

static void perform(struct disk_work *work, enum lane lane) {
    bool is_shown = observer.is_on && work->bytes;
    if (is_shown)
        observe_begin_disk(lane, work->label.chars);
    rigel_status status = lane == LANE_IN ? spilling_read(work) : spilling_evict(work);
    if (is_shown)
        observe_end_disk(work->bytes, status ? status_message() : NULL);
}

static void reader_main(void *unused) {
    (void)unused;
    struct disk_work work = {0};
    while (!atomic_load(&stopping)) {
        bool has_work;
        WAIT_UNLESS((has_work = spilling_begin_read(&work)) || atomic_load(&stopping),
                    &host_claims.reader_wakeup, 0, FOREVER);
        dispatch_parked(spilling_take_answers());
        if (has_work)
            perform(&work, LANE_IN);
    }
    disk_work_free(&work);
}

static void pager_main(void *unused) {
    (void)unused;
    struct disk_work work = {0};
    struct lookahead_pace pace = {0};
    struct starvation starvation = {0};
    for (bool is_last = false; !is_last;) {
        uint32_t epoch = event_count_prepare(&host_claims.pager_wakeup);
        is_last = atomic_load(&stopping);
        bool lacks_room = spilling_serve();
        dispatch_parked(spilling_take_answers());
        if (lacks_room)
            lookahead_note_next_uses(NULL, &pace);
        bool evicts = spilling_begin_evictions(&work);
        if (!evicts && lacks_room)
            starvation_check(&starvation);
        if (!evicts && !is_last)
            event_count_wait(&host_claims.pager_wakeup, epoch, 0,
                             lacks_room ? NAP_WHILE_STARVED : FOREVER);
        event_count_finish(&host_claims.pager_wakeup);
        if (evicts) {
            dispatch_parked(spilling_take_answers());
            perform(&work, LANE_OUT);
        }
    }
    disk_work_free(&work);
}

static rigel_status start(bool with_reader) {
    pthread_mutex_lock(&mutex);
    rigel_status status =
        pager.started ? RIGEL_OK : thread_start(&pager, "rigel-pager", pager_main, NULL);
    if (!status && with_reader && !reader.started)
        status = thread_start(&reader, "rigel-reader", reader_main, NULL);
    pthread_mutex_unlock(&mutex);
    return status;
}

rigel_status pager_start(void) {
    return start(true);
}

rigel_status pager_spill_to(const char *folder, uint64_t most_bytes) {
    rigel_status status = pager_start();
    pthread_mutex_lock(&mutex);
    if (!status && !spill_folder())
        status = spill_file_open(folder, most_bytes);
    pthread_mutex_unlock(&mutex);
    return status;
}

rigel_status pager_open(void) {
    atomic_store(&stopping, false);
    host_limit_open();
    host_claims_open();
    spilling_open();
    if (!settings.spill_dir)
        return host_limit_ceiling() == SIZE_MAX ? RIGEL_OK : start(false);
    rigel_status status = pager_spill_to(settings.spill_dir, UINT64_MAX);
    return status ? fail(status, "RIGEL_SPILL_DIR: %s", status_message()) : RIGEL_OK;
}

void pager_close(void) {
    atomic_store(&stopping, true);
    event_count_notify(&host_claims.pager_wakeup);
    event_count_notify(&host_claims.reader_wakeup);
    thread_join(&pager);
    thread_join(&reader);
    assert(host_used() == 0);
    host_claims_close();
    spill_file_close();
}
