#include "blocks.h"

#include "codelets.h"
#include "host_task.h"
#include "refuse.h"

#include <stdlib.h>

#define SPARE_ROOM 1.15 /* so that a block which grows is not cut again at every census */
#define TOLERATED_IMBALANCE 1.08

static size_t list_bytes_used(const void *descriptor, size_t array) {
    static const size_t sizes[] = {0, sizeof(struct sph_place), sizeof(struct sph_motion),
                                   sizeof(struct sph_label)};
    const struct sph_list *list = descriptor;
    return array == 0 ? sizeof *list->count : (size_t)*list->count * sizes[array];
}

rigel_status sph_register_list(rigel_handle *list, const char *name, int block, int32_t capacity,
                               int owner) {
    static const rigel_type types[] = {RIGEL_INT32, RIGEL_DOUBLE, RIGEL_FLOAT, RIGEL_INT32};
    const rigel_array arrays[] = {
        {offsetof(struct sph_list, count), sizeof(int32_t)},
        {offsetof(struct sph_list, places), (size_t)capacity * sizeof(struct sph_place)},
        {offsetof(struct sph_list, motions), (size_t)capacity * sizeof(struct sph_motion)},
        {offsetof(struct sph_list, labels), (size_t)capacity * sizeof(struct sph_label)}};
    char label[64];
    snprintf(label, sizeof label, "%s %d", name, block);
    rigel_status status =
        rigel_register_custom(list, label, &(struct sph_list){.capacity = capacity},
                              &(rigel_layout){.descriptor_size = sizeof(struct sph_list),
                                              .arrays = arrays,
                                              .array_count = sizeof arrays / sizeof *arrays,
                                              .used = list_bytes_used,
                                              .types = types});
    return status ? status : sph_set_owner(*list, owner);
}

/* The pressure forces on a particle are each about g H / h and cancel to about g, so rounding
 * leaves an error in proportion to the former. g H is a 400th of c0 squared. */
static rigel_status register_rates(struct sph_block *block, int number,
                                   const struct sph_model *model) {
    char label[64];
    snprintf(label, sizeof label, "rates %d", number);
    double force = model->sound_speed * model->sound_speed / 400 / model->h;
    rigel_status status = rigel_register_vector(
        &block->rates, label, NULL, (size_t)block->room.particles, sizeof(struct sph_rate));
    if (status || (status = rigel_set_type(block->rates, RIGEL_FLOAT)) ||
        (status = sph_set_owner(block->rates, block->rank)))
        return status;
    return rigel_set_tolerance(block->rates, 2e-5 * force);
}

static rigel_status register_block(const struct sph_blocks *blocks, int number) {
    struct sph_block *block = &blocks->at[number];
    rigel_status status =
        sph_register_list(&block->particles, "block", number, block->room.particles, block->rank);
    /* A wall at the surface has an excess near zero, from the water's of up to 1 / 400. */
    if (status || (status = rigel_set_tolerance(block->particles, 1e-8)) ||
        (status = sph_register_list(&block->moved, "moved", number, block->room.particles,
                                    block->rank)) ||
        (status = register_rates(block, number, blocks->model)) || blocks->count == 1 ||
        (status =
             sph_register_list(&block->border, "border", number, block->room.border, block->rank)))
        return status;
    return sph_register_list(&block->leavers, "leavers", number, block->room.border, block->rank);
}

static struct sph_range overlapping(const struct sph_blocks *blocks, struct sph_range columns) {
    struct sph_range found = {0, blocks->count};
    while (blocks->at[found.first].columns.end <= columns.first)
        found.first++;
    while (blocks->at[found.end - 1].columns.first >= columns.end)
        found.end--;
    return found;
}

/* For the block that needs most. `old` is what the blocks will be filled from, or NULL. */
static size_t scratch_bytes(const struct sph_blocks *blocks, const struct sph_blocks *old) {
    size_t most = 0;
    for (const struct sph_block *block = blocks->at; block < blocks->at + blocks->count; block++) {
        size_t near = (size_t)block->room.particles, inherited = 0;
        for (const struct sph_block *other = blocks->at + block->halo.first;
             other < blocks->at + block->halo.end; other++)
            near += other == block ? 0 : (size_t)other->room.border;
        struct sph_range sources = old ? overlapping(old, block->columns) : (struct sph_range){0};
        for (int i = sources.first; i < sources.end; i++)
            inherited += (size_t)old->at[i].room.particles;
        struct sph_range keys =
            sph_job_for(blocks->model, sph_widen(&blocks->model->grid, block->columns, SPH_REACH))
                .keys;
        size_t bytes =
            sph_scratch_bytes(near > inherited ? near : inherited, (size_t)(keys.end - keys.first));
        most = bytes > most ? bytes : most;
    }
    return most;
}

static int32_t with_spare_room(int32_t needed, const struct sph_census *census) {
    return (int32_t)fmin(needed * SPARE_ROOM + 1, census->fluid_before[census->columns] +
                                                      census->walls_before[census->columns]);
}

/* The blocks have the room that the census asks for, or that of `old` if it `keeps_room`. After a
 * failure, `blocks` is still to be destroyed. */
static rigel_status register_blocks(struct sph_blocks *blocks, const struct sph_census *census,
                                    const struct sph_range *cuts, const struct sph_blocks *old,
                                    bool keeps_room) {
    if (!(blocks->at = calloc((size_t)blocks->count, sizeof *blocks->at)))
        return sph_out_of_memory("the blocks");
    for (int i = 0; i < blocks->count; i++) {
        blocks->at[i].columns = cuts[i];
        blocks->at[i].rank = sph_team_owner(blocks->team, i, blocks->count);
    }
    rigel_status status = RIGEL_OK;
    for (int i = 0; !status && i < blocks->count; i++) {
        struct sph_block *block = &blocks->at[i];
        struct sph_room needed = sph_room_for(census, block->columns);
        block->room = (struct sph_room){with_spare_room(needed.particles, census),
                                        with_spare_room(needed.border, census)};
        if (keeps_room)
            block->room = old->at[i].room;
        block->halo = overlapping(blocks, sph_widen(census->grid, block->columns, SPH_REACH));
        block->arrivals = overlapping(blocks, sph_widen(census->grid, block->columns, 1));
        block->priority =
            blocks->at[block->halo.first].rank != blocks->at[block->halo.end - 1].rank;
        status = register_block(blocks, i);
    }
    return status ? status
                  : rigel_register_vector(&blocks->scratch, "scratch", NULL,
                                          scratch_bytes(blocks, old), 1);
}

struct seed {
    const struct sph_lattice *lattice;
    const struct sph_model *model;
    struct sph_range columns;
    int32_t first_ids[2];
};

static int seed_cpu(const rigel_call *call) {
    const struct seed *seed = call->arg;
    return sph_lattice_fill(seed->lattice, seed->model, seed->columns, seed->first_ids,
                            sph_list_at(call, 0))
               ? 0
               : rigel_fail("out of memory");
}

rigel_status sph_blocks_create(struct sph_blocks *blocks, const struct sph_model *model,
                               const struct sph_lattice *lattice, const struct sph_census *census,
                               const struct sph_team *team, int count) {
    static const rigel_codelet seeding = {.name = "seed", .cpu = seed_cpu};
    struct sph_range cuts[SPH_MOST_BLOCKS];
    sph_cut(census, cuts, count);
    *blocks = (struct sph_blocks){.model = model, .team = team, .count = count};
    rigel_status status = register_blocks(blocks, census, cuts, NULL, false);
    for (int i = 0; !status && i < count; i++) {
        int32_t first = cuts[i].first, fluid = census->fluid_before[census->columns];
        struct seed seed = {lattice,
                            model,
                            cuts[i],
                            {census->fluid_before[first], fluid + census->walls_before[first]}};
        status = sph_host_task(blocks->at[i].rank, &seeding,
                               &(rigel_access)RIGEL_W(blocks->at[i].particles), 1,
                               (rigel_value)RIGEL_VALUE(seed), NULL);
    }
    return status;
}

static bool must_recut(const struct sph_blocks *blocks, const struct sph_census *census,
                       const struct sph_range *cuts) {
    double heaviest = 0, heaviest_if_recut = 0;
    for (int i = 0; i < blocks->count; i++) {
        const struct sph_block *block = &blocks->at[i];
        struct sph_room needed = sph_room_for(census, block->columns);
        if (needed.particles > block->room.particles || needed.border > block->room.border)
            return true;
        heaviest = fmax(heaviest, sph_cost_of(census, block->columns));
        heaviest_if_recut = fmax(heaviest_if_recut, sph_cost_of(census, cuts[i]));
    }
    return heaviest > TOLERATED_IMBALANCE * heaviest_if_recut;
}

/* The same task as a step's migration, with whole blocks for sources. A block keeps its rank, so
 * this is also how particles follow a cut that moves between two ranks. */
static rigel_status inherit(const struct sph_blocks *blocks, const struct sph_block *block,
                            const struct sph_blocks *old) {
    rigel_access sources[SPH_MOST_BLOCKS];
    struct sph_range from = overlapping(old, block->columns);
    for (int i = from.first; i < from.end; i++)
        sources[i - from.first] = (rigel_access)RIGEL_R(old->at[i].particles);
    struct sph_job job = sph_job_for(blocks->model, block->columns);
    return sph_submit(&sph_collect,
                      .data = {RIGEL_W(block->particles), RIGEL_SCRATCH(blocks->scratch)},
                      .more_data = sources, .more_count = (size_t)(from.end - from.first),
                      .arg = RIGEL_VALUE(job));
}

static rigel_status register_heirs(struct sph_blocks *blocks, const struct sph_census *census,
                                   const struct sph_range *cuts, const struct sph_blocks *old,
                                   bool keeps_room) {
    *blocks =
        (struct sph_blocks){.model = blocks->model, .team = blocks->team, .count = blocks->count};
    rigel_status status = register_blocks(blocks, census, cuts, old, keeps_room);
    for (int i = 0; !status && i < blocks->count; i++)
        status = inherit(blocks, &blocks->at[i], old);
    return status;
}

rigel_status sph_blocks_follow(struct sph_blocks *blocks, const struct sph_census *census,
                               bool *has_recut) {
    struct sph_range cuts[SPH_MOST_BLOCKS];
    sph_cut(census, cuts, blocks->count);
    *has_recut = must_recut(blocks, census, cuts);
    if (!*has_recut)
        return RIGEL_OK;
    struct sph_blocks old = *blocks;
    rigel_status status = register_heirs(blocks, census, cuts, &old, false);
    sph_blocks_destroy(&old);
    return status;
}

/* The cuts decide the order of the instruments' sums, and the room decides when they next move. So
 * keeping both keeps the readings' last bits. */
rigel_status sph_blocks_replace(struct sph_blocks *blocks, const struct sph_census *census,
                                const struct sph_blocks *sources) {
    struct sph_range cuts[SPH_MOST_BLOCKS];
    bool keeps_cuts = sources->count == blocks->count;
    sph_cut(census, cuts, blocks->count);
    for (int i = 0; keeps_cuts && i < blocks->count; i++)
        cuts[i] = sources->at[i].columns;
    sph_blocks_destroy(blocks);
    return register_heirs(blocks, census, cuts, sources, keeps_cuts);
}

void sph_blocks_destroy(struct sph_blocks *blocks) {
    for (int i = 0; blocks->at && i < blocks->count; i++) {
        sph_forget(&blocks->at[i].particles);
        sph_forget(&blocks->at[i].rates);
        sph_forget(&blocks->at[i].moved);
        sph_forget(&blocks->at[i].border);
        sph_forget(&blocks->at[i].leavers);
    }
    sph_forget(&blocks->scratch);
    free(blocks->at);
    blocks->at = NULL;
}
