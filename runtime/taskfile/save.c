#include "taskfile/save.h"

#include "base/arena.h"
#include "base/log.h"
#include "base/settings.h"
#include "graph/identity.h"
#include "taskfile/write.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* What has become of one item of the setting. */
struct progress {
    _Atomic uint64_t started; /* its tasks that came as far as being saved */
    _Atomic uint64_t succeeded;
    atomic_bool is_over;          /* one of them has failed, or could not be saved */
    _Atomic uintptr_t last_cause; /* the address of the latest failure's cause */
};

static int folder = -1;           /* a descriptor, since the program may change its directory */
static struct progress *progress; /* by item; NULL if the setting is off */
static pid_t process;             /* that saves, and not a child that it has forked */

rigel_status saving_open(void) {
    const char *path = settings.save_task.folder;
    if (!path)
        return RIGEL_OK;
    path = *path ? path : ".";
    folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || access(path, W_OK | X_OK) != 0)
        return fail(RIGEL_ESYSTEM,
                    "RIGEL_SAVE_TASK: cannot write in \"%s\": %s; a folder may stand before the "
                    "tasks, as in /tmp/solve@17",
                    plain_of(path).chars, strerror(errno));
    process = getpid();
    return ARENA_ALLOC(progress, settings.save_task.count);
}

/* ---- Choosing -------------------------------------------------------------------------------- */

/* The first item that chooses the task, or NULL. */
static const struct task_choice *choice_of(const struct task *task) {
    const struct task_choices *choices = &settings.save_task;
    uint64_t number = task->extra.number;
    for (const struct task_choice *item = choices->at; item < choices->at + choices->count; item++)
        if ((!item->first || (number >= item->first && number <= item->last)) &&
            identity_matches(item, task->codelet))
            return item;
    return NULL;
}

static struct progress *progress_of(const struct task_choice *choice) {
    return &progress[choice - settings.save_task.at];
}

void saving_note_submit(struct codelet *codelet, const rigel_call *call) {
    struct parts *first =
        progress && !load_acquire(&codelet->first_argument) ? calloc(1, sizeof *first) : NULL;
    if (!first)
        return;
    parts_add_argument(first, codelet, call);
    if (atomic_compare_exchange_strong(&codelet->first_argument, &(struct parts *){NULL}, first))
        return;
    parts_free(first);
    free(first);
}

/* Keeps the file of a task that has failed. Parents that fail with it have the same cause, and
 * theirs are not kept. */
static void on_end(const struct task *task) {
    if (!load_relaxed(&task->extra.has_file))
        return;
    const struct task_choice *choice = choice_of(task);
    struct progress *item = progress_of(choice);
    uintptr_t cause = (uintptr_t)task->extra.cause;
    if (cause)
        atomic_store(&item->is_over, true);
    else
        atomic_fetch_add(&item->succeeded, 1);
    if (!task_choice_is_single(choice) &&
        (!cause || atomic_exchange(&item->last_cause, cause) == cause))
        unlinkat(folder, identity_file_name(task).chars, 0);
}

void saving_note_success(struct task *task) {
    on_end(task);
    store_relaxed(&task->extra.has_file, false);
}

void saving_choose(struct task *task) {
    const struct task_choice *choice = identity_is_programs(task) ? choice_of(task) : NULL;
    if (!choice || atomic_load(&progress_of(choice)->is_over))
        return;
    task->extra.is_chosen = true;
    task->extra.finalize = on_end;
}

/* ---- Saving ---------------------------------------------------------------------------------- */

static void announce(const struct task *task, const struct task_choice *choice) {
    const char *path = settings.save_task.folder;
    struct phrase name = identity_file_name(task);
    if (task_choice_is_single(choice))
        log_line(LOG_OFF, "saved %s\n  to run it alone: RIGEL_RUN_TASK=%s%s",
                 task_label(task).chars, path, name.chars);
    else
        log_line(LOG_OFF,
                 "saving the tasks %s in files such as %s%s; each is removed if its task succeeds",
                 task_choice_text(choice).chars, path, name.chars);
}

rigel_status saving_save(struct task *task, const rigel_buffer *buffers,
                         const struct execution_place *where) {
    const struct task_choice *choice = choice_of(task);
    struct progress *item = progress_of(choice);
    /* A task that has a file already comes here again after a failed probation. */
    bool is_again = load_relaxed(&task->extra.has_file);
    if (atomic_load(&item->is_over) && !is_again)
        return RIGEL_OK;
    bool is_first = !is_again && atomic_fetch_add(&item->started, 1) == 0;
    struct phrase name = identity_file_name(task);
    struct record_writer writer;
    record_writer_open(&writer, folder, name.chars);
    rigel_status status = task_write(&writer, task, buffers, where);
    int error = record_writer_close(&writer);
    store_relaxed(&task->extra.has_file, !status && !error);
    if (!status && !error) {
        if (is_first)
            announce(task, choice);
        return RIGEL_OK;
    }
    unlinkat(folder, name.chars, 0);
    if (!atomic_exchange(&item->is_over, true))
        log_line(LOG_ERROR, "RIGEL_SAVE_TASK: cannot save %s in \"%s%s\": %s; the run goes on",
                 task_label(task).chars, plain_of(settings.save_task.folder).chars, name.chars,
                 status ? status_message() : strerror(error));
    return status == RIGEL_EDEVICE ? status : RIGEL_OK;
}

/* ---- The end of the run ---------------------------------------------------------------------- */

static void report_missing(const struct task_choice *choice) {
    struct phrase text = task_choice_text(choice);
    bool is_known = false;
    uint64_t count = 0;
    for (struct codelet *codelet = codelets_first(); codelet; codelet = codelet->next) {
        if (identity_matches(choice, codelet)) {
            is_known = true;
            count += load_relaxed(&codelet->tasks.numbered);
        }
    }
    if (is_known)
        log_line(LOG_ERROR,
                 "RIGEL_SAVE_TASK: no task %s was started, so nothing is saved; the program "
                 "submitted %" PRIu64 " of that codelet",
                 text.chars, count);
    else
        log_line(LOG_ERROR, "RIGEL_SAVE_TASK: nothing is saved for %s: no such codelet was used",
                 text.chars);
}

/* Says which items have not caught a failure. It also runs at an exit without a shutdown. */
__attribute__((destructor)) static void report(void) {
    for (size_t i = 0; progress && process == getpid() && i < settings.save_task.count; i++) {
        const struct task_choice *choice = &settings.save_task.at[i];
        uint64_t started = atomic_load(&progress[i].started);
        if (started == 0)
            report_missing(choice);
        else if (atomic_load(&progress[i].succeeded) < started)
            continue;
        else if (task_choice_is_single(choice))
            log_line(LOG_WARNING, "RIGEL_SAVE_TASK: %s is saved, but it did not fail in this run",
                     task_choice_text(choice).chars);
        else
            log_line(LOG_WARNING, "RIGEL_SAVE_TASK: no task %s failed, so no file is left",
                     task_choice_text(choice).chars);
    }
}

void saving_close(void) {
    report();
    for (struct codelet *codelet = codelets_first(); codelet; codelet = codelet->next) {
        if (codelet->first_argument)
            parts_free(codelet->first_argument);
        free(codelet->first_argument);
    }
    if (folder >= 0)
        close(folder);
    folder = -1;
}
