/* Tells when dlclose unloads a library that Rigel has pointers into, so that api/unload.c can
 * forget them. Any thread may call this module, and the handler runs on the thread that calls
 * dlclose. */
#ifndef RIGEL_BASE_LOADER_H
#define RIGEL_BASE_LOADER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The addresses of one executable or library. */
struct loaded_range {
    uintptr_t start, end;
};

static inline bool range_holds(struct loaded_range range, uintptr_t address) {
    return address >= range.start && address < range.end;
}

/* `handler` runs inside dlclose, while the library's code is still there. It does not run at
 * exit. */
void loader_set_unload_handler(void (*handler)(struct loaded_range range));

/* How many of the watched libraries have been unloaded. */
unsigned loader_unload_count(void);

/* Has the handler called for the library that holds `address`, if there is one. Any thread. */
void loader_watch(uintptr_t address);

/* These two functions bracket a call into a library that could be unloaded at any moment. If
 * loader_begin_call returns false, the library has gone: skip both the call and loader_end_call. */
bool loader_begin_call(const atomic_bool *is_unloaded);
void loader_end_call(void);
/* Waits for the bracketed calls that are under way. Call it after setting the `is_unloaded`
 * flags. */
void loader_wait_for_callers(void);

/* Whether `address` lies in a segment of an executable or library that cannot be written. */
bool loader_is_constant(const void *address);

#endif
