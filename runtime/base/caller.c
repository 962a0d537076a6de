#include "base/caller.h"

#include <sys/syscall.h>
#include <unistd.h>

_Thread_local struct caller this_thread;

pid_t thread_id(void) {
    if (!this_thread.id)
        this_thread.id = (pid_t)syscall(SYS_gettid);
    return this_thread.id;
}
