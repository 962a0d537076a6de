#include "watch/crash.h"

#include "base/log.h"
#include "base/settings.h"
#include "graph/body.h"
#include "graph/identity.h"
#include "trace/buffer.h"

#include <errno.h>
#include <signal.h>

static const struct {
    int number;
    const char *name;
} fatal_signals[] = {{SIGSEGV, "SIGSEGV"},
                     {SIGBUS, "SIGBUS"},
                     {SIGFPE, "SIGFPE"},
                     {SIGILL, "SIGILL"},
                     {SIGABRT, "SIGABRT"}};

/* Runs in a signal handler, so it takes no lock and no memory, and reads only the thread's own. */
static void name_culprit(const char *signal) {
    const struct task *task = body_running_here();
    if (task)
        log_line(LOG_ERROR, "%s in %s%s, which has %u handle%s and an argument of %s%s", signal,
                 task_label(task).chars,
                 task->special && task->extra.callback && !settings.run_task ? " or its callback"
                                                                             : "",
                 task->operand_count, plural(task->operand_count), bytes_of(task->arg_size).chars,
                 this_thread.body ? identity_hint(task).chars : "");
    else if (this_thread.copies_for)
        log_line(
            LOG_ERROR,
            "%s in a copy to or from %s; is a registered buffer freed, or smaller than its handle?",
            signal, this_thread.copies_for->name);
}

static void on_fatal_signal(int number) {
    int saved = errno;
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        if (fatal_signals[i].number == number && thread_was_started_here())
            name_culprit(fatal_signals[i].name);
    trace_buffers_seal();
    signal(number, SIG_DFL);
    raise(number); /* arrives on return, so a core file shows the place of the fault */
    errno = saved;
}

static void replace_handlers(void (*old)(int), void (*new)(int)) {
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction action;
        if (sigaction(fatal_signals[i].number, NULL, &action) == 0 && action.sa_handler == old)
            sigaction(fatal_signals[i].number,
                      &(struct sigaction){.sa_handler = new, .sa_flags = SA_ONSTACK}, NULL);
    }
}

rigel_status crash_handlers_open(void) {
    replace_handlers(SIG_DFL, on_fatal_signal);
    return RIGEL_OK;
}

void crash_handlers_close(void) {
    replace_handlers(on_fatal_signal, SIG_DFL);
}
