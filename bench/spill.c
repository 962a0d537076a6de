/* Usage: spill N TILE
 *
 * Factors a matrix whose lower tiles take four times the host's limit: as a handle for each tile,
 * as the pieces of one array, and as the pieces of a file. Each run is a process of its own, so
 * that its peak memory is known. Its factor must have the same bits as that of a run with no limit,
 * whose residual is checked. The time in memory is that of the same layout. The disk's time is that
 * of plain writes and reads of as many bytes, past the system's cache. The files go in the current
 * folder. */
#include "cholesky/sample.h"
#include "cholesky/tiles.h"

#include "bench.h"

#include <cblas.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATH "rigel-bench-spill.bin"

enum {
    ROUNDS = 3,
    CHUNK = 4 << 20 /* of the plain reads and writes */
};

enum form {
    TILES_IN_MEMORY,
    ARRAY_IN_MEMORY,
    AS_TILES,
    AS_ARRAY,
    AS_FILE,
    FORMS
};

static size_t n, tile, across;
static rigel_handle *tiles;

/* What a run leaves for the parent process. */
static struct run {
    double seconds, peak;
    uint64_t read, written, digest;
} * run;

static size_t lower_bytes(void) {
    return across * (across + 1) / 2 * tile * tile * sizeof(double);
}

static rigel_handle at(size_t row, size_t column) {
    return tiles[row + column * across];
}

static int fill(const rigel_call *call) {
    const size_t *corner = call->arg;
    struct tile own = tile_of(call, 0);
    for (int j = 0; j < own.columns; j++)
        for (int i = 0; i < own.rows; i++)
            *element_at(own, i, j) =
                cholesky_sample_entry(corner[0] + (size_t)i, corner[1] + (size_t)j, n);
    return 0;
}

static rigel_handle make_matrix(enum form form) {
    static const rigel_codelet filling = {.name = "fill", .cpu = fill};
    rigel_handle whole = {0};
    if (form == AS_ARRAY || form == ARRAY_IN_MEMORY)
        must(rigel_register_matrix(&whole, "A", NULL, n, n, 0, sizeof(double)));
    if (form == AS_FILE)
        must(
            rigel_register_file(&whole, "A", PATH, 0, RIGEL_WRITE,
                                &(rigel_buffer){.nx = n, .ny = n, .element_size = sizeof(double)}));
    if (whole.generation)
        must(rigel_partition(whole, tiles, &(rigel_grid){.parts = {across, across}}));
    for (size_t j = 0; j < across; j++) {
        for (size_t i = j; i < across; i++) {
            size_t corner[] = {i * tile, j * tile};
            if (!whole.generation)
                must(rigel_register_matrix(&tiles[i + j * across], "tile", NULL, tile, tile, 0,
                                           sizeof(double)));
            must(rigel_submit(&filling, .data = {RIGEL_W(at(i, j))}, .arg = RIGEL_VALUE(corner)));
        }
    }
    must(rigel_wait_all());
    return whole;
}

/* The textbook's loops, with no thought for memory. */
static void factor(void) {
    for (size_t k = 0; k < across; k++) {
        must(rigel_submit(&cholesky_potrf, .data = {RIGEL_RW(at(k, k))},
                          .priority = priority_by_column(k, k)));
        for (size_t i = k + 1; i < across; i++)
            must(rigel_submit(&cholesky_trsm, .data = {RIGEL_R(at(k, k)), RIGEL_RW(at(i, k))},
                              .priority = priority_by_column(i, k)));
        for (size_t j = k + 1; j < across; j++) {
            must(rigel_submit(&cholesky_syrk, .data = {RIGEL_R(at(j, k)), RIGEL_RW(at(j, j))},
                              .priority = priority_by_column(j, j)));
            for (size_t i = j + 1; i < across; i++)
                must(
                    rigel_submit(&cholesky_gemm,
                                 .data = {RIGEL_R(at(i, k)), RIGEL_R(at(j, k)), RIGEL_RW(at(i, j))},
                                 .priority = priority_by_column(i, j)));
        }
    }
    must(rigel_wait_all());
}

/* Also copies the factor, unless `copy` is NULL. */
static uint64_t digest(double *copy) {
    uint64_t sum = 0;
    for (size_t j = 0; j < across; j++) {
        for (size_t i = j; i < across; i++) {
            rigel_buffer own;
            must(rigel_acquire(at(i, j), RIGEL_READ, &own));
            for (size_t y = 0; y < tile; y++) {
                const uint64_t *column = (const uint64_t *)own.ptr + y * own.ldy;
                for (size_t x = 0; x < tile; x++)
                    sum = (sum ^ column[x]) * 0x9e3779b97f4a7c15U + (sum >> 32);
                if (copy)
                    memcpy(copy + (j * tile + y) * n + i * tile, column, tile * sizeof *copy);
            }
            must(rigel_release(at(i, j)));
        }
    }
    return sum;
}

static void run_here(enum form form) {
    rigel_host_info before, after;
    bool spills = form >= AS_TILES, is_checked = form == TILES_IN_MEMORY;
    openblas_set_num_threads(1);
    must(rigel_init(&(rigel_config){.cuda_count = RIGEL_NONE,
                                    .host_memory = spills ? lower_bytes() / 4 : 0,
                                    .spill_dir = spills ? "." : NULL}));
    rigel_handle whole = make_matrix(form);
    must(rigel_get_host(&before));
    double start = seconds_now();
    factor();
    run->seconds = seconds_now() - start;
    must(rigel_get_host(&after));
    run->read = after.bytes_read - before.bytes_read;
    run->written = after.bytes_written - before.bytes_written;
    double *copy = is_checked ? malloc(n * n * sizeof *copy) : NULL;
    run->digest = digest(copy);
    require(!is_checked || (copy && cholesky_sample_residual(copy, n, n) < CHOLESKY_GOOD_RESIDUAL),
            "the factor is wrong");
    free(copy);
    if (whole.generation)
        must(rigel_unregister(whole));
    must(rigel_shutdown());
    run->peak = peak_bytes();
}

static struct run run_apart(enum form form) {
    int status;
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        run_here(form);
        exit(0);
    }
    require(child > 0 && waitpid(child, &status, 0) == child && status == 0, "a run has failed");
    unlink(PATH);
    return *run;
}

/* It goes round a file of the matrix's size, once the first pass has made that. */
static double time_of_disk(struct run traffic) {
    int file = open(PATH, O_RDWR | O_CREAT | O_EXCL | O_DIRECT | O_CLOEXEC, 0600);
    uint64_t *chunk = aligned_alloc(CHUNK, CHUNK), chunks = lower_bytes() / CHUNK + 1;
    require(file >= 0 && chunk && unlink(PATH) == 0, "cannot create " PATH " for direct writes");
    for (size_t i = 0; i < CHUNK / sizeof *chunk; i++)
        chunk[i] = i * 0x9e3779b97f4a7c15U;
    double start = 0;
    for (uint64_t i = 0; i < chunks + traffic.written / CHUNK; i++) {
        require(pwrite(file, chunk, CHUNK, (off_t)(i % chunks * CHUNK)) == CHUNK,
                "cannot write " PATH);
        start = i < chunks ? seconds_now() : start;
    }
    for (uint64_t i = 0; i < traffic.read / CHUNK; i++)
        require(pread(file, chunk, CHUNK, (off_t)(i % chunks * CHUNK)) == CHUNK,
                "cannot read " PATH);
    double seconds = seconds_now() - start;
    free(chunk);
    close(file);
    return seconds;
}

static void compare(void) {
    static const char *const names[] = {[AS_TILES] = "tiles", "array", "file"};
    double seconds[FORMS][ROUNDS], disk[FORMS][ROUNDS];
    struct run last[FORMS] = {{0}};
    for (int round = 0; round < ROUNDS; round++) {
        for (enum form form = TILES_IN_MEMORY; form < FORMS; form++) {
            double peak = last[form].peak;
            last[form] = run_apart(form);
            require(last[form].digest == last[TILES_IN_MEMORY].digest, "the factors differ");
            last[form].peak = peak > last[form].peak ? peak : last[form].peak;
            seconds[form][round] = last[form].seconds;
            disk[form][round] = form >= AS_TILES ? time_of_disk(last[form]) : 0;
        }
    }
    double limit = (double)lower_bytes() / 4;
    printf("Cholesky, n = %zu, tiles of %zu, %.0f MiB within %.0f MiB: the median (range) of %d "
           "interleaved runs\n"
           "form     in memory, s      spilled, s  read, GiB  written, GiB  disk, s  peak/limit  "
           "ratio\n",
           n, tile, 4 * limit / 0x1p20, limit / 0x1p20, ROUNDS);
    for (enum form form = AS_TILES; form < FORMS; form++) {
        double time = median(seconds[form], ROUNDS), of_disk = median(disk[form], ROUNDS);
        double *baseline = seconds[form == AS_TILES ? TILES_IN_MEMORY : ARRAY_IN_MEMORY];
        double in_memory = median(baseline, ROUNDS);
        printf("  %-5s %5.1f (%.1f-%.1f) %5.1f (%.1f-%.1f) %6.1f %12.1f %9.1f %10.3f %7.2f\n",
               names[form], in_memory, baseline[0], baseline[ROUNDS - 1], time, seconds[form][0],
               seconds[form][ROUNDS - 1], (double)last[form].read / 0x1p30,
               (double)last[form].written / 0x1p30, of_disk, last[form].peak / limit,
               time / (of_disk > in_memory ? of_disk : in_memory));
    }
}

int main(int argc, char **argv) {
    n = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
    tile = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    require(n > 0 && n < 1 << 20 && tile > 0 && n % tile == 0,
            "usage: spill N TILE, where TILE divides N");
    across = n / tile;
    tiles = calloc(across * across, sizeof *tiles);
    run = mmap(NULL, sizeof *run, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(tiles && run != MAP_FAILED, "out of memory");
    compare();
    free(tiles);
    return 0;
}
