/* The SPH solver on SPHERIC test 2.
 *
 *     sph cpu|gpu
 *
 * Each run is a process of its own, so that its memory can be measured and several can run at once.
 */
#include <rigel.h>

#include "bench.h"
#include "spheric2.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUNDS = 3
};

struct run {
    double dp, time;
    rigel_config config;
};

struct result {
    double rate; /* million fluid particle-steps a second */
    double fluid, walls;
    double host_bytes, device_bytes;
};

static double resident_bytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return 1024.0 * (double)usage.ru_maxrss;
}

/* Waits until `gate` is closed before it starts the clock. */
static struct result simulate(const struct run *run, int gate) {
    const sph_setup setup = spheric2(run->dp);
    sph_simulation *sim;
    must(rigel_init(&run->config));
    double idle_bytes = resident_bytes();
    must(sph_create(&setup, &sim));
    const sph_state *state = sph_state_of(sim);
    require(read(gate, &(char){0}, 1) == 0, "the gate is broken");

    double start = seconds_now();
    while (state->time < run->time)
        must(sph_advance(sim, run->time, UINT64_MAX));
    struct result result = {(double)state->particle_steps / (seconds_now() - start) / 1e6,
                            (double)state->fluid, (double)state->walls,
                            resident_bytes() - idle_bytes, 0};
    rigel_device_info device;
    if (rigel_device_count() > 0 && rigel_get_device(0, &device) == RIGEL_OK)
        result.device_bytes = (double)device.memory_used;
    must(sph_take_snapshot(sim, check_water, (void *)state));
    must(sph_destroy(sim));
    must(rigel_shutdown());
    return result;
}

/* With several copies at once, the rate is their sum. */
static struct result measure(struct run run, int copies) {
    int results[2], gate[2];
    require(pipe(results) == 0 && pipe(gate) == 0, "no pipe");
    fflush(stdout);
    for (int i = 0; i < copies; i++) {
        if (fork() != 0)
            continue;
        close(gate[1]);
        struct result result = simulate(&run, gate[0]);
        _exit(write(results[1], &result, sizeof result) != sizeof result);
    }
    if (copies > 1)
        sleep(1); /* for all to be set up */
    close(gate[1]);
    close(results[1]);
    struct result result = {0};
    double rate = 0;
    for (int i = 0; i < copies; i++) {
        require(read(results[0], &result, sizeof result) == sizeof result, "a run failed");
        rate += result.rate;
        wait(NULL);
    }
    close(gate[0]);
    close(results[0]);
    result.rate = rate;
    return result;
}

static void print_rates(const char *what, double rates[ROUNDS]) {
    double middle = median(rates, ROUNDS);
    printf("  %-44s %7.2f (%.2f-%.2f)", what, middle, rates[0], rates[ROUNDS - 1]);
}

static void print_memory(struct result result, bool on_device) {
    printf("    %.0f fluid and %.0f wall particles, at %.0f bytes each\n", result.fluid,
           result.walls,
           (on_device ? result.device_bytes : result.host_bytes) / (result.fluid + result.walls));
}

static void on_the_gpu(void) {
    /* The last has ten times the particles of the second. */
    const struct {
        double dp, time, peer;
    } sizes[] = {{0.025, 0.5, 45}, {0.01, 0.2, 224}, {0.006, 0.03, 304}, {0.0046, 0.007, 0}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        double alone[ROUNDS], with_cpus[ROUNDS];
        struct result result;
        for (int round = 0; round < ROUNDS; round++) {
            alone[round] = measure((struct run){sizes[i].dp,
                                                sizes[i].time,
                                                {.cpu_workers = RIGEL_NONE, .cuda_count = 1}},
                                   1)
                               .rate;
            result = measure((struct run){sizes[i].dp, sizes[i].time, {.cuda_count = 1}}, 1);
            with_cpus[round] = result.rate;
        }
        printf("dp = %g m, %g s\n", sizes[i].dp, sizes[i].time);
        print_rates("the GPU alone", alone);
        puts("");
        print_rates("with the CPUs", with_cpus);
        printf(", %.3f of that", with_cpus[ROUNDS / 2] / alone[ROUNDS / 2]);
        if (sizes[i].peer > 0)
            printf(", %.2f times DualSPHysics on an H200", with_cpus[ROUNDS / 2] / sizes[i].peer);
        puts("");
        print_memory(result, true);
    }
}

static void on_the_cpus(void) {
    const rigel_config all = {.cuda_count = RIGEL_NONE},
                       one = {.cpu_workers = 1, .cuda_count = RIGEL_NONE};
    must(rigel_init(&all));
    int workers = rigel_worker_count();
    must(rigel_shutdown());

    double together[ROUNDS], apart[ROUNDS], tenth[ROUNDS];
    struct result large, small;
    for (int round = 0; round < ROUNDS; round++) {
        together[round] = (large = measure((struct run){0.01, 0.003, all}, 1)).rate;
        apart[round] = measure((struct run){0.01, 0.0003, one}, workers).rate;
        tenth[round] = (small = measure((struct run){0.0215, 0.02, all}, 1)).rate;
    }
    printf("dp = 0.01 m, 0.003 s, on %d cores\n", workers);
    print_rates("one run with a worker on each", together);
    printf(", %.2f times DualSPHysics on 16 Xeon cores\n", together[ROUNDS / 2] / 0.91);
    print_memory(large, false);
    print_rates("a one-worker run on each, summed (0.0003 s)", apart);
    printf(", of which the one run is %.2f\n", together[ROUNDS / 2] / apart[ROUNDS / 2]);
    print_rates("a tenth of the particles (dp = 0.0215 m)", tenth);
    puts("");
    print_memory(small, false);
}

int main(int argc, char **argv) {
    require(argc == 2 && (strcmp(argv[1], "cpu") == 0 || strcmp(argv[1], "gpu") == 0),
            "usage: sph cpu|gpu");
    printf("SPHERIC 2, in million fluid particle-steps a second: median (range) of %d rounds\n",
           ROUNDS);
    if (strcmp(argv[1], "gpu") == 0)
        on_the_gpu();
    else
        on_the_cpus();
    return 0;
}
