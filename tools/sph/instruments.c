#include "instruments.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *file, *noun, *letter, *unit;
} kinds[] = {[GAUGES] = {GAUGES_FILE, "Gauge", "H", "m"},
             [PROBES] = {PROBES_FILE, "Probe", "P", "Pa"},
             [RAW_PROBES] = {RAW_PROBES_FILE, "Probe", "P", "Pa"}};

void instruments_init(struct instruments *instruments, enum instrument_kind kind,
                      const sph_setup *setup) {
    *instruments = (struct instruments){
        .kind = kind,
        .dimensions = setup->dimensions,
        .places = kind == GAUGES ? setup->gauges : setup->probes,
        .count = kind == GAUGES ? setup->gauge_count : setup->probe_count,
    };
}

static void print_place(FILE *file, const struct instruments *instruments, size_t index,
                        const char *before, const char *between) {
    sph_point place = instruments->places[index];
    fprintf(file, "%sx%s%.10g", before, between, place.x);
    if (instruments->dimensions == 3)
        fprintf(file, "%sy%s%.10g", before, between, place.y);
    if (instruments->kind != GAUGES)
        fprintf(file, "%sz%s%.10g", before, between, place.z);
}

bool instruments_open_table(struct instruments *instruments, const struct folder *folder) {
    const char *name = kinds[instruments->kind].file;
    if (instruments->count == 0)
        return true;
    FILE *file = folder_begin(folder, name);
    if (!file)
        return false;
    fputs("time_s", file);
    for (size_t i = 0; i < instruments->count; i++) {
        fprintf(file, ",%s%zu", kinds[instruments->kind].letter, i + 1);
        print_place(file, instruments, i, "_", "");
        fprintf(file, "_%s", kinds[instruments->kind].unit);
    }
    fputc('\n', file);
    instruments->table_size = ftello(file);
    return folder_commit(folder, name, file) && instruments_continue_table(instruments, folder);
}

bool instruments_check_table(const struct instruments *instruments, const char *path) {
    char name[PATH_MAX];
    struct stat facts;
    snprintf(name, sizeof name, "%s/%s", path, kinds[instruments->kind].file);
    return instruments->count == 0 ||
           (stat(name, &facts) == 0 && facts.st_size >= instruments->table_size) ||
           FAIL("cannot resume: %s is missing, or has lost rows since the checkpoint", name);
}

bool instruments_continue_table(struct instruments *instruments, const struct folder *folder) {
    const char *name = kinds[instruments->kind].file;
    if (instruments->count == 0)
        return true;
    instruments->table = openat(folder->descriptor, name, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (instruments->table < 0)
        return folder_cannot_write(folder, name);
    instruments->folder = folder;
    return ftruncate(instruments->table, instruments->table_size) == 0 ||
           folder_cannot_write(folder, name);
}

/* A row goes out at once and whole, so that the table can be plotted while the run goes on. */
static bool append_row(struct instruments *instruments) {
    const char *name = kinds[instruments->kind].file;
    char row[(SPH_MOST_INSTRUMENTS + 1) * 24], *end = row;
    end += sprintf(end, "%.10g", instruments->time);
    for (size_t i = 0; i < instruments->count; i++)
        end += sprintf(end, ",%.7g", instruments->latest[i]);
    *end++ = '\n';
    for (const char *rest = row; rest < end;) {
        ssize_t written = write(instruments->table, rest, (size_t)(end - rest));
        if (written < 0) {
            folder_cannot_write(instruments->folder, name);
            if (ftruncate(instruments->table, instruments->table_size) != 0)
                folder_cannot_write(instruments->folder, name);
            return false;
        }
        rest += written;
    }
    instruments->table_size += end - row;
    return true;
}

bool instruments_record(struct instruments *instruments, double time, const double *values) {
    instruments->time = time;
    for (size_t i = 0; i < instruments->count; i++) {
        instruments->latest[i] = values[i];
        if (i < instruments->remembered && !curve_add(&instruments->history[i], time, values[i]))
            return false;
    }
    return !instruments->folder || append_row(instruments);
}

bool instruments_close_table(struct instruments *instruments) {
    const struct folder *folder = instruments->folder;
    instruments->folder = NULL;
    return !folder || close(instruments->table) == 0 ||
           folder_cannot_write(folder, kinds[instruments->kind].file);
}

void instruments_print_latest(const struct instruments *instruments) {
    for (size_t i = 0; i < instruments->count; i++) {
        printf("%s %s%zu at", kinds[instruments->kind].noun, kinds[instruments->kind].letter,
               i + 1);
        print_place(stdout, instruments, i, " ", "=");
        printf(": %.5g %s at t = %.4g s\n", instruments->latest[i], kinds[instruments->kind].unit,
               instruments->time);
    }
}

void instruments_free(struct instruments *instruments) {
    if (instruments->folder)
        close(instruments->table);
    for (size_t i = 0; i < instruments->remembered; i++)
        curve_free(&instruments->history[i]);
}
