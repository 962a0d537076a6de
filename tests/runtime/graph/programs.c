/* Seeded programs of several threads. All do work that is correct by construction, and half then
 * make one planted mistake on handles of its own. A miss hangs, and a false alarm is counted. */
#include "support/hangs.h"

#include <signal.h>
#include <unistd.h>

enum {
    MOST_THREADS = 4,
    SHARED = 4,
    HANDLES = SHARED + MOST_THREADS,
    MOST_STEPS = 8,
    PROGRAMS_PER_TEST = 2000,
    PROGRAMS_PER_INIT = 50
};

enum plant {
    OWN_HOLD,
    RING,
    LATE_SUBMIT,
    HOLDER_EXITS,
    DETACHED_HOLD,
    OPEN_EVENT,
    SIGNAL_CYCLE,
    NO_PLANT
};

/* A hold to release, or else an event to signal. */
struct request {
    const rigel_handle *held;
    rigel_event event;
};

static struct {
    enum plant plant;
    size_t threads;
    /* Nested acquires in index order are safe only while no task ties two handles together. */
    bool nests;
    uint32_t values[HANDLES];
    atomic_uint expected[HANDLES];
    rigel_handle handles[HANDLES];
    rigel_event event;
    pthread_barrier_t barrier;
    atomic_int errors;
} program;

/* The courier never blocks in Rigel, so whatever it is handed does end. */
static struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct request requests[2 * MOST_THREADS * MOST_STEPS];
    size_t count;
    int senders; /* threads and callbacks that may still hand it something */
} courier = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void tell_courier(const struct request *request, int more_senders) {
    pthread_mutex_lock(&courier.mutex);
    if (request)
        courier.requests[courier.count++] = *request;
    courier.senders += more_senders;
    pthread_cond_signal(&courier.changed);
    pthread_mutex_unlock(&courier.mutex);
}

static void *run_requests(void *random) {
    for (;;) {
        pthread_mutex_lock(&courier.mutex);
        while (!courier.count && courier.senders)
            pthread_cond_wait(&courier.changed, &courier.mutex);
        bool is_over = !courier.count;
        struct request request = is_over ? (struct request){0} : courier.requests[--courier.count];
        pthread_mutex_unlock(&courier.mutex);
        if (is_over)
            return NULL;
        if (random_below(random, 32) == 0)
            sleep_ms(2); /* long enough for a waiter to ask who is left */
        must(request.held ? rigel_release(*request.held)
                          : rigel_event_signal(request.event, RIGEL_OK));
    }
}

/* ---- Correct steps --------------------------------------------------------------------------- */

static rigel_event submit_increment(size_t index, rigel_task task) {
    rigel_event done;
    task.size = sizeof task;
    task.codelet_size = sizeof add;
    task.codelet = &add;
    task.data[0] = (rigel_access)RIGEL_RW(program.handles[index]);
    task.arg = (rigel_value)NUMBER(1);
    task.done = &done;
    must(rigel_submit_at(&task, __FILE__, __LINE__));
    program.expected[index]++;
    return done;
}

static rigel_event increment(size_t index) {
    return submit_increment(index, (rigel_task){0});
}

static void increment_held(size_t index) {
    program.values[index]++;
    program.expected[index]++;
}

static void take(size_t index, uint64_t *random) {
    bool writes = random_below(random, 3);
    must(rigel_acquire(program.handles[index], writes ? RIGEL_READ_WRITE : RIGEL_READ, NULL));
    if (writes)
        increment_held(index);
}

static void hand_over(void *handle, rigel_status status, const rigel_buffer *buffer) {
    (void)buffer;
    must(status);
    increment_held((size_t)((rigel_handle *)handle - program.handles));
    tell_courier(&(struct request){.held = handle}, -1);
}

static void use_several(size_t index, uint64_t *random) {
    if (!program.nests) {
        rigel_handle other = program.handles[random_below(random, SHARED)];
        submit_increment(index, (rigel_task){.data[1] = RIGEL_R(other)});
        return;
    }
    for (size_t i = index; i < SHARED; i++)
        take(i, random);
    for (size_t i = index; i < SHARED; i++)
        must(rigel_release(program.handles[i]));
}

static void step(uint64_t *random, bool may_wait_for_all) {
    size_t index = random_below(random, SHARED);
    rigel_handle *handle = &program.handles[index];
    rigel_event event;
    switch (random_below(random, 8)) {
    case 0: increment(index); break;
    case 1: must(rigel_wait(increment(index))); break;
    case 2: use_several(index, random); break;
    case 3:
        take(index, random);
        for (size_t i = random_below(random, 6); i > 0; i--)
            increment(index);
        must(rigel_release(*handle));
        break;
    case 4:
        must(rigel_acquire(*handle, RIGEL_READ_WRITE, NULL));
        increment_held(index);
        must(rigel_detach(*handle));
        tell_courier(&(struct request){.held = handle}, 0);
        break;
    case 5:
        tell_courier(NULL, 1);
        must(rigel_acquire_async(*handle, RIGEL_READ_WRITE, hand_over, handle));
        break;
    case 6:
        must(rigel_event_create(&event, NULL));
        submit_increment(index, (rigel_task){.after = &event, .after_count = 1});
        tell_courier(&(struct request){.event = event}, 0);
        break;
    default:
        if (may_wait_for_all)
            must(rigel_wait_all());
    }
}

/* ---- Mistakes -------------------------------------------------------------------------------- */

static bool count_error(rigel_status status, const char *words) {
    if (status) {
        must_fail(status, RIGEL_EDEADLOCK, words);
        program.errors++;
    }
    return status != RIGEL_OK;
}

static void wait_behind(size_t index, uint64_t *random, const char *words) {
    rigel_handle handle = program.handles[index];
    for (size_t i = random_below(random, 3) * 5; i > 0; i--)
        increment(index);
    /* In a ring, these last two would make a second cycle, or end a handle that is in use. */
    switch (random_below(random, program.plant == RING ? 2 : 4)) {
    case 0:
        if (!count_error(rigel_acquire(handle, RIGEL_READ_WRITE, NULL), words))
            must(rigel_release(handle));
        break;
    case 1: count_error(rigel_wait(increment(index)), words); break;
    case 2: count_error(rigel_unregister(handle), words); break;
    default: increment(index); count_error(rigel_wait_all(), words);
    }
}

static bool holds_first(size_t self) {
    switch (program.plant) {
    case RING: return true;
    case HOLDER_EXITS: return self == 1;
    case OWN_HOLD:
    case LATE_SUBMIT:
    case DETACHED_HOLD: return self == 0;
    default: return false;
    }
}

/* The main thread's part, since in pthread_join it would count as one who may yet release. */
static void make_mistake(uint64_t *random) {
    rigel_handle first = program.handles[SHARED];
    rigel_task gated = {.after = &program.event, .after_count = 1};
    switch (program.plant) {
    case OWN_HOLD: wait_behind(SHARED, random, "release it first"); break;
    case LATE_SUBMIT: count_error(rigel_wait(program.event), "release it first"); break;
    case HOLDER_EXITS: wait_behind(SHARED, random, "exited"); break;
    case DETACHED_HOLD:
        must(rigel_detach(first));
        wait_behind(SHARED, random, "left to release");
        break;
    case OPEN_EVENT:
        submit_increment(SHARED, gated);
        wait_behind(SHARED, random, "left to signal");
        break;
    default:
        submit_increment(SHARED, gated);
        count_error(rigel_submit(&nothing, .data = {RIGEL_R(first)}, .signals = program.event),
                    "the same task signals");
    }
    must(program.plant >= OPEN_EVENT ? rigel_event_signal(program.event, RIGEL_OK)
                                     : rigel_release(first));
}

/* ---- Programs -------------------------------------------------------------------------------- */

struct actor {
    size_t index;
    uint64_t random;
    pthread_t thread;
};

static void *act(void *arg) {
    struct actor *actor = arg;
    size_t self = actor->index, own = SHARED + (program.plant == RING ? self : 0);
    uint64_t *random = &actor->random;
    for (size_t i = random_below(random, MOST_STEPS); i > 0; i--)
        step(random, true);
    if (holds_first(self))
        take(own, random);
    if (program.plant != NO_PLANT)
        pthread_barrier_wait(&program.barrier);
    for (size_t i = random_below(random, MOST_STEPS / 2); i > 0; i--)
        step(random, program.plant == NO_PLANT);
    tell_courier(NULL, -1);

    if (program.plant == RING) {
        wait_behind(SHARED + (self + 1) % program.threads, random, "that thread is in");
        must(rigel_release(program.handles[own]));
    } else if (self == 0 && program.plant != NO_PLANT) {
        make_mistake(random);
    } else if (self == 1 && program.plant == LATE_SUBMIT) {
        submit_increment(SHARED, (rigel_task){.signals = program.event});
    }
    return NULL;
}

static void run_program(uint64_t random) {
    struct actor actors[MOST_THREADS] = {0};
    program.plant = random_below(&random, 2) ? NO_PLANT : random_below(&random, NO_PLANT);
    size_t threads = program.threads = 2 + random_below(&random, MOST_THREADS - 1);
    program.nests = random_below(&random, 2);
    program.errors = 0;
    for (size_t i = 0; i < HANDLES; i++) {
        program.expected[i] = program.values[i] = 0;
        program.handles[i] = numbers(NULL, &program.values[i], 1);
    }
    if (program.plant == LATE_SUBMIT || program.plant == OPEN_EVENT ||
        program.plant == SIGNAL_CYCLE)
        must(rigel_event_create(&program.event, "planted"));
    pthread_barrier_init(&program.barrier, NULL, (unsigned)threads);
    courier.senders = (int)threads;

    for (size_t i = 0; i < threads; i++) {
        actors[i] = (struct actor){.index = i, .random = random_next(&random)};
        if (i > 0)
            actors[i].thread = spawn(act, &actors[i]);
    }
    pthread_t requests = spawn(run_requests, &random);
    act(&actors[0]);
    for (size_t i = 1; i < threads; i++)
        join(actors[i].thread);
    join(requests);

    assert_int_equal(program.errors, program.plant != NO_PLANT);
    for (size_t i = 0; i < HANDLES; i++) {
        must(rigel_unregister(program.handles[i]));
        assert_int_equal(program.values[i], program.expected[i]);
    }
    must(rigel_wait_all());
    pthread_barrier_destroy(&program.barrier);
}

static atomic_int current_seed;

/* A failed assertion aborts, and tests/run ends a hang with SIGTERM. */
static void print_seed(int number) {
    char line[] = "seed 00000\n";
    for (int seed = current_seed, place = 9; seed; seed /= 10)
        line[place--] = (char)('0' + seed % 10);
    _exit(write(STDOUT_FILENO, line, sizeof line - 1) < 0 ? EXIT_FAILURE : 128 + number);
}

static void run_programs(int part, const char *assignments) {
    signal(SIGABRT, print_seed);
    signal(SIGTERM, print_seed);
    for (int i = 0; i < PROGRAMS_PER_TEST / (SANITIZED ? 10 : 1); i++) {
        current_seed = part * PROGRAMS_PER_TEST + i;
        if (i % PROGRAMS_PER_INIT == 0)
            start(assignments);
        run_program((uint64_t)current_seed);
        if ((i + 1) % PROGRAMS_PER_INIT == 0)
            must(rigel_shutdown());
    }
}

TEST(seeded_programs_on_one_worker) {
    run_programs(0, "RIGEL_NCPU=1");
}

TEST(seeded_programs_on_three_workers) {
    run_programs(1, "RIGEL_NCPU=3");
}

TEST(seeded_programs_in_a_tiny_window) {
    run_programs(2, "RIGEL_NCPU=2 RIGEL_WINDOW=2");
}

TEST(seeded_programs_with_a_device) {
    run_programs(3, "RIGEL_NCPU=1 RIGEL_SIM=sm_90:1M RIGEL_WINDOW=8");
}

TEST(seeded_programs_on_devices_alone) {
    run_programs(4, "RIGEL_NCPU=0 RIGEL_SIM=sm_90:1M,sm_80:1M");
}
