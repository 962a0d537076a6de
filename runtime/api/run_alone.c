#include "api/run_alone.h"

#include "api/children.h"
#include "api/entry.h"
#include "api/saved_operands.h"
#include "api/submit.h"
#include "api/wait.h"
#include "base/log.h"
#include "graph/identity.h"
#include "policy/placement.h"
#include "trace/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum exit_status {
    TASK_SUCCEEDED,
    TASK_FAILED,
    TASK_NOT_RUN
};

enum stage {
    CODELET_UNKNOWN,
    EARLIER_TASKS_END,
    TASK_RUNS
};

static struct saved_task saved;
static struct task_choice wanted; /* its codelet */
static _Atomic enum stage stage;
static _Thread_local bool is_starting; /* this thread has met the codelet, and submits the task */

/* Set before `stage` becomes TASK_RUNS. */
static rigel_access *accesses;
static rigel_event never;

static rigel_event task_end; /* graph lock */

/* These two outlast a shutdown, since the program may start Rigel again. */
static struct text unmet; /* what to say if the process ends without having met the codelet */
static pid_t process;     /* and not a child that it has forked */

/* The program's exit handlers must not run: they would wait for tasks, or write results. */
static _Noreturn void leave(enum exit_status status) {
    fflush(stdout);
    fflush(stderr);
    trace_buffers_seal();
    _exit((int)status);
}

static _Noreturn void give_up(const char *reason) {
    log_line(LOG_OFF, "RIGEL_RUN_TASK: cannot run \"%s\": %s", plain_of(settings.run_task).chars,
             reason);
    leave(TASK_NOT_RUN);
}

static void require(rigel_status status) {
    if (status)
        give_up(status_message());
}

__attribute__((destructor)) static void at_exit(void) {
    if (process != getpid())
        return;
    log_line(LOG_OFF, "%s",
             atomic_load(&stage) == CODELET_UNKNOWN
                 ? unmet.chars
                 : "RIGEL_RUN_TASK: the program called exit before the task had ended");
    fflush(NULL);
    leave(atomic_load(&stage) == TASK_RUNS && this_thread.body ? TASK_FAILED : TASK_NOT_RUN);
}

/* ---- Starting the task ----------------------------------------------------------------------- */

static void on_end(void *unused, rigel_status status) {
    (void)unused;
    fflush(stdout);
    if (status)
        log_line(LOG_OFF, "%s: %s", rigel_status_name(status), rigel_error_message());
    else
        log_line(LOG_OFF, "the task succeeded");
    leave(status ? TASK_FAILED : TASK_SUCCEEDED);
}

static void wait_for_earlier_tasks(void) {
    GRAPH_LOCK_SCOPE;
    wait_for_unblocked(&(struct waiter){
        .kind = WAIT_SOME, .call = "RIGEL_RUN_TASK", .before = graph.last_serial + 1});
}

static void check_body(const struct codelet *codelet) {
    if (!saved.record->body.fingerprint) /* it lay in no file, as the code of a JIT does */
        return;
    uintptr_t body = binaries_resolve(saved.record->body);
    if (!body || (body != (uintptr_t)codelet->key.cpu && body != (uintptr_t)codelet->cuda.body))
        give_up(text_of("codelet %s has another body than the saved task: its library was rebuilt, "
                        "or the codelets of that name were first used in another order",
                        codelet_label(codelet).chars)
                    .chars);
}

/* The kind of worker that the task was saved on, and the same device if possible. Failing that, any
 * worker that can run it. Returns a device's index or RIGEL_HOST. */
static int choose_place(const struct codelet *codelet) {
    enum worker_kind kind = (enum worker_kind)saved.record->worker_kind;
    bool has_cpu = placement_allows_cpus(codelet, 0);
    int alike = RIGEL_HOST, any = RIGEL_HOST;
    for (int i = devices.count - 1; i >= 0; i--) {
        if (!codelet_runs_on(codelet, devices.at[i]))
            continue;
        any = i;
        if (kind == (device_is_cuda(devices.at[i]) ? WORKER_GPU : WORKER_SIMULATED) &&
            (alike == RIGEL_HOST || (uint64_t)alike != saved.record->device))
            alike = i;
    }
    if (kind == WORKER_CPU ? has_cpu : alike != RIGEL_HOST)
        return alike;
    log_line(LOG_WARNING,
             "the task was saved on %s, but no worker of that kind can run it now, so it may go "
             "differently",
             plain_of(saved.worker).chars);
    return has_cpu ? RIGEL_HOST : any;
}

static void relocate_parts(const struct codelet *codelet, const rigel_call *first_call) {
    struct parts first = {0};
    parts_add_argument(&first, codelet, first_call);
    parts_relocate(&saved.parts, saved.notes, &first);
    parts_free(&first);
}

static void submit_saved(const struct codelet *codelet, const rigel_call *first) {
    int device = choose_place(codelet);
    rigel_codelet bodies = codelet->key;
    relocate_parts(codelet, first);
    if (saved.record->context_part)
        memcpy(&bodies.context, saved.parts.at[saved.record->context_part].bytes, sizeof(void *));
    if (!(accesses = calloc(saved.record->operand_count + 1, sizeof *accesses)))
        give_up("out of memory");
    require(saved_operands_register(&saved, device, accesses));
    require(rigel_event_create_at(&never, "the end of the task that runs alone", NULL, 0));

    const struct part *argument = saved.parts.at;
    rigel_task task = {RIGEL_TASK_FIELDS(&bodies),
                       .more_data = accesses,
                       .more_count = saved.record->operand_count,
                       .arg = {argument->size ? argument->bytes : NULL, argument->size},
                       .priority = INT32_MAX,
                       .on = device == RIGEL_HOST ? RIGEL_ON_CPU : RIGEL_ON_DEVICE(device),
                       .done = &task_end,
                       .callback = on_end};
    if (codelet->packing.unpack)
        codelet->packing.unpack(&task, first);
    struct site site = {*saved.file ? saved.file : NULL, (int)saved.record->line};
    log_line(LOG_OFF, "running task %s (submitted at %s) alone on %s", codelet_label(codelet).chars,
             site_of(site).chars, device == RIGEL_HOST ? "a CPU" : devices.at[device]->name);
    atomic_store(&stage, TASK_RUNS);
    uint32_t own_mode = fp_mode_get();
    fp_mode_set((uint32_t)saved.record->fp_mode);
    rigel_status status = rigel_submit_at(&task, site.file, site.line);
    fp_mode_set(own_mode);
    require(status);
}

/* The task is submitted through the public calls, as by a thread that is in no call and no body. */
static void start(const struct codelet *codelet, const rigel_call *first) {
    fflush(stdout);
    check_body(codelet);
    if (!this_thread.is_ours)
        wait_for_earlier_tasks();
    struct running_body *body = this_thread.body;
    unsigned calls_entered = this_thread.calls_entered;
    const char *call_name = rigel_set_call_name(NULL);
    this_thread.body = NULL;
    this_thread.calls_entered = 0;
    is_starting = true;
    submit_saved(codelet, first);
    is_starting = false;
    this_thread.calls_entered = calls_entered;
    this_thread.body = body;
    rigel_set_call_name(call_name);
}

/* ---- What is submitted meanwhile ------------------------------------------------------------- */

static bool is_in_saved_task(const struct task *task) {
    GRAPH_LOCK_SCOPE;
    while (task && load_relaxed(&task->serial) != task_end.serial)
        task = frame_parent_task(task);
    return task != NULL;
}

/* The handles in the saved argument are those of the run that saved it. Returns the one that stands
 * for such a handle now, or a zeroed one. Data that a body has registered is what it seems. */
static rigel_handle translate(rigel_handle value) {
    GRAPH_LOCK_SCOPE;
    struct handle *handle = handle_find(value);
    const struct features *features = handle ? handle_root(handle)->features : NULL;
    if (features && features->registered_by >= task_end.serial)
        return value;
    for (size_t i = 0; i < saved.record->operand_count; i++)
        if (memcmp(&saved.operands[i].record->handle, &value, sizeof value) == 0)
            return accesses[i].handle;
    return (rigel_handle){0};
}

static void translate_child(const struct codelet *codelet, struct request *request) {
    static _Thread_local rigel_access *translated; /* it is read before this thread's next submit */
    size_t count = request_count(request);
    free(translated);
    if (!(translated = calloc(count + 1, sizeof *translated)))
        give_up("out of memory");
    for (size_t i = 0; i < count; i++) {
        const rigel_access *access = request_access(request, i);
        translated[i] = (rigel_access){translate(access->handle), access->mode};
        if (!translated[i].handle.generation)
            give_up(text_of("the task submits %s at %s on a piece or other data that it does not "
                            "list itself; save that task instead, with RIGEL_SAVE_TASK=%s",
                            codelet_label(codelet).chars, site_of(request->site).chars,
                            spelling_of(codelet->key.name).chars)
                        .chars);
    }
    request->data = translated;
    request->more_data = translated + request->data_count;
}

static void on_submit(struct codelet *codelet, const rigel_call *call, struct request *request) {
    if (is_starting)
        return;
    if (identity_matches(&wanted, codelet) &&
        atomic_compare_exchange_strong(&stage, &(enum stage){CODELET_UNKNOWN}, EARLIER_TASKS_END))
        start(codelet, call);
    enum stage now = atomic_load(&stage);
    while (now != CODELET_UNKNOWN && !this_thread.is_ours)
        pause();
    if (now != TASK_RUNS)
        return;
    const struct running_body *body = calling_body(&this_thread);
    if (body && is_in_saved_task(body->task)) {
        translate_child(codelet, request);
    } else {
        request->after = &never;
        request->after_count = 1;
    }
}

rigel_status run_alone_open(void) {
    if (!settings.run_task)
        return RIGEL_OK;
    struct plain path = plain_of(settings.run_task);
    rigel_status status = saved_task_load(&saved, settings.run_task);
    if (status)
        return fail(status, "RIGEL_RUN_TASK: cannot use \"%s\": %s", path.chars, status_message());
    wanted = (struct task_choice){spelling_of(saved.codelet), saved.record->namesake, 0, 0};
    unmet =
        text_of("RIGEL_RUN_TASK: the task in \"%s\" has not run, because the program never "
                "submitted one of its codelet, %s; give it the arguments of the run that saved it",
                path.chars, task_choice_text(&wanted).chars);
    process = getpid();
    submit_interceptor = on_submit;
    return RIGEL_OK;
}

void run_alone_close(void) {
    submit_interceptor = NULL;
    saved_task_free(&saved);
}
