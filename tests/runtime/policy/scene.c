#include "scene.h"

#include <rigel/ext.h>

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    PLACES = 3,
    LESSONS = 3,
    SECOND = 1000000000
};

/* ---- The clock ------------------------------------------------------------------------------- */

static atomic_int seconds_passed;
static _Thread_local int64_t last_reading, declared_end;

/* Replaces the C library's, for Rigel too. Rigel times a body or a copy by reading the clock just
 * before and just after it, on the same thread. So after `take`, the thread's next reading is its
 * previous one plus the declared time. All other readings are true. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (result || clock != CLOCK_MONOTONIC)
        return result;
    last_reading =
        declared_end ? declared_end : (now->tv_sec + seconds_passed) * SECOND + now->tv_nsec;
    declared_end = 0;
    *now = (struct timespec){last_reading / SECOND, last_reading % SECOND};
    return 0;
}

static void take(double time) {
    declared_end = (declared_end ? declared_end : last_reading) + (int64_t)(time * 1e6);
}

void pass_seconds(int seconds) {
    seconds_passed += seconds;
}

/* ---- Codelets and data ----------------------------------------------------------------------- */

struct model {
    rigel_codelet codelet;
    double times[PLACES];
    atomic_int runs[PLACES];
};

static struct model models[16];
static struct job jobs[1024];
static size_t model_count, job_count;
static const rigel_codelet *backlog_codelet;
static double copy_time;
static atomic_bool is_paused[PLACES], are_copies_paused, has_paused_copy;

static int run_job(const rigel_call *call) {
    struct model *model = call->context;
    struct job *job = pointer_in(call);
    job->place = (enum place)call->device;
    job->has_started = true;
    await(!is_paused[1 + call->device]);
    model->runs[1 + call->device]++;
    take(model->times[1 + call->device]);
    return 0;
}

const rigel_codelet *unknown(double cpu_time, double gpu_time) {
    assert_true(model_count < COUNT(models));
    struct model *model = &models[model_count++];
    *model = (struct model){.codelet = {.name = "model", .cpu = run_job, .context = model},
                            .times = {cpu_time, gpu_time, gpu_time}};
    return &model->codelet;
}

void set_time(const rigel_codelet *codelet, enum place place, double time) {
    ((struct model *)codelet->context)->times[1 + place] = time;
}

void teach(const rigel_codelet *codelet, enum place place, size_t bytes) {
    rigel_access access = bytes ? (rigel_access)RIGEL_W(temporary(bytes)) : (rigel_access){0};
    for (int i = 0; i < LESSONS; i++)
        assert_int_equal(place_of(submit(codelet, .data = {access}, .on = tied_to(place))), place);
    ((struct model *)codelet->context)->runs[1 + place] -= LESSONS;
    if (bytes)
        must(rigel_unregister(access.handle));
}

const rigel_codelet *known(double cpu_time, double gpu_time, size_t bytes) {
    const rigel_codelet *codelet = unknown(cpu_time, gpu_time);
    for (int place = CPU; place < rigel_device_count(); place++)
        teach(codelet, (enum place)place, bytes);
    return codelet;
}

rigel_handle temporary(size_t bytes) {
    return numbers("temporary", NULL, bytes / sizeof(uint32_t));
}

static int copy_block(void *arg, rigel_place to, rigel_place from) {
    (void)arg, (void)to, (void)from;
    has_paused_copy = are_copies_paused;
    await(!are_copies_paused);
    take(copy_time);
    return 0;
}

rigel_handle new_block(void) {
    rigel_managed layout = {
        .arg = &copy_time, .block_bytes = BLOCK, .has_contents = true, .copy = copy_block};
    rigel_handle handle;
    must(rigel_register_managed(&handle, "block", &layout));
    return handle;
}

void set_copy_time(double time) {
    copy_time = time;
    rigel_handle block = new_block();
    for (int device = 0; device < rigel_device_count(); device++)
        must(rigel_prefetch(block, device));
    must(rigel_wait_all());
    must(rigel_unregister(block));
}

/* ---- Tasks ----------------------------------------------------------------------------------- */

struct job *submit_job(rigel_task task) {
    assert_true(job_count < COUNT(jobs));
    struct job *job = &jobs[job_count++];
    job->has_started = false;
    task.arg = (rigel_value){&job, sizeof(void *)};
    task.done = &job->done;
    must(rigel_submit_at(&task, __FILE__, __LINE__));
    return job;
}

int tied_to(enum place place) {
    return place == CPU ? RIGEL_ON_CPU : RIGEL_ON_DEVICE(place);
}

void add_backlog(enum place place, int time, int priority) {
    for (int i = 0; i < time; i++)
        submit(backlog_codelet, .on = tied_to(place), .priority = priority);
}

void pause_workers(void) {
    for (int i = 0; i < PLACES; i++)
        is_paused[i] = true;
}

void resume(enum place place) {
    is_paused[1 + place] = false;
}

void pause_copies(void) {
    has_paused_copy = false;
    are_copies_paused = true;
}

void await_paused_copy(void) {
    await(has_paused_copy);
}

static void finish(void) {
    are_copies_paused = false;
    for (int i = 0; i < PLACES; i++)
        is_paused[i] = false;
    must(rigel_wait_all());
}

enum place place_of(const struct job *job) {
    finish();
    assert_true(job->has_started);
    return job->place;
}

int count_runs(const rigel_codelet *codelet, enum place place) {
    finish();
    return ((struct model *)codelet->context)->runs[1 + place];
}

void open_scene(int cpus, int devices, const char *variables) {
    if (backlog_codelet)
        close_scene();
    start(format("RIGEL_NCPU=%d RIGEL_SIM=sm_90%s RIGEL_CUDA_STREAMS=1 RIGEL_SCHED=auto "
                 "RIGEL_STALL_TIME=off %s",
                 cpus, devices > 1 ? ",sm_90" : "", variables));
    backlog_codelet = known(1, 1, 0);
}

void close_scene(void) {
    finish();
    must(rigel_shutdown());
    backlog_codelet = NULL;
    model_count = job_count = 0;
}
