/* Seeded random programs across ranks, against a sequential run that every rank makes by itself. */
#include "lists.h"

enum {
    ITEMS = 12,
    MOST_OPERANDS = 4,
    LIST_ROOM = 1500
};

enum form {
    PLAIN,
    PACKED,
    SUM,
    LIST
};

static const struct {
    enum form form;
    size_t nx, ny, nz;
} kinds[] = {{PLAIN, 1, 1, 1},   {PLAIN, 40, 1, 1},   {PLAIN, 1300, 1, 1}, {PLAIN, 5, 7, 1},
             {PLAIN, 50, 30, 1}, {PLAIN, 11, 10, 12}, {PACKED, 9, 1, 1},   {PACKED, 1100, 1, 1},
             {SUM, 3, 1, 1},     {SUM, 35, 31, 1},    {LIST, 1, 1, 1},     {LIST, 1, 1, 1}};

struct item {
    rigel_handle handle;
    enum form form;
    int owner;
    bool has_value;
    rigel_buffer model; /* what the sequential run has */
    void *memory;       /* that this rank registered, or NULL */
};

struct program {
    uint64_t random;
    bool prunes;
    struct item items[ITEMS];
    rigel_handle scratch;
    size_t left_out;
};

/* ---- One body for all modes and forms -------------------------------------------------------- */

struct recipe {
    uint32_t salt;
    unsigned char modes[MOST_OPERANDS + 1], forms[MOST_OPERANDS + 1];
};

static uint32_t digest_of(const rigel_buffer *data, enum form form) {
    if (form == LIST)
        return list_digest(data->ptr);
    uint32_t digest = 0;
    for (size_t i = 0; i < length_of(data); i++)
        digest += scramble(*element_of(data, i), 0, i);
    return digest;
}

static int churn_cpu(const rigel_call *call) {
    const struct recipe *recipe = call->arg;
    uint32_t digest = recipe->salt;
    for (size_t k = 0; k < call->count; k++)
        if (recipe->modes[k] & RIGEL_READ)
            digest = scramble(digest, k, digest_of(&call->data[k], recipe->forms[k]));
    for (size_t k = 0; k < call->count; k++) {
        const rigel_buffer *data = &call->data[k];
        bool adds = recipe->modes[k] & (RIGEL_REDUCTION | RIGEL_COMMUTING_WRITE);
        if (recipe->modes[k] == RIGEL_READ)
            continue;
        if (recipe->forms[k] == LIST)
            list_fill(data->ptr, digest % 3 ? digest % 50 : digest % LIST_ROOM, digest);
        for (size_t i = 0; recipe->forms[k] != LIST && i < length_of(data); i++)
            *element_of(data, i) = scramble(digest, k, i) + (adds ? *element_of(data, i) : 0);
    }
    return 0;
}

static const rigel_codelet churn = {.name = "churn", .cpu = churn_cpu};

/* ---- Items ----------------------------------------------------------------------------------- */

static int any_rank(struct program *program) {
    return (int)random_below(&program->random, (size_t)ranks);
}

static bool one_in(struct program *program, size_t count) {
    return random_below(&program->random, count) == 0;
}

static void make_model(struct item *item, size_t kind) {
    size_t nx = kinds[kind].nx, ny = kinds[kind].ny, nz = kinds[kind].nz;
    item->model = (rigel_buffer){NULL, nx, ny, nz, nx, nx * ny, sizeof(uint32_t)};
    if (item->form != LIST) {
        item->model.ptr = calloc(nx * ny * nz, sizeof(uint32_t));
        return;
    }
    struct list *list = item->model.ptr = calloc(1, sizeof *list + 4 + 5 * (size_t)LIST_ROOM);
    list->count = (uint32_t *)(list + 1);
    list->values = list->count + 1;
    list->marks = (uint8_t *)(list->values + LIST_ROOM);
}

/* Now and then the ranks bring memory of their own, each with other strides. */
static void create(struct program *program, size_t kind) {
    struct item *item = &program->items[kind];
    *item = (struct item){.form = kinds[kind].form, .owner = any_rank(program)};
    make_model(item, kind);
    bool on_owner = one_in(program, 2), elsewhere = one_in(program, 4);
    size_t ldy = item->model.nx + (size_t)(me + 1) % 3, ldz = ldy * item->model.ny + (size_t)me % 2;
    if (item->form == LIST) {
        item->handle = register_list(format("item %zu", kind), LIST_ROOM);
    } else {
        item->has_value = on_owner;
        if (item->owner == me ? on_owner : elsewhere)
            item->memory = calloc(ldz * item->model.nz, sizeof(uint32_t));
        must(rigel_register_block(
            &item->handle, format("item %zu", kind), item->memory, item->model.nx, item->model.ny,
            item->model.nz, item->memory ? ldy : 0, item->memory ? ldz : 0, sizeof(uint32_t)));
    }
    if (item->form == PACKED)
        must(rigel_mpi_set_packing(item->handle, BACKWARDS));
    if (item->form == SUM)
        must(rigel_set_reduction(item->handle, RIGEL_SUM, RIGEL_INT32));
    must(rigel_mpi_set_owner(item->handle, item->owner));
}

static void destroy(struct item *item) {
    must(item->memory ? rigel_mpi_unregister(item->handle)
                      : rigel_mpi_unregister_async(item->handle));
    free(item->memory);
    free(item->model.ptr);
}

static void compare(const struct item *item, const rigel_buffer *got) {
    assert_int_equal(digest_of(got, item->form), digest_of(&item->model, item->form));
}

static void compare_here(const struct item *item, rigel_handle handle) {
    rigel_buffer got;
    must(rigel_acquire(handle, RIGEL_READ, &got));
    compare(item, &got);
    must(rigel_release(handle));
}

/* ---- Tasks ----------------------------------------------------------------------------------- */

static rigel_mode pick_mode(struct program *program, const struct item *item) {
    if (item->form == SUM && !one_in(program, 3))
        return RIGEL_REDUCTION;
    if (!item->has_value)
        return RIGEL_WRITE;
    static const rigel_mode modes[] = {RIGEL_READ,  RIGEL_READ,       RIGEL_READ,
                                       RIGEL_WRITE, RIGEL_READ_WRITE, RIGEL_COMMUTING_WRITE};
    return modes[random_below(&program->random, COUNT(modes) - (item->form == LIST))];
}

/* The rule of rigel_mpi_submit. */
static int expected_rank(struct item *const *items, const rigel_access *data, size_t count) {
    static const unsigned preferred[] = {RIGEL_WRITE | RIGEL_COMMUTING_WRITE, RIGEL_READ,
                                         RIGEL_REDUCTION};
    for (size_t choice = 0; choice < COUNT(preferred); choice++)
        for (size_t k = 0; k < count; k++)
            if (data[k].mode & preferred[choice])
                return items[k]->owner;
    return 0;
}

static bool concerns_me(struct item *const *items, const rigel_access *data, size_t count) {
    for (size_t k = 0; k < count; k++) {
        bool is_read_copy = data[k].mode == RIGEL_READ && items[k]->owner != me &&
                            rigel_mpi_has_copy(data[k].handle, me);
        if (rigel_mpi_concerns(data[k].handle) && !is_read_copy)
            return true;
    }
    return false;
}

static void submit_in_steps(const rigel_task *task, int rank, int expected) {
    rigel_mpi_plan plan = {.name = task->codelet->name,
                           .data = task->more_data,
                           .count = task->more_count,
                           .rank = rank};
    must(rigel_mpi_before_task(&plan));
    assert_int_equal(plan.rank, expected);
    must(rigel_mpi_after_task(&plan, plan.runs_here ? rigel_submit_at(task, __FILE__, __LINE__)
                                                    : RIGEL_OK));
}

static void run_task(struct program *program) {
    size_t count = 1 + random_below(&program->random, MOST_OPERANDS);
    size_t first = random_below(&program->random, ITEMS), stride = one_in(program, 2) ? 1 : 5;
    struct recipe recipe = {.salt = (uint32_t)random_next(&program->random)};
    struct mix mixing = {.salt = recipe.salt};
    struct item *items[MOST_OPERANDS];
    rigel_access data[MOST_OPERANDS + 1];
    rigel_buffer models[MOST_OPERANDS];
    bool is_simple = true, adds = false;
    for (size_t k = 0; k < count; k++) {
        struct item *item = items[k] = &program->items[(first + k * stride) % ITEMS];
        data[k] = (rigel_access){item->handle, pick_mode(program, item)};
        mixing.modes[k] = recipe.modes[k] = (unsigned char)data[k].mode;
        recipe.forms[k] = (unsigned char)item->form;
        models[k] = item->model;
        adds |= data[k].mode > RIGEL_READ_WRITE;
        is_simple &= item->form != LIST && !adds;
        if (!item->has_value && item->form == SUM)
            memset(item->model.ptr, 0, length_of(&item->model) * sizeof(uint32_t));
        item->has_value = true;
    }
    rigel_task task = {RIGEL_TASK_FIELDS(is_simple ? &mix : &churn), .more_data = data,
                       .more_count = count, .arg = RIGEL_VALUE(recipe)};
    if (is_simple)
        task.arg = (rigel_value)RIGEL_VALUE(mixing);
    task.codelet->cpu(&(rigel_call){.data = models, .count = count, .arg = task.arg.ptr});
    if (!is_simple && one_in(program, 3)) {
        recipe.modes[count] = RIGEL_SCRATCH_SPACE;
        data[task.more_count++] = (rigel_access)RIGEL_SCRATCH(program->scratch);
    }
    if (is_simple && on_real_gpu && !one_in(program, 4))
        task.on = RIGEL_ON_GPU;

    int rank = one_in(program, 4) ? any_rank(program) : RIGEL_MPI_NO_RANK;
    rank = one_in(program, 12) && !adds ? RIGEL_MPI_EVERY_RANK : rank;
    int expected = rank == RIGEL_MPI_NO_RANK ? expected_rank(items, data, count) : rank;
    bool in_steps = one_in(program, 3);
    if (program->prunes && expected >= 0 && expected != me && !concerns_me(items, data, count))
        program->left_out++;
    else if (in_steps)
        submit_in_steps(&task, rank, expected);
    else
        must(rigel_mpi_submit_at(&task, rank, __FILE__, __LINE__));
}

/* ---- Everything else ------------------------------------------------------------------------- */

static void send_explicitly(struct program *program, const struct item *item) {
    int to = any_rank(program);
    uint64_t tag = random_next(&program->random) % 2 << 60;
    must(rigel_mpi_fetch(item->handle, item->owner));
    if (me == item->owner)
        must(rigel_mpi_send(item->handle, .peer = to, .tag = tag));
    if (me != to)
        return;
    const rigel_buffer *shape = &item->model;
    rigel_handle inbox;
    if (item->form == LIST)
        inbox = register_list("inbox", LIST_ROOM);
    else
        must(rigel_register_block(&inbox, "inbox", NULL, shape->nx, shape->ny, shape->nz, 0, 0, 4));
    if (item->form == PACKED)
        must(rigel_mpi_set_packing(inbox, BACKWARDS));
    must(rigel_mpi_receive(inbox, .peer = item->owner, .tag = tag));
    compare_here(item, inbox);
    must(rigel_unregister(inbox));
}

static void update_everywhere(struct program *program, struct item *item) {
    rigel_buffer got;
    struct recipe recipe = {
        (uint32_t)random_next(&program->random), {RIGEL_READ_WRITE}, {(unsigned char)item->form}};
    must(rigel_mpi_acquire(item->handle, RIGEL_READ_WRITE, &got));
    compare(item, &got);
    churn_cpu(&(rigel_call){.data = &got, .count = 1, .arg = &recipe});
    churn_cpu(&(rigel_call){.data = &item->model, .count = 1, .arg = &recipe});
    must(rigel_release(item->handle));
}

/* Each of the three ways to go on must end the other ranks' copies. */
static void update_on_the_owner(struct program *program, struct item *item) {
    rigel_buffer got;
    struct recipe recipe = {
        (uint32_t)random_next(&program->random), {RIGEL_READ_WRITE}, {(unsigned char)item->form}};
    must(rigel_mpi_fetch(item->handle, item->owner));
    if (me == item->owner)
        must(rigel_submit(&churn, .data = {RIGEL_RW(item->handle)}, .arg = RIGEL_VALUE(recipe)));
    churn_cpu(&(rigel_call){.data = &item->model, .count = 1, .arg = &recipe});
    switch (random_below(&program->random, 3)) {
    case 0: must(rigel_mpi_flush(item->handle)); break;
    case 1: must(rigel_mpi_agree(RIGEL_OK)); break;
    default:
        must(rigel_mpi_acquire(item->handle, RIGEL_READ, &got));
        compare(item, &got);
        must(rigel_release(item->handle));
    }
}

static void gather_and_compare(struct program *program, int rank) {
    rigel_handle handles[ITEMS];
    size_t count = 0;
    for (size_t i = 0; i < ITEMS; i++)
        if (program->items[i].has_value)
            handles[count++] = program->items[i].handle;
    must(rigel_mpi_gather(handles, count, rank));
    for (size_t i = 0; (rank == me || rank == RIGEL_MPI_EVERY_RANK) && i < ITEMS; i++)
        if (program->items[i].has_value)
            compare_here(&program->items[i], program->items[i].handle);
}

static void take_step(struct program *program) {
    size_t kind = random_below(&program->random, ITEMS);
    struct item *item = &program->items[kind];
    int rank = any_rank(program);
    switch (item->has_value ? random_below(&program->random, 50) : SIZE_MAX) {
    case 0:
    case 1:
        must(rigel_mpi_fetch(item->handle, rank));
        if (rank == me)
            compare_here(item, item->handle);
        break;
    case 2:
    case 3: must(rigel_mpi_move(item->handle, item->owner = rank)); break;
    case 4: must(rigel_mpi_flush(item->handle)); break;
    case 5:
    case 6:
        must(rigel_mpi_discard(item->handle));
        item->has_value = false;
        break;
    case 7: send_explicitly(program, item); break;
    case 8: update_everywhere(program, item); break;
    case 9:
        destroy(item);
        create(program, kind);
        break;
    case 10: must(one_in(program, 2) ? rigel_mpi_flush_all() : rigel_mpi_wait_all()); break;
    case 11: gather_and_compare(program, rank); break;
    case 12:
    case 13: update_on_the_owner(program, item); break;
    default: run_task(program);
    }
}

static void run_program(uint64_t seed, const char *settings, bool prunes) {
    printf("seed %llu, %s%s\n", (unsigned long long)seed, settings, prunes ? ", pruning" : "");
    struct program program = {.random = seed, .prunes = prunes};
    start_ranks(settings, (rigel_mpi_config){.prunes = prunes});
    for (size_t kind = 0; kind < ITEMS; kind++)
        create(&program, kind);
    program.scratch = numbers("scratch", NULL, 16);
    for (int step = 0; step < (SANITIZED ? 250 : 600); step++)
        take_step(&program);
    gather_and_compare(&program, RIGEL_MPI_EVERY_RANK);
    assert_true(ranks == 1 || traffic().messages_sent > 0);
    assert_true(ranks == 1 || !prunes || program.left_out > 0);
    assert_true(!on_real_gpu || tasks_run_on(0) > 0);
    for (size_t kind = 0; kind < ITEMS; kind++)
        destroy(&program.items[kind]);
    must(rigel_mpi_shutdown());
}

/* TEST_SEEDS asks for more. */
static void run_programs(const char *const *settings, size_t count) {
    const char *wanted = getenv("TEST_SEEDS");
    size_t seeds = wanted ? strtoul(wanted, NULL, 10) : (SANITIZED ? 1 : 2) * count;
    for (size_t seed = 0; seed < seeds; seed++)
        run_program(1000 * (uint64_t)ranks + seed, settings[seed % count],
                    (seed + seed / count) % 2);
}

static void run_on_cpus_and_simulators(void) {
    static const char *const settings[] = {"RIGEL_NCPU=2", "RIGEL_WINDOW=16",
                                           "RIGEL_SIM=sm_90:1M,sm_80:1M RIGEL_CUDA_STREAMS=2",
                                           "RIGEL_SIM=sm_90:1M RIGEL_CUDA_STREAMS=2 RIGEL_NCPU=0"};
    run_programs(settings, COUNT(settings));
}

MPI_TEST(random_programs_on_one_rank, UNLESS_RACE_CHECKED(1)) {
    run_on_cpus_and_simulators();
}

MPI_TEST(random_programs_on_two_ranks, 2) {
    run_on_cpus_and_simulators();
}

MPI_TEST(random_programs_on_four_ranks, 4) {
    run_on_cpus_and_simulators();
}

MPI_GPU_TEST(random_programs_on_two_ranks_that_share_a_card, 2) {
    static const char *const settings[] = {"RIGEL_NCPU=2", "RIGEL_WINDOW=16"};
    run_programs(settings, COUNT(settings));
}
