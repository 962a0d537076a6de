#include "records.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PAGE_LENGTH = 1024,
    MOST_PAGES = 1 << 16
};

/* The records, by the handle's index. A writer zeroes a page and then stores its pointer, under the
 * mutex. A reader loads the pointer with acquire order, without it. Pages last until shutdown. */
static struct record *_Atomic pages[MOST_PAGES];
static _Atomic size_t page_count;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* For each kind, the records whose replica set may not be empty. records_with drops the others. */
static struct list {
    struct record **records;
    _Atomic size_t count;
} lists[REPLICA_KINDS];

/* ---- The table ------------------------------------------------------------------------------- */

static struct record *at_index(size_t index) {
    struct record *page =
        index / PAGE_LENGTH < MOST_PAGES
            ? atomic_load_explicit(&pages[index / PAGE_LENGTH], memory_order_acquire)
            : NULL;
    return page ? &page[index % PAGE_LENGTH] : NULL;
}

struct record *record_known(rigel_handle handle) {
    struct record *record = at_index(handle.index);
    return record && handle.generation && record->handle.generation == handle.generation ? record
                                                                                         : NULL;
}

struct record *record_find(rigel_handle handle) {
    struct record *record = record_known(handle);
    return record && record->owner != RIGEL_MPI_NO_RANK ? record : NULL;
}

static struct record *slot_of(rigel_handle handle) {
    size_t page = handle.index / PAGE_LENGTH;
    pthread_mutex_lock(&mutex);
    if (page < MOST_PAGES && !pages[page]) {
        pages[page] = allocate(PAGE_LENGTH, sizeof(struct record));
        page_count = MAX(page_count, page + 1);
    }
    pthread_mutex_unlock(&mutex);
    return at_index(handle.index);
}

rigel_status record_find_slot(rigel_handle handle, rigel_handle_info *info, struct record **slot,
                              struct site site) {
    rigel_status status = rigel_get_handle(handle, info);
    if (status)
        refuse(status, site, "%s", rigel_error_message());
    else if (!(*slot = slot_of(handle)))
        refuse(status = RIGEL_EINVAL, site, "at most 2^26 handles can be registered at a time");
    return status;
}

static size_t bytes_of(const rigel_handle_info *info) {
    size_t bytes = buffer_bytes(info->shape);
    for (size_t i = 0; info->layout && i < info->layout->array_count; i++)
        bytes += info->layout->arrays[i].capacity;
    return bytes;
}

static void free_borders(struct record *record) {
    for (struct border *border = atomic_exchange(&record->borders, NULL), *next; border;
         border = next) {
        next = border->next;
        free(border);
    }
}

void record_begin(struct record *slot, rigel_handle handle, const rigel_handle_info *info) {
    free_borders(slot);
    free(slot->round);
    slot->round = NULL;
    slot->handle = handle;
    slot->whole = info->whole;
    slot->owner = RIGEL_MPI_NO_RANK;
    slot->owned_bytes = 0;
    slot->is_behind = slot->has_own_value = slot->is_planned = slot->is_lenient = false;
    slot->overlaps = slot->has_unowned_writes = false;
    slot->check = NULL;
    slot->is_matched_by_tag = false;
    slot->has_shape = !info->layout && !info->managed;
    slot->bytes = bytes_of(info);
    copy_name(slot->label.name, sizeof slot->label.name, info->name);
}

struct quoted_name record_quoted_name(const struct record *record) {
    struct quoted_name quoted_name = {"a handle"};
    if (*record->label.name)
        snprintf(quoted_name.chars, sizeof quoted_name.chars, "\"%s\"", record->label.name);
    return quoted_name;
}

struct record *record_next(size_t *cursor) {
    for (size_t end = page_count * PAGE_LENGTH; *cursor < end;) {
        struct record *record = at_index((*cursor)++);
        if (record && record->handle.generation)
            return record;
    }
    return NULL;
}

/* ---- Replica sets ---------------------------------------------------------------------------- */

static size_t words_per_kind(void) {
    return ((size_t)world.size + 63) / 64;
}

static _Atomic uint64_t *bits_of(const struct record *record, enum replica_kind kind) {
    return record->replica_sets + kind * words_per_kind();
}

/* No lock is needed. record_add allocates `replica_sets` before it first sets `has_any`, so a
 * reader that sees `has_any` also sees the array. The array then stays until shutdown. */
bool record_has(const struct record *record, enum replica_kind kind, int rank) {
    return record->has_any[kind] && bits_of(record, kind)[rank / 64] >> rank % 64 & 1;
}

/* The caller holds the mutex. */
static void note_replica(struct record *record, enum replica_kind kind) {
    struct list *list = &lists[kind];
    record->has_any[kind] = true;
    if (record->is_listed[kind])
        return;
    record->is_listed[kind] = true;
    list->records = grow_array(list->records, list->count, sizeof(struct record *));
    list->records[list->count++] = record;
}

void record_add(struct record *record, enum replica_kind kind, int rank) {
    pthread_mutex_lock(&mutex);
    if (!record->replica_sets)
        record->replica_sets =
            allocate(REPLICA_KINDS * words_per_kind(), sizeof *record->replica_sets);
    bits_of(record, kind)[rank / 64] |= (uint64_t)1 << rank % 64;
    note_replica(record, kind);
    pthread_mutex_unlock(&mutex);
}

static bool has_any_copy(const struct record *record) {
    return record->has_any[COPY] || record->has_any[BORDERS];
}

void record_outdate(struct record *record) {
    record_clear(record, OWN_WRITE);
    if (!has_any_copy(record))
        return;
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < words_per_kind(); i++)
        bits_of(record, OUTDATED_COPY)[i] = bits_of(record, COPY)[i] | bits_of(record, BORDERS)[i];
    if (has_any_copy(record))
        note_replica(record, OUTDATED_COPY);
    pthread_mutex_unlock(&mutex);
}

/* `rank` may be RIGEL_MPI_EVERY_RANK. The caller holds the mutex. */
static void remove_bits(struct record *record, enum replica_kind kind, int rank) {
    if (!record->has_any[kind])
        return;
    uint64_t left = 0;
    for (size_t i = 0; i < words_per_kind(); i++) {
        uint64_t removed = rank < 0 ? UINT64_MAX : (uint64_t)(i == (size_t)rank / 64) << rank % 64;
        left |= atomic_fetch_and(&bits_of(record, kind)[i], ~removed) & ~removed;
    }
    record->has_any[kind] = left != 0;
}

void record_remove(struct record *record, enum replica_kind kind, int rank) {
    pthread_mutex_lock(&mutex);
    remove_bits(record, kind, rank);
    if (kind == COPY) {
        remove_bits(record, BORDERS, rank);
        remove_bits(record, OUTDATED_COPY, rank);
    }
    pthread_mutex_unlock(&mutex);
}

void record_clear(struct record *record, enum replica_kind kind) {
    if (kind == COPY ? has_any_copy(record) : record->has_any[kind])
        record_remove(record, kind, RIGEL_MPI_EVERY_RANK);
}

struct record **records_with(enum replica_kind kind, size_t *count) {
    struct list *list = &lists[kind];
    *count = 0;
    if (list->count == 0)
        return NULL;
    pthread_mutex_lock(&mutex);
    struct record **found = allocate(list->count, sizeof(struct record *));
    for (size_t i = 0; i < list->count; i++) {
        struct record *record = list->records[i];
        if ((record->is_listed[kind] = record->has_any[kind])) {
            list->records[*count] = record;
            found[(*count)++] = record;
        }
    }
    list->count = *count;
    pthread_mutex_unlock(&mutex);
    return found;
}

static int by_id(const void *a, const void *b) {
    uint64_t left = (*(struct record *const *)a)->label.id;
    uint64_t right = (*(struct record *const *)b)->label.id;
    return (left > right) - (left < right);
}

void records_sort(struct record **records, size_t count) {
    if (count)
        qsort(records, count, sizeof(struct record *), by_id);
}

/* Lacking a COPY does not make a lenient handle stale, since its program may have filled it by
 * other means. */
bool record_is_stale(const struct record *record) {
    if (record->is_lenient || record_is_owned_here(record))
        return record->is_behind;
    return !record->has_own_value &&
           (!record_has(record, COPY, world.rank) || record_has(record, OUTDATED_COPY, world.rank));
}

_Atomic uint32_t *record_fingerprint(struct record *record, int holder) {
    if (!record->fingerprints)
        record->fingerprints = allocate((size_t)world.size, sizeof *record->fingerprints);
    return &record->fingerprints[holder];
}

/* ---- Packings -------------------------------------------------------------------------------- */

void record_set_packing(struct record *slot, rigel_handle handle, rigel_mpi_packing packing) {
    pthread_mutex_lock(&mutex);
    slot->packing = packing;
    slot->packing_generation = handle.generation;
    pthread_mutex_unlock(&mutex);
}

rigel_mpi_packing record_packing(rigel_handle handle) {
    const struct record *slot = at_index(handle.index);
    rigel_mpi_packing packing = {0};
    pthread_mutex_lock(&mutex);
    if (slot && slot->packing_generation == handle.generation)
        packing = slot->packing;
    pthread_mutex_unlock(&mutex);
    return packing;
}

bool record_is_plain(const struct record *record) {
    return record->has_shape && !record_packing(record->handle).pack;
}

void records_close(void) {
    size_t cursor = 0;
    for (struct record *record; (record = record_next(&cursor));) {
        free(record->replica_sets);
        free(record->fingerprints);
        free(record->round);
        free_borders(record);
    }
    for (struct list *list = lists; list < lists + REPLICA_KINDS; list++) {
        free(list->records);
        list->records = NULL;
        list->count = 0;
    }
    for (size_t page = 0; page < page_count; page++)
        free(atomic_exchange(&pages[page], NULL));
    page_count = 0;
}
