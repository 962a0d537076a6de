#include "random_program.h"

#include "blend.h"
#include "model.h"
#include "runtime/invariants.h"

#include <pthread.h>

enum {
    ITEMS = 8,
    MOST_THREADS = 4,
    LONGEST_LOOP = 8,
    STEPS_BETWEEN_CHECKS = 23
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
    bool is_plain; /* reads and writes of wholes alone, which have the fastest path */
    struct item items[ITEMS];
    struct item *table;
    rigel_handle total;
    uint32_t added;
    rigel_event last_done;
    struct loop loop;
};

static int blend_cpu(const rigel_call *call) {
    blend_on_host(call->data, call->count, call->arg);
    return 0;
}

extern const rigel_cuda_body blend_cuda;
static const rigel_codelet blend = {.name = "blend",
                                    .cpu = blend_cpu,
#ifdef HAVE_CUDA
                                    .cuda = &blend_cuda,
#endif
                                    .capturable = true};

static size_t pick(struct program *program, size_t limit) {
    return random_below(&program->random, limit);
}

static struct part *pick_part(struct program *program) {
    struct part *part = item_pick_part(&program->items[pick(program, ITEMS)], &program->random);
    return part->is_halo && !part->has_contents ? part->whole : part;
}

static struct part *pick_writable_part(struct program *program) {
    struct part *part = pick_part(program);
    return part->is_halo ? part->whole : part;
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

static void submit(const struct operation *operation, rigel_task options) {
    struct mix argument = operation_argument(operation);
    rigel_access accesses[MIX_MOST];
    for (size_t i = 0; i < operation->count; i++)
        accesses[i] = (rigel_access){operation->uses[i].part->handle, operation->uses[i].mode};
    must(rigel_submit(&blend, .more_data = accesses, .more_count = operation->count,
                      .arg = RIGEL_VALUE(argument), .priority = options.priority, .on = options.on,
                      .after = options.after_count ? options.after : NULL,
                      .after_count = options.after_count, .done = options.done));
    operation_apply(operation);
}

static void submit_any(struct program *program, const struct use *first) {
    struct operation operation = pick_operation(program, first, program->is_plain);
    rigel_event after = program->last_done;
    if (pick(program, 4)) /* most take the path without options */
        submit(&operation, (rigel_task){.on = rigel_device_count() ? pick_place(program) : 0});
    else
        submit(&operation, (rigel_task){.priority = (int)pick(program, 5) - 2,
                                        .on = pick_place(program),
                                        .after = &after,
                                        .after_count = pick(program, 2),
                                        .done = &program->last_done});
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
    program->added += amount;
    must(rigel_submit(&add, .data = {{program->total, mode}}, .arg = RIGEL_VALUE(amount),
                      .on = pick_place(program)));
}

static void discard(struct part *part) {
    must(rigel_discard(part->handle));
    part_set_contents(part, false);
}

static void hint(struct program *program, const struct part *part) {
    int device = (int)pick(program, (size_t)rigel_device_count() + 1) - 1;
    if (part->has_contents)
        must(device < 0 ? rigel_write_back(part->handle) : rigel_prefetch(part->handle, device));
}

/* ---- Holds ----------------------------------------------------------------------------------- */

/* What the program does under a hold; with a callback, some time later. */
struct host_access {
    uint64_t seed;
    rigel_handle handle;
    struct mix change;
    uint32_t expected[ITEM_ROOM];
};

static void check_and_update(void *arg, rigel_status status, const rigel_buffer *buffer) {
    struct host_access *use = arg;
    must(status);
    for (size_t i = 0; (use->change.modes[0] & RIGEL_READ) && i < length_of(buffer); i++)
        if (*element_of(buffer, i) != use->expected[i])
            fail_msg("seed %llu: element %zu differs from the sequential run",
                     (unsigned long long)use->seed, i);
    blend_on_host(buffer, 1, &use->change);
    must(rigel_release(use->handle));
    free(use);
}

static void acquire_part(struct program *program, struct part *part) {
    rigel_mode mode = pick_plain_mode(program, part);
    struct operation change = {(uint32_t)pick(program, 1000), 1, {{part, mode}}};
    struct host_access *use = malloc(sizeof *use);
    *use = (struct host_access){program->seed, part->handle, operation_argument(&change), {0}};
    for (size_t i = 0; i < length_of(&part->model); i++)
        use->expected[i] = *element_of(&part->model, i);
    operation_apply(&change);

    rigel_buffer buffer;
    size_t way = pick(program, 3);
    if (way == 0)
        must(rigel_acquire_async(part->handle, mode, check_and_update, use));
    else if (way == 1 && rigel_try_acquire(part->handle, mode, &buffer) == RIGEL_OK)
        check_and_update(use, RIGEL_OK, &buffer);
    else
        check_and_update(use, rigel_acquire(part->handle, mode, &buffer), &buffer);
}

/* ---- Record and replay ----------------------------------------------------------------------- */

static void forget_loop(struct loop *loop) {
    if (loop->length)
        must(rigel_recording_free(loop->recording));
    loop->length = 0;
}

/* Half of the loops can become one CUDA graph, unless they mix views. */
static void record_loop(struct program *program, struct loop *loop) {
    size_t devices = (size_t)rigel_device_count();
    bool is_uniform = pick(program, 2);
    int device = devices ? RIGEL_ON_DEVICE((int)pick(program, devices)) : 0;
    forget_loop(loop);
    loop->length = 1 + pick(program, LONGEST_LOOP);
    must(rigel_record_begin());
    for (size_t i = 0; i < loop->length; i++) {
        loop->tasks[i] = pick_operation(program, NULL, is_uniform || program->is_plain);
        submit(&loop->tasks[i], (rigel_task){.on = is_uniform ? device : pick_place(program)});
        loop->discarded_after[i] = pick(program, 12) ? NULL : pick_writable_part(program);
        if (loop->discarded_after[i])
            discard(loop->discarded_after[i]);
    }
    must(rigel_record_end(&loop->recording));
}

static void model_loop_again(struct program *program, struct loop *loop) {
    bool has_new_arguments = pick(program, 2);
    for (size_t i = 0; i < loop->length; i++) {
        if (has_new_arguments && pick(program, 2)) {
            loop->tasks[i].salt = (uint32_t)random_next(&program->random);
            struct mix argument = operation_argument(&loop->tasks[i]);
            must(rigel_set_argument(loop->recording, i, argument));
        }
        operation_apply(&loop->tasks[i]);
        if (loop->discarded_after[i])
            part_set_contents(loop->discarded_after[i], false);
    }
}

static void replay(struct program *program, bool records) {
    for (struct item *item = program->items; item < program->items + ITEMS; item++)
        if (!item->parts->has_contents)
            submit_any(program, &(struct use){item->parts, RIGEL_WRITE});
    if (records || !program->loop.length)
        record_loop(program, &program->loop);
    else
        model_loop_again(program, &program->loop);
    must(rigel_replay(program->loop.recording));
}

/* ---- Programs -------------------------------------------------------------------------------- */

static void expect_right_buffer(const struct program *program, const struct item *item) {
    if (!item_buffer_is_right(item))
        fail_msg("seed %llu: a buffer differs from the sequential run",
                 (unsigned long long)program->seed);
}

static void renew_item(struct program *program, struct item *item) {
    forget_loop(&program->loop);
    if (!item->has_buffer && pick(program, 2))
        must(rigel_unregister_async(item->parts->handle));
    else
        must(rigel_unregister(item->parts->handle));
    expect_right_buffer(program, item);
    item_register(item, pick(program, 3), &program->random);
}

static void change_views(struct program *program, struct part *part) {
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
        discard(part->is_halo ? part->whole : part);
    else if (roll < 98)
        renew_item(program, part->item);
    else
        must(roll == 98 ? rigel_wait(program->last_done) : rigel_wait_all());
}

/* What is left at the end is shutdown's to bring home. */
static void *run_program(void *arg) {
    struct program *program = arg;
    for (size_t i = 0; i < ITEMS; i++)
        item_register(&program->items[i], pick(program, 3), &program->random);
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

static void unregister_all(struct program *program) {
    forget_loop(&program->loop);
    for (struct item *item = program->items; item < program->items + ITEMS; item++)
        must(rigel_unregister(item->parts->handle));
}

uint64_t run_random_program(uint64_t seed, int steps, enum ending ending) {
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
                                       .is_plain = is_plain,
                                       .table = &table,
                                       .total = total_handle};
        assert_int_equal(pthread_create(&threads[i], NULL, run_program, &programs[i]), 0);
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        added += programs[i].added;
    }
    uint64_t graph_launches = 0;
    for (int i = 0; i < rigel_device_count(); i++)
        graph_launches += device_facts(i).graph_launches;
    for (size_t i = 0; ending == BY_UNREGISTERING && i < count; i++)
        unregister_all(&programs[i]);
    if (ending == BY_UNREGISTERING) {
        must(rigel_unregister(table.parts->handle));
        must(rigel_unregister(total_handle));
    }
    must(ending == BY_SHUTDOWN ? rigel_shutdown() : rigel_wait_all());
    assert_int_equal(total, added);
    for (size_t i = 0; i < count * ITEMS; i++)
        expect_right_buffer(&programs[i / ITEMS], &programs[i / ITEMS].items[i % ITEMS]);
    return graph_launches;
}
