#include "scenes.h"

sph_setup dam_break(int dimensions, sph_walls walls) {
    static const sph_box water = {{0, 0, 0}, {0.2, 0.12, 0.2}};
    static const sph_box obstacle = {{0.24, 0.04, 0}, {0.3, 0.08, 0.04}};
    return (sph_setup){.dimensions = dimensions,
                       .tank = {{0, 0, 0}, {0.4, 0.12, 0.3}},
                       .water = &water,
                       .water_count = 1,
                       .obstacles = &obstacle,
                       .obstacle_count = 1,
                       .dp = dimensions == 2 ? 0.0125 : 0.024,
                       .walls = walls};
}

static int copy_snapshot(void *arg, const sph_snapshot *snapshot) {
    struct picture *picture = arg;
    size_t count = snapshot->fluid_count + snapshot->wall_count;
    *picture = (struct picture){snapshot->time, snapshot->fluid_count, count,
                                malloc(count * sizeof(sph_particle))};
    memcpy(picture->all, snapshot->fluid, snapshot->fluid_count * sizeof(sph_particle));
    memcpy(picture->all + snapshot->fluid_count, snapshot->walls,
           snapshot->wall_count * sizeof(sph_particle));
    return 0;
}

struct picture picture_of(sph_simulation *sim) {
    struct picture picture = {0};
    must(sph_take_snapshot(sim, copy_snapshot, &picture));
    must(rigel_wait_all());
    return picture;
}

rigel_status run_until(sph_simulation *sim, double time, uint64_t steps) {
    rigel_status status = RIGEL_OK;
    while (!status && sph_state_of(sim)->time < time && sph_state_of(sim)->steps < steps)
        status = sph_advance(sim, time, steps);
    return status;
}

struct picture outcome_of(const sph_setup *setup, uint64_t steps, sph_state *state) {
    sph_simulation *sim;
    must(sph_create(setup, &sim));
    must(run_until(sim, INFINITY, steps));
    assert_int_equal(sph_state_of(sim)->steps, steps);
    struct picture picture = picture_of(sim);
    if (state)
        *state = *sph_state_of(sim);
    must(sph_destroy(sim));
    return picture;
}

double farthest_apart(struct picture a, struct picture b) {
    assert_int_equal(a.count, b.count);
    double farthest = 0;
    for (size_t i = 0; i < a.count; i++) {
        sph_point p = a.all[i].position, q = b.all[i].position;
        double distance = hypot(hypot(p.x - q.x, p.y - q.y), p.z - q.z);
        assert_int_equal(a.all[i].id, b.all[i].id);
        assert_false(isnan(distance));
        farthest = fmax(farthest, distance);
    }
    return farthest;
}

double speed_of(const sph_particle *particle) {
    return hypotf(hypotf(particle->velocity[0], particle->velocity[1]), particle->velocity[2]);
}

void check_between(double value, double low, double high, const char *name, int line) {
    if (!(value >= low && value <= high))
        fail_msg("line %d: %s is %g, and not between %g and %g", line, name, value, low, high);
}
