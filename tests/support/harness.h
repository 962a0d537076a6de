/* Every test runs in a process of its own, so a hang or a lost device spoils only itself.
 *
 *     tests/data_tests --list      names the tests
 *     tests/data_tests NAME        runs one: exit status 0, 77 if skipped, anything else if failed
 *
 * The RIGEL_* variables of the environment are ignored. GPU_WRAPPER is a command, such as
 * compute-sanitizer, that goes before each process of a test that works on a real GPU.
 */
#ifndef RIGEL_TESTS_HARNESS_H
#define RIGEL_TESTS_HARNESS_H

#include <rigel.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#else
#include <stdatomic.h>
#endif

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

void add_test(const char *name, void (*run)(void), bool gpu);

#define TEST(name)                                              \
    static void name(void);                                     \
    __attribute__((constructor)) static void add_##name(void) { \
        add_test(#name, name, false);                           \
    }                                                           \
    static void name(void)

/* Needs a real GPU; its start_devices skips without one. */
#define GPU_TEST(name)                                          \
    static void name(void);                                     \
    __attribute__((constructor)) static void add_##name(void) { \
        add_test(#name "_gpu", name, true);                     \
    }                                                           \
    static void name(void)

/* Two tests: one on simulated devices and one on a real GPU. */
#define DEVICE_TEST(name)                                       \
    static void name(void);                                     \
    __attribute__((constructor)) static void add_##name(void) { \
        add_test(#name "_sim", name, false);                    \
        add_test(#name "_gpu", name, true);                     \
    }                                                           \
    static void name(void)

extern bool on_real_gpu;
extern bool is_wrapped; /* on a real GPU, under the tool that GPU_WRAPPER names */

enum {
    EXIT_SKIPPED = 77
};

__attribute__((noreturn)) void skip_test(const char *reason);

/* For a deadlock that is certain only if Rigel knows every thread of the process. */
void skip_if_a_wrapper_has_threads(void);

/* Sets variables, given as "NAME=value NAME=value". Earlier RIGEL_* ones are cleared. */
void set_environment(const char *assignments);

/* Starts Rigel with these variables and no real GPU. */
void start(const char *assignments);

/* Starts Rigel with `count` devices that may each take `memory` ("64M"). They are simulated, with
 * some jitter, or all are the first real GPU. If the test is wrapped, it first starts again from
 * its beginning, under the wrapper. */
void start_devices(int count, const char *memory, const char *assignments);

/* For a test whose devices are used by the programs that it runs: sets the variables of
 * start_devices, and skips as that does. Their commands go through `wrapped`. */
void set_devices(int count, const char *memory, const char *assignments);
const char *wrapped(const char *command);

/* Assertions abort, so any thread may use them. */
#define must(call) check_status(call, RIGEL_OK, (const char *[]){NULL}, #call, __FILE__, __LINE__)

/* must_fail(call, status, "words in the message", "more words", ...) */
#define must_fail(call, status, ...) \
    check_status(call, status, (const char *[]){__VA_ARGS__, NULL}, #call, __FILE__, __LINE__)

#define must_contain(text, ...) \
    check_words(text, (const char *[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)

void check_status(rigel_status got, rigel_status wanted, const char *const *words, const char *call,
                  const char *file, int line);
void check_words(const char *text, const char *const *words, const char *file, int line);

size_t occurrences(const char *text, const char *word);

/* printf into one of a few rotating buffers of this thread. */
const char *format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));

/* From here on stderr goes to a file; captured() gives all of it so far. */
void capture_stderr(void);
const char *captured(void);

/* Runs a shell command. Gives its stdout and stderr, valid until the next call. */
const char *run_command(const char *command, int *exit_status);

/* The command that runs this test. */
const char *this_test(void);

/* A file of the build tree, such as "tools/rigel". */
const char *built(const char *path);

void sleep_ms(int milliseconds);

/* Polls until the condition holds; tests/run ends a test that hangs. */
#define await(condition) \
    while (!(condition)) \
    sleep_ms(1)

/* Bodies called so far on a device, or on the CPUs for -1. */
uint64_t tasks_run_on(int device);

rigel_device_info device_facts(int device);

/* SplitMix64. */
uint64_t random_next(uint64_t *state);
size_t random_below(uint64_t *state, size_t limit);

/* Sanitizers multiply time and memory. */
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define SANITIZED true
#else
#define SANITIZED is_wrapped
#endif

#ifdef __cplusplus
}
#endif

#endif
