#include "sample.h"

#include "runtime/random/blend.h"
#include "support/codelets.h"

enum {
    HANDLES = 11,
    LENGTH = 1024
};

/* `model` is what the data must be if every call that was accepted has worked. */
static struct item {
    rigel_handle handle, halves[2];
    uint32_t *home; /* NULL if Rigel allocates */
    uint32_t own[LENGTH], model[LENGTH], awaited[LENGTH];
    bool is_leaving;
    atomic_int async_status; /* -1 while the callback is due */
} items[HANDLES];

static struct outcome outcome;
static int doomed_task;

static bool ok(rigel_status status) {
    if (status == RIGEL_OK)
        return true;
    size_t used = strlen(outcome.messages);
    snprintf(outcome.messages + used, sizeof outcome.messages - used, "%s\n",
             rigel_error_message());
    outcome.statuses |= 1U << status;
    outcome.errors++;
    return false;
}

struct step {
    struct mix mix;
    bool fails;
};

static int step_cpu(const rigel_call *call) {
    const struct step *step = call->arg;
    if (!step->fails)
        blend_on_host(call->data, call->count, &step->mix);
    return step->fails ? 7 : 0;
}

static rigel_access access_for(struct item *item, char letter, rigel_buffer *model) {
    static uint32_t scratch[LENGTH];
    *model = (rigel_buffer){letter == 's' ? scratch : item->model, LENGTH, 1, 1, LENGTH, LENGTH, 4};
    switch (letter) {
    case 'r': return (rigel_access)RIGEL_R(item->handle);
    case 'w': return (rigel_access)RIGEL_W(item->handle);
    case 'x': return (rigel_access)RIGEL_RW(item->handle);
    case 's': return (rigel_access)RIGEL_SCRATCH(item->handle);
    case '+': return (rigel_access)RIGEL_REDUCE(item->handle);
    case 'c': return (rigel_access)RIGEL_COMMUTE(item->handle);
    default:
        model->nx = LENGTH / 2;
        model->ptr = &item->model[letter == '1' ? model->nx : 0];
        return (rigel_access)RIGEL_RW(item->halves[letter == '1']);
    }
}

/* `modes` has a letter for each item in turn: one of those above, 0 or 1 to update a half, or a
 * dot. */
static bool submit(const char *modes, rigel_task task) {
    static const rigel_codelet codelet = {.name = "step", .cpu = step_cpu};
    struct step step = {.mix.salt = (uint32_t)++outcome.tasks};
    step.fails = outcome.tasks == doomed_task;
    rigel_access accesses[HANDLES];
    rigel_buffer models[HANDLES];
    size_t count = 0;
    for (size_t i = 0; modes[i]; i++) {
        if (modes[i] == '.')
            continue;
        accesses[count] = access_for(&items[i], modes[i], &models[count]);
        step.mix.modes[count] = (unsigned char)accesses[count].mode;
        count++;
    }
    if (!ok(rigel_submit(&codelet, .more_data = accesses, .more_count = count,
                         .arg = RIGEL_VALUE(step), .on = task.on, .after = task.after,
                         .after_count = task.after_count, .signals = task.signals,
                         .done = task.done)))
        return false;
    blend_on_host(models, count, &step.mix);
    return true;
}

static void on_cpu(const char *modes) {
    submit(modes, (rigel_task){.on = RIGEL_ON_CPU});
}

static void on_device(int device, const char *modes) {
    submit(modes, (rigel_task){.on = RIGEL_ON_DEVICE(device)});
}

static void use_hold(struct item *item, rigel_mode mode, const rigel_buffer *buffer) {
    if (mode & RIGEL_READ)
        assert_memory_equal(buffer->ptr, item->model, sizeof item->model);
    for (uint32_t i = 0; (mode & RIGEL_WRITE) && i < LENGTH; i++)
        item->model[i] = *element_of(buffer, i) = i + (uint32_t)outcome.tasks;
    must(rigel_release(item->handle));
}

static void acquire(struct item *item, rigel_mode mode) {
    rigel_buffer buffer;
    if (ok(rigel_acquire(item->handle, mode, &buffer)))
        use_hold(item, mode, &buffer);
}

static void try_acquire(struct item *item) {
    rigel_buffer buffer;
    rigel_status status = rigel_try_acquire(item->handle, RIGEL_READ, &buffer);
    if (status != RIGEL_EBUSY && ok(status))
        use_hold(item, RIGEL_READ, &buffer);
}

static void acquired(void *arg, rigel_status status, const rigel_buffer *buffer) {
    struct item *item = arg;
    if (status == RIGEL_OK) {
        assert_memory_equal(buffer->ptr, item->awaited, sizeof item->awaited);
        must(rigel_release(item->handle));
    }
    item->async_status = (int)status;
}

static void acquire_async(struct item *item) {
    memcpy(item->awaited, item->model, sizeof item->model);
    item->async_status = -1;
    if (!ok(rigel_acquire_async(item->handle, RIGEL_READ, acquired, item)))
        item->async_status = RIGEL_OK;
}

static void register_all(void *pinned) {
    for (size_t i = 0; i < HANDLES; i++) {
        struct item *item = &items[i];
        *item = (struct item){.home = i == 0 ? pinned : i < 8 ? item->own : NULL};
        for (uint32_t at = 0; item->home && at < LENGTH; at++)
            item->model[at] = item->home[at] = scramble(1, i, at);
        if (ok(rigel_register_vector(&item->handle, format("item%zu", i), item->home, LENGTH, 4)))
            must(rigel_set_type(item->handle, RIGEL_INT32));
    }
}

static void use_events(void) {
    rigel_event go = {0}, relay = {0}, done = {0};
    bool has_go = ok(rigel_event_create(&go, "go"));
    bool has_relay = ok(rigel_event_create(&relay, NULL));
    if (!submit(
            "..x",
            (rigel_task){.on = RIGEL_ON_GPU, .after = &go, .after_count = 1, .signals = relay}) &&
        has_relay)
        must(rigel_event_signal(relay, RIGEL_OK));
    submit("...x", (rigel_task){.after = &relay, .after_count = 1, .done = &done});
    submit("....x", (rigel_task){.on = RIGEL_ON_DEVICE(0), .after = &done, .after_count = 1});
    if (has_go)
        must(rigel_event_signal(go, RIGEL_OK));
    ok(rigel_wait(done));
}

/* It leaves pieces and partial results for unregister and shutdown to gather. */
static void use_other_modes(void) {
    for (size_t i = 2; i <= 4; i++)
        ok(rigel_partition(items[i].handle, items[i].halves, &(rigel_grid){.parts = {2}}));
    ok(rigel_set_reduction(items[6].handle, RIGEL_SUM, RIGEL_INT32));
    on_device(0, "....0.+s");
    on_cpu(".c..1.+s");
    on_device(1, ".c....+");
    on_device(0, ".c..r");
    acquire(&items[6], RIGEL_READ);
    on_device(0, "..011.+");
    ok(rigel_unpartition(items[4].halves[0]));
    ok(rigel_prefetch(items[4].handle, 0));
    ok(rigel_write_back(items[1].handle));
}

static void work(void) {
    on_device(0, "r.......w");
    on_device(0, ".r.......w");
    on_cpu("........r.w");
    on_device(0, "..xrr"); /* device 0 holds four items, so from here on it evicts */
    on_device(0, ".....xxr");
    on_device(0, "x.......rr");
    acquire_async(&items[5]);
    on_device(1, "rxrxrxrxrxr");
    acquire(&items[1], RIGEL_READ_WRITE);
    use_events();
    ok(rigel_discard(items[8].handle));
    on_device(0, ".r......w");
    acquire(&items[9], RIGEL_WRITE);
    on_cpu("rrrrrrwrrrx");
    submit("w........r", (rigel_task){0});
    try_acquire(&items[0]);
    ok(rigel_wait_all());
    try_acquire(&items[8]);
    on_device(0, ".x....rw");
    on_device(0, "..w......r");
    on_device(1, "...x...r");
    acquire(&items[10], RIGEL_READ);
    use_other_modes();
}

static void assert_home(const struct item *item) {
    if (item->home && item->handle.generation)
        assert_memory_equal(item->home, item->model, sizeof item->model);
}

/* Items 0 to 2 leave without a wait, 3 is left to shutdown, and the rest leave one by one. */
static void finish(void) {
    for (size_t i = 0; i < 3; i++)
        items[i].is_leaving = ok(rigel_unregister_async(items[i].handle));
    bool clean = ok(rigel_wait_all());
    for (size_t i = 0; clean && i < 3; i++)
        if (items[i].is_leaving)
            assert_home(&items[i]);
    for (size_t i = 4; i < HANDLES; i++)
        if (ok(rigel_unregister(items[i].handle)))
            assert_home(&items[i]);
    if (ok(rigel_shutdown()))
        assert_home(&items[3]);
    assert_int_not_equal(items[5].async_status, -1);
    if (items[5].async_status) {
        outcome.statuses |= 1U << items[5].async_status;
        outcome.errors++;
    }
}

const struct outcome *run_sample(int failing_task) {
    outcome = (struct outcome){0};
    doomed_task = failing_task;
    if (!ok(rigel_init(NULL)))
        return &outcome;
    void *pinned;
    ok(rigel_alloc(&pinned, sizeof items->own));
    register_all(pinned);
    work();
    finish();
    must(rigel_free(pinned));
    return &outcome;
}
