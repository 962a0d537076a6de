/* The CUDA bodies that need no neighbours. */
#include "launch.cuh"
#include "sph/one_lane.h"

static __global__ void move_particles(sph_model model, sph_list block, const sph_rate *rates,
                                      sph_stage stage, sph_list moved, int32_t *escaped) {
    int32_t i = thread_index();
    if (i == 0)
        *moved.count = *block.count;
    if (i < *block.count && sph_move(&model, &stage, &block, rates, &moved, i))
        atomicAdd(escaped, 1);
}

static int integrate(const rigel_call *call) {
    const sph_list &block = *sph_list_at(call, 0);
    move_particles<<<blocks_for(block.capacity), THREADS, 0, call->stream>>>(
        job_of(call).model, block, operand<sph_rate>(call, 1),
        {operand<sph_clock>(call, 2), operand<sph_solid>(call, 5), call->data[5].nx},
        *sph_list_at(call, 3), operand<int32_t>(call, 4));
    return 0;
}
RIGEL_CUDA_BODY(sph_integrate_cuda, integrate, move_particles);

static __global__ void tick(sph_model model, const int64_t *limits, sph_clock *clock) {
    sph_tick(&model, limits, clock);
}

static int next_step(const rigel_call *call) {
    tick<<<1, 1, 0, call->stream>>>(job_of(call).model, operand<int64_t>(call, 0),
                                    operand<sph_clock>(call, 1));
    return 0;
}
RIGEL_CUDA_BODY(sph_next_step_cuda, next_step, tick);

/* The block is sorted, so a row's count is where it ends less where it begins. */
static __global__ void count_rows(sph_grid grid, sph_list block, int32_t *census) {
    int32_t i = thread_index(), count = *block.count;
    if (i >= count)
        return;
    int32_t row = sph_row_of(&grid, block.labels[i].key);
    if (i > 0 && sph_row_of(&grid, block.labels[i - 1].key) != row)
        atomicSub(&census[row], i);
    if (i == count - 1 || sph_row_of(&grid, block.labels[i + 1].key) != row)
        atomicAdd(&census[row], i + 1);
}

static int count(const rigel_call *call) {
    const sph_list &block = *sph_list_at(call, 0);
    count_rows<<<blocks_for(block.capacity), THREADS, 0, call->stream>>>(
        job_of(call).model.grid, block, operand<int32_t>(call, 1));
    return 0;
}
RIGEL_CUDA_BODY(sph_count_cuda, count, count_rows);

/* A thread for each column around each point. */
static __global__ void sample_points(sph_model model, sph_list block, const sph_place *points,
                                     int32_t point_count, sph_sample *samples) {
    int32_t point = thread_index() / SPH_COLUMNS_NEAR;
    if (point >= point_count)
        return;
    sph_sample part =
        sph_sample_column(&model, &block, points[point], thread_index() % SPH_COLUMNS_NEAR);
    if (part.fluid != 0 || part.walls != 0) {
        atomicAdd(&samples[point].fluid, part.fluid);
        atomicAdd(&samples[point].walls, part.walls);
        atomicAdd(&samples[point].pressure, part.pressure);
    }
}

static int measure(const rigel_call *call) {
    size_t points = call->data[1].nx;
    sample_points<<<blocks_for(points * SPH_COLUMNS_NEAR), THREADS, 0, call->stream>>>(
        job_of(call).model, *sph_list_at(call, 0), operand<sph_place>(call, 1), (int32_t)points,
        operand<sph_sample>(call, 2));
    return 0;
}
RIGEL_CUDA_BODY(sph_measure_cuda, measure, sample_points);
