/* Small macros that the front ends share. They may evaluate an argument more than once. */
#ifndef RIGEL_COMMON_MACROS_H
#define RIGEL_COMMON_MACROS_H

#include <stddef.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((cold, noinline))

/* Has the compiler check a printf format, which is the parameter at `position`, from 1. */
#define PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

/* A doubly linked list. `list` is a struct with the pointers `oldest` and `newest`, and each item
 * has the pointers `older` and `newer`, which are NULL while it is in no list. */
#define LINK_AS_NEWEST(list, item)                                          \
    do {                                                                    \
        (item)->older = (list).newest;                                      \
        *((list).newest ? &(list).newest->newer : &(list).oldest) = (item); \
        (list).newest = (item);                                             \
    } while (0)

#define UNLINK(list, item)                                                         \
    do {                                                                           \
        *((item)->older ? &(item)->older->newer : &(list).oldest) = (item)->newer; \
        *((item)->newer ? &(item)->newer->older : &(list).newest) = (item)->older; \
        (item)->older = (item)->newer = NULL;                                      \
    } while (0)

#endif
