#include "replay/recording.h"

#include "api/entry.h"
#include "base/thread.h"
#include "replay/captured_graph.h"

#include <stdlib.h>

struct recording {
    struct list unended; /* while its thread makes it; the lock */
    struct site begun_at;
    uint64_t run; /* that it began in, and whose codelets it points to */
    struct step *steps;
    size_t count, room;
    size_t *task_steps; /* the step of each task, as discards are not numbered */
    size_t task_count;
    struct phrase spoiled_by; /* empty if all is well */
};

/* A finished one's id is a serial number and, in the low half, its place here. */
struct entry {
    uint64_t id; /* 0 if the place is free */
    struct recording *recording;
    size_t next_free;
};

static struct lock lock;
static struct pool entries;
static size_t first_free; /* 1 + its place, or 0 */
static uint32_t last_serial;
static struct list unended = LIST_INIT(unended);
static _Atomic uint64_t runs_ended;

static void destroy(struct recording *recording) {
    for (size_t i = 0; i < recording->count; i++) {
        captured_graph_drop(recording->steps[i].captured);
        free((void *)recording->steps[i].task.more_data);
    }
    free(recording->steps);
    free(recording->task_steps);
    free(recording);
}

static struct entry *entry_at(size_t place) {
    return pool_at(&entries, place, sizeof(struct entry));
}

static void free_entry(size_t place) {
    *entry_at(place) = (struct entry){.next_free = first_free};
    first_free = place + 1;
}

/* 0 without memory. */
static uint64_t add(struct recording *recording) {
    uint64_t id = 0;
    lock_take(&lock);
    if (!first_free && pool_grow(&entries, sizeof(struct entry)))
        for (size_t i = 1; i <= POOL_CHUNK; i++)
            free_entry(entries.count - i);
    if (first_free) {
        struct entry *entry = entry_at(first_free - 1);
        last_serial = MAX(last_serial + 1, 1);
        id = (uint64_t)last_serial << 32 | (first_free - 1);
        first_free = entry->next_free;
        *entry = (struct entry){.id = id, .recording = recording};
    }
    lock_drop(&lock);
    return id;
}

static struct recording *find(uint64_t id, bool removes) {
    size_t place = (uint32_t)id;
    lock_take(&lock);
    struct recording *found =
        place < entries.count && entry_at(place)->id == id ? entry_at(place)->recording : NULL;
    if (found && removes)
        free_entry(place);
    lock_drop(&lock);
    if (!found)
        fail(RIGEL_EINVAL, "the recording was freed, or never made");
    return found;
}

void recordings_close(void) {
    runs_ended++;
    for (size_t place = 0; place < entries.count; place++)
        if (entry_at(place)->recording)
            destroy(entry_at(place)->recording);
    pool_free(&entries);
    first_free = 0;
}

/* ---- Recordings that are never ended --------------------------------------------------------- */

static pthread_key_t exit_key;
static bool has_exit_key;

static void report_unended(struct recording *recording, const char *why) {
    assert_held(&lock);
    if (list_is_empty(&recording->unended))
        return;
    list_remove(&recording->unended);
    struct cause *cause = cause_new(RIGEL_ESTATE,
                                    "the recording begun at %s %s, so its tasks never ran; call "
                                    "rigel_record_end, and then rigel_replay",
                                    site_of(recording->begun_at).chars, why);
    cause_note_loss(cause);
    cause_drop(cause);
}

void recordings_report_unended(void) {
    lock_take(&lock);
    while (!list_is_empty(&unended))
        report_unended(CONTAINER_OF(unended.next, struct recording, unended), "was not ended");
    lock_drop(&lock);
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
    destroy(recording);
}

/* ---- Recording ------------------------------------------------------------------------------- */

static rigel_status begin(struct site site) {
    rigel_status status = entry_check_blocking("record on a thread of the program");
    if (status || (status = entry_lock()))
        return status;
    site = entry_keep_site(site);
    lock_drop(&graph.lock);
    struct recording *recording = calloc(1, sizeof *recording);
    if (!recording)
        return fail(RIGEL_ENOMEM, "out of memory for a recording");
    recording->run = runs_ended;
    recording->begun_at = site;
    this_thread.recording = recording;
    lock_take(&lock);
    list_insert_before(&unended, &recording->unended);
    has_exit_key = has_exit_key || pthread_key_create(&exit_key, on_thread_exit) == 0;
    if (has_exit_key) /* without it, shutdown reports the recording */
        pthread_setspecific(exit_key, &this_thread);
    lock_drop(&lock);
    return RIGEL_OK;
}

rigel_status rigel_record_begin_at(const char *file, int line) {
    ENTER_CALL;
    return entry_return(begin((struct site){file, line}), "rigel_record_begin", file, line);
}

void recording_spoil(void) {
    if (!*this_thread.recording->spoiled_by.chars)
        this_thread.recording->spoiled_by = phrase_of("%s", status_message());
}

static rigel_status check_handles(const struct request *request, struct site *kept_site) {
    rigel_status status = entry_lock();
    if (status)
        return status;
    *kept_site = entry_keep_site(request->site);
    for (size_t i = 0; !status && i < request->data_count + request->more_count; i++)
        if (!handle_find(request_access(request, i)->handle))
            status = request_refuse(request, i, RIGEL_EINVAL);
    lock_drop(&graph.lock);
    return status;
}

static bool make_room(struct recording *recording) {
    if (recording->count < recording->room)
        return true;
    size_t room = recording->room ? 2 * recording->room : 16;
    struct step *steps = realloc(recording->steps, room * sizeof *steps);
    if (steps)
        recording->steps = steps;
    size_t *task_steps = steps ? realloc(recording->task_steps, room * sizeof *task_steps) : NULL;
    if (!task_steps)
        return false;
    recording->task_steps = task_steps;
    recording->room = room;
    return true;
}

rigel_status recording_add(struct codelet *codelet, const rigel_task *task,
                           const struct request *request) {
    if (task && (task->after_count || task->signals.serial || task->done))
        return fail(RIGEL_EINVAL, "a recorded task cannot use events, since it runs many times");
    struct site site;
    rigel_status status = check_handles(request, &site);
    if (status)
        return status;
    struct recording *recording = this_thread.recording;
    size_t count = request->data_count + request->more_count;
    rigel_access *accesses =
        make_room(recording) ? malloc(count * sizeof *accesses + request->arg.size + 1) : NULL;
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

static rigel_status end(rigel_recording *made) {
    struct recording *recording = this_thread.recording;
    this_thread.recording = NULL;
    if (!recording)
        return fail(RIGEL_ESTATE, "this thread is not recording");
    lock_take(&lock);
    list_remove(&recording->unended);
    lock_drop(&lock);
    rigel_status status =
        made ? entry_check() : fail(RIGEL_EINVAL, "the place for the recording is NULL");
    if (!status && recording->run != runs_ended)
        status = fail(RIGEL_ESTATE, "Rigel was shut down since the recording began");
    if (!status && *recording->spoiled_by.chars)
        status = fail(RIGEL_EINVAL, "a call in the recording was refused: %s",
                      recording->spoiled_by.chars);
    if (status) {
        destroy(recording);
        return status;
    }
    for (size_t i = 0; i < recording->count;) {
        struct captured_graph *captured = recording->steps[i].captured =
            captured_graph_new(&recording->steps[i], recording->count - i);
        i += captured ? captured_graph_length(captured) : 1;
    }
    if ((made->id = add(recording)))
        return RIGEL_OK;
    destroy(recording);
    return fail(RIGEL_ENOMEM, "out of memory for a recording");
}

rigel_status rigel_record_end_at(rigel_recording *recording, const char *file, int line) {
    ENTER_CALL;
    return entry_return(end(recording), "rigel_record_end", file, line);
}

/* ---- Replaying ------------------------------------------------------------------------------- */

static rigel_status look_up(rigel_recording value, bool removes, struct recording **recording) {
    rigel_status status = entry_check();
    return status || (*recording = find(value.id, removes)) ? status : RIGEL_EINVAL;
}

static rigel_status set_argument(rigel_recording value, size_t task, rigel_value arg) {
    struct recording *recording;
    rigel_status status = look_up(value, false, &recording);
    if (status)
        return status;
    if (task >= recording->task_count)
        return fail(RIGEL_EINVAL, "there is no task %zu among the %zu recorded", task,
                    recording->task_count);
    const struct step *step = &recording->steps[recording->task_steps[task]];
    if (arg.size != step->task.arg.size || !arg.size || !arg.ptr)
        return fail(RIGEL_EINVAL,
                    "task %zu, %s, was recorded with an argument of %zu bytes, and this has %zu",
                    task, codelet_label(step->codelet).chars, step->task.arg.size,
                    arg.ptr ? arg.size : 0);
    memcpy((void *)step->task.arg.ptr, arg.ptr, arg.size);
    return RIGEL_OK;
}

rigel_status rigel_set_argument_at(rigel_recording recording, size_t task, const void *value,
                                   size_t size, const char *file, int line) {
    ENTER_CALL;
    return entry_return(set_argument(recording, task, (rigel_value){value, size}),
                        "rigel_set_argument", file, line);
}

/* The commonest failures are found before anything is submitted. */
static rigel_status check_still_registered(const struct recording *recording) {
    rigel_status status = entry_lock();
    if (status)
        return status;
    for (const struct step *step = recording->steps;
         !status && step < recording->steps + recording->count; step++) {
        if (step->codelet && load_relaxed(&step->codelet->is_unloaded))
            status = fail(RIGEL_EINVAL, "the library of codelet %s was unloaded",
                          codelet_label(step->codelet).chars);
        for (size_t i = 0; !status && i < step->task.more_count; i++)
            status = handle_find(step->task.more_data[i].handle) ? RIGEL_OK : RIGEL_EINVAL;
        if (status)
            fail(status, "in the call recorded at %s: %s", site_of(step->site).chars,
                 status_message());
    }
    lock_drop(&graph.lock);
    return status;
}

static rigel_status submit_step(const struct step *step) {
    if (!step->codelet->shares_contexts)
        return entry_submit(&step->task, step->site, NULL);
    rigel_codelet codelet = step->codelet->key;
    rigel_task task = step->task;
    codelet.context = step->context;
    task.codelet = &codelet;
    return entry_submit(&task, step->site, NULL);
}

static rigel_status replay(rigel_recording value) {
    struct recording *recording;
    rigel_status status = look_up(value, false, &recording);
    if (status || (status = check_still_registered(recording)))
        return status;
    for (size_t i = 0; i < recording->count; i++) {
        const struct step *step = &recording->steps[i];
        if (step->captured && !this_thread.recording &&
            captured_graph_submit(step->captured, step)) {
            i += captured_graph_length(step->captured) - 1;
            continue;
        }
        status = step->codelet ? submit_step(step)
                               : entry_discard(step->task.more_data->handle, step->site);
        if (status)
            return fail(status, "in the call recorded at %s: %s; the %zu before it were submitted",
                        site_of(step->site).chars, status_message(), i);
    }
    return RIGEL_OK;
}

rigel_status rigel_replay_at(rigel_recording recording, const char *file, int line) {
    ENTER_CALL;
    rigel_status status = replay(recording);
    if (status && this_thread.recording)
        recording_spoil();
    return entry_return(status, "rigel_replay", file, line);
}

rigel_status rigel_recording_free_at(rigel_recording value, const char *file, int line) {
    ENTER_CALL;
    struct recording *recording;
    rigel_status status = look_up(value, true, &recording);
    if (!status)
        destroy(recording);
    return entry_return(status, "rigel_recording_free", file, line);
}
