#include "records.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAGE_LENGTH = 1024,
    MOST_PAGES = 1 << 16
};

/* By the handle's index. Records never move. */
static struct record *_Atomic pages[MOST_PAGES];
static _Atomic size_t page_count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* for new pages, and for packings */

static struct record *at_index(size_t index) {
    struct record *page =
        index / PAGE_LENGTH < MOST_PAGES
            ? atomic_load_explicit(&pages[index / PAGE_LENGTH], memory_order_acquire)
            : NULL;
    return page ? &page[index % PAGE_LENGTH] : NULL;
}

struct record *record_find(rigel_handle handle) {
    struct record *record = at_index(handle.index);
    return record && handle.generation && record->handle.generation == handle.generation ? record
                                                                                         : NULL;
}

struct record *record_slot(rigel_handle handle) {
    size_t page = handle.index / PAGE_LENGTH;
    pthread_mutex_lock(&mutex);
    if (page < MOST_PAGES && !pages[page]) {
        pages[page] = allocate_zeroed(PAGE_LENGTH, sizeof(struct record));
        page_count = MAX(page_count, page + 1);
    }
    pthread_mutex_unlock(&mutex);
    return at_index(handle.index);
}

struct record *record_next(size_t *cursor) {
    for (size_t end = page_count * PAGE_LENGTH; *cursor < end;) {
        struct record *record = at_index((*cursor)++);
        if (record && record->handle.generation)
            return record;
    }
    return NULL;
}

static size_t words_per_kind(void) {
    return ((size_t)world.size + 63) / 64;
}

static uint64_t *bits_of(const struct record *record, enum share kind) {
    return record->sharers + kind * words_per_kind();
}

bool record_has(const struct record *record, enum share kind, int rank) {
    return record->is_shared[kind] && bits_of(record, kind)[rank / 64] >> rank % 64 & 1;
}

void record_add(struct record *record, enum share kind, int rank) {
    if (!record->sharers)
        record->sharers = allocate_zeroed(SHARE_KINDS * words_per_kind(), sizeof(uint64_t));
    bits_of(record, kind)[rank / 64] |= (uint64_t)1 << rank % 64;
    record->is_shared[kind] = true;
}

void record_clear(struct record *record, enum share kind) {
    if (record->is_shared[kind])
        memset(bits_of(record, kind), 0, words_per_kind() * sizeof(uint64_t));
    record->is_shared[kind] = false;
}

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

void records_close(void) {
    size_t cursor = 0;
    for (struct record *record; (record = record_next(&cursor));)
        free(record->sharers);
    for (size_t page = 0; page < page_count; page++)
        free(atomic_exchange(&pages[page], NULL));
    page_count = 0;
}
