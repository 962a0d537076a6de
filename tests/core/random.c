/* Seeded random programs must equal a sequential run.
 *
 * Several threads submit at once. Each has data of its own, with a model that it updates as it
 * submits; all of them also read one shared table and add into one shared total.
 */
#include "support/codelets.h"

#include <pthread.h>

enum {
    ITEMS = 10,
    ITEM_ROOM = 7 * 6 * 3,
    MOST_THREADS = 4
};

struct item {
    rigel_handle handle;
    rigel_buffer model;
    bool has_buffer, has_contents;
    uint32_t memory[ITEM_ROOM], model_memory[ITEM_ROOM];
};

struct program {
    uint64_t seed, random;
    int steps;
    struct item items[ITEMS];
    struct item *table;
    rigel_handle total;
    uint32_t added;
    rigel_event last_done;
};

static size_t pick(struct program *program, size_t limit) {
    return random_below(&program->random, limit);
}

static void expect_equal(uint64_t seed, const rigel_buffer *got, const rigel_buffer *model) {
    for (size_t i = 0; i < length_of(model); i++)
        if (*element_of(got, i) != *element_of(model, i))
            fail_msg("seed %llu: element %zu differs from the sequential run",
                     (unsigned long long)seed, i);
}

static void register_item(struct program *program, struct item *item) {
    size_t nx = 1 + pick(program, 6), ny = 1 + pick(program, 5), nz = 1 + pick(program, 3);
    size_t ldy = nx + pick(program, 2), ldz = ldy * (ny + pick(program, 2));
    item->model = (rigel_buffer){item->model_memory, nx, ny, nz, ldy, ldz, sizeof(uint32_t)};
    item->has_contents = item->has_buffer = item == program->table || pick(program, 3);
    for (size_t i = 0; i < ITEM_ROOM; i++)
        item->memory[i] = item->model_memory[i] = (uint32_t)random_next(&program->random);
    must(rigel_register_block(&item->handle, "item", item->has_buffer ? item->memory : NULL, nx, ny,
                              nz, ldy, ldz, sizeof(uint32_t)));
}

static void unregister_item(struct program *program, struct item *item) {
    if (!item->has_buffer && pick(program, 2)) {
        must(rigel_unregister_async(item->handle));
        return;
    }
    must(rigel_unregister(item->handle));
    if (item->has_buffer && item->has_contents &&
        memcmp(item->memory, item->model_memory, sizeof item->memory) != 0)
        fail_msg("seed %llu: a buffer differs from the sequential run",
                 (unsigned long long)program->seed);
}

static rigel_mode pick_mode(struct program *program, const struct item *item) {
    static const rigel_mode modes[] = {RIGEL_READ, RIGEL_READ, RIGEL_READ_WRITE, RIGEL_WRITE};
    return item->has_contents ? modes[pick(program, COUNT(modes))] : RIGEL_WRITE;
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

static void submit_mix(struct program *program) {
    struct mix argument = {.salt = (uint32_t)random_next(&program->random)};
    rigel_access accesses[MIX_MOST];
    rigel_buffer models[MIX_MOST];
    struct item *items[MIX_MOST];
    size_t count = 1 + pick(program, pick(program, 10) ? 3 : MIX_MOST);
    for (size_t i = 0; i < count; i++) {
        bool shared = pick(program, 8) == 0;
        items[i] = shared ? program->table : &program->items[pick(program, ITEMS)];
        argument.modes[i] = shared ? RIGEL_READ : pick_mode(program, items[i]);
        accesses[i] = (rigel_access){items[i]->handle, argument.modes[i]};
        models[i] = items[i]->model;
    }
    rigel_event after = program->last_done;
    bool plain = pick(program, 4); /* most take the path without options */
    must(rigel_submit(
        &mix, .more_data = accesses, .more_count = count, .arg = RIGEL_VALUE(argument),
        .priority = plain ? 0 : (int)pick(program, 5) - 2,
        .on = pick_place(program) * (rigel_device_count() || !plain), .after = &after,
        .after_count = !plain && pick(program, 2), .done = plain ? NULL : &program->last_done));
    mix_write(models, count, &argument, mix_digest(models, count, &argument, 0, 1), 0, 1);
    for (size_t i = 0; i < count; i++)
        if (items[i] != program->table)
            items[i]->has_contents = true;
}

/* What the program does under a hold; with a callback, some time later. */
struct visit {
    uint64_t seed;
    rigel_handle handle;
    struct mix change;
    rigel_buffer expected;
    uint32_t expected_memory[ITEM_ROOM];
};

static void change(const rigel_buffer *buffer, const struct mix *how) {
    mix_write(buffer, 1, how, mix_digest(buffer, 1, how, 0, 1), 0, 1);
}

static void perform_visit(void *arg, rigel_status status, const rigel_buffer *buffer) {
    struct visit *visit = arg;
    must(status);
    if (visit->change.modes[0] & RIGEL_READ)
        expect_equal(visit->seed, buffer, &visit->expected);
    change(buffer, &visit->change);
    must(rigel_release(visit->handle));
    free(visit);
}

static void visit_item(struct program *program, struct item *item) {
    rigel_mode mode = pick_mode(program, item);
    struct visit *visit = malloc(sizeof *visit);
    *visit = (struct visit){
        program->seed, item->handle, {(uint32_t)pick(program, 1000), {mode}}, item->model, {0}};
    visit->expected.ptr =
        memcpy(visit->expected_memory, item->model_memory, sizeof item->model_memory);
    change(&item->model, &visit->change);
    item->has_contents = true;

    rigel_buffer buffer;
    size_t way = pick(program, 3);
    if (way == 0)
        must(rigel_acquire_async(item->handle, mode, perform_visit, visit));
    else if (way == 1 && rigel_try_acquire(item->handle, mode, &buffer) == RIGEL_OK)
        perform_visit(visit, RIGEL_OK, &buffer);
    else
        perform_visit(visit, rigel_acquire(item->handle, mode, &buffer), &buffer);
}

static void step(struct program *program) {
    struct item *item = &program->items[pick(program, ITEMS)];
    size_t roll = pick(program, 100);
    if (roll < 80) {
        submit_mix(program);
    } else if (roll < 88) {
        visit_item(program, item);
    } else if (roll < 94) {
        uint32_t amount = (uint32_t)pick(program, 1000);
        program->added += amount;
        must(rigel_submit(&add, .data = {RIGEL_RW(program->total)}, .arg = RIGEL_VALUE(amount),
                          .on = pick_place(program)));
    } else if (roll < 96) {
        must(rigel_discard(item->handle));
        item->has_contents = false;
    } else if (roll < 98) {
        unregister_item(program, item);
        register_item(program, item);
    } else {
        must(roll == 98 ? rigel_wait(program->last_done) : rigel_wait_all());
    }
}

static void *run_program(void *arg) {
    struct program *program = arg;
    for (size_t i = 0; i < ITEMS; i++)
        register_item(program, &program->items[i]);
    for (int i = 0; i < program->steps; i++)
        step(program);
    for (size_t i = 0; i < ITEMS; i++) {
        visit_item(program, &program->items[i]);
        unregister_item(program, &program->items[i]);
    }
    return NULL;
}

static void run_seed(uint64_t seed, int steps) {
    static struct program programs[MOST_THREADS];
    static struct item table;
    struct program setup = {.seed = seed, .random = seed, .table = &table};
    register_item(&setup, &table);
    uint32_t total = 0, added = 0;
    rigel_handle total_handle = numbers("total", &total, 1);

    pthread_t threads[MOST_THREADS];
    size_t count = 1 + seed % MOST_THREADS;
    for (size_t i = 0; i < count; i++) {
        programs[i] = (struct program){.seed = seed,
                                       .random = random_next(&setup.random),
                                       .steps = steps,
                                       .table = &table,
                                       .total = total_handle};
        assert_int_equal(pthread_create(&threads[i], NULL, run_program, &programs[i]), 0);
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        added += programs[i].added;
    }
    must(rigel_shutdown());
    assert_int_equal(total, added);
}

static const char *variables_for(uint64_t seed, int least_cpus) {
    static const int windows[] = {1, 4, 32, 16384};
    return format("RIGEL_NCPU=%d RIGEL_WINDOW=%d RIGEL_CUDA_STREAMS=%d",
                  least_cpus + (int)(seed % 5), windows[seed / 4 % COUNT(windows)],
                  1 + (int)(seed % 3));
}

TEST(random_programs_on_cpus_equal_a_sequential_run) {
    for (uint64_t seed = 1; seed <= (SANITIZED ? 32 : 100); seed++) {
        start(variables_for(seed, 1));
        run_seed(seed, 1000);
    }
}

DEVICE_TEST(random_programs_on_devices_equal_a_sequential_run) {
    for (uint64_t seed = 1; seed <= (SANITIZED || on_real_gpu ? 16 : 48); seed++) {
        start_devices(1 + (int)(seed % 3), "1M", variables_for(seed, 0));
        run_seed(seed, 400);
    }
}

/* The largest task has twelve operands of 360 bytes. */
DEVICE_TEST(random_programs_under_memory_pressure_equal_a_sequential_run) {
    for (uint64_t seed = 101; seed <= (SANITIZED || on_real_gpu ? 116 : 148); seed++) {
        start_devices(1 + (int)(seed % 2), "4320B", variables_for(seed, 0));
        run_seed(seed, 400);
    }
}

DEVICE_TEST(random_programs_pass_every_check) {
    for (uint64_t seed = 201; seed <= 204; seed++) {
        start_devices(2, "1M",
                      format("%s RIGEL_LOG=error RIGEL_CHECK=%s", variables_for(seed, 0),
                             seed % 2 ? "all" : "serial"));
        run_seed(seed, 150);
    }
}
