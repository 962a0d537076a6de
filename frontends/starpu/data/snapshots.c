#include "data/snapshots.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void unlink_snapshot_of(data_record *source) {
    if (!source || !source->snapshot)
        return;
    handle_set_flag(source, HAS_SNAPSHOT, false);
    source->snapshot->snapshot_of = NULL;
    source->snapshot = NULL;
}

data_record *snapshot_share(data_record *source) {
    pthread_mutex_lock(&lock);
    data_record *snapshot = source->snapshot;
    bool is_current = snapshot && (handle_flags(source) & HAS_SNAPSHOT) &&
                      (handle_flags(snapshot) & IS_SNAPSHOT) && handle_shows_its_writes(source) &&
                      handle_shows_its_writes(snapshot);
    if (is_current)
        snapshot->other_users++;
    pthread_mutex_unlock(&lock);
    return is_current ? snapshot : NULL;
}

void snapshot_note(data_record *source, data_record *snapshot) {
    if (!handle_shows_its_writes(source))
        return;
    pthread_mutex_lock(&lock);
    unlink_snapshot_of(source);
    source->snapshot = snapshot;
    snapshot->snapshot_of = source;
    source->has_met_snapshots = snapshot->has_met_snapshots = true;
    handle_set_flag(source, HAS_SNAPSHOT, true);
    handle_set_flag(snapshot, IS_SNAPSHOT, true);
    pthread_mutex_unlock(&lock);
}

bool snapshot_release(data_record *handle) {
    if (!handle->has_met_snapshots)
        return false;
    pthread_mutex_lock(&lock);
    bool stays = handle->other_users > 0;
    if (stays) {
        handle->other_users--;
    } else {
        unlink_snapshot_of(handle->snapshot_of);
        unlink_snapshot_of(handle);
    }
    pthread_mutex_unlock(&lock);
    return stays;
}
