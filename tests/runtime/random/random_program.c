#include "random_program.h"

#include "blend.h"
#include "crowd.h"
#include "model.h"
#include "runtime/invariants.h"

#include <pthread.h>

enum {
    ITEMS = 8,
    MOST_THREADS = 4,
    LONGEST_LOOP = 8,
    STEPS_BETWEEN_CHECKS = 23,
    TASKS_PER_FAILURE = 24
};

/* What a recording holds. It expects every item to have contents. */
struct loop {
    rigel_recording recording;
    size_t length; /* 0 if there is none */
    struct operation tasks[LONGEST_LOOP];
    struct part *discarded_after[LONGEST_LOOP];
};

struct program {
    uint64_t seed, random;
    int steps;
    enum faults faults;
    bool is_plain; /* reads and writes of wholes alone, which have the fastest path */
    struct item items[ITEMS];
    struct item *table;
    rigel_handle total;
    uint32_t added;
    rigel_event last_done;
    enum fate last_fate; /* of `last_done` */
    struct loop loop;
    _Atomic uint64_t good_reads, failed_reads;
};

static size_t pick(struct program *program, size_t limit) {
    return random_below(&program->random, limit);
}

static struct part *pick_part(struct program *program) {
    struct part *part = item_pick_part(&program->items[pick(program, ITEMS)], &program->random);
    return part->is_halo && !part->has_contents ? part->whole : part;
}

/* What to discard for that part, or NULL. */
static struct part *discardable(struct part *part) {
    return part->item->is_tangled ? NULL : part->is_halo ? part->whole : part;
}

/* ---- Outcomes -------------------------------------------------------------------------------- */

/* A device can take any data with it. */
static enum fate least_fate(const struct program *program) {
    return program->faults == FAILING_DEVICES ? MAY_FAIL : SUCCEEDS;
}

/* Says whether the call succeeded. */
static bool expect_fate(const struct program *program, rigel_status status, enum fate fate) {
    bool is_of_device =
        program->faults == FAILING_DEVICES && (status == RIGEL_EDEVICE || status == RIGEL_ELAUNCH ||
                                               status == RIGEL_ENOMEM || status == RIGEL_ENOWORKER);
    if (!status && fate == FAILS)
        fail_msg("seed %llu: a failure was not reported", (unsigned long long)program->seed);
    if (status && !is_of_device && (status != RIGEL_ETASK || fate == SUCCEEDS))
        fail_msg("seed %llu: unexpected failure %d: %s", (unsigned long long)program->seed,
                 (int)status, rigel_error_message());
    return !status;
}

/* For a call that only a lost device can make fail. */
static bool is_accepted(const struct program *program, rigel_status status) {
    return expect_fate(program, status, SUCCEEDS);
}

/* It reports the failures of all threads. */
static void wait_for_all(const struct program *program) {
    expect_fate(program, rigel_wait_all(), program->faults ? MAY_FAIL : SUCCEEDS);
}

/* ---- Tasks ----------------------------------------------------------------------------------- */

static rigel_mode pick_plain_mode(struct program *program, const struct part *part) {
    static const rigel_mode modes[] = {RIGEL_READ, RIGEL_READ, RIGEL_READ_WRITE, RIGEL_WRITE};
    if (part->is_halo)
        return RIGEL_READ;
    return part->has_contents ? modes[pick(program, COUNT(modes))] : RIGEL_WRITE;
}

static struct use pick_use(struct program *program, bool is_plain) {
    if (pick(program, 8) == 0)
        return (struct use){item_pick_part(program->table, &program->random), RIGEL_READ};
    struct part *part = pick_part(program);
    size_t roll = is_plain || part->is_halo ? SIZE_MAX : pick(program, 10);
    if (roll == 0)
        return (struct use){part, RIGEL_SCRATCH_SPACE};
    if (roll <= 2 && part->has_contents)
        return (struct use){part, RIGEL_COMMUTING_WRITE};
    if (roll > 4 || part->is_partly_filled)
        return (struct use){part, pick_plain_mode(program, part)};
    must(rigel_set_reduction(part->handle, RIGEL_SUM, RIGEL_INT32));
    return (struct use){part, RIGEL_REDUCTION};
}

static void add_use(struct operation *operation, struct use use) {
    for (size_t i = 0; i < operation->count; i++)
        if (!uses_agree(operation->uses[i], use))
            return;
    operation->uses[operation->count++] = use;
}

/* `first` may be NULL. */
static struct operation pick_operation(struct program *program, const struct use *first,
                                       bool is_plain) {
    struct operation operation = {.salt = (uint32_t)random_next(&program->random)};
    add_use(&operation, first ? *first : pick_use(program, is_plain));
    for (size_t more = pick(program, pick(program, 10) ? 3 : MIX_MOST); more > 0; more--)
        add_use(&operation, pick_use(program, is_plain));
    return operation;
}

static int pick_place(struct program *program) {
    size_t workers = (size_t)rigel_worker_count(), devices = (size_t)rigel_device_count();
    switch (pick(program, 8)) {
    case 0: return RIGEL_ON_WORKER((int)pick(program, workers));
    case 1:
    case 2: return devices ? RIGEL_ON_DEVICE((int)pick(program, devices)) : 0;
    case 3:
    case 4: return devices ? RIGEL_ON_GPU : 0;
    default: return 0;
    }
}

static bool submit(const struct program *program, const struct operation *operation,
                   rigel_task options) {
    struct mix argument = operation_argument(operation);
    rigel_access accesses[MIX_MOST];
    for (size_t i = 0; i < operation->count; i++)
        accesses[i] = (rigel_access){operation->uses[i].part->handle, operation->uses[i].mode};
    return is_accepted(
        program, rigel_submit(argument.salt % 3 ? &described_blend : &blend, .more_data = accesses,
                              .more_count = operation->count, .arg = RIGEL_VALUE(argument),
                              .priority = options.priority, .on = options.on,
                              .after = options.after_count ? options.after : NULL,
                              .after_count = options.after_count, .done = options.done));
}

/* A commuting writer is skipped if one that is submitted later runs before it, and fails. That puts
 * its event and its other outputs in doubt. */
static enum fate apply(const struct program *program, struct operation operation) {
    enum fate doubt = SUCCEEDS;
    for (size_t i = 0; program->faults && i < operation.count; i++)
        if (operation.uses[i].mode == RIGEL_COMMUTING_WRITE)
            doubt = MAY_FAIL;
    if (operation.count > 1)
        operation.fate = worse(operation.fate, doubt);
    return worse(operation_apply(&operation), doubt);
}

static void submit_any(struct program *program, const struct use *first) {
    struct operation operation = pick_operation(program, first, program->is_plain);
    rigel_event after = program->last_done;
    rigel_task options = {.on = rigel_device_count() ? pick_place(program) : 0};
    if (pick(program, 4) == 0) /* most take the path without options */
        options = (rigel_task){.priority = (int)pick(program, 5) - 2,
                               .on = pick_place(program),
                               .after = &after,
                               .after_count = pick(program, 2),
                               .done = &program->last_done};
    if (program->faults && pick(program, TASKS_PER_FAILURE) == 0)
        operation.salt = FAILING_SALT;
    if (!submit(program, &operation, options)) {
        options.on = RIGEL_ON_CPU;
        assert_true(submit(program, &operation, options));
    }
    operation.fate = options.after_count ? program->last_fate : SUCCEEDS;
    enum fate fate = apply(program, operation);
    if (options.done)
        program->last_fate = fate;
}

/* Tasks with one access in common, since chance seldom puts two reducers side by side. */
static void submit_burst(struct program *program) {
    struct use use = pick_use(program, program->is_plain);
    bool needs_contents = use.mode & (RIGEL_READ | RIGEL_COMMUTING_WRITE);
    for (size_t left = 2 + pick(program, 5); left && (use.part->has_contents || !needs_contents);
         left--)
        submit_any(program, &use);
}

static void add_to_total(struct program *program) {
    static const rigel_mode modes[] = {RIGEL_READ_WRITE, RIGEL_REDUCTION, RIGEL_COMMUTING_WRITE};
    uint32_t amount = (uint32_t)pick(program, 1000);
    rigel_mode mode = modes[pick(program, COUNT(modes))];
    if (is_accepted(program, rigel_submit(&add, .data = {{program->total, mode}},
                                          .arg = RIGEL_VALUE(amount), .on = pick_place(program))))
        program->added += amount;
}

static void discard(struct part *part) {
    if (!part)
        return;
    must(rigel_discard(part->handle));
    part_set_contents(part, false);
}

static void hint(struct program *program, const struct part *part) {
    int device = (int)pick(program, (size_t)rigel_device_count() + 1) - 1;
    if (part->has_contents)
        is_accepted(program, device < 0 ? rigel_write_back(part->handle)
                                        : rigel_prefetch(part->handle, device));
}

/* ---- Holds ----------------------------------------------------------------------------------- */

/* What the program does under a hold; with a callback, some time later. */
struct host_access {
    struct program *program;
    enum fate fate;
    rigel_handle handle;
    struct mix change;
    uint32_t expected[ITEM_ROOM];
};

static void check_and_update(void *arg, rigel_status status, const rigel_buffer *buffer) {
    struct host_access *use = arg;
    struct program *program = use->program;
    bool reads = use->change.modes[0] & RIGEL_READ;
    if (!reads)
        must(status);
    if (expect_fate(program, status, use->fate)) {
        for (size_t i = 0; reads && i < length_of(buffer); i++)
            if (*element_of(buffer, i) != use->expected[i])
                fail_msg("seed %llu: element %zu differs from the sequential run",
                         (unsigned long long)program->seed, i);
        blend_on_host(buffer, 1, &use->change);
        program->good_reads += reads;
        must(rigel_release(use->handle));
    } else {
        program->failed_reads++;
    }
    free(use);
}

static void acquire_part(struct program *program, struct part *part) {
    rigel_mode mode = pick_plain_mode(program, part);
    struct operation change = {(uint32_t)pick(program, 1000), 1, {{part, mode}}, SUCCEEDS};
    enum fate fate = mode & RIGEL_READ ? part_fate(part) : SUCCEEDS;
    struct host_access *use = malloc(sizeof *use);
    *use = (struct host_access){program, fate, part->handle, operation_argument(&change), {0}};
    for (size_t i = 0; i < length_of(&part->model); i++)
        use->expected[i] = *element_of(&part->model, i);

    /* A hold that fails changes nothing, so the model must wait for an update that is in doubt. */
    bool must_wait = mode == RIGEL_READ_WRITE && worse(fate, least_fate(program)) == MAY_FAIL;
    size_t way = must_wait ? 1 + pick(program, 2) : pick(program, 3);
    rigel_buffer buffer;
    rigel_status status = way == 1 ? rigel_try_acquire(part->handle, mode, &buffer) : RIGEL_EBUSY;
    if (way == 0)
        must(rigel_acquire_async(part->handle, mode, check_and_update, use));
    else if (status == RIGEL_EBUSY)
        status = rigel_acquire(part->handle, mode, &buffer);
    if (way != 0)
        check_and_update(use, status, &buffer);
    if (way == 0 ? fate != FAILS : !status)
        operation_apply(&change);
}

/* ---- Record and replay ----------------------------------------------------------------------- */

static void forget_loop(struct loop *loop) {
    if (loop->length)
        must(rigel_recording_free(loop->recording));
    loop->length = 0;
}

/* Half of the loops can become one CUDA graph, unless they mix views. */
static bool record_loop(struct program *program, struct loop *loop, enum fate fate) {
    size_t devices = (size_t)rigel_device_count();
    bool is_uniform = pick(program, 2);
    int device = devices ? RIGEL_ON_DEVICE((int)pick(program, devices)) : 0;
    forget_loop(loop);
    loop->length = 1 + pick(program, LONGEST_LOOP);
    must(rigel_record_begin());
    bool is_complete = true;
    for (size_t i = 0; i < loop->length; i++) {
        loop->tasks[i] = pick_operation(program, NULL, is_uniform || program->is_plain);
        loop->tasks[i].fate = fate;
        is_complete =
            is_complete && submit(program, &loop->tasks[i],
                                  (rigel_task){.on = is_uniform ? device : pick_place(program)});
        apply(program, loop->tasks[i]);
        loop->discarded_after[i] = pick(program, 12) ? NULL : discardable(pick_part(program));
        discard(loop->discarded_after[i]);
    }
    assert_int_equal(rigel_record_end(&loop->recording) == RIGEL_OK, is_complete);
    loop->length = is_complete ? loop->length : 0;
    return is_complete;
}

static void model_loop_again(struct program *program, struct loop *loop, enum fate fate) {
    bool has_new_arguments = pick(program, 2);
    for (size_t i = 0; i < loop->length; i++) {
        if (has_new_arguments && pick(program, 2)) {
            loop->tasks[i].salt = (uint32_t)random_next(&program->random);
            struct mix argument = operation_argument(&loop->tasks[i]);
            must(rigel_set_argument(loop->recording, i, argument));
        }
        loop->tasks[i].fate = fate;
        apply(program, loop->tasks[i]);
        if (loop->discarded_after[i])
            part_set_contents(loop->discarded_after[i], false);
    }
}

static void overwrite(struct program *program, struct item *item) {
    struct operation operation = {
        (uint32_t)pick(program, 1000), 1, {{item->parts, RIGEL_WRITE}}, SUCCEEDS};
    assert_true(submit(program, &operation, (rigel_task){0}));
    apply(program, operation);
}

/* A CUDA graph fails as a whole, so one that may meet poison leaves all its outputs in doubt. */
static void replay(struct program *program, bool records) {
    bool heals = pick(program, 2), is_recorded = true;
    enum fate fate = SUCCEEDS;
    for (struct item *item = program->items; item < program->items + ITEMS; item++)
        if (!item->parts->has_contents)
            submit_any(program, &(struct use){item->parts, RIGEL_WRITE});
    for (struct item *item = program->items; item < program->items + ITEMS; item++) {
        if (heals && part_fate(item->parts) != SUCCEEDS)
            overwrite(program, item);
        if (rigel_device_count() && part_fate(item->parts) != SUCCEEDS)
            fate = MAY_FAIL;
    }
    if (records || !program->loop.length)
        is_recorded = record_loop(program, &program->loop, fate);
    else
        model_loop_again(program, &program->loop, fate);
    if (is_recorded && is_accepted(program, rigel_replay(program->loop.recording)))
        return;
    forget_loop(&program->loop); /* nobody knows how much of it ran */
    for (struct item *item = program->items; item < program->items + ITEMS; item++)
        overwrite(program, item);
}

/* ---- Programs -------------------------------------------------------------------------------- */

/* The good cells come home even beside poisoned ones, but a lost device may have had any. */
static void expect_right_buffer(const struct program *program, const struct item *item,
                                bool is_good) {
    if ((is_good || program->faults != FAILING_DEVICES) &&
        !item_buffer_is_right(item, is_good ? FAILS : SUCCEEDS))
        fail_msg("seed %llu: a buffer differs from the sequential run",
                 (unsigned long long)program->seed);
}

static void begin_item(struct program *program, struct item *item) {
    item_register(item, pick(program, 3), &program->random);
    item->is_tangled =
        item->has_buffer && !item->file && !program->is_plain && pick(program, 4) == 0;
    item->least_fate = item->is_tangled && program->faults ? MAY_FAIL : SUCCEEDS;
}

static void unregister(const struct program *program, const struct item *item) {
    bool is_good =
        expect_fate(program, rigel_unregister(item->parts->handle), part_fate(item->parts));
    if (item->twin)
        is_good &= expect_fate(program, rigel_unregister(item->twin->handle), item->least_fate);
    expect_right_buffer(program, item, is_good);
}

static void renew_item(struct program *program, struct item *item) {
    forget_loop(&program->loop);
    if (!item->has_buffer && pick(program, 2))
        must(rigel_unregister_async(item->parts->handle));
    else
        unregister(program, item);
    if (item->is_tangled) /* a twin that was unregistered without waiting may still be read */
        wait_for_all(program);
    begin_item(program, item);
}

/* The poison of a handle that ends is no longer the others' concern. */
static void change_twin(struct program *program, struct part *part) {
    if (!part->item->twin) {
        part_add_twin(part);
    } else if (!program->faults && pick(program, 3) == 0) {
        forget_loop(&program->loop);
        rigel_handle twin = part->item->twin->handle;
        must(pick(program, 2) ? rigel_unregister(twin) : rigel_unregister_async(twin));
        item_forget_twin(part->item);
    }
}

static void change_views(struct program *program, struct part *part) {
    if (part->item->is_tangled && pick(program, 2))
        change_twin(program, part);
    if (!part->item) /* it has ended with the twin */
        return;
    if (part->whole && pick(program, 3) == 0) {
        forget_loop(&program->loop);
        part_end_view(part);
    } else if (part->whole && pick(program, 2)) {
        part_add_halo(part, &program->random);
    } else if (!program->is_plain) {
        part_cut(part, &program->random);
    }
}

static void step(struct program *program) {
    struct part *part = pick_part(program);
    size_t roll = pick(program, 100);
    if (roll < 55)
        submit_any(program, NULL);
    else if (roll < 60)
        submit_burst(program);
    else if (roll < 70)
        acquire_part(program, part);
    else if (roll < 76)
        add_to_total(program);
    else if (roll < 81)
        hint(program, part);
    else if (roll < 85)
        for (size_t i = 0, count = 1 + pick(program, 3); i < count; i++)
            replay(program, i == 0 && roll == 81);
    else if (roll < 94)
        change_views(program, part);
    else if (roll < 97)
        discard(discardable(part));
    else if (roll < 98)
        renew_item(program, part->item);
    else if (roll < 99)
        expect_fate(program, rigel_wait(program->last_done), program->last_fate);
    else
        wait_for_all(program);
}

/* What is left at the end is shutdown's to bring home. */
static void *run_program(void *arg) {
    struct program *program = arg;
    if (program->seed % 3 == 1)
        submit_as_in_a_crowd();
    for (size_t i = 0; i < ITEMS; i++)
        begin_item(program, &program->items[i]);
    for (int i = 0; i < program->steps; i++) {
        step(program);
        /* Only now and then, since the check holds up everything else and so hides races. */
        const char *broken = i % STEPS_BETWEEN_CHECKS == 0 ? broken_invariant() : NULL;
        if (broken)
            fail_msg("seed %llu: this invariant is broken: %s", (unsigned long long)program->seed,
                     broken);
    }
    for (struct item *item = program->items; item < program->items + ITEMS; item++) {
        if (!item->has_buffer)
            acquire_part(program, item->parts);
        if (pick(program, 2))
            renew_item(program, item);
    }
    return NULL;
}

/* Says whether the total has come home. */
static bool end_by_unregistering(struct program *programs, size_t count) {
    for (struct program *program = programs; program < programs + count; program++) {
        forget_loop(&program->loop);
        for (const struct item *item = program->items; item < program->items + ITEMS; item++)
            unregister(program, item);
    }
    must(rigel_unregister(programs->table->parts->handle));
    bool has_total = is_accepted(programs, rigel_unregister(programs->total));
    wait_for_all(programs);
    return has_total;
}

static bool end_by_shutdown(const struct program *programs, size_t count) {
    enum fate fate = programs->faults ? MAY_FAIL : SUCCEEDS;
    for (size_t i = 0; i < count * ITEMS; i++)
        if (programs[i / ITEMS].items[i % ITEMS].has_buffer)
            fate = worse(fate, part_fate(programs[i / ITEMS].items[i % ITEMS].parts));
    if (programs->faults) /* or shutdown would fail for them whatever the data */
        wait_for_all(programs);
    bool is_good = expect_fate(programs, rigel_shutdown(), fate);
    for (size_t i = 0; i < count * ITEMS; i++)
        expect_right_buffer(programs, &programs[i / ITEMS].items[i % ITEMS], is_good);
    return is_good || programs->faults != FAILING_DEVICES;
}

void run_random_program(uint64_t seed, int steps, enum ending ending, enum faults faults,
                        struct tally *tally) {
    static struct program programs[MOST_THREADS];
    static struct item table;
    uint64_t random = seed;
    bool is_plain = seed % 7 == 0;
    item_register(&table, true, &random);
    for (int i = 0; !is_plain && i < 3; i++)
        part_cut(item_pick_part(&table, &random), &random);
    uint32_t total = 0, added = 0;
    rigel_handle total_handle = numbers("total", &total, 1);
    must(rigel_set_reduction(total_handle, RIGEL_SUM, RIGEL_INT32));

    pthread_t threads[MOST_THREADS];
    size_t count = 1 + seed % MOST_THREADS;
    for (size_t i = 0; i < count; i++) {
        programs[i] = (struct program){.seed = seed,
                                       .random = random_next(&random),
                                       .steps = steps,
                                       .faults = faults,
                                       .is_plain = is_plain,
                                       .table = &table,
                                       .total = total_handle};
        assert_int_equal(pthread_create(&threads[i], NULL, run_program, &programs[i]), 0);
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        added += programs[i].added;
    }
    for (int i = 0; i < rigel_device_count(); i++) {
        tally->graph_launches += device_facts(i).graph_launches;
        tally->lost_devices += device_facts(i).lost;
    }
    if (ending == BY_SHUTDOWN ? end_by_shutdown(programs, count)
                              : end_by_unregistering(programs, count))
        assert_int_equal(total, added);
    for (size_t i = 0; i < count; i++) {
        tally->good_reads += programs[i].good_reads;
        tally->failed_reads += programs[i].failed_reads;
    }
}
