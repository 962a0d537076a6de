/* dlclose runs the exit handlers that were registered with the library's `__dso_handle`, which is
 * how a plug-in's C++ destructors run. That symbol is hidden, but it is easy to find: the
 * compilers' start-up code defines it as a word of the library's data that holds its own address.
 * Any other such word gets a handler too, which is harmless, since dlclose never asks for it. */
#include "base/loader.h"

#include "base/clock.h"
#include "base/lock.h"

#include <link.h>
#include <stdlib.h>

int __cxa_atexit(void (*handler)(void *), void *arg, void *dso_handle);

struct library {
    struct library *next;
    struct loaded_range range;
    bool is_loaded;
};

/* Guards `libraries` and its entries. */
static struct lock lock;
static struct library *libraries; /* an entry is used again once its library has gone */
static void (*unload_handler)(struct loaded_range range);
static atomic_bool is_exiting;
static atomic_uint unload_count;

unsigned loader_unload_count(void) {
    return atomic_load(&unload_count);
}

void loader_set_unload_handler(void (*handler)(struct loaded_range range)) {
    unload_handler = handler;
}

static void on_unload(void *arg) {
    struct library *library = arg;
    if (atomic_load(&is_exiting))
        return;
    lock_take(&lock);
    struct loaded_range range = library->range;
    lock_drop(&lock);
    unload_handler(range);
    atomic_fetch_add(&unload_count, 1);
    lock_take(&lock);
    library->is_loaded = false;
    lock_drop(&lock);
}

static void note_exit(void) {
    atomic_store(&is_exiting, true);
}

/* NULL if the range is watched already, or memory runs out. */
static struct library *add_library(struct loaded_range range) {
    struct library *spare = NULL;
    bool is_known = false;
    LOCK_SCOPE(&lock);
    for (struct library *library = libraries; library; library = library->next) {
        is_known = is_known || (library->is_loaded && library->range.start == range.start);
        spare = library->is_loaded ? spare : library;
    }
    if (!is_known && !spare && (spare = calloc(1, sizeof *spare))) {
        spare->next = libraries;
        libraries = spare;
    }
    if (!is_known && spare)
        *spare = (struct library){spare->next, range, true};
    return is_known ? NULL : spare;
}

#define EACH_SEGMENT(segment, object)                                         \
    for (const ElfW(Phdr) * (segment) = (object)->dlpi_phdr;                  \
         (segment) < (object)->dlpi_phdr + (object)->dlpi_phnum; (segment)++) \
        if ((segment)->p_type == PT_LOAD)

/* Registers on_unload for each word of the library's data that could be its `__dso_handle`. The
 * sanitizers are off because the scan reads all that data, which other threads may be writing. */
__attribute__((no_sanitize("address", "thread"))) static void
hook_dso_handles(const struct dl_phdr_info *object, struct library *library) {
    EACH_SEGMENT(segment, object) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_filesz;
        for (uintptr_t at = (start + sizeof at - 1) / sizeof at * sizeof at;
             (segment->p_flags & PF_W) && at + sizeof at <= end; at += sizeof at)
            if (*(const volatile uintptr_t *)at == at)
                __cxa_atexit(on_unload, library, (void *)at);
    }
    atexit(note_exit); /* exit runs this before the handlers above, and dlclose does not run it */
}

static int watch_if_it_holds(struct dl_phdr_info *object, size_t size, void *address) {
    (void)size;
    struct loaded_range range = {UINTPTR_MAX, 0};
    EACH_SEGMENT(segment, object) {
        range.start = MIN(range.start, object->dlpi_addr + segment->p_vaddr);
        range.end = MAX(range.end, object->dlpi_addr + segment->p_vaddr + segment->p_memsz);
    }
    if (!range_holds(range, (uintptr_t)address))
        return 0;
    /* The executable, which has no name here, is never unloaded, and neither is Rigel. */
    bool may_go = *object->dlpi_name && !range_holds(range, (uintptr_t)&lock);
    struct library *library = may_go ? add_library(range) : NULL;
    if (library)
        hook_dso_handles(object, library);
    return 1;
}

void loader_watch(uintptr_t address) {
    if (address)
        dl_iterate_phdr(watch_if_it_holds, (void *)address);
}

/* loader_begin_call increments this and then reads the flag. The unloading thread sets the flag and
 * then reads this, in loader_wait_for_callers. All four steps are sequentially consistent, so
 * either the call is skipped or it is waited for. */
static atomic_int callers;

bool loader_begin_call(const atomic_bool *is_unloaded) {
    atomic_fetch_add(&callers, 1);
    if (!atomic_load(is_unloaded))
        return true;
    loader_end_call();
    return false;
}

void loader_end_call(void) {
    atomic_fetch_sub(&callers, 1);
}

void loader_wait_for_callers(void) {
    while (atomic_load(&callers))
        clock_sleep(20 * MICROSECOND);
}

static int find_in_read_only_segment(struct dl_phdr_info *object, size_t size, void *address) {
    (void)size;
    EACH_SEGMENT(segment, object) {
        if (!(segment->p_flags & PF_W) &&
            (uintptr_t)address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return 1;
    }
    return 0;
}

bool loader_is_constant(const void *address) {
    return dl_iterate_phdr(find_in_read_only_segment, (void *)address) != 0;
}
