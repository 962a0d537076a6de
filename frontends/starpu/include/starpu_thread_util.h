/* Calls of POSIX threads that abort when they fail. */
#include <starpu.h>

#ifndef RIGEL_STARPU_THREAD_UTIL_H
#define RIGEL_STARPU_THREAD_UTIL_H

STARPU_RIGEL_BEGIN

/* Gives `result`, if that is 0 or `tolerated`. */
int starpu_rigel_check_pthread(starpu_rigel_site site, int result, int tolerated);

#define STARPU_RIGEL_PTHREAD(name, tolerated, ...) \
    starpu_rigel_check_pthread(STARPU_RIGEL_HERE(#name), name(__VA_ARGS__), tolerated)

#define STARPU_PTHREAD_CREATE(...) STARPU_RIGEL_PTHREAD(pthread_create, 0, __VA_ARGS__)
#define STARPU_PTHREAD_JOIN(...) STARPU_RIGEL_PTHREAD(pthread_join, 0, __VA_ARGS__)
#define STARPU_PTHREAD_MUTEX_INIT(...) STARPU_RIGEL_PTHREAD(pthread_mutex_init, 0, __VA_ARGS__)
#define STARPU_PTHREAD_MUTEX_DESTROY(...) \
    STARPU_RIGEL_PTHREAD(pthread_mutex_destroy, 0, __VA_ARGS__)
#define STARPU_PTHREAD_MUTEX_LOCK(...) STARPU_RIGEL_PTHREAD(pthread_mutex_lock, 0, __VA_ARGS__)
#define STARPU_PTHREAD_MUTEX_TRYLOCK(...) \
    STARPU_RIGEL_PTHREAD(pthread_mutex_trylock, EBUSY, __VA_ARGS__)
#define STARPU_PTHREAD_MUTEX_UNLOCK(...) STARPU_RIGEL_PTHREAD(pthread_mutex_unlock, 0, __VA_ARGS__)
#define STARPU_PTHREAD_COND_INIT(...) STARPU_RIGEL_PTHREAD(pthread_cond_init, 0, __VA_ARGS__)
#define STARPU_PTHREAD_COND_DESTROY(...) STARPU_RIGEL_PTHREAD(pthread_cond_destroy, 0, __VA_ARGS__)
#define STARPU_PTHREAD_COND_SIGNAL(...) STARPU_RIGEL_PTHREAD(pthread_cond_signal, 0, __VA_ARGS__)
#define STARPU_PTHREAD_COND_BROADCAST(...) \
    STARPU_RIGEL_PTHREAD(pthread_cond_broadcast, 0, __VA_ARGS__)
#define STARPU_PTHREAD_COND_WAIT(...) STARPU_RIGEL_PTHREAD(pthread_cond_wait, 0, __VA_ARGS__)
#define STARPU_PTHREAD_COND_TIMEDWAIT(...) \
    STARPU_RIGEL_PTHREAD(pthread_cond_timedwait, ETIMEDOUT, __VA_ARGS__)
#define STARPU_PTHREAD_RWLOCK_INIT(...) STARPU_RIGEL_PTHREAD(pthread_rwlock_init, 0, __VA_ARGS__)
#define STARPU_PTHREAD_RWLOCK_DESTROY(...) \
    STARPU_RIGEL_PTHREAD(pthread_rwlock_destroy, 0, __VA_ARGS__)
#define STARPU_PTHREAD_RWLOCK_RDLOCK(...) \
    STARPU_RIGEL_PTHREAD(pthread_rwlock_rdlock, 0, __VA_ARGS__)
#define STARPU_PTHREAD_RWLOCK_TRYRDLOCK(...) \
    STARPU_RIGEL_PTHREAD(pthread_rwlock_tryrdlock, EBUSY, __VA_ARGS__)
#define STARPU_PTHREAD_RWLOCK_WRLOCK(...) \
    STARPU_RIGEL_PTHREAD(pthread_rwlock_wrlock, 0, __VA_ARGS__)
#define STARPU_PTHREAD_RWLOCK_TRYWRLOCK(...) \
    STARPU_RIGEL_PTHREAD(pthread_rwlock_trywrlock, EBUSY, __VA_ARGS__)
#define STARPU_PTHREAD_RWLOCK_UNLOCK(...) \
    STARPU_RIGEL_PTHREAD(pthread_rwlock_unlock, 0, __VA_ARGS__)
#define STARPU_PTHREAD_KEY_CREATE(...) STARPU_RIGEL_PTHREAD(pthread_key_create, 0, __VA_ARGS__)
#define STARPU_PTHREAD_KEY_DELETE(...) STARPU_RIGEL_PTHREAD(pthread_key_delete, 0, __VA_ARGS__)
#define STARPU_PTHREAD_SETSPECIFIC(...) STARPU_RIGEL_PTHREAD(pthread_setspecific, 0, __VA_ARGS__)
#define STARPU_PTHREAD_BARRIER_INIT(...) STARPU_RIGEL_PTHREAD(pthread_barrier_init, 0, __VA_ARGS__)
#define STARPU_PTHREAD_BARRIER_DESTROY(...) \
    STARPU_RIGEL_PTHREAD(pthread_barrier_destroy, 0, __VA_ARGS__)
#define STARPU_PTHREAD_BARRIER_WAIT(...) \
    STARPU_RIGEL_PTHREAD(pthread_barrier_wait, PTHREAD_BARRIER_SERIAL_THREAD, __VA_ARGS__)
#define STARPU_PTHREAD_GETSPECIFIC(key) pthread_getspecific(key)

STARPU_RIGEL_END

#endif
