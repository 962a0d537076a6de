#include "tasks/bound.h"

#include "../../common/hash.h"
#include "tasks/estimates.h"

#include <math.h>

enum {
    BUCKETS = 4096
};

/* The tasks of one codelet whose sizes have the same power of two, as Rigel times them. */
struct kind {
    const struct codelet_record *codelet;
    size_t bytes;
    unsigned long count;
    struct kind *next;
};

/* A kind's work in milliseconds, if all of it ran on the CPUs or on the devices; INFINITY where it
 * has not been timed. */
struct load {
    double work[2];
    unsigned long count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kind *kinds[BUCKETS];
static size_t kind_count;

static int size_class(size_t bytes) {
    return bytes ? 64 - __builtin_clzll(bytes) : 0;
}

void bound_count(const struct codelet_record *codelet, const struct descriptor *descriptor,
                 size_t operand_count) {
    size_t bytes = 0;
    for (size_t i = 0; i < operand_count; i++)
        if (descriptor->operands[i].handle)
            bytes += starpu_data_get_size(descriptor->operands[i].handle);
    pthread_mutex_lock(&lock);
    struct kind **place = &kinds[bucket_index((uintptr_t)codelet, BUCKETS)];
    while (*place &&
           !((*place)->codelet == codelet && size_class((*place)->bytes) == size_class(bytes)))
        place = &(*place)->next;
    kind_count += !*place;
    if (!*place)
        *place = HEAP_COPY((struct kind){codelet, bytes, 0, NULL});
    (*place)->count++;
    pthread_mutex_unlock(&lock);
}

void bound_close(void) {
    layer.is_bounding = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; kind_count && i < BUCKETS; i++) {
        for (struct kind *kind; (kind = kinds[i]); kind_count--) {
            kinds[i] = kind->next;
            free(kind);
        }
    }
    pthread_mutex_unlock(&lock);
}

void starpu_bound_start(int dependencies, int priorities) {
    (void)dependencies, (void)priorities;
    bound_close();
    layer.is_bounding = true;
}

void starpu_bound_stop(void) {
    layer.is_bounding = false;
}

/* ---- Solving --------------------------------------------------------------------------------- */

/* Each device counts as the fastest of them, so the result stays a lower bound. */
static struct load load_of(const struct kind *kind) {
    struct load load = {{INFINITY, INFINITY}, kind->count};
    for (int device = RIGEL_HOST; device < layer.devices; device++) {
        double work = 1e-3 * (double)kind->count * usual_length(kind->codelet, device, kind->bytes);
        if (work < load.work[device >= 0])
            load.work[device >= 0] = work;
    }
    return load;
}

/* The caller frees the list. */
static struct load *list_loads(size_t *count) {
    pthread_mutex_lock(&lock);
    struct load *loads = allocate(kind_count + 1, sizeof *loads);
    *count = 0;
    for (size_t i = 0; i < BUCKETS; i++)
        for (const struct kind *kind = kinds[i]; kind; kind = kind->next)
            loads[(*count)++] = load_of(kind);
    pthread_mutex_unlock(&lock);
    return loads;
}

static int workers_of(bool on_devices) {
    return on_devices ? layer.workers - layer.cpus : layer.cpus;
}

/* What gains most from a device comes first. */
static int compare_gains(const void *first, const void *second) {
    const double *a = ((const struct load *)first)->work, *b = ((const struct load *)second)->work;
    return (a[0] / a[1] < b[0] / b[1]) - (a[0] / a[1] > b[0] / b[1]);
}

/* With two kinds of worker, the best sharing moves work to the devices in that order, until both
 * kinds end together. */
static double solve(struct load *loads, size_t count) {
    double end[2] = {0, 0};
    qsort(loads, count, sizeof *loads, compare_gains);
    for (size_t i = 0; i < count; i++) {
        bool on_devices = isinf(loads[i].work[0]);
        end[on_devices] += loads[i].work[on_devices] / workers_of(on_devices);
    }
    for (size_t i = 0; i < count && end[0] > end[1]; i++) {
        if (isinf(loads[i].work[0]) || isinf(loads[i].work[1]))
            continue;
        double saved = loads[i].work[0] / workers_of(false),
               added = loads[i].work[1] / workers_of(true);
        double share = STARPU_MIN(1, (end[0] - end[1]) / (saved + added));
        end[0] -= share * saved;
        end[1] += share * added;
    }
    return STARPU_MAX(end[0], end[1]);
}

void starpu_bound_compute(double *bound, double *integer_bound, int is_integer) {
    size_t count;
    struct load *loads = list_loads(&count);
    double longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = STARPU_MAX(longest, STARPU_MIN(loads[i].work[0], loads[i].work[1]) /
                                          (double)loads[i].count);
    double least = isinf(longest) ? 0 : solve(loads, count);
    if (bound)
        *bound = least;
    if (is_integer && integer_bound)
        *integer_bound = isinf(longest) ? 0 : STARPU_MAX(least, longest);
    free(loads);
}

/* ---- Printing. The variable xK_W is the share of kind K on the CPUs (0) or the devices (1) ----
 */

void starpu_bound_print(FILE *output, int is_integer) {
    double bound, integer_bound;
    starpu_bound_compute(&bound, &integer_bound, 1);
    fprintf(output, "These tasks need at least %g ms\n", is_integer ? integer_bound : bound);
}

void starpu_bound_print_lp(FILE *output) {
    size_t count;
    struct load *loads = list_loads(&count);
    fputs("min: time;\n", output);
    for (int where = 0; where < 2; where++) {
        fprintf(output, "workers%d: -%d time", where, workers_of(where));
        for (size_t i = 0; i < count; i++)
            if (!isinf(loads[i].work[where]))
                fprintf(output, " + %g x%zu_%d", loads[i].work[where], i, where);
        fputs(" <= 0;\n", output);
    }
    for (size_t i = 0; i < count; i++)
        fprintf(output, "kind%zu: %d x%zu_0 + %d x%zu_1 = 1;\n", i, !isinf(loads[i].work[0]), i,
                !isinf(loads[i].work[1]), i);
    free(loads);
}

void starpu_bound_print_mps(FILE *output) {
    size_t count;
    struct load *loads = list_loads(&count);
    fputs("NAME bound\nROWS\n N cost\n L workers0\n L workers1\n", output);
    for (size_t i = 0; i < count; i++)
        fprintf(output, " E kind%zu\n", i);
    fprintf(output, "COLUMNS\n time cost 1\n time workers0 -%d workers1 -%d\n", workers_of(false),
            workers_of(true));
    for (size_t i = 0; i < count; i++)
        for (int where = 0; where < 2; where++)
            if (!isinf(loads[i].work[where]))
                fprintf(output, " x%zu_%d workers%d %g kind%zu 1\n", i, where, where,
                        loads[i].work[where], i);
    fputs("RHS\n", output);
    for (size_t i = 0; i < count; i++)
        fprintf(output, " all kind%zu 1\n", i);
    fputs("ENDATA\n", output);
    free(loads);
}
