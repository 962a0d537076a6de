/* Between two batches of steps, the state is the blocks' particles, the clock, a few counts and the
 * probes' filters. The rest is either made anew in each step, or follows from the setup. */
#include "checkpoint.h"

#include "parts.h"
#include "refuse.h"

#include <stdlib.h>

/* The small parts of the state, as arrays of one type each. */
struct record {
    struct {
        int64_t blocks, particle_steps, repartitions, escaped;
    } counts;
    struct sph_clock clock;
    struct {
        struct sph_range columns;
        struct sph_room room;
    } cuts[SPH_MOST_BLOCKS];
    struct {
        double time, stages[1 + SPH_SENSOR_STAGES];
    } filters[SPH_MOST_INSTRUMENTS];
};

enum {
    RECORD_ITEMS = 6
};

static rigel_item values(const char *name, void *ptr, size_t bytes, rigel_type type) {
    return (rigel_item){.name = name, .ptr = ptr, .bytes = bytes, .type = type};
}

static size_t census_bytes(const sph_simulation *sim) {
    return ((size_t)sim->census.columns + 1) * sizeof(int32_t);
}

/* The first item is the counts, which the size of the cuts depends on. */
static void list_record(const sph_simulation *sim, struct record *record, rigel_item *items) {
    items[0] = values("counts", &record->counts, sizeof record->counts, RIGEL_INT64);
    items[1] = values("clock", &record->clock, sizeof record->clock, RIGEL_DOUBLE);
    items[2] = values("cuts", record->cuts, (size_t)record->counts.blocks * sizeof *record->cuts,
                      RIGEL_INT32);
    items[3] = values("probe filters", record->filters,
                      sim->state.setup.probe_count * sizeof *record->filters, RIGEL_DOUBLE);
    items[4] = values("fluid census", sim->census.fluid_before, census_bytes(sim), RIGEL_INT32);
    items[5] = values("wall census", sim->census.walls_before, census_bytes(sim), RIGEL_INT32);
}

/* Copies a small handle's contents out of it, or into it. */
static rigel_status copy_value(rigel_handle handle, rigel_mode mode, void *value, size_t bytes) {
    rigel_buffer buffer;
    rigel_status status = rigel_acquire(handle, mode, &buffer);
    if (status)
        return status;
    memcpy(mode == RIGEL_READ ? value : buffer.ptr, mode == RIGEL_READ ? buffer.ptr : value, bytes);
    return rigel_release(handle);
}

/* ---- Saving ---------------------------------------------------------------------------------- */

rigel_status sph_wait_for_readers(sph_simulation *sim) {
    rigel_status status = rigel_wait(sim->instruments.last_reading);
    return sim->failure = sph_agree(status ? status : rigel_wait(sim->snapshots.last));
}

static rigel_status fill_record(const sph_simulation *sim, struct record *record) {
    record->counts.blocks = sim->blocks.count;
    record->counts.particle_steps = (int64_t)sim->state.particle_steps;
    record->counts.repartitions = sim->state.repartitions;
    record->counts.escaped = (int64_t)sim->state.escaped;
    for (int i = 0; i < sim->blocks.count; i++) {
        record->cuts[i].columns = sim->blocks.at[i].columns;
        record->cuts[i].room = sim->blocks.at[i].room;
    }
    for (size_t i = 0; i < sim->state.setup.probe_count; i++) {
        const struct sph_sensor *sensor = &sim->instruments.sensors[i];
        record->filters[i].time = sensor->time;
        memcpy(record->filters[i].stages, sensor->stages, sizeof sensor->stages);
    }
    return copy_value(sim->globals.clock, RIGEL_READ, &record->clock, sizeof record->clock);
}

static rigel_status write_file(const sph_simulation *sim, const char *path, const rigel_item *own,
                               size_t own_count, rigel_event *done) {
    struct record record = {0};
    rigel_status status = fill_record(sim, &record);
    if (status)
        return status;
    rigel_item *items = calloc(RECORD_ITEMS + (size_t)sim->blocks.count + own_count, sizeof *items);
    if (!items)
        return sph_out_of_memory("a checkpoint");
    size_t count = RECORD_ITEMS;
    list_record(sim, &record, items);
    for (int i = 0; i < sim->blocks.count; i++)
        items[count++].handle = sim->blocks.at[i].particles;
    for (size_t i = 0; i < own_count; i++)
        items[count++] = own[i];
    status = rigel_save(path, .items = items, .count = count, .done = done);
    free(items);
    return status;
}

rigel_status sph_save(sph_simulation *sim, const char *path, const rigel_item *own,
                      size_t own_count, rigel_event *done) {
    rigel_status status = RIGEL_OK;
    for (int i = 0; !status && i < sim->blocks.count; i++)
        status = sph_fetch(sim->blocks.at[i].particles, SPH_LEADER);
    if (!status && sph_is_leader())
        status = write_file(sim, path, own, own_count, done);
    return sph_agree(status);
}

/* ---- Restoring ------------------------------------------------------------------------------- */

static rigel_status read_record(const sph_simulation *sim, const rigel_checkpoint *checkpoint,
                                struct record *record) {
    rigel_item items[RECORD_ITEMS];
    list_record(sim, record, items);
    rigel_status status = rigel_restore(checkpoint, items, 1);
    if (status)
        return status;
    if (record->counts.blocks < 1 || record->counts.blocks > SPH_MOST_BLOCKS)
        return sph_refuse(RIGEL_EINVAL, "the checkpoint has an impossible number of blocks");
    list_record(sim, record, items);
    int32_t escaped = (int32_t)record->counts.escaped;
    if ((status = rigel_restore(checkpoint, items, RECORD_ITEMS)) ||
        (status = copy_value(sim->globals.escaped, RIGEL_WRITE, &escaped, sizeof escaped)))
        return status;
    return copy_value(sim->globals.clock, RIGEL_WRITE, &record->clock, sizeof record->clock);
}

static void apply_record(sph_simulation *sim, const struct record *record) {
    sph_state *state = &sim->state;
    state->time = record->clock.time;
    state->step_size = record->clock.step;
    state->steps = (uint64_t)record->clock.steps;
    state->particle_steps = (uint64_t)record->counts.particle_steps;
    state->repartitions = (unsigned)record->counts.repartitions;
    state->escaped = (size_t)record->counts.escaped;
    state->fluid = (size_t)sim->census.fluid_before[sim->census.columns];
    for (size_t i = 0; i < state->setup.probe_count; i++) {
        struct sph_sensor *sensor = &sim->instruments.sensors[i];
        sensor->time = record->filters[i].time;
        memcpy(sensor->stages, record->filters[i].stages, sizeof sensor->stages);
    }
}

/* The leader reads the blocks as they were, and this run's blocks then collect from those. */
static rigel_status restore_blocks(sph_simulation *sim, const rigel_checkpoint *checkpoint,
                                   const struct record *record) {
    struct sph_blocks saved = {.count = (int)record->counts.blocks};
    saved.at = calloc((size_t)saved.count, sizeof *saved.at);
    rigel_status status = saved.at ? RIGEL_OK : sph_out_of_memory("the blocks");
    for (int i = 0; !status && i < saved.count; i++) {
        struct sph_block *block = &saved.at[i];
        block->columns = record->cuts[i].columns;
        block->room = record->cuts[i].room;
        status =
            sph_register_list(&block->particles, "block", i, block->room.particles, SPH_LEADER);
    }
    for (int i = 0; !status && sph_is_leader() && i < saved.count; i++)
        status = rigel_restore(checkpoint, &(rigel_item){.handle = saved.at[i].particles}, 1);
    if (!(status = sph_agree(status)))
        status = sph_blocks_replace(&sim->blocks, &sim->census, &saved);
    sph_blocks_destroy(&saved);
    return status;
}

static rigel_status restore(sph_simulation *sim, const rigel_checkpoint *checkpoint) {
    struct record record = {0};
    rigel_status status =
        sph_agree(sph_is_leader() ? read_record(sim, checkpoint, &record) : RIGEL_OK);
    if (status || (status = sph_broadcast(&record, sizeof record, SPH_LEADER)) ||
        (status = sph_broadcast(sim->census.fluid_before, census_bytes(sim), SPH_LEADER)) ||
        (status = sph_broadcast(sim->census.walls_before, census_bytes(sim), SPH_LEADER)))
        return status;
    apply_record(sim, &record);
    return restore_blocks(sim, checkpoint, &record);
}

rigel_status sph_restore(sph_simulation *sim, const rigel_checkpoint *checkpoint) {
    return sim->failure = sph_agree(restore(sim, checkpoint));
}
