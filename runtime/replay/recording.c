#include "replay/recording.h"

#include "base/thread.h"

#include <search.h>
#include <stdlib.h>

static struct lock lock; /* covers the next three */
static void *finished;   /* a tree, by id */
static uint64_t last_id;
static struct list unended = LIST_INIT(unended);
static _Atomic uint64_t runs_ended; /* how often Rigel has been stopped */

void recording_destroy(void *arg) {
    struct recording *recording = arg;
    for (size_t i = 0; i < recording->count; i++) {
        captured_graph_drop(recording->steps[i].captured);
        free((void *)recording->steps[i].task.more_data);
    }
    free(recording->steps);
    free(recording->task_steps);
    free(recording);
}

static int compare(const void *a, const void *b) {
    const struct recording *left = a, *right = b;
    return (left->id > right->id) - (left->id < right->id);
}

/* Lists a finished recording, and returns its new id; 0 without memory. */
static uint64_t add(struct recording *recording) {
    LOCK_SCOPE(&lock);
    recording->id = ++last_id;
    return tsearch(recording, &finished, compare) ? recording->id : 0;
}

struct recording *recording_find(rigel_recording value, bool removes) {
    LOCK_SCOPE(&lock);
    struct recording **listed = tfind(&(struct recording){.id = value.id}, &finished, compare);
    struct recording *found = listed ? *listed : NULL;
    if (!found)
        fail(RIGEL_EINVAL, "the recording was freed, or never made");
    else if (removes)
        tdelete(found, &finished, compare);
    return found;
}

void recordings_close(void) {
    runs_ended++;
    tdestroy(finished, recording_destroy);
    finished = NULL;
}

/* ---- Recordings that are never ended --------------------------------------------------------- */

static void report_unended(struct recording *recording, const char *why) {
    assert_held(&lock);
    if (list_is_empty(&recording->unended))
        return;
    list_remove(&recording->unended);
    cause_drop(
        cause_note_loss(cause_new(RIGEL_ESTATE,
                                  "the recording begun at %s %s, so its tasks never ran; call "
                                  "rigel_record_end, and then rigel_replay",
                                  site_of(recording->begun_at).chars, why)));
}

void recordings_report_unended(void) {
    LOCK_SCOPE(&lock);
    while (!list_is_empty(&unended))
        report_unended(CONTAINER_OF(unended.next, struct recording, unended), "was not ended");
}

static void on_thread_exit(void *unused) {
    (void)unused;
    struct recording *recording = this_thread.recording;
    this_thread.recording = NULL;
    if (!recording)
        return;
    lock_take(&lock);
    report_unended(recording, "was left open by a thread that exited");
    lock_drop(&lock);
    recording_destroy(recording);
}

/* ---- Recording ------------------------------------------------------------------------------- */

rigel_status recording_begin(struct site site) {
    static struct exit_hook exit_hook = {.run = on_thread_exit};
    struct recording *recording = this_thread.recording = calloc(1, sizeof *recording);
    if (!recording)
        return fail(RIGEL_ENOMEM, "out of memory for a recording");
    recording->run = runs_ended;
    recording->begun_at = site;
    LOCK_SCOPE(&lock);
    list_insert_before(&unended, &recording->unended);
    thread_call_at_exit(&exit_hook); /* without it, shutdown reports the recording */
    return RIGEL_OK;
}

void recording_spoil(void) {
    if (this_thread.recording && !*this_thread.recording->spoiled_by.chars)
        this_thread.recording->spoiled_by = phrase_of("%s", status_message());
}

rigel_status recording_add(struct codelet *codelet, const rigel_task *task,
                           const struct request *request) {
    assert_held(&graph.lock);
    if (task && (task->after_count || task->signals.serial || task->done))
        return fail(RIGEL_EINVAL, "a recorded task cannot use events, since it runs many times");
    size_t count = request_count(request);
    for (size_t i = 0; i < count; i++)
        if (!handle_find(request_access(request, i)->handle))
            return request_refuse(request, i, RIGEL_EINVAL);
    struct site site = {submitter_keep_file(request->site.file), request->site.line};
    struct recording *recording = this_thread.recording;
    rigel_access *accesses =
        MAKE_ROOM(recording->steps, recording->count, recording->room) &&
                MAKE_ROOM(recording->task_steps, recording->task_count, recording->task_room)
            ? malloc(count * sizeof *accesses + request->arg.size + 1)
            : NULL;
    if (!accesses)
        return fail(RIGEL_ENOMEM, "out of memory for a recorded task");
    for (size_t i = 0; i < count; i++)
        accesses[i] = *request_access(request, i);

    struct step *step = &recording->steps[recording->count];
    *step = (struct step){
        .codelet = codelet, .task = {.more_data = accesses, .more_count = count}, .site = site};
    if (task) {
        step->context = codelet->shares_contexts ? task->codelet->context : codelet->key.context;
        step->task = (rigel_task){
            RIGEL_TASK_FIELDS(&codelet->key),  .more_data = accesses, .more_count = count,
            .priority = task->priority,        .on = task->on,        .callback = task->callback,
            .callback_arg = task->callback_arg};
        if (task->arg.size)
            step->task.arg = (rigel_value){memcpy(accesses + count, task->arg.ptr, task->arg.size),
                                           task->arg.size};
        recording->task_steps[recording->task_count++] = recording->count;
    }
    recording->count++;
    return RIGEL_OK;
}

rigel_status recording_end(rigel_status status, rigel_recording *made) {
    struct recording *recording = this_thread.recording;
    this_thread.recording = NULL;
    lock_take(&lock);
    list_remove(&recording->unended);
    lock_drop(&lock);
    if (!status && recording->run != runs_ended)
        status = fail(RIGEL_ESTATE, "Rigel was shut down since the recording began");
    if (!status && *recording->spoiled_by.chars)
        status = fail(RIGEL_EINVAL, "a call in the recording was refused: %s",
                      recording->spoiled_by.chars);
    for (size_t i = 0; !status && i < recording->count;) {
        struct captured_graph *captured = recording->steps[i].captured =
            captured_graph_new(&recording->steps[i], recording->count - i);
        i += captured ? captured->member_count : 1;
    }
    if (!status && !(made->id = add(recording)))
        status = fail(RIGEL_ENOMEM, "out of memory for a recording");
    if (status)
        recording_destroy(recording);
    return status;
}
