/* The CPU bodies that need no neighbours. */
#include "sph/bodies.h"
#include "sph/one_lane.h"

int sph_integrate_cpu(const rigel_call *call) {
    const struct sph_job *job = call->arg;
    const struct sph_list *block = sph_list_at(call, 0), *moved = sph_list_at(call, 3);
    int32_t *escaped = call->data[4].ptr;
    const struct sph_stage stage = {call->data[2].ptr, call->data[5].ptr, call->data[5].nx};
    for (int32_t i = 0; i < *block->count; i++)
        if (sph_move(&job->model, &stage, block, call->data[1].ptr, moved, i))
            ++*escaped;
    *moved->count = *block->count;
    return 0;
}

int sph_next_step_cpu(const rigel_call *call) {
    const struct sph_job *job = call->arg;
    sph_tick(&job->model, call->data[0].ptr, call->data[1].ptr);
    return 0;
}

int sph_count_cpu(const rigel_call *call) {
    const struct sph_job *job = call->arg;
    const struct sph_list *block = sph_list_at(call, 0);
    int32_t *census = call->data[1].ptr;
    for (int32_t i = 0; i < *block->count; i++)
        census[sph_row_of(&job->model.grid, block->labels[i].key)]++;
    return 0;
}

int sph_measure_cpu(const rigel_call *call) {
    const struct sph_job *job = call->arg;
    const struct sph_place *points = call->data[1].ptr;
    struct sph_sample *samples = call->data[2].ptr;
    for (size_t i = 0; i < call->data[1].nx; i++) {
        if (!sph_in_range(job->keys, sph_key_of(&job->model.grid, points[i], false)))
            continue;
        for (int near = 0; near < SPH_COLUMNS_NEAR; near++) {
            struct sph_sample part =
                sph_sample_column(&job->model, sph_list_at(call, 0), points[i], near);
            samples[i].fluid += part.fluid;
            samples[i].walls += part.walls;
            samples[i].pressure += part.pressure;
        }
    }
    return 0;
}
