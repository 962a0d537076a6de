#include "data/spilling.h"

#include "data/eviction.h"
#include "data/host_limit.h"

#include <stdlib.h>

enum {
    /* Small blocks leave together, so that they share the wait for a file to be safe. */
    BATCH_BYTES = 4 << 20,
    BATCHES_IN_TARGET = 32
};

#define RETRY_TIME SECOND /* until blocks that could not be saved are tried again */

/* Data lock. */
static struct {
    struct lane_report reports[2]; /* by lane */
    struct mapping *flushing;
    struct parked *flushed;
    bool lacks_memory;         /* for the last eviction */
    nanos retry_at;            /* 0 unless a write has failed */
    uint64_t frees_at_failure; /* see spill_frees */
    struct text failure;       /* of that write */
} disk;

void spilling_open(void) {
    disk = (__typeof__(disk)){0};
}

void disk_work_free(struct disk_work *work) {
    free(work->to_read.at);
    for (size_t i = 0; i < EVICTIONS_MOST; i++) {
        free(work->evictions[i].to_save.at);
        free(work->evictions[i].to_give_back.at);
    }
}

struct lane_report spilling_report(enum lane lane) {
    LOCK_SCOPE(&data_lock);
    return disk.reports[lane];
}

static void note_begin(enum lane lane, const struct disk_work *work) {
    disk.reports[lane].busy_since = clock_now();
    disk.reports[lane].current = work->label;
}

static void note_end(enum lane lane, size_t bytes) {
    struct lane_report *report = &disk.reports[lane];
    report->copies += bytes > 0;
    report->bytes += bytes;
    report->time += bytes ? clock_now() - report->busy_since : 0;
    report->busy_since = 0;
}

static struct phrase label_of(const struct host_block *block) {
    return block->replica.handle  ? handle_label(block->replica.handle)
           : block->mapping->file ? file_range_label(block->mapping->file)
                                  : phrase_of("part of an array");
}

/* ---- Reading --------------------------------------------------------------------------------- */

bool spilling_begin_read(struct disk_work *work) {
    LOCK_SCOPE(&data_lock);
    if (list_is_empty(&host_claims.loading))
        host_claims_serve(); /* the pager may be busy with a write */
    while (!list_is_empty(&host_claims.loading)) {
        work->claim = host_claim_at(host_claims.loading.next);
        enum loading loading = host_claim_load(work->claim, &work->to_read, &work->block);
        if (loading == MUST_WAIT)
            return false;
        if (loading == CANNOT_LIST)
            host_claim_refuse(work->claim,
                              cause_new(RIGEL_ENOMEM, "out of memory to read %s from the disk",
                                        label_of(work->block).chars));
        if (loading != MUST_READ)
            continue;
        work->label = label_of(work->block);
        work->bytes = work->to_read.pages * page_size();
        note_begin(LANE_IN, work);
        return true;
    }
    return false;
}

rigel_status spilling_read(struct disk_work *work) {
    rigel_status status = mapping_read(work->block->mapping, &work->to_read);
    LOCK_SCOPE(&data_lock);
    note_end(LANE_IN, status ? 0 : work->bytes);
    host_block_end_read(work->block, &work->to_read, !status);
    if (status)
        host_claim_refuse(work->claim, cause_new(status, "%s is on the disk: %s", work->label.chars,
                                                 status_message()));
    return status;
}

/* ---- Answers --------------------------------------------------------------------------------- */

bool spilling_serve(void) {
    LOCK_SCOPE(&data_lock);
    return host_claims_serve() != NULL;
}

struct parked *spilling_take_answers(void) {
    LOCK_SCOPE(&data_lock);
    struct parked *woken = disk.flushed;
    disk.flushed = NULL;
    while (!list_is_empty(&host_claims.answered)) { /* newest first, as each goes to the front */
        struct host_claim *claim = host_claim_at(host_claims.answered.previous);
        list_remove(&claim->link);
        list_insert_before(&host_claims.served, &claim->link);
        if (claim->transfer) {
            woken = transfer_go_on(claim->transfer, woken);
        } else {
            claim->parked->next = woken;
            woken = claim->parked;
        }
    }
    return woken;
}

static struct host_claim *next_waiting(void) {
    return !list_is_empty(&host_claims.copies) ? host_claim_at(host_claims.copies.next)
           : host_claims.count                 ? host_claims.heap[0]
                                               : NULL;
}

void spilling_refuse(const char *keepers) {
    assert_held(&data_lock);
    bool has_unsaved = !list_is_empty(&memory_of(NULL)->lists[UNSAVED]);
    struct text state =
        text_of("%s, and %s is in use", host_limit_label().chars, bytes_of(host_used()).chars);
    text_add(&state, "%s", keepers);
    if (has_unsaved)
        text_add(&state, "; %s", disk.failure.chars);
    else if (!spill_folder())
        text_add(&state, "; set RIGEL_SPILL_DIR to a folder that can take the rest");
    else if (host_usage.resident > host_used() / 2)
        text_add(&state, "; scratch space and handles of up to one page cannot go to the disk");
    bool is_hopeless = !eviction_choose(memory_of(NULL));
    do {
        struct host_claim *claim = next_waiting();
        host_claim_refuse(claim, cause_new(has_unsaved ? RIGEL_ESYSTEM : RIGEL_ENOMEM,
                                           "no room on the host for %s: %s",
                                           host_claim_label(claim).chars, state.chars));
    } while (is_hopeless && next_waiting());
}

/* ---- Evicting -------------------------------------------------------------------------------- */

bool spilling_flush(struct mapping *mapping, struct parked *parked, struct cause **cause) {
    assert_held(&data_lock);
    struct flush *flush = &mapping->flush;
    if (flush->is_done || (!mapping->was_modified && !mapping->leaving)) {
        if (*cause)
            cause_drop(flush->failure);
        else
            *cause = flush->failure;
        flush->failure = NULL;
        return false;
    }
    *flush = (struct flush){.next = disk.flushing, .parked = parked};
    disk.flushing = mapping;
    event_count_notify(&host_claims.pager_wakeup);
    return true;
}

/* They go to the back, behind the blocks that may need no write. */
static void retry_unsaved(void) {
    struct list *unsaved = &memory_of(NULL)->lists[UNSAVED];
    while (!list_is_empty(unsaved))
        memory_drop_pin(CONTAINER_OF(unsaved->next, struct replica, recency));
    disk.retry_at = 0;
}

static bool add_victim(struct disk_work *work, struct host_block *block) {
    struct eviction *eviction = &work->evictions[work->count];
    if (work->count == 0)
        work->label = label_of(block);
    if (work->count == EVICTIONS_MOST ||
        (disk.lacks_memory = !host_block_begin_eviction(block, eviction)))
        return false;
    work->bytes += eviction->to_save.pages * page_size();
    work->count++;
    return true;
}

/* Takes some blocks of the first mapping that is to be flushed, and ends those that have none. */
static void choose_for_flush(struct disk_work *work) {
    for (struct mapping *mapping; work->count == 0 && (mapping = disk.flushing);) {
        struct flush *flush = &mapping->flush;
        while (!flush->failure && !list_is_empty(&mapping->blocks)) {
            struct host_block *block =
                CONTAINER_OF(mapping->blocks.next, struct host_block, sibling);
            if (block->replica.list == UNSAVED)
                memory_drop_pin(&block->replica);
            if (add_victim(work, block))
                continue;
            if (work->count)
                return;
            flush->failure = cause_new(RIGEL_ENOMEM, "out of memory to write %s",
                                       file_range_label(mapping->file).chars);
        }
        if (work->count)
            return;
        disk.flushing = flush->next;
        flush->is_done = true;
        flush->parked->next = disk.flushed;
        disk.flushed = flush->parked;
        event_count_notify(&host_claims.pager_wakeup);
    }
}

/* Keeps what the claim has in memory already from being evicted to make room for the rest. */
static void protect(struct host_claim *claim, bool protects) {
    EACH_NEED (need, claim) {
        const struct replica_set *set = need->handle->replica_set;
        struct host_block *block = set && need->is_all ? set->host_block : NULL;
        if (block && protects)
            block->replica.pins++;
        else if (block)
            memory_drop_pin(&block->replica);
    }
}

bool spilling_is_stuck(void) {
    struct host_claim *claim = host_claims_serve();
    if (!claim)
        return false;
    protect(claim, true);
    bool is_stuck = disk.lacks_memory || !eviction_choose(memory_of(NULL));
    protect(claim, false);
    return is_stuck;
}

static void choose_for_claim(struct disk_work *work, struct host_claim *claim) {
    size_t least = MIN(BATCH_BYTES, host_limit_target() / BATCHES_IN_TARGET);
    size_t wanted = MIN(MAX(claim->lacks, least), BATCH_BYTES), freed = 0;
    if (disk.retry_at && (clock_now() > disk.retry_at || spill_frees() != disk.frees_at_failure))
        retry_unsaved();
    protect(claim, true);
    for (struct replica *victim; freed < wanted && (victim = eviction_choose(memory_of(NULL))) &&
                                 add_victim(work, host_block_of(victim));)
        freed += work->evictions[work->count - 1].to_give_back.pages * page_size();
    protect(claim, false);
}

bool spilling_begin_evictions(struct disk_work *work) {
    LOCK_SCOPE(&data_lock);
    work->count = work->bytes = 0;
    struct host_claim *claim = host_claims_serve();
    choose_for_flush(work);
    if (claim && work->count == 0)
        choose_for_claim(work, claim);
    if (work->count)
        note_begin(LANE_OUT, work);
    return work->count > 0;
}

static bool writes_to(const struct eviction *eviction, const struct home_file *file) {
    const struct file_range *range = eviction->block->mapping->file;
    return eviction->to_save.count && range && range->file == file;
}

/* The system tells of a late error only once, so each file is asked once, for all its blocks. */
static rigel_status save(struct disk_work *work) {
    rigel_status status = RIGEL_OK;
    struct eviction *first = work->evictions, *end = first + work->count;
    for (struct eviction *at = first; at < end; at++)
        if (at->to_save.count && mapping_write(at->block->mapping, &at->to_save)) {
            at->has_failed = true;
            status = RIGEL_ESYSTEM;
        }
    for (struct eviction *at = first; at < end; at++) {
        const struct file_range *range = at->to_save.count ? at->block->mapping->file : NULL;
        const struct eviction *earlier = first;
        while (range && !writes_to(earlier, range->file))
            earlier++;
        if (!range || earlier != at || file_range_sync(range) == RIGEL_OK)
            continue;
        status = RIGEL_ESYSTEM;
        for (struct eviction *other = at; other < end; other++)
            other->has_failed |= writes_to(other, range->file);
    }
    return status;
}

static void note_failure(struct mapping *mapping) {
    disk.failure = text_of("%s", status_message());
    disk.retry_at = clock_now() + RETRY_TIME;
    disk.frees_at_failure = spill_frees();
    if (mapping->flush.parked && !mapping->flush.failure)
        mapping->flush.failure =
            cause_new(RIGEL_ESYSTEM, "the file lacks the last value: %s", disk.failure.chars);
}

rigel_status spilling_evict(struct disk_work *work) {
    rigel_status status = save(work);
    struct mapping *ended[EVICTIONS_MOST];
    size_t ended_count = 0;
    for (struct eviction *at = work->evictions; at < work->evictions + work->count; at++)
        if (!at->has_failed)
            mapping_give_back(at->block->mapping, &at->to_give_back);

    lock_take(&data_lock);
    for (struct eviction *at = work->evictions; at < work->evictions + work->count; at++) {
        struct mapping *mapping = at->block->mapping;
        work->bytes -= at->has_failed ? at->to_save.pages * page_size() : 0;
        if (at->has_failed)
            note_failure(mapping);
        if (host_block_end_eviction(at))
            ended[ended_count++] = mapping;
    }
    note_end(LANE_OUT, work->bytes);
    lock_drop(&data_lock);
    event_count_notify(&host_claims.reader_wakeup);
    while (ended_count)
        mapping_free(ended[--ended_count]);
    return status;
}
