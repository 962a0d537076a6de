/* What the tests of hangs share. */
#ifndef RIGEL_TESTS_HANGS_H
#define RIGEL_TESTS_HANGS_H

#include "support/codelets.h"

#include <pthread.h>

/* A call that must succeed. Gives its line, for `at`. */
#define line_of(call) (must(call), __LINE__)
#define at(line) format("%s:%d", strrchr("/" __FILE__, '/') + 1, line)

/* The message must name the call's own line. Keep these macros on one line. */
#define must_deadlock(call) must_fail(call, RIGEL_EDEADLOCK, "deadlock", at(__LINE__))
#define must_say(...) must_contain(rigel_error_message(), __VA_ARGS__)

static inline pthread_t spawn(void *(*run)(void *), void *arg) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run, arg), 0);
    return thread;
}

static inline void join(pthread_t thread) {
    assert_int_equal(pthread_join(thread, NULL), 0);
}

/* Restarts the capture of stderr. */
static inline const char *dumped(void) {
    capture_stderr();
    must(rigel_dump());
    return captured();
}

static inline void await_one_waiter(void) {
    await(strstr(dumped(), ", 1 thread waiting"));
}

static inline void await_output(const char *words) {
    await(strstr(captured(), words));
}

#endif
