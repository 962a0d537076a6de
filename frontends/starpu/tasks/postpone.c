#include "tasks/postpone.h"

#include "base/internal_task.h"
#include "tasks/codelet.h"

struct postponed {
    struct postponement how;
    rigel_call call; /* with copies of its argument and its list of buffers */
    rigel_buffer data[];
};

static int resume(const rigel_call *call) {
    struct postponed *postponed = *(struct postponed *const *)call->arg;
    postponed->call.worker = call->worker;
    postponed->call.late_status = call->late_status;
    postponed->call.cores = call->cores;
    return postponed->how.resume(&postponed->call, postponed->how.has_guards);
}

static void free_postponed(void *arg, rigel_status status) {
    struct postponed *postponed = arg;
    (void)status;
    free((void *)postponed->call.arg);
    free(postponed);
}

bool has_private_buffers(const rigel_call *call) {
    for (size_t i = 0; i < call->count; i++)
        if (descriptor_of(call)->operands[i].mode & (STARPU_SCRATCH | STARPU_REDUX))
            return true;
    return false;
}

void postpone(const rigel_call *call, struct postponement postponement) {
    struct postponed *postponed = allocate(1, sizeof *postponed + call->count * sizeof *call->data);
    *postponed = (struct postponed){postponement, *call};
    postponed->call.arg = duplicate(call->arg, 1, call->arg_size);
    postponed->call.data = postponed->data;
    for (size_t i = 0; i < call->count; i++)
        postponed->data[i] = call->data[i];

    const struct descriptor *descriptor = descriptor_of(call);
    const struct codelet_record *record = call->context;
    int worker = postponement.worker;
    if (worker < 0 && (descriptor->has_fixed_worker || has_private_buffers(call)))
        worker = call->worker;
    rigel_codelet codelet = {.size = sizeof codelet,
                             .name = record->rigel.name,
                             .cpu = resume,
                             .cores = worker < 0 ? call->cores : 1,
                             .no_children = true};
    rigel_event end;
    require(submit_internal(site_of(descriptor),
                            &(rigel_task){.codelet = &codelet,
                                          .arg = RIGEL_VALUE(postponed),
                                          .priority = descriptor->priority,
                                          .on = worker < 0 ? 0 : RIGEL_ON_WORKER(worker),
                                          .after = &postponement.until,
                                          .after_count = 1,
                                          .done = &end,
                                          .callback = free_postponed,
                                          .callback_arg = postponed}));
    require(rigel_defer(call, end));
}
