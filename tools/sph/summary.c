#include "summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void print_machine(const sph_setup *setup) {
    unsigned cpus = 0;
    rigel_worker_info worker;
    rigel_device_info device;
    for (int i = 0; i < rigel_worker_count(); i++)
        cpus += rigel_get_worker(i, &worker) == RIGEL_OK && worker.device < 0;
    printf("Machine: %u CPU worker%s (%s)", cpus, plural(cpus), sph_isa_name(setup->isa));
    for (int i = 0; i < rigel_device_count() && rigel_get_device(i, &device) == RIGEL_OK; i++)
        printf(", %s (%s)", device.name, device.model);
    printf("; %d block%s\n", setup->blocks, plural((uint64_t)setup->blocks));
}

static void print_ranks(const sph_state *state) {
    printf("Machine: %d ranks with %d CPU worker%s (%s)", sph_rank_count(), state->cpus,
           plural((uint64_t)state->cpus), sph_isa_name(state->setup.isa));
    if (state->devices)
        printf(" and %d device%s", state->devices, plural((uint64_t)state->devices));
    printf(" in all; %d block%s\n", state->setup.blocks, plural((uint64_t)state->setup.blocks));
}

static bool encloses(const sph_box *box, sph_point point, int dimensions) {
    return point.x > box->low.x && point.x < box->high.x && point.z > box->low.z &&
           point.z < box->high.z &&
           (dimensions == 2 || (point.y > box->low.y && point.y < box->high.y));
}

static bool is_open(const sph_setup *setup, sph_point point) {
    for (size_t i = 0; i < setup->obstacle_count; i++)
        if (encloses(&setup->obstacles[i], point, setup->dimensions))
            return false;
    return encloses(&setup->tank, point, setup->dimensions);
}

static double *along(sph_point *point, int axis) {
    return axis == 0 ? &point->x : axis == 1 ? &point->y : &point->z;
}

/* In metres; infinite unless water can be on both sides. */
static double thickness_between_waters(const sph_setup *setup, sph_box box, int axis) {
    sph_point before = {(box.low.x + box.high.x) / 2, (box.low.y + box.high.y) / 2,
                        (box.low.z + box.high.z) / 2},
              after = before;
    double low = *along(&box.low, axis), high = *along(&box.high, axis);
    *along(&before, axis) = low - setup->dp / 2;
    *along(&after, axis) = high + setup->dp / 2;
    return is_open(setup, before) && is_open(setup, after) ? high - low : (double)INFINITY;
}

/* The nearest particle lies half a spacing off a face, and the kernel reaches 2h from it. */
static void note_thin_obstacle(const sph_setup *setup) {
    double reach = 2 * setup->hdp - 0.5; /* in spacings */
    for (size_t i = 0; i < setup->obstacle_count; i++) {
        for (int axis = 0; axis < 3; axis += setup->dimensions == 2 ? 2 : 1) {
            double thickness = thickness_between_waters(setup, setup->obstacles[i], axis);
            if (thickness >= reach * setup->dp)
                continue;
            printf("Note: obstacle %zu is only %g m in %c, so pressure acts through it; a dp of "
                   "%.2g m or less prevents that\n",
                   i + 1, thickness, 'x' + axis, thickness / ceil(2 * setup->hdp));
            return;
        }
    }
}

void print_setup(const struct options *options, const sph_state *state) {
    const sph_setup *setup = &state->setup;
    printf("Setup: %s in %d-D, %zu fluid and %zu wall particles, for ",
           options->flow_case ? options->flow_case->name : "a tank", setup->dimensions,
           state->fluid, state->walls);
    if (isfinite(options->time))
        printf("%g s%s", options->time, options->steps == NO_STEP_LIMIT ? "" : " or ");
    if (options->steps != NO_STEP_LIMIT)
        printf("%" PRIu64 " step%s", options->steps, plural(options->steps));
    printf("\nMethod: dp %g m, h/dp %g, %s walls, alpha %g, CFL %g, sound speed %.4g m/s\n",
           setup->dp, setup->hdp, setup->walls == SPH_ADAMI ? "adami" : "dynamic",
           setup->alpha > NO_VISCOSITY ? setup->alpha : 0, setup->cfl, setup->sound_speed);
    if (sph_rank_count() > 1)
        print_ranks(state);
    else
        print_machine(setup);
    note_thin_obstacle(setup);
    fflush(stdout);
}

void print_result(const sph_state *state, double seconds, bool readings, bool snapshots) {
    static const char *const included[2][2] = {{"alone", "with snapshots"},
                                               {"with readings", "with readings and snapshots"}};
    double millions = 1e-6 * (double)state->particle_steps / seconds;
    printf("Simulated %.6g s in %" PRIu64 " step%s, which took %.3f s\n", state->time, state->steps,
           plural(state->steps), seconds);
    printf("Particles: %zu fluid, %zu wall, %zu escaped\n", state->fluid, state->walls,
           state->escaped);
    if (sph_rank_count() > 1)
        printf("Blocks: cut anew %u time%s\n", state->repartitions, plural(state->repartitions));
    printf("Speed: %.4g million fluid particle-steps a second (whole steps %s; no set-up)\n",
           millions, included[readings][snapshots]);
}
