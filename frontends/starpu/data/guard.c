#include "data/guard.h"

#include <sched.h>

struct guard_request {
    struct guarded access;
    rigel_event granted; /* zero if a thread waits on the semaphore instead */
    sem_t semaphore;
    struct guard_request *next;
    struct operand operands[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* protects all guards */

/* ---- Counting users. All of these need the lock. --------------------------------------------- */

/* Scratch space and partial results are private to a worker. They neither write nor read in this
 * sense, so they need no guard. */
static bool writes(const struct operand *operand) {
    return operand->mode & STARPU_W;
}

static bool reads_only(const struct operand *operand) {
    return (operand->mode & STARPU_RW) == STARPU_R;
}

/* The first guard that keeps the access out, or NULL. */
static struct guard *first_conflict(struct guarded access) {
    for (size_t i = 0; i < access.count; i++) {
        const struct operand *operand = &access.operands[i];
        struct guard *guard = &operand->handle->guard;
        if (writes(operand) ? guard->readers || guard->writers
                            : reads_only(operand) && guard->writers)
            return guard;
    }
    return NULL;
}

static void count_users(struct guarded access, int change) {
    for (size_t i = 0; i < access.count; i++) {
        const struct operand *operand = &access.operands[i];
        struct guard *guard = &operand->handle->guard;
        if (operand->mode & STARPU_RW)
            *(writes(operand) ? &guard->writers : &guard->readers) += (unsigned)change;
        if (access.is_hold)
            *(writes(operand) ? &guard->write_holds : &guard->read_holds) += (unsigned)change;
    }
}

/* Takes the request's guards and returns true, or else queues it at the first guard that keeps it
 * out. */
static bool grant(struct guard_request *request) {
    struct guard *guard = first_conflict(request->access);
    if (!guard) {
        count_users(request->access, 1);
        return true;
    }
    request->next = NULL;
    *(guard->first_waiting ? &guard->last_waiting->next : &guard->first_waiting) = request;
    guard->last_waiting = request;
    return false;
}

/* Retries the guard's oldest requests, up to one that this guard still keeps out. Each moves to
 * `granted`, or to the queue of another guard. */
static void serve(struct guard *guard, struct guard_request **granted) {
    for (struct guard_request *request;
         (request = guard->first_waiting) && first_conflict(request->access) != guard;) {
        guard->first_waiting = request->next;
        if (grant(request)) {
            request->next = *granted;
            *granted = request;
        }
    }
}

/* ---- Taking and dropping --------------------------------------------------------------------- */

bool guard_is_free(struct guarded access) {
    pthread_mutex_lock(&lock);
    bool is_free = !first_conflict(access);
    pthread_mutex_unlock(&lock);
    return is_free;
}

rigel_event guard_end_of_holds(call_site site, const struct operand *operand) {
    struct guard *guard = &operand->handle->guard;
    rigel_event end = {0}, *kept = writes(operand) ? &guard->no_hold : &guard->no_write_hold;
    pthread_mutex_lock(&lock);
    if (guard->write_holds || (guard->read_holds && writes(operand))) {
        if (!kept->serial)
            require(AS(site, rigel_event_create_at, kept, "starpu_data_release"));
        end = *kept;
    }
    pthread_mutex_unlock(&lock);
    return end;
}

static rigel_event take_if(bool condition, rigel_event *event) {
    rigel_event taken = condition ? *event : (rigel_event){0};
    if (condition)
        *event = (rigel_event){0};
    return taken;
}

static rigel_event queue(call_site site, struct guarded access) {
    size_t bytes = access.count * sizeof *access.operands;
    struct guard_request *request = allocate(1, sizeof *request + bytes);
    request->access = access;
    request->access.operands = memcpy(request->operands, access.operands, bytes);
    require(AS(site, rigel_event_create_at, &request->granted,
               "the release of a handle that is used without sequential consistency"));
    grant(request);
    return request->granted;
}

rigel_event guard_take(call_site site, struct guarded access) {
    rigel_event granted = {0};
    pthread_mutex_lock(&lock);
    if (first_conflict(access))
        granted = queue(site, access);
    else
        count_users(access, 1);
    pthread_mutex_unlock(&lock);
    return granted;
}

void guard_take_or_block(struct guarded access) {
    struct guard_request request = {.access = access};
    sem_init(&request.semaphore, 0, 0);
    pthread_mutex_lock(&lock);
    bool is_granted = grant(&request);
    pthread_mutex_unlock(&lock);
    while (!is_granted)
        is_granted = sem_wait(&request.semaphore) == 0;
    sem_destroy(&request.semaphore);
}

/* Wakes those who waited for the guards that `access` has given up. Call it with the lock held,
 * which it drops. */
static void serve_and_wake(struct guarded access) {
    rigel_event ends[2] = {{0}};
    if (access.is_hold) {
        struct guard *guard = &access.operands->handle->guard;
        ends[0] = take_if(!guard->write_holds, &guard->no_write_hold);
        ends[1] = take_if(!guard->write_holds && !guard->read_holds, &guard->no_hold);
    }
    struct guard_request *granted = NULL;
    for (size_t i = 0; i < access.count; i++)
        serve(&access.operands[i].handle->guard, &granted);
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (ends[i].serial)
            require(rigel_event_signal(ends[i], RIGEL_OK));
    for (struct guard_request *request; (request = granted);) {
        granted = request->next;
        if (!request->granted.serial) {
            sem_post(&request->semaphore);
            continue;
        }
        require(rigel_event_signal(request->granted, RIGEL_OK));
        free(request);
    }
}

void guard_drop(struct guarded access) {
    pthread_mutex_lock(&lock);
    count_users(access, -1);
    serve_and_wake(access);
}

void guard_weaken(data_record *handle) {
    struct operand operand = {.handle = handle, .mode = STARPU_W};
    struct guarded hold = {&operand, 1, true};
    pthread_mutex_lock(&lock);
    if (handle->guard.write_holds) {
        count_users(hold, -1);
        operand.mode = STARPU_R;
        count_users(hold, 1);
    }
    serve_and_wake(hold);
}

static void on_written_handles(struct guarded access, rigel_status (*call)(rigel_handle)) {
    for (size_t i = 0; layer.devices && i < access.count; i++)
        if (writes(&access.operands[i]))
            require(call(access.operands[i].handle->rigel));
}

void guard_suspend_copies(struct guarded access) {
    on_written_handles(access, rigel_suspend_copies);
}

void guard_resume_copies(struct guarded access) {
    on_written_handles(access, rigel_resume_copies);
}

/* ---- Bodies without guards ------------------------------------------------------------------- */

/* The body that each worker is running without guards. This keeps the common case off the shared
 * mutex: `is_busy` is a spin lock that only its worker and guard_start take, before that mutex.
 *
 * A handle can become guarded while such a body starts:
 * - guard_exempts takes the spin lock, reads the handles' flags, and records the body.
 * - guard_start sets IS_GUARDED, and then takes each spin lock and looks at the body there.
 * Whichever takes the spin lock second sees what the other wrote. So either the body sees the flag
 * and takes guards itself, or guard_start sees the body and takes them on its behalf. */
static struct exemption {
    _Alignas(64) atomic_flag is_busy;
    bool has_guards;
    struct guarded body;
} exemptions[STARPU_NMAXWORKERS];

static struct exemption *open_exemption(int worker) {
    while (atomic_flag_test_and_set_explicit(&exemptions[worker].is_busy, memory_order_acquire))
        sched_yield();
    return &exemptions[worker];
}

static void close_exemption(struct exemption *exemption) {
    atomic_flag_clear_explicit(&exemption->is_busy, memory_order_release);
}

static bool needs_guards(struct guarded body) {
    for (size_t i = 0; i < body.count; i++)
        if (handle_flags(body.operands[i].handle) & IS_GUARDED)
            return true;
    return false;
}

bool guard_exempts(int worker, struct guarded body) {
    struct exemption *exemption = open_exemption(worker);
    bool is_exempt = !needs_guards(body);
    exemption->body = is_exempt ? body : (struct guarded){0};
    exemption->has_guards = false;
    close_exemption(exemption);
    return is_exempt;
}

bool guard_end_exemption(int worker) {
    struct exemption *exemption = open_exemption(worker);
    bool has_guards = exemption->has_guards;
    exemption->body.count = 0;
    close_exemption(exemption);
    return has_guards;
}

void guard_start(data_record *handle) {
    /* IS_GUARDED would not do for this test: the thread that set it may still be in the loop. */
    if (handle->guard.knows_all_bodies)
        return;
    handle_set_flag(handle, IS_GUARDED, true);
    for (int worker = 0; worker < layer.workers; worker++) {
        struct exemption *exemption = open_exemption(worker);
        /* Rigel's order has kept conflicting accesses out so far, so the body's guards are free. */
        if (!exemption->has_guards && needs_guards(exemption->body)) {
            pthread_mutex_lock(&lock);
            count_users(exemption->body, 1);
            pthread_mutex_unlock(&lock);
            guard_suspend_copies(exemption->body);
            exemption->has_guards = true;
        }
        close_exemption(exemption);
    }
    handle->guard.knows_all_bodies = true;
}
