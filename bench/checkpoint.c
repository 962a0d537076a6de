/* Usage: checkpoint HANDLES...
 *
 * Saves 1 GiB, as so many handles, and compares that with a plain write and fsync of the same
 * bytes. Meanwhile a chain of tasks runs on other data, and a writer waits behind each handle.
 * The files go in the current folder. BENCH_MIB sets another size. */
#include <rigel/store.h>

#include "bench.h"

#include <fcntl.h>
#include <unistd.h>

#define PATH "rigel-bench-checkpoint.h5"
#define ROUNDS 5
#define TICK 1e-3 /* seconds that a task of the chain sleeps, to leave the cores to both sides */

static size_t bytes;
static uint64_t *data;

static double write_plainly(void) {
    double start = seconds_now();
    int file = open(PATH, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    require(file >= 0, "cannot create " PATH);
    for (size_t done = 0; done < bytes;) {
        ssize_t put = write(file, (char *)data + done, bytes - done);
        require(put > 0, "cannot write " PATH);
        done += (size_t)put;
    }
    require(fsync(file) == 0 && close(file) == 0, "cannot sync " PATH);
    return seconds_now() - start;
}

/* So that freeing the last file's blocks is not part of the next time. */
static void remove_file(void) {
    int folder = open(".", O_RDONLY | O_CLOEXEC);
    require(folder >= 0 && unlink(PATH) == 0 && fsync(folder) == 0, "cannot remove " PATH);
    close(folder);
}

static int tick(const rigel_call *call) {
    (void)call;
    return usleep((useconds_t)(1e6 * TICK));
}

static int overwrite(const rigel_call *call) {
    **(double *const *)call->arg = seconds_now();
    ++*(uint64_t *)call->data[0].ptr;
    return 0;
}

struct figures {
    double plain[ROUNDS], save[ROUNDS], call[ROUNDS], held[ROUNDS], longest_gap[ROUNDS];
};

static void save(const rigel_item *items, size_t count, struct figures *figures, int round) {
    static const rigel_codelet ticking = {.name = "tick", .cpu = tick},
                               overwriting = {.name = "overwrite", .cpu = overwrite};
    double *starts = calloc(count, sizeof *starts), start = seconds_now();
    require(starts != NULL, "out of memory");
    rigel_event saved, ticked;
    must(rigel_save(PATH, .items = items, .count = count, .done = &saved));
    figures->call[round] = seconds_now() - start;
    for (size_t i = 0; i < count; i++) {
        double *place = &starts[i];
        must(rigel_submit(&overwriting, .data = {RIGEL_RW(items[i].handle)},
                          .arg = RIGEL_VALUE(place)));
    }
    double gap = 0;
    while (rigel_try_wait(saved) == RIGEL_EBUSY) {
        double before = seconds_now();
        must(rigel_submit(&ticking, .done = &ticked));
        must(rigel_wait(ticked));
        gap = seconds_now() - before > gap ? seconds_now() - before : gap;
    }
    must(rigel_wait_all());
    figures->save[round] = seconds_now() - start;
    figures->longest_gap[round] = gap;
    qsort(starts, count, sizeof *starts, compare_doubles);
    figures->held[round] = starts[count - 1] - start;
    free(starts);
}

/* The file must have each handle's first value from before its writer. */
static void check_file(const rigel_item *items, size_t count) {
    rigel_checkpoint *checkpoint;
    size_t last = (count - 1) * (bytes / count / sizeof *data);
    uint64_t first_value = data[0], last_value = data[last];
    must(rigel_checkpoint_open(&checkpoint, PATH));
    must(rigel_restore(checkpoint, items, count));
    rigel_checkpoint_close(checkpoint);
    require(data[0] == first_value - 1 && data[last] == last_value - 1, "the file is wrong");
}

static void measure(size_t count) {
    rigel_item *items = calloc(count, sizeof *items);
    require(items && bytes % (count * sizeof *data) == 0, "the handles must divide the data");
    size_t length = bytes / count / sizeof *data;
    for (size_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "part %zu", i);
        must(rigel_register_vector(&items[i].handle, name, data + i * length, length, 8));
    }
    struct figures figures;
    for (int round = 0; round < ROUNDS; round++) {
        figures.plain[round] = write_plainly();
        remove_file();
        save(items, count, &figures, round);
        if (round == ROUNDS - 1)
            check_file(items, count);
        remove_file();
    }
    double plain = median(figures.plain, ROUNDS), saved = median(figures.save, ROUNDS);
    printf("%7zu %6.2f (%.2f-%.2f) %6.2f (%.2f-%.2f) %8.1f %8.0f %8.1f %6.2f\n", count, plain,
           figures.plain[0], figures.plain[ROUNDS - 1], saved, figures.save[0],
           figures.save[ROUNDS - 1], 1e3 * median(figures.call, ROUNDS),
           1e3 * median(figures.held, ROUNDS), 1e3 * median(figures.longest_gap, ROUNDS),
           saved / plain);
    for (size_t i = 0; i < count; i++)
        must(rigel_unregister(items[i].handle));
    free(items);
}

int main(int argc, char **argv) {
    bytes = count_from_environment("BENCH_MIB", 1024) << 20;
    require((data = malloc(bytes)) != NULL, "out of memory");
    for (size_t i = 0; i < bytes / sizeof *data; i++)
        data[i] = i * 0x9e3779b97f4a7c15U; /* so that no file system can compress it */
    must(rigel_init(NULL));
    printf(
        "A checkpoint of %zu MiB: the median (range) of %d interleaved runs. \"held\" is the "
        "last writer's\nwait, and \"tick\" the longest round trip of an unrelated task of 1 ms.\n"
        "handles    write+fsync, s      checkpoint, s call, ms held, ms tick, ms  ratio\n",
        bytes >> 20, ROUNDS);
    for (int i = 1; i < argc; i++) {
        long count = strtol(argv[i], NULL, 10);
        require(count > 0, "a number of handles must be positive");
        measure((size_t)count);
    }
    must(rigel_shutdown());
    free(data);
    return 0;
}
