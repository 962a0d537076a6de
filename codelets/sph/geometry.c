/* Checks the program's boxes and snaps them to the lattice. */
#include "lattice.h"
#include "physics.h"
#include "refuse.h"

enum {
    DYNAMIC_LAYERS = 3,
    LONGEST_SIDE = 1 << 15 /* beyond it, a float places a neighbour worse than to dp / 1000 */
};

static double along(sph_point point, int axis) {
    return axis == 0 ? point.x : axis == 1 ? point.y : point.z;
}

static bool is_used(const struct sph_lattice *lattice, int axis) {
    return axis != 1 || lattice->dimensions == 3;
}

static rigel_status check_corners(const struct sph_lattice *lattice, const sph_box *box,
                                  const char *name) {
    for (int axis = 0; axis < 3; axis++) {
        double low = along(box->low, axis), high = along(box->high, axis);
        if (is_used(lattice, axis) && !(isfinite(low) && isfinite(high) && low < high))
            return sph_refuse(
                RIGEL_EINVAL,
                "%s runs from %g to %g in %c; the low corner comes first, and both are finite",
                name, low, high, 'x' + axis);
    }
    return RIGEL_OK;
}

static rigel_status snap_tank(struct sph_lattice *lattice, sph_box *tank) {
    rigel_status status = check_corners(lattice, tank, "the tank");
    double middle[3] = {0}, high[3] = {0};
    for (int axis = 0; !status && axis < 3; axis++) {
        double low = along(tank->low, axis), length = along(tank->high, axis) - low,
               cubes = round(length / lattice->dp);
        lattice->size[axis] = 1;
        if (!is_used(lattice, axis))
            continue;
        if (cubes < 2)
            return sph_refuse(RIGEL_EINVAL,
                              "the tank is %g m in %c, too small for particles %g m apart", length,
                              'x' + axis, lattice->dp);
        if (cubes > LONGEST_SIDE)
            return sph_refuse(RIGEL_ENOMEM,
                              "at dp = %g m the tank is %.3g particles long in %c, and the limit "
                              "is %d; use a larger dp",
                              lattice->dp, cubes, 'x' + axis, LONGEST_SIDE);
        lattice->size[axis] = (int32_t)cubes;
        middle[axis] = low + cubes * lattice->dp / 2;
        high[axis] = low + cubes * lattice->dp;
    }
    lattice->middle = (sph_point){middle[0], middle[1], middle[2]};
    tank->high = (sph_point){high[0], high[1], high[2]};
    tank->low.y = lattice->dimensions == 3 ? tank->low.y : 0;
    return status;
}

static rigel_status snap_box(const struct sph_lattice *lattice, const sph_box *tank,
                             const sph_box *box, const char *name, struct sph_cubes *cubes) {
    rigel_status status = check_corners(lattice, box, name);
    *cubes = (struct sph_cubes){{0, 0, 0}, {1, 1, 1}};
    for (int axis = 0; !status && axis < 3; axis++) {
        if (!is_used(lattice, axis))
            continue;
        double origin = along(tank->low, axis), end = along(tank->high, axis),
               slack = 1e-6 * lattice->dp;
        double low = along(box->low, axis), high = along(box->high, axis);
        if (low < origin - slack || high > end + slack)
            return sph_refuse(RIGEL_EINVAL,
                              "%s is not inside the tank: it runs from %g to %g in %c, and the "
                              "tank from %g to %g",
                              name, low, high, 'x' + axis, origin, end);
        cubes->low[axis] = (int32_t)round((low - origin) / lattice->dp);
        cubes->high[axis] =
            (int32_t)fmin(round((high - origin) / lattice->dp), lattice->size[axis]);
        if (cubes->high[axis] <= cubes->low[axis])
            return sph_refuse(
                RIGEL_EINVAL,
                "%s is %g m in %c, too thin for particles %g m apart; use a smaller dp", name,
                high - low, 'x' + axis, lattice->dp);
    }
    return status;
}

static rigel_status snap_boxes(const struct sph_lattice *lattice, const sph_box *tank,
                               const sph_box *boxes, size_t count, const char *kind,
                               struct sph_cubes *cubes) {
    if (count > SPH_MOST_BOXES || (count && !boxes))
        return sph_refuse(RIGEL_EINVAL, "there must be an array of at most %d boxes of %s",
                          SPH_MOST_BOXES, kind);
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < count; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s box %zu", kind, i + 1);
        status = snap_box(lattice, tank, &boxes[i], name, &cubes[i]);
    }
    return status;
}

rigel_status sph_lattice_make(struct sph_lattice *lattice, sph_setup *setup) {
    lattice->dimensions = setup->dimensions;
    lattice->dp = setup->dp;
    /* Adami's walls stand in for the water, so they must fill the kernel's support. */
    lattice->layers =
        setup->walls == SPH_DYNAMIC ? DYNAMIC_LAYERS : (int32_t)ceil(SPH_REACH * setup->hdp - 1e-9);
    lattice->water_count = setup->water_count;
    lattice->obstacle_count = setup->obstacle_count;
    sph_box given = setup->tank;
    rigel_status status = snap_tank(lattice, &setup->tank);
    if (!status && setup->water_count == 0)
        return sph_refuse(RIGEL_EINVAL, "there is no water");
    if (status || (status = snap_boxes(lattice, &given, setup->water, setup->water_count, "water",
                                       lattice->water)))
        return status;
    return snap_boxes(lattice, &given, setup->obstacles, setup->obstacle_count, "obstacle",
                      lattice->obstacles);
}

double sph_lattice_water_height(const struct sph_lattice *lattice) {
    double top = 0;
    for (size_t i = 0; i < lattice->water_count; i++)
        top = fmax(top, lattice->water[i].high[2]);
    return top * lattice->dp;
}

/* After growing it on every side. */
static double volume_of(const struct sph_lattice *lattice, const struct sph_cubes *cubes,
                        int32_t growth) {
    double volume = 1;
    for (int axis = 0; axis < 3; axis++)
        volume *=
            is_used(lattice, axis) ? fmax(cubes->high[axis] - cubes->low[axis] + 2 * growth, 0) : 1;
    return volume;
}

double sph_lattice_most_particles(const struct sph_lattice *lattice) {
    struct sph_cubes tank = {{0, 0, 0}, {lattice->size[0], lattice->size[1], lattice->size[2]}};
    double inside = 0, room = volume_of(lattice, &tank, 0);
    for (size_t i = 0; i < lattice->water_count; i++)
        inside += volume_of(lattice, &lattice->water[i], 0);
    for (size_t i = 0; i < lattice->obstacle_count; i++)
        inside += volume_of(lattice, &lattice->obstacles[i], 0) -
                  volume_of(lattice, &lattice->obstacles[i], -lattice->layers);
    return fmin(inside, room) + volume_of(lattice, &tank, lattice->layers) - room;
}

static struct sph_place corner_at(const struct sph_lattice *lattice, const int32_t cubes[3]) {
    return (struct sph_place){(cubes[0] - lattice->size[0] / 2.0) * lattice->dp,
                              (cubes[1] - lattice->size[1] / 2.0) * lattice->dp,
                              (cubes[2] - lattice->size[2] / 2.0) * lattice->dp};
}

struct sph_solid sph_lattice_solid(const struct sph_lattice *lattice, size_t obstacle) {
    const struct sph_cubes *cubes = &lattice->obstacles[obstacle];
    return (struct sph_solid){corner_at(lattice, cubes->low), corner_at(lattice, cubes->high)};
}

static bool is_in_one_obstacle(const struct sph_lattice *lattice, struct sph_place place) {
    bool is_in = false;
    for (size_t i = 0; !is_in && i < lattice->obstacle_count; i++) {
        struct sph_solid solid = sph_lattice_solid(lattice, i);
        is_in = sph_is_between(place.x, solid.low.x, solid.high.x) &&
                sph_is_between(place.y, solid.low.y, solid.high.y) &&
                sph_is_between(place.z, solid.low.z, solid.high.z);
    }
    return is_in;
}

/* It looks a hair's breadth to every side, as far as the tank's walls and floor allow. */
bool sph_lattice_is_in_obstacle(const struct sph_lattice *lattice, struct sph_place place) {
    double hair = 1e-6 * lattice->dp;
    struct sph_place wall = corner_at(lattice, lattice->size);
    bool is_in = true;
    for (int side = 0; is_in && side < 8; side++) {
        struct sph_place near = {place.x + (side & 1 ? hair : -hair),
                                 place.y + (side & 2 ? hair : -hair),
                                 place.z + (side & 4 ? hair : -hair)};
        near.x = fmin(fmax(near.x, hair - wall.x), wall.x - hair);
        near.y = fmin(fmax(near.y, hair - wall.y), wall.y - hair);
        near.z = fmax(near.z, hair - wall.z);
        is_in = is_in_one_obstacle(lattice, near);
    }
    return is_in;
}

struct sph_place sph_lattice_place(const struct sph_lattice *lattice, sph_point point) {
    return (struct sph_place){point.x - lattice->middle.x,
                              lattice->dimensions == 3 ? point.y - lattice->middle.y : 0,
                              point.z - lattice->middle.z};
}

sph_point sph_lattice_point(const struct sph_lattice *lattice, struct sph_place place) {
    return (sph_point){place.x + lattice->middle.x, place.y + lattice->middle.y,
                       place.z + lattice->middle.z};
}
