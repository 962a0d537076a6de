#include "recursive_program.h"

#include "blend.h"
#include "crowd.h"
#include "datum.h"

#include <pthread.h>

enum {
    MOST_USES = 4,
    MOST_DATA = 12,
    GENERATIONS = 4,
    MOST_THREADS = 3,
    MOST_DIGESTS = 1 << 16,
    BURST = 2500, /* more children than a submit lets be pending */
    ARENA_BYTES = 64 << 20
};

/* A task. A leaf is one of `blend`. */
struct job {
    uint64_t seed;
    int generations;  /* that may follow it; -1 for a leaf */
    int rounds;       /* how often it submits itself again */
    bool fails;       /* by itself, or through one child */
    bool is_confined; /* to the workers of the scope */
    size_t count;
    struct datum data[MOST_USES];
    rigel_mode modes[MOST_USES];
};

/* How a body has come by a datum, and so how it must end it. */
enum source {
    GIVEN,
    CUT_HERE,
    REGISTERED,
    ON_STACK
};

/* A body that is running, or a thread of the program. */
struct body {
    const struct job *job;
    uint64_t random;
    bool is_thread, has_children, has_failed_child;
    rigel_event last_done;
    size_t count;
    struct datum data[MOST_DATA];
    enum source sources[MOST_DATA];
    uint32_t stack[DATUM_ROOM];
    bool uses_stack;
};

/* The counters are relaxed, so that they hide no race from the thread sanitizer. */
static struct {
    uint64_t seed;
    int steps;
    bool is_real;
    bool is_plain;             /* reads and writes without options, which have the fastest path */
    struct datum table, total; /* of all threads */
    rigel_scope scope;
    _Atomic size_t arena_used, callbacks_due, failed_trees;
    size_t digest_count;
} program;

static uint64_t digests[MOST_DIGESTS];
static _Alignas(16) char arena[ARENA_BYTES];

static void run_job(const struct job *job, const rigel_buffer *buffers);

static size_t count_up(_Atomic size_t *counter, size_t amount) {
    return atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

/* Memory that lasts as long as the run. */
static void *lasting(size_t bytes) {
    size_t at = count_up(&program.arena_used, (bytes + 15) / 16 * 16);
    assert_true(at + bytes <= ARENA_BYTES);
    return arena + at;
}

static size_t pick(struct body *body, size_t limit) {
    return random_below(&body->random, limit);
}

/* ---- Comparing the two runs ------------------------------------------------------------------ */

static int compare_digests(const void *one, const void *two) {
    uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)two;
    return (a > b) - (a < b);
}

static void look_at(struct body *body, const struct datum *datum, const char *when) {
    uint64_t digest = random_next(&body->random) ^
                      mix_digest(&datum->buffer, 1, &(struct mix){0, {RIGEL_READ}}, 0, 1);
    if (!program.is_real) {
        assert_true(program.digest_count < MOST_DIGESTS);
        digests[program.digest_count++] = digest;
    } else if (!bsearch(&digest, digests, program.digest_count, sizeof digest, compare_digests)) {
        fail_msg("seed %llu: %s, the data of body %llx differs from the sequential run",
                 (unsigned long long)program.seed, when, (unsigned long long)body->job->seed);
    }
}

static bool is_readable(const struct datum *datum) {
    return datum->rights == MAY_READ || datum->rights == MAY_DO_ALL;
}

static void expect_outcome(rigel_status status, bool fails) {
    if (status != (fails ? RIGEL_ETASK : RIGEL_OK))
        fail_msg("seed %llu: unexpected status %d: %s", (unsigned long long)program.seed,
                 (int)status, status ? rigel_error_message() : "a failure was not reported");
}

/* `arg` is NULL for a task whose sibling may make it fail. */
static void note_end(void *arg, rigel_status status) {
    if (arg)
        expect_outcome(status, ((const struct job *)arg)->fails);
    count_up(&program.callbacks_due, SIZE_MAX);
}

/* ---- Submitting ------------------------------------------------------------------------------ */

static struct mix mix_of(const struct job *job) {
    struct mix mix = {job->fails ? FAILING_SALT : (uint32_t)job->seed / 2, {0}};
    for (size_t i = 0; i < job->count; i++)
        mix.modes[i] = (unsigned char)job->modes[i];
    return mix;
}

static void call_directly(const struct job *job) {
    rigel_buffer buffers[MOST_USES];
    uint32_t scratch[MOST_USES][DATUM_ROOM];
    for (size_t i = 0; i < job->count; i++) {
        buffers[i] = job->data[i].buffer;
        if (job->modes[i] == RIGEL_SCRATCH_SPACE)
            buffers[i].ptr = scratch[i];
    }
    struct mix mix = mix_of(job);
    if (job->generations < 0)
        blend_on_host(buffers, job->count, &mix);
    else
        run_job(job, buffers);
}

static int parent_cpu(const rigel_call *call);
static const rigel_codelet parents[] = {
    {.name = "parent", .cpu = parent_cpu},
    {.name = "limited parent", .cpu = parent_cpu, .timeout = 1000},
    {.name = "wide parent", .cpu = parent_cpu, .cores = 2},
    {.name = "slow parent", .cpu = parent_cpu, .blocks = true}};

static int pick_place(const struct job *job, uint64_t *random) {
    int devices = rigel_device_count(),
        worker = (int)random_below(random, (size_t)rigel_worker_count());
    rigel_worker_info info;
    must(rigel_get_worker(worker, &info));
    bool is_leaf = job->generations < 0;
    if (job->is_confined)
        return 0;
    if (random_below(random, 4) == 0)
        return is_leaf || info.device < 0 ? RIGEL_ON_WORKER(worker) : RIGEL_ON_CPU;
    if (!is_leaf || !devices || random_below(random, 3) == 0)
        return 0;
    return random_below(random, 2) ? RIGEL_ON_GPU : RIGEL_ON_DEVICE(worker % devices);
}

/* These draw on the job's seed, so the sequential run need not make the same choices. */
static void pick_options(struct body *body, struct job *job, rigel_task *task, rigel_event *after) {
    uint64_t random = ~job->seed;
    bool has_scratch = false;
    for (size_t i = 0; i < job->count; i++)
        has_scratch |= job->modes[i] == RIGEL_SCRATCH_SPACE;
    if (program.is_plain || (body->job->rounds && random_below(&random, 50)))
        return;
    if (job->generations >= 0 && random_below(&random, 4) == 0)
        task->codelet = &parents[1 + random_below(&random, has_scratch ? 2 : 3)];
    if (random_below(&random, 12) == 0) {
        task->scope = program.scope;
        job->is_confined = true;
    }
    if (rigel_device_count() || random_below(&random, 2))
        task->on = pick_place(job, &random);
    if (random_below(&random, 4))
        return;
    task->priority = (int)random_below(&random, 5) - 2;
    if (random_below(&random, 2)) {
        *after = body->last_done;
        task->after = after;
        task->after_count = 1;
    }
    if (random_below(&random, 2) && !(body->is_thread && job->fails))
        task->done = &body->last_done;
    if (random_below(&random, 2)) {
        task->callback = note_end;
        task->callback_arg = job->fails || !body->job->fails ? job : NULL;
        count_up(&program.callbacks_due, 1);
    }
}

static void submit(struct body *body, const struct job *given) {
    body->has_children = true;
    body->has_failed_child |= given->fails;
    if (!program.is_real) {
        call_directly(given);
        return;
    }
    struct job *job = memcpy(lasting(sizeof *job), given, sizeof *job);
    struct mix mix = mix_of(job);
    rigel_task task = {RIGEL_TASK_FIELDS(&blend), .arg = {&mix, sizeof mix}};
    if (job->generations >= 0) {
        task.codelet = parents;
        task.arg = (rigel_value){&job, sizeof(void *)};
    }
    for (size_t i = 0; i < job->count; i++) {
        task.data[i] = (rigel_access){job->data[i].handle, job->modes[i]};
        if (job->modes[i] == RIGEL_REDUCTION)
            must(rigel_set_reduction(job->data[i].handle, RIGEL_SUM, RIGEL_INT32));
    }
    rigel_event after;
    pick_options(body, job, &task, &after);
    must(rigel_submit_at(&task, __FILE__, __LINE__));
}

/* ---- Choosing tasks -------------------------------------------------------------------------- */

static struct datum pick_datum(struct body *body) {
    struct datum datum = body->data[pick(body, body->count)];
    while (datum.cut && datum.rights != MAY_REDUCE && pick(body, 3))
        datum = datum_pick_piece(&datum, datum.cut, &body->random);
    return datum;
}

static rigel_mode pick_mode(struct body *body, const struct datum *datum) {
    static const rigel_mode modes[] = {
        RIGEL_READ,  RIGEL_READ,      RIGEL_READ_WRITE,      RIGEL_READ_WRITE,   RIGEL_READ_WRITE,
        RIGEL_WRITE, RIGEL_REDUCTION, RIGEL_COMMUTING_WRITE, RIGEL_SCRATCH_SPACE};
    switch (datum->rights) {
    case MAY_READ: return RIGEL_READ;
    case MAY_REDUCE: return RIGEL_REDUCTION;
    case MAY_ADD: return pick(body, 2) ? RIGEL_REDUCTION : RIGEL_COMMUTING_WRITE;
    default: return modes[pick(body, program.is_plain ? 6 : COUNT(modes))];
    }
}

/* Scratch space goes by its handle's name, so it stays apart from all else in that array. */
static void add_use(struct job *job, const struct datum *datum, rigel_mode mode) {
    for (size_t i = 0; i < job->count; i++) {
        bool has_scratch = mode == RIGEL_SCRATCH_SPACE || job->modes[i] == RIGEL_SCRATCH_SPACE;
        if (has_scratch ? job->data[i].array == datum->array
                        : data_overlap(&job->data[i], datum) &&
                              (mode != RIGEL_READ || job->modes[i] != RIGEL_READ))
            return;
    }
    job->data[job->count] = *datum;
    job->modes[job->count++] = mode;
}

static struct job pick_job(struct body *body, bool may_be_parent) {
    struct job job = {.generations = -1, .is_confined = body->job->is_confined};
    job.seed = random_next(&body->random);
    if (may_be_parent && (body->is_thread ? pick(body, 4) : pick(body, 2)))
        job.generations = body->job->generations - 1;
    if (job.generations >= 0 && pick(body, 60) == 0)
        job.rounds = 100 + (int)pick(body, 200);
    return job;
}

static void add_uses(struct body *body, struct job *job, bool only_reads) {
    for (size_t more = pick(body, MOST_USES) + (job->count == 0 && pick(body, 8));
         more && body->count && job->count < MOST_USES; more--) {
        struct datum datum = pick_datum(body);
        if (!only_reads || is_readable(&datum))
            add_use(job, &datum, only_reads ? RIGEL_READ : pick_mode(body, &datum));
    }
}

/* `first` may be NULL. */
static void submit_any(struct body *body, const struct datum *first, rigel_mode mode, bool fails) {
    struct job job = pick_job(body, !body->job->rounds);
    job.fails = fails;
    if (first)
        add_use(&job, first, mode);
    add_uses(body, &job, fails && body->is_thread);
    submit(body, &job);
}

/* ---- The steps of a body --------------------------------------------------------------------- */

static struct datum *keep(struct body *body, struct datum datum, enum source source) {
    body->sources[body->count] = source;
    body->data[body->count] = datum;
    return &body->data[body->count++];
}

static void wait_and_look(struct body *body) {
    if (program.is_real)
        expect_outcome(rigel_wait_children(), body->has_failed_child);
    body->has_children = false;
    for (size_t i = 0; !body->has_failed_child && i < body->count; i++)
        if (is_readable(&body->data[i]) && !body->data[i].is_hidden)
            look_at(body, &body->data[i], "after a wait");
}

/* The body does what a leaf would. */
static void change_data(struct body *body) {
    struct job job = pick_job(body, false);
    add_uses(body, &job, false);
    for (size_t i = 0; i < job.count; i++)
        if (job.data[i].is_hidden || job.modes[i] == RIGEL_SCRATCH_SPACE)
            return;
    if (!body->has_children && !body->has_failed_child)
        call_directly(&job);
}

static void register_array(struct body *body) {
    size_t way = pick(body, 3);
    bool is_on_stack = way == 0 && !body->uses_stack, is_hidden = way == 1;
    body->uses_stack |= is_on_stack;
    struct datum datum = datum_register(is_on_stack ? body->stack : lasting(sizeof body->stack),
                                        is_hidden, program.is_real, &body->random);
    if (is_hidden)
        submit_any(body, &datum, RIGEL_WRITE, false);
    keep(body, datum, is_on_stack ? ON_STACK : REGISTERED);
}

static void register_part(struct body *body) {
    struct datum whole = pick_datum(body);
    if (!whole.is_hidden && whole.rights != MAY_REDUCE)
        keep(body, datum_register_part(&whole, program.is_real, &body->random), REGISTERED);
}

static void cut_datum(struct body *body) {
    struct datum whole = pick_datum(body);
    if (whole.is_halo || whole.rights == MAY_REDUCE)
        return;
    struct cut *cut = lasting(sizeof *cut);
    datum_cut(&whole, cut, program.is_real, &body->random);
    whole.cut = cut;
    keep(body, whole, CUT_HERE);
}

static void discard_and_fill(struct body *body) {
    struct datum datum = pick_datum(body);
    if (datum.rights != MAY_DO_ALL)
        return;
    if (program.is_real)
        must(rigel_discard(datum.handle));
    submit_any(body, &datum, RIGEL_WRITE, false);
}

static void hint(struct body *body) {
    struct datum datum = pick_datum(body);
    int device = (int)pick(body, (size_t)rigel_device_count() + 1) - 1;
    if (program.is_real && is_readable(&datum))
        must(device < 0 ? rigel_write_back(datum.handle) : rigel_prefetch(datum.handle, device));
}

static void step(struct body *body) {
    size_t roll = body->count ? pick(body, program.is_plain ? 80 : 100) : 75;
    bool has_room = body->count < MOST_DATA;
    if (roll >= 50 && roll < 64 && !body->is_thread) {
        wait_and_look(body);
        change_data(body);
    } else if (roll >= 64 && roll < 74 && has_room) {
        cut_datum(body);
    } else if (roll >= 74 && roll < 82 && has_room && !body->is_thread) {
        register_array(body);
    } else if (roll >= 82 && roll < 90 && has_room && !body->is_thread) {
        register_part(body);
    } else if (roll >= 90 && roll < 95) {
        discard_and_fill(body);
    } else if (roll >= 95) {
        hint(body);
    } else {
        submit_any(body, NULL, RIGEL_READ, false);
    }
}

/* ---- Bodies ---------------------------------------------------------------------------------- */

static void take_operands(struct body *body, const rigel_buffer *buffers) {
    const struct job *job = body->job;
    for (size_t i = 0; i < job->count; i++) {
        struct datum datum = job->data[i];
        rigel_mode mode = job->modes[i];
        datum.buffer = buffers[i];
        datum.is_hidden = false;
        datum.rights = mode == RIGEL_READ              ? MAY_READ
                       : mode == RIGEL_REDUCTION       ? MAY_REDUCE
                       : mode == RIGEL_COMMUTING_WRITE ? MAY_ADD
                                                       : MAY_DO_ALL;
        if (mode & RIGEL_READ)
            look_at(body, &datum, "at the start");
        else if (datum.rights == MAY_DO_ALL && pick(body, 2))
            submit_any(body, &datum, RIGEL_WRITE, false);
        else if (datum.rights == MAY_DO_ALL)
            blend_on_host(&datum.buffer, 1, &(struct mix){(uint32_t)job->seed, {RIGEL_WRITE}});
        keep(body, datum, GIVEN);
    }
}

/* The newest go first, since they may lie in older ones. */
static void end_data(struct body *body) {
    for (; body->count; body->count--) {
        const struct datum *datum = &body->data[body->count - 1];
        enum source source = body->sources[body->count - 1];
        bool either = pick(body, 3) == 0;
        bool waits = source == ON_STACK || (source == REGISTERED && either);
        if (program.is_real && waits)
            expect_outcome(rigel_unregister(datum->handle), body->has_failed_child);
        else if (program.is_real && source == REGISTERED)
            must(rigel_unregister_async(datum->handle));
        else if (program.is_real && source == CUT_HERE && !either)
            must(rigel_unpartition(datum->cut->pieces[0].handle));
        if (waits && !datum->is_hidden && is_readable(datum) && !body->has_failed_child)
            look_at(body, datum, "after an unregister");
    }
}

static void submit_leaf(struct body *body) {
    struct job job = pick_job(body, false);
    add_uses(body, &job, false);
    submit(body, &job);
}

static void submit_next_round(struct body *body) {
    struct job next = *body->job;
    next.seed = random_next(&body->random);
    next.rounds--;
    for (size_t i = 0; i < next.count; i++) {
        next.data[i] = body->data[i];
        if (next.data[i].rights == MAY_DO_ALL)
            next.modes[i] = RIGEL_READ_WRITE;
    }
    submit(body, &next);
}

/* Whether a job that fails leaves that to a child. */
static bool fails_through_child(const struct job *job) {
    return job->fails && (job->rounds || job->seed % 4);
}

static void run_job(const struct job *job, const rigel_buffer *buffers) {
    struct body body = {.job = job, .random = job->seed};
    take_operands(&body, buffers);
    change_data(&body);
    size_t steps = job->rounds ? pick(&body, 12) == 0 : 1 + pick(&body, 7);
    size_t failing_step = pick(&body, steps + !steps);
    for (size_t i = 0; i < steps; i++) {
        if (i == failing_step && fails_through_child(job) && !job->rounds)
            submit_any(&body, NULL, RIGEL_READ, true);
        step(&body);
    }
    if (job->generations == 0 && !job->rounds && pick(&body, 500) == 0)
        for (int i = 0; i < BURST; i++)
            submit_leaf(&body);
    if (job->rounds)
        submit_next_round(&body);
    if (pick(&body, job->rounds ? 100 : 3) == 0) {
        wait_and_look(&body);
        change_data(&body);
    }
    end_data(&body);
}

static int parent_cpu(const rigel_call *call) {
    const struct job *job = *(const struct job *const *)call->arg;
    run_job(job, call->data);
    return job->fails && !fails_through_child(job);
}

/* ---- Programs -------------------------------------------------------------------------------- */

/* A view whose first piece has a view in turn. */
static void cut_beforehand(struct datum *whole, uint64_t *random) {
    struct cut *cuts = lasting(2 * sizeof *cuts);
    datum_cut(whole, &cuts[0], program.is_real, random);
    datum_cut(cuts[0].pieces, &cuts[1], program.is_real, random);
    cuts[0].pieces[0].cut = &cuts[1];
    whole->cut = cuts;
}

static struct datum new_array(uint64_t *random) {
    struct datum datum =
        datum_register(lasting(DATUM_ROOM * sizeof(uint32_t)), false, program.is_real, random);
    if (random_below(random, program.is_plain ? 2 : 4))
        cut_beforehand(&datum, random);
    return datum;
}

/* The tree writes only an array of its own, so that the poison stays there. */
static void submit_failing_tree(struct body *thread) {
    struct datum victim = new_array(&thread->random);
    submit_any(thread, &victim, RIGEL_READ_WRITE, true);
    if (program.is_real) {
        count_up(&program.failed_trees, 1);
        expect_outcome(rigel_unregister(victim.handle), true);
    }
}

static void unregister_and_look(struct body *thread, const struct datum *datum) {
    if (program.is_real)
        expect_outcome(rigel_unregister(datum->handle), false);
    look_at(thread, datum, "at the end");
}

static void *run_thread(void *arg) {
    const struct job *job = arg;
    struct body thread = {.job = job, .random = job->seed, .is_thread = true};
    if (program.is_real && program.seed / 4 % 2)
        submit_as_in_a_crowd();
    for (int i = 0; i < 4; i++)
        keep(&thread, new_array(&thread.random), REGISTERED);
    keep(&thread, program.table, GIVEN);
    if (!program.is_plain)
        keep(&thread, program.total, GIVEN);
    for (int i = 0; i < program.steps; i++)
        if (pick(&thread, 16))
            step(&thread);
        else
            submit_failing_tree(&thread);
    for (size_t i = 0; i < thread.count; i++)
        if (thread.sources[i] == REGISTERED)
            unregister_and_look(&thread, &thread.data[i]);
    return NULL;
}

static void run_threads(bool is_real) {
    struct body first = {.job = &(struct job){0}, .random = program.seed};
    program.is_real = is_real;
    program.arena_used = 0;
    program.table = new_array(&first.random);
    program.table.rights = MAY_READ;
    program.total = new_array(&first.random);
    program.total.rights = MAY_ADD;

    pthread_t threads[MOST_THREADS];
    struct job jobs[MOST_THREADS];
    size_t count = pick(&first, 2) ? 1 : 2 + pick(&first, MOST_THREADS - 1);
    for (size_t i = 0; i < count; i++) {
        jobs[i] = (struct job){.seed = random_next(&first.random), .generations = GENERATIONS};
        if (is_real)
            assert_int_equal(pthread_create(&threads[i], NULL, run_thread, &jobs[i]), 0);
        else
            run_thread(&jobs[i]);
    }
    for (size_t i = 0; is_real && i < count; i++)
        pthread_join(threads[i], NULL);
    unregister_and_look(&first, &program.table);
    unregister_and_look(&first, &program.total);
}

/* It has one of the CPU workers, and about half of the others of any kind. */
static void create_scope(uint64_t random) {
    int workers[64] = {0};
    size_t count = 1;
    for (int i = 1; i < rigel_worker_count() && count < COUNT(workers); i++)
        if (random_below(&random, 2))
            workers[count++] = i;
    must(rigel_scope_create(&program.scope, "some workers", workers, count));
}

void run_recursive_program(uint64_t seed, int steps) {
    program.seed = seed;
    program.steps = steps;
    program.is_plain = seed % 4 == 0;
    program.digest_count = 0;
    program.failed_trees = 0;
    run_threads(false);
    qsort(digests, program.digest_count, sizeof *digests, compare_digests);

    create_scope(seed);
    run_threads(true);
    rigel_status of_scope = rigel_scope_wait(program.scope), of_others = rigel_wait_all();
    expect_outcome(of_others ? of_others : of_scope, program.failed_trees > 0);
    assert_int_equal(program.callbacks_due, 0);
    must(rigel_scope_free(program.scope));
}
