/* A save as tasks. One task for each handle reads it at its place in the order, and a last one
 * finishes the file. They all `block`, so they take no worker.
 *
 * The last task must also run if another was skipped because of poison, to fail in words that name
 * the file. So it does not follow those tasks, but an event that their callbacks signal whatever
 * their outcome. Its own callback frees the save.
 *
 * Without CPU workers (RIGEL_NCPU=0), no such task can run. Rigel still has a thread for callbacks,
 * so asynchronous holds then take the place of the tasks, and the last of them finishes the file.
 * If that fails, a task that is skipped for the same cause tells rigel_wait_all.
 */
#include "../common/calls.h"
#include "pending.h"
#include "reason.h"
#include "writer.h"

#include <rigel/cuda_body.h>

#include <stdio.h>
#include <stdlib.h>

#define USUAL_MEMORY ((size_t)256 << 20)

struct save {
    struct pending pending;
    struct writer writer;
    rigel_event taken;     /* all handles have been read, or never will be */
    atomic_size_t untaken; /* the tasks that read handles, and 1 until all are submitted */
    bool has_workers;      /* on the CPU */
    bool is_watched;       /* the program has the event of the end */
    bool is_refused;       /* the call itself has returned a failure */
    atomic_bool has_failed;
    char failure[1024]; /* the first reason; whoever sets `has_failed` writes it */
};

struct job {
    struct save *save;
    struct entry *entry;
};

static const rigel_packing never_saved = {.size = sizeof never_saved};

static void note_failure(struct save *save, const char *reason) {
    if (!atomic_exchange(&save->has_failed, true))
        snprintf(save->failure, sizeof save->failure, "%s", reason);
}

static void free_save(struct save *save) {
    writer_free(&save->writer);
    free(save->pending.path);
    free(save);
}

/* ---- The work -------------------------------------------------------------------------------- */

static void take_entry(const struct job *job, const rigel_buffer *data) {
    if (!job->save->has_failed && writer_take(&job->save->writer, job->entry, data))
        note_failure(job->save, reason_text());
}

/* Gives the message of a failure that the program has yet to hear of, or NULL. */
static const char *finish_file(struct save *save) {
    if (save->is_refused)
        return NULL;
    if (save->has_failed)
        reason_set("%s", save->failure);
    else if (writer_finish(&save->writer) == RIGEL_OK)
        return NULL;
    const char *message = reason_in_full("save", save->pending.path);
    if (!save->is_watched) /* the next wait for all tasks may be days away */
        fprintf(stderr, "rigel: %s\n", message);
    return message;
}

static void end_save(void *arg, rigel_status status) {
    struct save *save = arg;
    (void)status;
    writer_free(&save->writer); /* first, since the next save to this path needs the file's lock */
    pending_remove(&save->pending);
    free_save(save);
}

static int do_nothing(const rigel_call *call) {
    (void)call;
    return 0;
}

static int no_cuda_error(void) {
    return 0;
}

static const char *no_cuda_text(int error) {
    (void)error;
    return "";
}

/* The waits for all tasks know only of tasks' failures, so this submits one that follows `failed`.
 * It never runs, but is accepted only with a body for a device. */
static rigel_status report_to_waits(rigel_event failed) {
    static const rigel_cuda_body cuda = {.size = sizeof cuda,
                                         .body = do_nothing,
                                         .take_error = no_cuda_error,
                                         .error_text = no_cuda_text};
    static const rigel_codelet skipped = {
        .name = "checkpoint", .cpu = do_nothing, .cuda = &cuda, .packing = &never_saved};
    return rigel_submit(&skipped, .after = &failed, .after_count = 1);
}

static void count_as_taken(void *arg, rigel_status status) {
    struct save *save = arg;
    if (status)
        note_failure(save, rigel_error_message());
    if (atomic_fetch_sub(&save->untaken, 1) > 1)
        return;
    rigel_event taken = save->taken;
    const char *failure = NULL;
    if (!save->has_workers) {
        failure = finish_file(save);
        end_save(save, RIGEL_OK);
    }
    /* Without any worker left, the failure can only be printed. */
    if (failure && report_to_waits(taken) != RIGEL_OK)
        fprintf(stderr, "rigel: %s\n  and no wait will return that: %s\n", failure,
                rigel_error_message());
    rigel_event_signal_with(taken, failure ? RIGEL_ETASK : RIGEL_OK, failure);
}

/* The callback of an asynchronous hold. It frees its job. */
static void take_held(void *arg, rigel_status status, const rigel_buffer *data) {
    struct job job = *(struct job *)arg;
    free(arg);
    if (!status) {
        take_entry(&job, data);
        rigel_release(job.entry->item.handle);
    }
    count_as_taken(job.save, status);
}

static int take_cpu(const rigel_call *call) {
    take_entry(call->arg, call->data);
    return 0;
}

static int finish_cpu(const rigel_call *call) {
    const char *failure = finish_file(((const struct job *)call->arg)->save);
    return failure ? rigel_fail(failure) : 0;
}

static const rigel_codelet take = {.name = "save",
                                   .cpu = take_cpu,
                                   .timeout = RIGEL_NONE,
                                   .blocks = true,
                                   .packing = &never_saved};
static const rigel_codelet finish = {.name = "checkpoint",
                                     .cpu = finish_cpu,
                                     .timeout = RIGEL_NONE,
                                     .blocks = true,
                                     .packing = &never_saved};

/* ---- The call -------------------------------------------------------------------------------- */

static rigel_status check_contents(const struct entry *entry) {
    rigel_handle_info info;
    rigel_status status = reason_from(rigel_get_handle(entry->item.handle, &info));
    if (!status && !info.has_contents)
        return because(RIGEL_EINVAL, "\"%s\" has not been written, or not all of it", entry->name);
    return status;
}

/* The copies do not count against the host's limit, so they take only a small part of it. */
static size_t usual_memory(void) {
    rigel_host_info host = {0};
    tolerate(rigel_get_host(&host));
    return MIN(USUAL_MEMORY, host.memory_limit / 16);
}

static rigel_status prepare(struct save *save, const char *path, const rigel_save_request *request,
                            size_t item_size) {
    struct writer *writer = &save->writer;
    writer_init(writer, request->memory ? request->memory : usual_memory());
    save->is_watched = request->done != NULL;
    save->untaken = 1;
    rigel_worker_info first;
    save->has_workers = rigel_get_worker(0, &first) == RIGEL_OK && first.device < 0;
    if (!(save->pending.path = strdup(path)))
        return because_of_memory();
    rigel_status status =
        entries_from_items(&writer->entries, request->items, request->count, item_size);
    for (size_t i = 0; !status && i < writer->entries.count; i++) {
        struct entry *entry = &writer->entries.at[i];
        status = entry_has_handle(entry) ? check_contents(entry) : writer_take_values(entry);
    }
    return status;
}

static rigel_status submit_finish(struct save *save, const char *file, int line) {
    struct job job = {.save = save};
    rigel_status status = rigel_event_create_at(&save->taken, "checkpoint's data", file, line);
    save->pending.done = save->taken;
    if (status || !save->has_workers)
        return reason_from(status);
    rigel_task task = {RIGEL_TASK_FIELDS(&finish), .arg = RIGEL_VALUE(job),
                       .on = RIGEL_ON_CPU,         .after = &save->taken,
                       .after_count = 1,           .done = &save->pending.done,
                       .callback = end_save,       .callback_arg = save};
    if ((status = reason_from(rigel_submit_at(&task, file, line))))
        rigel_event_signal(save->taken, RIGEL_OK);
    return status;
}

static rigel_status submit_take(struct job job, const char *file, int line) {
    /* The priority gets the data off a device first, since later writers are waiting. */
    rigel_task task = {RIGEL_TASK_FIELDS(&take), .data = {RIGEL_R(job.entry->item.handle)},
                       .arg = RIGEL_VALUE(job),  .priority = INT_MAX,
                       .on = RIGEL_ON_CPU,       .callback = count_as_taken,
                       .callback_arg = job.save};
    return reason_from(rigel_submit_at(&task, file, line));
}

static rigel_status ask_for_hold(struct job job, const char *file, int line) {
    struct job *kept = malloc(sizeof *kept);
    if (!kept)
        return because_of_memory();
    *kept = job;
    rigel_status status =
        rigel_acquire_async_at(job.entry->item.handle, RIGEL_READ, take_held, kept, file, line);
    if (status)
        free(kept);
    return reason_from(status);
}

static rigel_status take_handles(struct save *save, const char *file, int line) {
    const struct entries *entries = &save->writer.entries;
    for (size_t i = 0; i < entries->count; i++) {
        struct job job = {save, &entries->at[i]};
        if (!entry_has_handle(job.entry))
            continue;
        save->untaken++;
        rigel_status status = (save->has_workers ? submit_take : ask_for_hold)(job, file, line);
        if (status) {
            save->untaken--;
            return status;
        }
    }
    return RIGEL_OK;
}

static rigel_status start(const char *path, const rigel_save_request *request, size_t item_size,
                          const char *file, int line) {
    if (!path)
        return because(RIGEL_EINVAL, "the path is NULL");
    /* A wait for nothing is refused wherever a save is: in a body, a recording, or before init. */
    rigel_status status = reason_from(rigel_wait_at((rigel_event){0}, file, line));
    if (status)
        return status;
    struct save *save = calloc(1, sizeof *save);
    if (!save)
        return because_of_memory();
    if ((status = prepare(save, path, request, item_size)) ||
        (status = pending_wait(path, file, line)) ||
        (status = draft_open(&save->writer.draft, path)) ||
        (status = submit_finish(save, file, line))) {
        free_save(save);
        return status;
    }
    pending_add(&save->pending);
    status = take_handles(save, file, line);
    save->is_refused = status != RIGEL_OK;
    if (status)
        note_failure(save, reason_text());
    else if (request->done)
        *request->done = save->pending.done;
    count_as_taken(save, RIGEL_OK);
    return status;
}

rigel_status rigel_save_at(const char *path, const rigel_save_request *request, size_t request_size,
                           size_t item_size, const char *file, int line) {
    rigel_save_request ours = {0};
    if (request)
        memcpy(&ours, request, MIN(request_size, sizeof ours));
    rigel_status status = CALL_NAMED("rigel_save", true, start(path, &ours, item_size, file, line));
    return reason_report(status, "save", path);
}
