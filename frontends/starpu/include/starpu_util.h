/* Attributes, assertions and atomic operations. */
#include <starpu.h>

#ifndef RIGEL_STARPU_UTIL_H
#define RIGEL_STARPU_UTIL_H

STARPU_RIGEL_BEGIN

#define STARPU_GNUC_PREREQ(major, minor) \
    (__GNUC__ * 1000 + __GNUC_MINOR__ >= (major)*1000 + (minor))
#define STARPU_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define STARPU_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define STARPU_ATTRIBUTE_ALIGNED(bytes) __attribute__((aligned(bytes)))
#define STARPU_ATTRIBUTE_FORMAT(kind, pattern, first) __attribute__((format(kind, pattern, first)))
#define STARPU_ATTRIBUTE_MALLOC __attribute__((malloc))
#define STARPU_ATTRIBUTE_NORETURN __attribute__((noreturn))
#define STARPU_ATTRIBUTE_PURE __attribute__((pure))
#define STARPU_ATTRIBUTE_UNUSED __attribute__((unused))
#define STARPU_ATTRIBUTE_WARN_UNUSED_RESULT __attribute__((warn_unused_result))
#define STARPU_WARN_UNUSED_RESULT STARPU_ATTRIBUTE_WARN_UNUSED_RESULT
#define STARPU_DEPRECATED __attribute__((deprecated))
#define STARPU_INLINE __inline__
#define STARPU_CACHELINE_SIZE 64
#define STARPU_POISON_PTR ((void *)0xdeadbeef)

#define STARPU_MIN(a, b) ((b) < (a) ? (b) : (a))
#define STARPU_MAX(a, b) ((b) > (a) ? (b) : (a))

/* Prints the site, `what` and the formatted text, and aborts. */
void starpu_rigel_abort(starpu_rigel_site site, const char *what, const char *pattern,
                        ...) STARPU_ATTRIBUTE_NORETURN;
/* The same for a call that returned `result`, which may be a negative errno. */
void starpu_rigel_abort_on(starpu_rigel_site site, long result, const char *pattern,
                           ...) STARPU_ATTRIBUTE_NORETURN;

#ifdef __CUDA_ARCH__
#define STARPU_RIGEL_ABORT(what, ...) __trap()
#else
#define STARPU_RIGEL_ABORT(what, ...) \
    starpu_rigel_abort(STARPU_RIGEL_HERE(__func__), what, __VA_ARGS__)
#endif

#define STARPU_ABORT() STARPU_RIGEL_ABORT("the program aborts", "")
#define STARPU_ABORT_MSG(...) STARPU_RIGEL_ABORT("the program aborts", __VA_ARGS__)

#ifdef STARPU_NO_ASSERT
#define STARPU_RIGEL_FAILS(condition) (0 && !(condition))
#else
#define STARPU_RIGEL_FAILS(condition) STARPU_UNLIKELY(!(condition))
#endif

#define STARPU_ASSERT_MSG(condition, ...)                                     \
    do {                                                                      \
        if (STARPU_RIGEL_FAILS(condition))                                    \
            STARPU_RIGEL_ABORT("assertion failed: " #condition, __VA_ARGS__); \
    } while (0)
#define STARPU_ASSERT(condition) STARPU_ASSERT_MSG(condition, "")

/* Braces alone, since programs use these with and without a semicolon. */
#define STARPU_CHECK_RETURN_VALUE_IS(result, wanted, ...)                                         \
    {                                                                                             \
        long starpu_rigel_result = (result);                                                      \
        if (STARPU_UNLIKELY(starpu_rigel_result != (wanted)))                                     \
            starpu_rigel_abort_on(STARPU_RIGEL_HERE(__func__), starpu_rigel_result, __VA_ARGS__); \
    }
#define STARPU_CHECK_RETURN_VALUE(result, ...) STARPU_CHECK_RETURN_VALUE_IS(result, 0, __VA_ARGS__)

/* ADD gives the new value, and OR the old one. */
#define STARPU_ATOMIC_ADD(ptr, value) __sync_add_and_fetch(ptr, value)
#define STARPU_ATOMIC_ADDL STARPU_ATOMIC_ADD
#define STARPU_ATOMIC_ADD64 STARPU_ATOMIC_ADD
#define STARPU_ATOMIC_OR(ptr, value) __sync_fetch_and_or(ptr, value)
#define STARPU_ATOMIC_ORL STARPU_ATOMIC_OR
#define STARPU_ATOMIC_OR64 STARPU_ATOMIC_OR
#define STARPU_BOOL_COMPARE_AND_SWAP(ptr, old, value) __sync_bool_compare_and_swap(ptr, old, value)
#define STARPU_BOOL_COMPARE_AND_SWAP32 STARPU_BOOL_COMPARE_AND_SWAP
#define STARPU_BOOL_COMPARE_AND_SWAP64 STARPU_BOOL_COMPARE_AND_SWAP
#define STARPU_BOOL_COMPARE_AND_SWAP_PTR STARPU_BOOL_COMPARE_AND_SWAP
#define STARPU_VAL_COMPARE_AND_SWAP(ptr, old, value) __sync_val_compare_and_swap(ptr, old, value)
#define STARPU_VAL_COMPARE_AND_SWAP32 STARPU_VAL_COMPARE_AND_SWAP
#define STARPU_VAL_COMPARE_AND_SWAP64 STARPU_VAL_COMPARE_AND_SWAP
#define STARPU_VAL_COMPARE_AND_SWAP_PTR STARPU_VAL_COMPARE_AND_SWAP
#define STARPU_VAL_EXCHANGE(ptr, value) __atomic_exchange_n(ptr, value, __ATOMIC_SEQ_CST)
#define STARPU_VAL_EXCHANGEL STARPU_VAL_EXCHANGE
#define STARPU_VAL_EXCHANGE32 STARPU_VAL_EXCHANGE
#define STARPU_VAL_EXCHANGE64 STARPU_VAL_EXCHANGE
#define STARPU_TEST_AND_SET(ptr, value) __sync_lock_test_and_set(ptr, value)
#define STARPU_RELEASE(ptr) __sync_lock_release(ptr)
#define STARPU_SYNCHRONIZE() __sync_synchronize()
#define STARPU_RMB() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define STARPU_WMB() __atomic_thread_fence(__ATOMIC_RELEASE)

STARPU_RIGEL_END

#endif
