/* What the sanitizers must overlook in MPI. It defines functions, so only one file of a program may
 * include it. */
#ifndef RIGEL_TESTS_MPI_SANITIZERS_H
#define RIGEL_TESTS_MPI_SANITIZERS_H

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* Open MPI leaks. The stacks of its asprintf end in libc, and Rigel has none of its own. */
const char *__lsan_default_suppressions(void) {
    return "leak:libmpi.so\nleak:libopen-pal.so\nleak:libopen-rte.so\nleak:libpmix.so\n"
           "leak:libevent\nleak:mca_\nleak:vasprintf\n";
}
#else
#define __lsan_disable()
#define __lsan_enable()
#define __lsan_do_leak_check()
#endif

#ifdef __SANITIZE_THREAD__
/* Open MPI is not instrumented, so its atomics are unseen and its own calls of libc would race. */
const char *__tsan_default_suppressions(void) {
    return "race:libmpi.so\nrace:libopen-pal.so\nrace:libopen-rte.so\nrace:libpmix.so\nrace:mca_\n"
           "deadlock:libopen-pal.so\ndeadlock:libmpi.so\ndeadlock:libpmix.so\ndeadlock:mca_\n";
}
#endif

#endif
