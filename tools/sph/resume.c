#include "resume.h"

#include "settings.h"
#include "sph/checkpoint.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TABLES = 3,
    MOST_CURVES = 2 * SPH_MOST_INSTRUMENTS + 2,
    FIXED_ITEMS = 4 + TABLES
};

/* The tool's part of a checkpoint, in the form in which it is stored. */
struct record {
    struct counts {
        int64_t next_frame, next_sample, frames_written, table_sizes[TABLES];
    } counts;
    struct {
        double seconds, last_reading;
    } times;
    struct sampling {
        double is_scored, interval, until;
    } sampling;

    struct curve *curves[MOST_CURVES]; /* that the scores will need */
    char curve_names[MOST_CURVES][32];
    size_t curve_count;
};

struct path {
    char text[PATH_MAX];
};

static struct path path_of(const struct run *run, const char *name) {
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", run->options->out, name);
    return path;
}

static struct instruments *table_at(struct run *run, int index) {
    return index == GAUGES ? &run->gauges : index == PROBES ? &run->probes : &run->raw_probes;
}

static struct sampling sampling_of(const struct run *run) {
    return (struct sampling){run->scoring != NULL, run->comparison.sample_interval,
                             run->comparison.sample_until};
}

static rigel_item values(const char *name, void *ptr, size_t bytes, rigel_type type) {
    static char nothing; /* an empty array may be NULL, which an item's may not */
    return (rigel_item){.name = name, .ptr = ptr ? ptr : &nothing, .bytes = bytes, .type = type};
}

static void list_fixed_items(struct run *run, struct record *record, rigel_item *items) {
    static const char *const names[] = {"last levels", "last pressures", "last raw pressures"};
    items[0] = values("output", &record->counts, sizeof record->counts, RIGEL_INT64);
    items[1] = values("times", &record->times, sizeof record->times, RIGEL_DOUBLE);
    items[2] = values("sampling", &record->sampling, sizeof record->sampling, RIGEL_DOUBLE);
    items[3] = values("frame times", run->frame_times, run->options->frames * sizeof(double),
                      RIGEL_DOUBLE);
    for (int i = 0; i < TABLES; i++)
        items[4 + i] = values(names[i], table_at(run, i)->latest,
                              table_at(run, i)->count * sizeof(double), RIGEL_DOUBLE);
}

static void add_curves(struct record *record, const char *kind, struct curve *curves,
                       size_t count) {
    for (size_t i = 0; i < count; i++, record->curve_count++) {
        record->curves[record->curve_count] = &curves[i];
        snprintf(record->curve_names[record->curve_count], sizeof *record->curve_names, "%s %u",
                 kind, (unsigned)i + 1);
    }
}

static void list_curves(struct run *run, struct record *record) {
    add_curves(record, "gauge", run->gauges.history, run->gauges.remembered);
    add_curves(record, "probe", run->probes.history, run->probes.remembered);
    add_curves(record, "sampled", run->comparison.sampled,
               run->scoring ? COUNT(run->comparison.sampled) : 0);
}

/* ---- Saving ---------------------------------------------------------------------------------- */

/* A resumed run does not write these again, so they must be on disk before the checkpoint is. */
static bool sync_output(struct run *run) {
    const struct folder *folder = &run->folder;
    for (; run->frames_synced < run->frames_written; run->frames_synced++) {
        char fluid[32], picture[32];
        snprintf(fluid, sizeof fluid, FLUID_FILE, run->frames_synced);
        snprintf(picture, sizeof picture, FRAME_FILE, run->frames_synced);
        if (!folder_sync(folder, fluid) || !folder_sync(folder, picture))
            return false;
    }
    return folder_sync(folder, WALLS_FILE) && folder_sync(folder, GAUGES_FILE) &&
           folder_sync(folder, PROBES_FILE) && folder_sync(folder, RAW_PROBES_FILE) &&
           folder_sync(folder, ".");
}

static size_t list_items(struct run *run, struct record *record, char *settings,
                         rigel_item *items) {
    record->counts = (struct counts){run->next_frame, run->next_sample, run->frames_written, {0}};
    for (int i = 0; i < TABLES; i++)
        record->counts.table_sizes[i] = table_at(run, i)->table_size;
    record->times.seconds = run->seconds;
    record->times.last_reading = run->gauges.time;
    record->sampling = sampling_of(run);
    list_fixed_items(run, record, items);
    list_curves(run, record);
    size_t count = FIXED_ITEMS;
    for (size_t i = 0; i < record->curve_count; i++)
        items[count++] = values(record->curve_names[i], record->curves[i]->samples,
                                record->curves[i]->count * sizeof(struct sample), RIGEL_DOUBLE);
    items[count++] = values("settings", settings, strlen(settings), RIGEL_BYTE);
    return count;
}

bool resume_save(struct run *run) {
    if (sph_wait_for_readers(run->simulation) != RIGEL_OK)
        return false;
    struct record record = {0};
    rigel_item items[FIXED_ITEMS + MOST_CURVES + 1];
    char *settings = settings_as_text(run->options, sph_state_of(run->simulation));
    size_t count = settings ? list_items(run, &record, settings, items) : 0;
    bool is_ready = settings ? !sph_is_leader() || sync_output(run) : FAIL("out of memory");
    bool ok = sph_agree(is_ready ? RIGEL_OK : RIGEL_ESYSTEM) == RIGEL_OK &&
              sph_save(run->simulation, path_of(run, CHECKPOINT_FILE).text, items, count,
                       &run->saved) == RIGEL_OK;
    free(settings);
    return ok;
}

/* ---- Loading --------------------------------------------------------------------------------- */

/* Reads an item of any length into new memory, with a zero byte after it. NULL after a failure. */
static void *read_array(const rigel_checkpoint *checkpoint, const char *name, rigel_type type,
                        size_t *bytes) {
    rigel_item_info info;
    if (rigel_checkpoint_find(checkpoint, name, &info) != RIGEL_OK)
        return NULL;
    *bytes = info.shape.nx * info.shape.element_size;
    void *array = calloc(*bytes + 1, 1);
    rigel_item item = values(name, array, *bytes, type);
    if (array ? rigel_restore(checkpoint, &item, 1) == RIGEL_OK : FAIL("out of memory"))
        return array;
    free(array);
    return NULL;
}

static bool has_same_settings(const struct run *run, const char *earlier, const char *file) {
    char *now = settings_as_text(run->options, sph_state_of(run->simulation));
    bool ok = now ? settings_match(earlier, now, path_of(run, file).text) : FAIL("out of memory");
    free(now);
    return ok;
}

static bool has_same_sampling(const struct run *run, struct sampling saved) {
    struct sampling now = sampling_of(run);
    return (saved.is_scored == now.is_scored && saved.interval == now.interval &&
            saved.until == now.until) ||
           FAIL("cannot resume: %s is from a run %s --compare", path_of(run, CHECKPOINT_FILE).text,
                saved.is_scored == now.is_scored ? "with other measurements for"
                : run->scoring                   ? "without"
                                                 : "with");
}

static bool read_curves(struct run *run, const rigel_checkpoint *checkpoint,
                        struct record *record) {
    list_curves(run, record);
    for (size_t i = 0; i < record->curve_count; i++) {
        struct curve *curve = record->curves[i];
        size_t bytes;
        if (!(curve->samples =
                  read_array(checkpoint, record->curve_names[i], RIGEL_DOUBLE, &bytes)))
            return false;
        curve->count = curve->room = bytes / sizeof *curve->samples;
    }
    return true;
}

static bool read_checkpoint(struct run *run, const rigel_checkpoint *checkpoint) {
    size_t length;
    char *settings = read_array(checkpoint, "settings", RIGEL_BYTE, &length);
    bool ok = settings && has_same_settings(run, settings, CHECKPOINT_FILE);
    free(settings);
    struct record record = {0};
    rigel_item items[FIXED_ITEMS];
    list_fixed_items(run, &record, items);
    if (!ok || rigel_restore(checkpoint, items, FIXED_ITEMS) != RIGEL_OK ||
        !has_same_sampling(run, record.sampling) || !read_curves(run, checkpoint, &record))
        return false;
    run->next_frame = (unsigned)record.counts.next_frame;
    run->next_sample = (unsigned)record.counts.next_sample;
    run->frames_synced = run->frames_written = (unsigned)record.counts.frames_written;
    run->seconds = record.times.seconds;
    for (int i = 0; ok && i < TABLES; i++) {
        table_at(run, i)->table_size = record.counts.table_sizes[i];
        table_at(run, i)->time = record.times.last_reading;
        ok = instruments_check_table(table_at(run, i), run->options->out);
    }
    return ok;
}

/* A run that was killed before its first checkpoint is repeated over its own files. */
static bool look_for_unfinished_run(struct run *run) {
    FILE *file = fopen(path_of(run, SETTINGS_FILE).text, "re");
    if (!file)
        return true;
    char *text = NULL;
    size_t room = 0;
    bool ok = true;
    if (getdelim(&text, &room, '\0', file) > 0 && strstr(text, FILE_MARK))
        ok = run->keeps_files =
            strstr(text, NOT_FINISHED)
                ? has_same_settings(run, text, SETTINGS_FILE)
                : FAIL("cannot resume: the run in %s has ended, and left no " CHECKPOINT_FILE,
                       run->options->out);
    free(text);
    fclose(file);
    return ok;
}

static bool read_folder(struct run *run, rigel_checkpoint **checkpoint) {
    struct path path = path_of(run, CHECKPOINT_FILE);
    if (access(path.text, F_OK) != 0 && errno == ENOENT)
        return look_for_unfinished_run(run);
    run->is_resumed = run->keeps_files = true;
    return rigel_checkpoint_open(checkpoint, path.text) == RIGEL_OK &&
           read_checkpoint(run, *checkpoint);
}

static bool share_position(struct run *run) {
    return sph_broadcast(&run->is_resumed, sizeof run->is_resumed, SPH_LEADER) == RIGEL_OK &&
           sph_broadcast(&run->next_frame, sizeof run->next_frame, SPH_LEADER) == RIGEL_OK &&
           sph_broadcast(&run->next_sample, sizeof run->next_sample, SPH_LEADER) == RIGEL_OK;
}

bool resume_load(struct run *run) {
    rigel_checkpoint *checkpoint = NULL;
    bool is_read = !sph_is_leader() || read_folder(run, &checkpoint);
    bool ok = sph_agree(is_read ? RIGEL_OK : RIGEL_EINVAL) == RIGEL_OK && share_position(run) &&
              (!run->is_resumed || sph_restore(run->simulation, checkpoint) == RIGEL_OK);
    rigel_checkpoint_close(checkpoint);
    return ok;
}
