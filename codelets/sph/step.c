/* A step is written as a sequential program over the blocks. Nothing here waits, names a worker or
 * moves data: Rigel infers from the accesses that a block needs only its neighbours, and lets each
 * run ahead as far as they allow.
 *
 * Blocks never read each other. One publishes what others need in a small list of its own, and that
 * is all that travels between devices, or between ranks. Under mpirun every rank runs this same
 * program, and a task runs where its block lives: see ranks.h.
 */
#include "step.h"

#include "codelets.h"

struct step {
    const struct sph_blocks *blocks;
    const struct sph_globals *globals;
    rigel_handle limits;
};

typedef rigel_status stage(const struct step *step, const struct sph_block *block);

static rigel_status for_each_block(const struct step *step, stage *submit) {
    rigel_status status = RIGEL_OK;
    for (int i = 0; !status && i < step->blocks->count; i++)
        status = submit(step, &step->blocks->at[i]);
    return status;
}

static struct sph_job job_around(const struct step *step, const struct sph_block *block,
                                 int32_t reach) {
    const struct sph_model *model = step->blocks->model;
    return sph_job_for(model, sph_widen(&model->grid, block->columns, reach));
}

/* ---- The halo ----------------------------------------------------------------------------------
 */

static rigel_status publish_border(const struct step *step, const struct sph_block *block) {
    const struct sph_model *model = step->blocks->model;
    struct sph_job job = sph_job_for(model, sph_narrow(&model->grid, block->columns, SPH_REACH));
    return sph_submit(&sph_extract,
                      .data = {RIGEL_R(block->particles), RIGEL_W(block->border),
                               RIGEL_SCRATCH(step->blocks->scratch)},
                      .arg = RIGEL_VALUE(job), .priority = block->priority);
}

static size_t list_halo(const struct step *step, const struct sph_block *block,
                        rigel_access *lists) {
    size_t count = 0;
    for (int i = block->halo.first; i < block->halo.end; i++) {
        const struct sph_block *other = &step->blocks->at[i];
        lists[count++] = (rigel_access)RIGEL_R(other == block ? other->particles : other->border);
    }
    return count;
}

/* ---- The physics -------------------------------------------------------------------------------
 */

static rigel_status press_walls(const struct step *step, const struct sph_block *block) {
    rigel_access lists[SPH_MOST_BLOCKS];
    struct sph_job job = job_around(step, block, SPH_REACH);
    return sph_submit(&sph_press_walls,
                      .data = {RIGEL_RW(block->particles), RIGEL_SCRATCH(step->blocks->scratch)},
                      .more_data = lists, .more_count = list_halo(step, block, lists),
                      .arg = RIGEL_VALUE(job), .priority = block->priority);
}

static rigel_status add_forces(const struct step *step, const struct sph_block *block) {
    rigel_access lists[SPH_MOST_BLOCKS];
    struct sph_job job = job_around(step, block, SPH_REACH);
    return sph_submit(&sph_forces,
                      .data = {RIGEL_R(block->particles), RIGEL_W(block->rates),
                               RIGEL_REDUCE(step->limits), RIGEL_SCRATCH(step->blocks->scratch)},
                      .more_data = lists, .more_count = list_halo(step, block, lists),
                      .arg = RIGEL_VALUE(job), .priority = block->priority);
}

static rigel_status integrate(const struct step *step, const struct sph_block *block) {
    struct sph_job job = job_around(step, block, 0);
    return sph_submit(&sph_integrate,
                      .data = {RIGEL_R(block->particles), RIGEL_R(block->rates),
                               RIGEL_R(step->globals->clock), RIGEL_W(block->moved),
                               RIGEL_REDUCE(step->globals->escaped),
                               RIGEL_R(step->globals->solids)},
                      .arg = RIGEL_VALUE(job), .priority = block->priority);
}

/* This step's limits size the next step, not this one. So the only task that needs every block has
 * a whole pass of forces to hide behind, and a step has no barrier. */
static rigel_status size_next_step(const struct step *step) {
    struct sph_job job = {.model = *step->blocks->model};
    rigel_status status =
        sph_submit(&sph_next_step, .data = {RIGEL_R(step->limits), RIGEL_RW(step->globals->clock)},
                   .arg = RIGEL_VALUE(job), .priority = 2);
    return status ? status : sph_discard(step->limits); /* the next reduction starts afresh */
}

/* ---- Migration ---------------------------------------------------------------------------------
 */

static rigel_status publish_leavers(const struct step *step, const struct sph_block *block) {
    struct sph_job job = job_around(step, block, 0);
    return sph_submit(&sph_extract,
                      .data = {RIGEL_R(block->moved), RIGEL_W(block->leavers),
                               RIGEL_SCRATCH(step->blocks->scratch)},
                      .arg = RIGEL_VALUE(job), .priority = block->priority);
}

static rigel_status collect(const struct step *step, const struct sph_block *block) {
    rigel_access lists[SPH_MOST_BLOCKS];
    size_t count = 0;
    for (int i = block->arrivals.first; i < block->arrivals.end; i++) {
        const struct sph_block *other = &step->blocks->at[i];
        lists[count++] = (rigel_access)RIGEL_R(other == block ? other->moved : other->leavers);
    }
    struct sph_job job = job_around(step, block, 0);
    return sph_submit(&sph_collect,
                      .data = {RIGEL_W(block->particles), RIGEL_SCRATCH(step->blocks->scratch)},
                      .more_data = lists, .more_count = count, .arg = RIGEL_VALUE(job),
                      .priority = block->priority);
}

/* ---- The whole step ----------------------------------------------------------------------------
 */

rigel_status sph_submit_step(const struct sph_blocks *blocks, const struct sph_globals *globals,
                             uint64_t number) {
    const struct step step = {blocks, globals, globals->limits[number % 2]};
    bool is_cut = blocks->count > 1, has_adami_walls = !blocks->model->has_dynamic_walls;
    stage *const stages[] = {has_adami_walls && is_cut ? publish_border : NULL,
                             has_adami_walls ? press_walls : NULL,
                             is_cut ? publish_border : NULL,
                             add_forces,
                             integrate,
                             is_cut ? publish_leavers : NULL,
                             collect};
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < sizeof stages / sizeof *stages; i++)
        if (stages[i])
            status = for_each_block(&step, stages[i]);
    return status ? status : size_next_step(&step);
}

static rigel_status count_rows(const struct step *step, const struct sph_block *block) {
    struct sph_job job = job_around(step, block, 0);
    return sph_submit(&sph_count,
                      .data = {RIGEL_R(block->particles), RIGEL_REDUCE(step->globals->census)},
                      .arg = RIGEL_VALUE(job));
}

rigel_status sph_submit_census(const struct sph_blocks *blocks, const struct sph_globals *globals) {
    rigel_status status = sph_discard(globals->census);
    return status
               ? status
               : for_each_block(&(struct step){.blocks = blocks, .globals = globals}, count_rows);
}
