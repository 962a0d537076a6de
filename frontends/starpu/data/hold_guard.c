#include "data/hold_guard.h"

#include "base/internal_task.h"
#include "data/refresh.h"

void hold_take_guard(call_site site, struct operand hold) {
    struct guarded access = {&hold, 1, true};
    for (;;) {
        rigel_event granted = guard_take(site, access);
        if (granted.serial)
            require(AS(site, rigel_wait_at, granted));
        if (is_current_on_host(access))
            break;
        guard_drop(access);
        fetch_to_host_or_block(access);
    }
    guard_suspend_copies(access);
}

struct request {
    call_site site;
    struct operand hold;
    rigel_callback *taken;
    void *arg;
    bool has_guard; /* or will have, once the event that it waits for is complete */
};

static void advance(struct request request);

static void on_event(void *arg, rigel_status status) {
    struct request request = *(struct request *)arg;
    free(arg);
    if (status)
        request.taken(request.arg, status);
    else
        advance(request);
}

/* One pass of the loop in hold_take_guard. Where that waits, this has itself called again later. */
static void advance(struct request request) {
    struct guarded access = {&request.hold, 1, true};
    rigel_event event = request.has_guard ? (rigel_event){0} : guard_take(request.site, access);
    request.has_guard = true;
    if (!event.serial && is_current_on_host(access)) {
        guard_suspend_copies(access);
        request.taken(request.arg, RIGEL_OK);
        return;
    }
    if (!event.serial) {
        guard_drop(access);
        request.has_guard = false;
        event = fetch_to_host(request.site, access);
    }
    require(submit_empty(request.site, &(rigel_task){.after = &event,
                                                     .after_count = 1,
                                                     .callback = on_event,
                                                     .callback_arg = HEAP_COPY(request)}));
}

void hold_take_guard_async(call_site site, struct operand hold, rigel_callback *taken, void *arg) {
    advance((struct request){site, hold, taken, arg, false});
}

void hold_drop_guard(data_record *handle, bool ends) {
    bool writes = handle->guard.write_holds;
    struct guarded hold = {
        &(struct operand){.handle = handle, .mode = writes ? STARPU_W : STARPU_R}, 1, true};
    guard_resume_copies(hold);
    if (!ends)
        guard_weaken(handle);
    else if (writes || handle->guard.read_holds)
        guard_drop(hold);
}
