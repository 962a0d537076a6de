#include "base/sites.h"

#include "base/table.h"

enum {
    BUCKETS = 1024
};

/* A lock-free set of strings, which are never changed or removed. A writer fills in its copy, and
 * then makes it the head of a bucket by compare-and-swap. A reader that loads the head therefore
 * sees complete copies all along the list. */
static struct copy {
    struct copy *next;
    char text[];
} * _Atomic buckets[BUCKETS];

static const char *keep(const char *text) {
    if (!text)
        return NULL;
    /* Paths differ at their ends, so the length and the last bytes make a good hash. */
    size_t length = strlen(text);
    uint64_t hash = hash_text(length, text + length - STARPU_MIN(length, 16));
    struct copy *_Atomic *bucket = &buckets[bucket_of(hash, BUCKETS)];
    struct copy *first = atomic_load(bucket);
    for (const struct copy *copy = first; copy; copy = copy->next)
        if (strcmp(copy->text, text) == 0)
            return copy->text;
    /* Two threads may both add the same text, which does no harm. */
    struct copy *made = allocate(1, sizeof *made + length + 1);
    memcpy(made->text, text, length + 1);
    for (made->next = first; !atomic_compare_exchange_weak(bucket, &made->next, made);) {
    }
    return made->text;
}

call_site site_keep(call_site site) {
    return (call_site){keep(site.call), keep(site.file), site.line};
}
