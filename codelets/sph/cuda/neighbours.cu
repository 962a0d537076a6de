/* The CUDA bodies that need neighbours. A thread gathers for one particle. */
#include "launch.cuh"
#include "sph/one_lane.h"

/* A block with its halo, as two 16-byte loads for each particle. */
struct neighbours {
    float4 *places;  /* with the excess */
    float4 *flows;   /* with the pressure */
    int32_t *starts; /* for each key from `keys.first`, and one more: its first particle */
    sph_range keys;
};

/* Appends a list at `*offset`, and leaves its end in the next offset. Particles are counted under
 * their key, so that a scan gives the starts; the one before the first takes all lower keys. */
static __global__ void append(sph_model model, sph_list list, int32_t *offset, neighbours near) {
    int32_t i = thread_index();
    if (i == 0)
        offset[1] = offset[0] + *list.count;
    if (i >= *list.count)
        return;
    sph_body body = sph_body_of(&model, &list, i);
    near.places[*offset + i] = make_float4(body.x, body.y, body.z, body.excess);
    near.flows[*offset + i] = make_float4(body.vx, body.vy, body.vz, body.pressure);
    int32_t key = list.labels[i].key;
    if (key < near.keys.end)
        atomicAdd(&near.starts[max(key - near.keys.first, -1)], 1);
}

/* The scratch space comes just before the lists. */
static int gather(const rigel_call *call, size_t first_list, neighbours *near) {
    const sph_job &job = job_of(call);
    sph_arena arena = sph_arena_of(&call->data[first_list - 1]);
    size_t capacity = sph_capacity_from(call, first_list),
           counts = (size_t)(job.keys.end - job.keys.first) + 2;
    size_t offsets = call->count - first_list + 1;
    near->keys = job.keys;
    near->places = take<float4>(&arena, capacity);
    near->flows = take<float4>(&arena, capacity);
    int32_t *numbers = take<int32_t>(&arena, counts + offsets);
    if (!numbers)
        return sph_fail_for_scratch();
    near->starts = numbers + 1;
    cudaMemsetAsync(numbers, 0, (counts + offsets) * sizeof *numbers, call->stream);
    for (size_t i = first_list; i < call->count; i++)
        append<<<blocks_for(sph_list_at(call, i)->capacity), THREADS, 0, call->stream>>>(
            job.model, *sph_list_at(call, i), numbers + counts + (i - first_list), *near);
    return sph_scan(numbers, counts, arena, call->stream);
}

/* Calls `visit` with each neighbour among the fluid, or among the walls. */
template <typename Visit>
static __device__ __forceinline__ void
visit_neighbours(const sph_model &model, const neighbours &near, const sph_body &self,
                 sph_spot spot, bool are_walls, Visit visit) {
    const float support_squared = 1 / (model.per_support * model.per_support);
    const int32_t *starts = near.starts + (are_walls ? model.grid.slices : 0) - near.keys.first;
    for (int dx = -SPH_REACH; dx <= SPH_REACH; dx++) {
        for (int dy = -model.grid.reach_y; dy <= model.grid.reach_y; dy++) {
            sph_range keys = sph_keys_near(&model.grid, spot, dx, dy);
            for (int32_t j = __ldg(starts + keys.first), end = __ldg(starts + keys.end); j < end;
                 j++) {
                float4 place = __ldg(near.places + j);
                float x = self.x - place.x, y = self.y - place.y, z = self.z - place.z;
                if (x * x + y * y + z * z >= support_squared)
                    continue;
                float4 flow = __ldg(near.flows + j);
                visit(sph_others{place.x, place.y, place.z, flow.x, flow.y, flow.z, place.w, flow.w,
                                 lanes_reciprocal(1 + place.w)});
            }
        }
    }
}

static __global__ void __launch_bounds__(THREADS)
    extrapolate(sph_model model, neighbours near, sph_list block) {
    int32_t i = thread_index();
    if (i >= *block.count || !sph_is_wall(&model.grid, block.labels[i].key))
        return;
    sph_body self = sph_body_of(&model, &block, i);
    sph_sample_lanes sums = {};
    visit_neighbours(
        model, near, self, sph_spot_of(&model.grid, block.places[i]), false,
        [&](const sph_others &other) { sph_add_sample(&model, &self, &other, &sums); });
    block.motions[i].now.excess = sph_wall_excess(&model, sums.weight, sums.pressure);
}

static int press_walls(const rigel_call *call) {
    const sph_list &block = *sph_list_at(call, 0);
    neighbours near;
    if (int error = gather(call, SPH_WALLS_LISTS, &near))
        return error;
    extrapolate<<<blocks_for(block.capacity), THREADS, 0, call->stream>>>(job_of(call).model, near,
                                                                          block);
    return 0;
}
RIGEL_CUDA_BODY(sph_press_walls_cuda, press_walls, append, extrapolate);

static __device__ void raise_limits(int64_t *limits, const int64_t own[SPH_LIMITS]) {
    for (int limit = 0; limit < SPH_LIMITS; limit++) {
        long long greatest = own[limit];
        for (int distance = 16; distance > 0; distance /= 2)
            greatest = max(greatest, __shfl_xor_sync(WHOLE_WARP, greatest, distance));
        if (threadIdx.x % 32 == 0 && greatest > __ldcg((long long *)&limits[limit]))
            atomicMax((long long *)&limits[limit], greatest);
    }
}

static __global__ void __launch_bounds__(THREADS)
    add_forces(sph_model model, neighbours near, sph_list block, sph_rate *rates, int64_t *limits) {
    int32_t i = thread_index();
    sph_rate rate = {};
    int64_t own[SPH_LIMITS] = {};
    bool is_wall = i < *block.count && sph_is_wall(&model.grid, block.labels[i].key);
    if (i < *block.count && (!is_wall || model.has_dynamic_walls)) {
        sph_body self = sph_body_of(&model, &block, i);
        sph_spot spot = sph_spot_of(&model.grid, block.places[i]);
        sph_force_lanes sums = {};
        visit_neighbours(model, near, self, spot, false, [&](const sph_others &other) {
            sph_add_force(&model, &self, &other, false, &sums);
        });
        if (!is_wall)
            visit_neighbours(model, near, self, spot, true, [&](const sph_others &other) {
                sph_add_force(&model, &self, &other, true, &sums);
            });
        rate = sph_rate_of(
            &model, &self, is_wall,
            {sums.ax, sums.ay, sums.az, sums.compression, sums.diffusion, sums.approach});
        if (!is_wall)
            sph_limits_of(&self, rate, sums.approach, block.labels[i].id, own);
    }
    if (i < block.capacity)
        rates[i] = rate;
    raise_limits(limits, own);
}

static int forces(const rigel_call *call) {
    const sph_list &block = *sph_list_at(call, 0);
    neighbours near;
    if (int error = gather(call, SPH_FORCES_LISTS, &near))
        return error;
    add_forces<<<blocks_for(block.capacity), THREADS, 0, call->stream>>>(
        job_of(call).model, near, block, operand<sph_rate>(call, 1), operand<int64_t>(call, 2));
    return 0;
}
RIGEL_CUDA_BODY(sph_forces_cuda, forces, append, add_forces);
