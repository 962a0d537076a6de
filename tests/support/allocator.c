#include "allocator.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

/* Relaxed, so that they hide no race from ThreadSanitizer. */
static atomic_long requests, held, bytes;
static long refused_request;
static bool refusal_lasts;

void refuse_request(long nth, bool lasting) {
    requests = 0;
    refused_request = nth;
    refusal_lasts = lasting;
}

bool was_refused(void) {
    return refused_request && requests >= refused_request;
}

long resources_held(void) {
    return held;
}

long bytes_held(void) {
    return bytes;
}

static bool refuses(void) {
    long number = atomic_fetch_add_explicit(&requests, 1, memory_order_relaxed) + 1;
    return refused_request &&
           (refusal_lasts ? number >= refused_request : number == refused_request);
}

static void count(long change) {
    atomic_fetch_add_explicit(&held, change, memory_order_relaxed);
}

static void count_block(void *ptr, long sign) {
    if (!ptr)
        return;
    count(sign);
    atomic_fetch_add_explicit(&bytes, sign * (long)malloc_usable_size(ptr), memory_order_relaxed);
}

static void *counted(void *ptr) {
    count_block(ptr, 1);
    return ptr;
}

/* NOLINTBEGIN: the linker chooses these names */
#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size) {
    return refuses() ? NULL : counted(__real_malloc(size));
}

WRAP(void *, calloc, size_t items, size_t size) {
    return refuses() ? NULL : counted(__real_calloc(items, size));
}

WRAP(void *, realloc, void *old, size_t size) {
    if (refuses())
        return NULL;
    count_block(old, -1);
    void *ptr = __real_realloc(old, size);
    count_block(ptr ? ptr : old, 1);
    return ptr;
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
    return refuses() ? NULL : counted(__real_aligned_alloc(alignment, size));
}

WRAP(int, posix_memalign, void **ptr, size_t alignment, size_t size) {
    int error = refuses() ? ENOMEM : __real_posix_memalign(ptr, alignment, size);
    count_block(error ? NULL : *ptr, 1);
    return error;
}

WRAP(char *, strdup, const char *text) {
    return refuses() ? NULL : counted(__real_strdup(text));
}

WRAP(void, free, void *ptr) {
    count_block(ptr, -1);
    __real_free(ptr);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *arg) {
    int error = refuses() ? EAGAIN : __real_pthread_create(thread, attributes, run, arg);
    count(!error);
    return error;
}

WRAP(int, pthread_join, pthread_t thread, void **result) {
    count(-1);
    return __real_pthread_join(thread, result);
}
/* NOLINTEND */
