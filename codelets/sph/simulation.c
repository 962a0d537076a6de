/* The solver's entry points: the run as batches of steps, with a census after each. */
#include "codelets.h"
#include "host_task.h"
#include "model.h"
#include "parts.h"
#include "refuse.h"

#include <stdlib.h>

enum {
    LONGEST_BATCH = 20,
    READING_PERIOD = 5 /* steps; sound crosses h in about as many */
};

/* ---- Starting ----------------------------------------------------------------------------------
 */

static const void *keep(void *place, const void *array, size_t bytes) {
    return bytes ? memcpy(place, array, bytes) : place;
}

static void keep_arrays(sph_simulation *sim) {
    sph_setup *setup = &sim->state.setup;
    for (size_t i = 0; i < setup->water_count; i++)
        sim->water[i] = sph_lattice_box(&sim->lattice, &sim->lattice.water[i]);
    for (size_t i = 0; i < setup->obstacle_count; i++)
        sim->obstacles[i] = sph_lattice_box(&sim->lattice, &sim->lattice.obstacles[i]);
    setup->water = sim->water;
    setup->obstacles = sim->obstacles;
    setup->gauges = keep(sim->gauges, setup->gauges, setup->gauge_count * sizeof(sph_point));
    setup->probes = keep(sim->probes, setup->probes, setup->probe_count * sizeof(sph_point));
}

static rigel_status count_lattice(sph_simulation *sim) {
    struct sph_census *census = &sim->census;
    size_t columns = (size_t)sim->model.grid.nx * (size_t)sim->model.grid.ny;
    *census = (struct sph_census){&sim->model.grid, (int32_t)columns,
                                  calloc(columns + 1, sizeof(int32_t)),
                                  calloc(columns + 1, sizeof(int32_t))};
    int32_t *rows = calloc(2 * columns, sizeof *rows);
    bool is_counted = rows && census->fluid_before && census->walls_before &&
                      sph_lattice_count(&sim->lattice, &sim->model, rows);
    if (is_counted)
        sph_census_update(census, rows);
    free(rows);
    if (!is_counted)
        return sph_out_of_memory("the census");
    sim->state.fluid = (size_t)census->fluid_before[columns];
    sim->state.walls = (size_t)census->walls_before[columns];
    return sim->state.fluid
               ? RIGEL_OK
               : sph_refuse(RIGEL_EINVAL, "there is no water: all of it lies inside obstacles");
}

static rigel_status register_reduced(rigel_handle *handle, const char *name, size_t count,
                                     rigel_operation operation, rigel_type type) {
    rigel_status status = rigel_register_vector(
        handle, name, NULL, count, type == RIGEL_INT64 ? sizeof(int64_t) : sizeof(int32_t));
    return status ? status : rigel_set_reduction(*handle, operation, type);
}

static rigel_status set_value(rigel_handle handle, const void *value, size_t bytes) {
    rigel_buffer buffer;
    rigel_status status = rigel_acquire(handle, RIGEL_WRITE, &buffer);
    if (status)
        return status;
    memcpy(buffer.ptr, value, bytes);
    return rigel_release(handle);
}

static rigel_status get_value(rigel_handle handle, void *value, size_t bytes) {
    rigel_buffer buffer;
    rigel_status status = rigel_acquire(handle, RIGEL_READ, &buffer);
    if (status)
        return status;
    memcpy(value, buffer.ptr, bytes);
    return rigel_release(handle);
}

static rigel_status register_clock(struct sph_globals *globals) {
    rigel_status status =
        rigel_register_variable(&globals->clock, "clock", NULL, sizeof(struct sph_clock));
    if (status || (status = rigel_set_type(globals->clock, RIGEL_DOUBLE)) ||
        (status = register_reduced(&globals->limits[0], "even limits", SPH_LIMITS, RIGEL_MAX,
                                   RIGEL_INT64)))
        return status;
    return register_reduced(&globals->limits[1], "odd limits", SPH_LIMITS, RIGEL_MAX, RIGEL_INT64);
}

/* The leader's clock is the only one, so ranks with unlike processors still take the same steps. */
static rigel_status share_globals(sph_simulation *sim) {
    struct sph_globals *globals = &sim->globals;
    for (size_t i = 0; i < sim->lattice.obstacle_count; i++)
        sim->solids[i] = sph_lattice_solid(&sim->lattice, i);
    rigel_status status = rigel_register_vector(&globals->solids, "solids", sim->solids,
                                                sim->lattice.obstacle_count, sizeof *sim->solids);
    if (status || (status = sph_set_owner(globals->solids, SPH_EVERY_RANK)) ||
        (status = register_reduced(&globals->census, "census", 2 * (size_t)sim->census.columns,
                                   RIGEL_SUM, RIGEL_INT32)) ||
        (status = register_reduced(&globals->escaped, "escaped", 1, RIGEL_SUM, RIGEL_INT32)) ||
        (status = set_value(globals->escaped, &(int32_t){0}, sizeof(int32_t))))
        return status;
    const rigel_handle leaders[] = {globals->clock, globals->limits[0], globals->limits[1],
                                    globals->census, globals->escaped};
    for (size_t i = 0; !status && i < sizeof leaders / sizeof *leaders; i++)
        status = sph_set_owner(leaders[i], SPH_LEADER);
    return status ? status : sph_fetch(globals->clock, SPH_EVERY_RANK);
}

/* Sizes the first step, for water at rest. Asking a device to do that also tells whether any can
 * run the solver's kernels. */
static rigel_status start_clock(const sph_simulation *sim, bool *has_devices) {
    const struct sph_globals *globals = &sim->globals;
    struct sph_job job = {.model = sim->model};
    rigel_task task = {RIGEL_TASK_FIELDS(&sph_next_step),
                       .data = {RIGEL_R(globals->limits[0]), RIGEL_RW(globals->clock)},
                       .arg = RIGEL_VALUE(job), .on = RIGEL_ON_GPU};
    rigel_status status =
        set_value(globals->clock, &(struct sph_clock){.steps = -1}, sizeof(struct sph_clock));
    if (status || (status = set_value(globals->limits[0], (int64_t[SPH_LIMITS]){0},
                                      sizeof(int64_t[SPH_LIMITS]))))
        return status;
    status = rigel_submit_at(&task, __FILE__, __LINE__);
    *has_devices = status == RIGEL_OK;
    if (status == RIGEL_ENOWORKER && rigel_error_message()) {
        task.on = 0;
        status = rigel_submit_at(&task, __FILE__, __LINE__);
    }
    return status ? status : rigel_discard(globals->limits[0]);
}

/* What each rank does by itself, and may fail at by itself. */
static rigel_status start_alone(sph_simulation *sim, bool *has_devices) {
    rigel_status status = sph_model_make(&sim->state.setup, &sim->lattice, &sim->model);
    if (status || (status = register_clock(&sim->globals)))
        return status;
    return start_clock(sim, has_devices);
}

static rigel_status fill_blocks(sph_simulation *sim) {
    sph_state *state = &sim->state;
    int *count = &state->setup.blocks;
    double bytes = sph_model_bytes(&sim->model, (double)(state->fluid + state->walls));
    *count = *count ? *count : sph_team_block_count(&sim->team, state->fluid, bytes);
    *count = *count < sim->census.columns ? *count : sim->census.columns;
    rigel_status status = sph_blocks_create(&sim->blocks, &sim->model, &sim->lattice, &sim->census,
                                            &sim->team, *count);
    /* So that the program can time the steps alone. */
    for (int i = 0; !status && i < *count; i++)
        if (sim->blocks.at[i].rank == sph_rank())
            status = get_value(sim->blocks.at[i].particles, &(struct sph_list){0},
                               sizeof(struct sph_list));
    return status;
}

static rigel_status start(sph_simulation *sim, const sph_setup *given) {
    sph_state *state = &sim->state;
    bool has_devices = false;
    struct sph_clock clock = {0};
    rigel_status status = sph_agree(start_alone(sim, &has_devices));
    if (status || (status = sph_team_gather(&sim->team, has_devices)) ||
        (status = sph_model_check_size(&sim->model, &sim->lattice, &sim->team)) ||
        (status = sph_instruments_create(&sim->instruments, given, &state->setup, &sim->lattice)) ||
        (status = sph_agree(count_lattice(sim))) || (status = share_globals(sim)) ||
        (status = sph_agree(get_value(sim->globals.clock, &clock, sizeof clock))))
        return status;
    keep_arrays(sim);
    sim->snapshots.lattice = &sim->lattice;
    state->step_size = clock.step;
    state->cpus = sim->team.cpus;
    state->devices = sim->team.devices;
    return sph_agree(fill_blocks(sim));
}

rigel_status sph_create(const sph_setup *setup, sph_simulation **simulation) {
    if (!setup || !simulation)
        return sph_refuse(RIGEL_EINVAL, "the setup or the place for the simulation is NULL");
    sph_simulation *sim = *simulation = calloc(1, sizeof *sim);
    if (!sim)
        return sph_out_of_memory("a simulation");
    sim->state.setup = *setup;
    rigel_status status = sim->failure = start(sim, setup);
    if (status) {
        sph_destroy(sim);
        *simulation = NULL;
    }
    return status;
}

/* ---- Running -----------------------------------------------------------------------------------
 */

static rigel_status report_fault(const struct sph_clock *clock) {
    char what[128] = "has a speed, density or acceleration that is not a finite number";
    if (clock->fault == SPH_DENSITY_OUT_OF_RANGE)
        snprintf(what, sizeof what,
                 "has a density %.0f%% away from that at rest, and the limit is %.0f%%",
                 100 * clock->fault_value, 100 * SPH_LARGEST_EXCESS);
    if (clock->fault == SPH_STEP_COLLAPSED)
        snprintf(what, sizeof what, "has made the time step collapse to %.3g s",
                 clock->fault_value);
    return sph_refuse(RIGEL_ETASK,
                      "the simulation blew up in step %.0f, at %.6g s: particle %.0f %s; try a "
                      "smaller CFL number, a higher speed of sound or more viscosity",
                      clock->steps, clock->time, clock->fault_particle, what);
}

static rigel_status read_census(const sph_simulation *sim) {
    rigel_buffer rows;
    rigel_status status = rigel_acquire(sim->globals.census, RIGEL_READ, &rows);
    if (status)
        return status;
    sph_census_update(&sim->census, rows.ptr);
    return rigel_release(sim->globals.census);
}

/* The only place where the program waits for the steps. Every rank reads the same figures. */
static rigel_status take_stock(sph_simulation *sim) {
    sph_state *state = &sim->state;
    struct sph_clock clock;
    int32_t escaped;
    rigel_status status = sph_submit_census(&sim->blocks, &sim->globals);
    if (status || (status = sph_fetch(sim->globals.escaped, SPH_EVERY_RANK)) ||
        (status = sph_fetch(sim->globals.clock, SPH_EVERY_RANK)) ||
        (status = sph_fetch(sim->globals.census, SPH_EVERY_RANK)) ||
        (status = get_value(sim->globals.escaped, &escaped, sizeof escaped)) ||
        (status = get_value(sim->globals.clock, &clock, sizeof clock)) ||
        (status = read_census(sim)))
        return status;
    if (clock.fault != SPH_SOUND)
        return report_fault(&clock);

    size_t fluid = (size_t)sim->census.fluid_before[sim->census.columns],
           walls = (size_t)sim->census.walls_before[sim->census.columns];
    if (fluid + (size_t)escaped != state->fluid + state->escaped || walls != state->walls)
        return sph_refuse(RIGEL_ETASK,
                          "by step %.0f, particles have jumped past their neighbours and are lost: "
                          "%zu are left and %d have escaped, of %zu; try a smaller CFL number",
                          clock.steps, fluid + walls, escaped,
                          state->fluid + state->escaped + state->walls);
    state->particle_steps += ((uint64_t)clock.steps - state->steps) * fluid;
    state->steps = (uint64_t)clock.steps;
    state->time = clock.time;
    state->step_size = clock.step;
    state->fluid = fluid;
    state->escaped = (size_t)escaped;
    return RIGEL_OK;
}

static rigel_status check_reader(rigel_event last) {
    rigel_status status = rigel_try_wait(last);
    return status == RIGEL_EBUSY ? RIGEL_OK : status;
}

/* A step moves a particle by at most cfl / 10 of h for its speed and cfl^2 / 2 for its
 * acceleration, and a batch must not move it by h: see cuts.h. */
static uint64_t batch_length(const sph_simulation *sim, double time, uint64_t steps) {
    double cfl = sim->model.cfl, safe = fmax(floor(0.81 / (cfl / 10 + cfl * cfl / 2)), 1);
    double wanted = fmin(ceil((time - sim->state.time) / sim->state.step_size),
                         (double)(steps - sim->state.steps));
    return (uint64_t)fmin(fmin(safe, LONGEST_BATCH), wanted);
}

static rigel_status advance(sph_simulation *sim, double time, uint64_t steps) {
    sph_state *state = &sim->state;
    if (!(state->time < time) || state->steps >= steps)
        return RIGEL_OK;
    bool has_recut = false;
    rigel_status status = sph_blocks_follow(&sim->blocks, &sim->census, &has_recut);
    state->repartitions += has_recut;
    if (!status && state->steps == 0)
        status = sph_submit_reading(&sim->instruments, &sim->blocks, sim->globals.clock);
    for (uint64_t step = state->steps, end = step + batch_length(sim, time, steps);
         !status && step < end; step++) {
        status = sph_submit_step(&sim->blocks, &sim->globals, step);
        if (!status && (step + 1) % READING_PERIOD == 0)
            status = sph_submit_reading(&sim->instruments, &sim->blocks, sim->globals.clock);
    }
    if (status || (status = take_stock(sim)) ||
        (status = check_reader(sim->instruments.last_reading)))
        return status;
    return check_reader(sim->snapshots.last);
}

static rigel_status refuse_after_failure(void) {
    return sph_refuse(RIGEL_ESTATE, "the simulation has failed, and can only be destroyed");
}

rigel_status sph_advance(sph_simulation *sim, double time, uint64_t steps) {
    return sim->failure ? refuse_after_failure()
                        : (sim->failure = sph_agree(advance(sim, time, steps)));
}

const sph_state *sph_state_of(const sph_simulation *sim) {
    return &sim->state;
}

rigel_status sph_take_snapshot(sph_simulation *sim, sph_snapshot_reader *read, void *arg) {
    if (sim->failure)
        return refuse_after_failure();
    return sim->failure =
               sph_submit_snapshot(&sim->snapshots, &sim->blocks, &sim->state, read, arg);
}

/* ---- Ending ------------------------------------------------------------------------------------
 */

rigel_status sph_destroy(sph_simulation *sim) {
    if (!sim)
        return RIGEL_OK;
    char earlier[4096];
    snprintf(earlier, sizeof earlier, "%s", sim->failure ? rigel_error_message() : "");
    sph_blocks_destroy(&sim->blocks);
    rigel_handle *globals[] = {&sim->globals.clock,     &sim->globals.limits[0],
                               &sim->globals.limits[1], &sim->globals.escaped,
                               &sim->globals.census,    &sim->globals.solids};
    for (size_t i = 0; i < sizeof globals / sizeof *globals; i++)
        sph_forget(globals[i]);
    rigel_status status = rigel_worker_count() ? sph_wait_all() : RIGEL_OK;
    if (sim->failure) { /* the tasks' failures follow from that one */
        rigel_error_message();
        rigel_fail(earlier);
        status = RIGEL_OK;
    }
    sph_instruments_destroy(&sim->instruments);
    free(sim->team.at);
    free(sim->census.fluid_before);
    free(sim->census.walls_before);
    free(sim);
    return status;
}
