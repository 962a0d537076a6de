/* The public calls that make, change and replay recordings. A replay submits the recorded steps on
 * the calling thread, as ordinary tasks or as one task for each captured graph. */
#include "api/entry.h"

#include "api/submit.h"
#include "graph/identity.h"
#include "replay/recording.h"

#include <string.h>

static rigel_status begin(struct site site) {
    rigel_status status = entry_check_blocking("record on a thread of the program");
    if (status || (status = entry_lock()))
        return status;
    site = entry_keep_site(site);
    graph_unlock();
    return recording_begin(site);
}

rigel_status rigel_record_begin_at(const char *file, int line) {
    ENTER_CALL;
    return entry_return(begin((struct site){file, line}), "rigel_record_begin", file, line);
}

static rigel_status end(rigel_recording *made) {
    if (!this_thread.recording)
        return fail(RIGEL_ESTATE, "this thread is not recording");
    return recording_end(
        made ? entry_check() : fail(RIGEL_EINVAL, "the place for the recording is NULL"), made);
}

rigel_status rigel_record_end_at(rigel_recording *recording, const char *file, int line) {
    ENTER_CALL;
    return entry_return(end(recording), "rigel_record_end", file, line);
}

static rigel_status look_up(rigel_recording value, bool removes, struct recording **recording) {
    rigel_status status = entry_check();
    return status || (*recording = recording_find(value, removes)) ? status : RIGEL_EINVAL;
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

/* Looks for unregistered handles and unloaded codelets, so that the commonest failures of a replay
 * are found before anything is submitted. */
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
    graph_unlock();
    return status;
}

static rigel_status submit_step(const struct step *step) {
    if (!step->codelet->shares_contexts)
        return submit_task(&step->task, step->site, NULL);
    rigel_codelet codelet = step->codelet->key;
    rigel_task task = step->task;
    codelet.context = step->context;
    task.codelet = &codelet;
    return submit_task(&task, step->site, NULL);
}

/* Submits the captured graph that starts at `steps`. False if that cannot run as one task now, so
 * that its steps must be submitted one by one. */
static bool submit_captured(const struct step *steps) {
    struct captured_graph *captured = steps->captured;
    rigel_task task = captured_graph_task(captured, steps);
    if (submit_task(&task, steps->site,
                    &(struct privileges){captured_graph_finalize, !captured->needs_device})) {
        captured_graph_drop(captured);
        return false;
    }
    /* The members take their numbers, so that later tasks have the same ones without a graph. */
    GRAPH_LOCK_SCOPE;
    for (size_t i = 0; i < captured->member_count; i++)
        identity_count(steps[i].codelet);
    return true;
}

static rigel_status replay(rigel_recording value) {
    struct recording *recording;
    rigel_status status = look_up(value, false, &recording);
    if (status || (status = check_still_registered(recording)))
        return status;
    for (size_t i = 0; i < recording->count; i++) {
        const struct step *step = &recording->steps[i];
        if (step->captured && !this_thread.recording && submit_captured(step)) {
            i += step->captured->member_count - 1;
            continue;
        }
        status = step->codelet ? submit_step(step)
                               : submit_discard(step->task.more_data->handle, step->site);
        if (status)
            return fail(status, "in the call recorded at %s: %s; the %zu before it were submitted",
                        site_of(step->site).chars, status_message(), i);
    }
    return RIGEL_OK;
}

rigel_status rigel_replay_at(rigel_recording recording, const char *file, int line) {
    ENTER_CALL;
    rigel_status status = replay(recording);
    if (status)
        recording_spoil();
    return entry_return(status, "rigel_replay", file, line);
}

rigel_status rigel_recording_free_at(rigel_recording value, const char *file, int line) {
    ENTER_CALL;
    struct recording *recording;
    rigel_status status = look_up(value, true, &recording);
    if (!status)
        recording_destroy(recording);
    return entry_return(status, "rigel_recording_free", file, line);
}
