#include "instruments.h"

#include "codelets.h"
#include "host_task.h"
#include "refuse.h"

#include <stdlib.h>

/* Below this share of water in the kernel's support, a point has only spray around it. */
#define LEAST_WETNESS 0.1

static rigel_status check_points(const sph_setup *setup, const sph_point *points, size_t count,
                                 bool are_gauges) {
    const char *kind = are_gauges ? "gauge" : "probe";
    if (count > SPH_MOST_INSTRUMENTS || (count && !points))
        return sph_refuse(RIGEL_EINVAL, "there must be an array of at most %d %ss",
                          SPH_MOST_INSTRUMENTS, kind);
    const sph_box *tank = &setup->tank;
    const double low[] = {tank->low.x, tank->low.y, tank->low.z},
                 high[] = {tank->high.x, tank->high.y, tank->high.z};
    for (size_t i = 0; i < count; i++) {
        const double at[] = {points[i].x, setup->dimensions == 3 ? points[i].y : 0,
                             are_gauges ? low[2] : points[i].z};
        /* Snapping may have moved the tank's far faces by half a spacing. */
        for (int axis = 0; axis < 3; axis++)
            if (!(at[axis] >= low[axis] && at[axis] <= high[axis] + setup->dp / 2))
                return sph_refuse(RIGEL_EINVAL,
                                  "%s %zu is not inside the tank: it is at %g in %c, and the tank "
                                  "runs from %g to %g",
                                  kind, i + 1, at[axis], 'x' + axis, low[axis], high[axis]);
    }
    return RIGEL_OK;
}

/* One on an obstacle's face may lie half a spacing inside it, once that is snapped. */
static bool is_buried(const struct sph_lattice *lattice, struct sph_place at) {
    double step = lattice->dp;
    const struct sph_place around[] = {{at.x - step, at.y, at.z}, {at.x + step, at.y, at.z},
                                       {at.x, at.y, at.z + step}, {at.x, at.y, at.z - step},
                                       {at.x, at.y - step, at.z}, {at.x, at.y + step, at.z}};
    bool is_inside = sph_lattice_is_in_obstacle(lattice, at);
    for (int i = 0; i < 2 * lattice->dimensions; i++)
        is_inside = is_inside && sph_lattice_is_in_obstacle(lattice, around[i]);
    return is_inside;
}

static rigel_status place_points(struct sph_instruments *instruments) {
    const sph_setup *setup = instruments->setup;
    const struct sph_lattice *lattice = instruments->lattice;
    struct sph_place *next = instruments->places;
    for (size_t i = 0; i < setup->probe_count; i++) {
        *next = sph_lattice_place(lattice, setup->probes[i]);
        if (is_buried(lattice, *next++))
            return sph_refuse(RIGEL_EINVAL,
                              "probe %zu is inside an obstacle, where no water can reach it",
                              i + 1);
    }
    for (size_t i = 0; i < setup->gauge_count; i++) {
        for (int32_t k = 0; k < lattice->size[2]; k++, next++) {
            *next =
                sph_lattice_place(lattice, (sph_point){setup->gauges[i].x, setup->gauges[i].y,
                                                       setup->tank.low.z + (k + 0.5) * setup->dp});
            instruments->is_solid[next - instruments->places] =
                sph_lattice_is_in_obstacle(lattice, *next);
        }
    }
    return RIGEL_OK;
}

rigel_status sph_instruments_create(struct sph_instruments *instruments, const sph_setup *setup,
                                    const struct sph_lattice *lattice) {
    rigel_status status = check_points(setup, setup->gauges, setup->gauge_count, true);
    if (status || (status = check_points(setup, setup->probes, setup->probe_count, false)))
        return status;
    size_t count = setup->probe_count + setup->gauge_count * (size_t)lattice->size[2];
    *instruments =
        (struct sph_instruments){.setup = setup,
                                 .lattice = lattice,
                                 .point_count = count,
                                 .places = calloc(count + 1, sizeof *instruments->places),
                                 .is_solid = calloc(count + 1, sizeof *instruments->is_solid)};
    if (!instruments->places || !instruments->is_solid)
        return sph_out_of_memory("the gauges and probes");
    if ((status = place_points(instruments)) ||
        (status = rigel_register_vector(&instruments->points, "points", instruments->places, count,
                                        sizeof(struct sph_place))) ||
        (status = rigel_register_vector(&instruments->samples, "samples", NULL, count,
                                        sizeof(struct sph_sample))) ||
        (status = sph_set_owner(instruments->points, SPH_EVERY_RANK)) ||
        (status = sph_set_owner(instruments->samples, SPH_LEADER)))
        return status;
    return rigel_set_reduction(instruments->samples, RIGEL_SUM, RIGEL_DOUBLE);
}

/* The share of the space around a point that water fills, of what the walls leave open. */
static double wetness_of(struct sph_sample sample) {
    return sample.fluid / fmax(1 - sample.walls, 0.1);
}

/* Steepens the ramp across the surface about its middle. That leaves the level where it is, and
 * keeps the disorder of the particles below from adding up with the depth. */
static double sharpened(double wetness) {
    return fmin(fmax((wetness - LEAST_WETNESS) / (1 - 2 * LEAST_WETNESS), 0), 1);
}

/* An obstacle on the floor counts as bed, and any other as wet only if it is submerged. */
static double level_of(const struct sph_instruments *instruments, const struct sph_sample *samples,
                       size_t gauge) {
    const sph_setup *setup = instruments->setup;
    size_t height = (size_t)instruments->lattice->size[2],
           point = setup->probe_count + gauge * height, end = point + height;
    double level = setup->tank.low.z, below = 0;
    for (; point < end && instruments->is_solid[point]; point++)
        level += setup->dp;
    for (size_t solid = 0; point < end; point++) {
        if (instruments->is_solid[point]) {
            solid++;
            continue;
        }
        double wetness = sharpened(wetness_of(samples[point]));
        for (; solid > 0; solid--)
            level += fmin(below, wetness) * setup->dp;
        level += wetness * setup->dp;
        below = wetness;
    }
    return level;
}

static int report_cpu(const rigel_call *call) {
    const struct sph_instruments *instruments = *(const struct sph_instruments *const *)call->arg;
    const sph_setup *setup = instruments->setup;
    const struct sph_sample *samples = call->data[0].ptr;
    const struct sph_clock *clock = call->data[1].ptr;
    if (clock->fault != SPH_SOUND)
        return 0;
    double levels[SPH_MOST_INSTRUMENTS], pressures[SPH_MOST_INSTRUMENTS];
    for (size_t i = 0; i < setup->gauge_count; i++)
        levels[i] = level_of(instruments, samples, i);
    for (size_t i = 0; i < setup->probe_count; i++)
        pressures[i] = wetness_of(samples[i]) < LEAST_WETNESS
                           ? 0
                           : SPH_DENSITY * fmax(samples[i].pressure, 0) / samples[i].fluid;
    return setup->read(setup->read_arg, &(sph_reading){clock->time, levels, pressures});
}

rigel_status sph_submit_reading(struct sph_instruments *instruments,
                                const struct sph_blocks *blocks, rigel_handle clock) {
    static const rigel_codelet report = {.name = "report", .cpu = report_cpu};
    if (!instruments->setup->read)
        return RIGEL_OK;
    rigel_status status = sph_discard(instruments->samples);
    for (const struct sph_block *block = blocks->at; !status && block < blocks->at + blocks->count;
         block++) {
        struct sph_job job =
            sph_job_for(blocks->model, sph_widen(&blocks->model->grid, block->columns, SPH_REACH));
        status = sph_submit(&sph_measure,
                            .data = {RIGEL_R(block->particles), RIGEL_R(instruments->points),
                                     RIGEL_REDUCE(instruments->samples)},
                            .arg = RIGEL_VALUE(job));
    }
    const rigel_access data[] = {RIGEL_R(instruments->samples), RIGEL_R(clock)};
    return status
               ? status
               : sph_host_task(SPH_LEADER, &report, data, 2, (rigel_value)RIGEL_VALUE(instruments),
                               &instruments->last_reading);
}

void sph_instruments_destroy(struct sph_instruments *instruments) {
    sph_forget(&instruments->samples);
    if (instruments->points.generation)
        rigel_unregister(instruments->points);
    free(instruments->places);
    free(instruments->is_solid);
}
