/* The CUDA bodies that move particles between lists. */
#include "launch.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

int sph_scan(int32_t *numbers, size_t count, sph_arena arena, cudaStream_t stream) {
    return run_cub(arena, [&](void *space, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(space, bytes, numbers, numbers, (int)count, stream);
    });
}

static __global__ void mark_outsiders(sph_list from, sph_range keys, int32_t *marks) {
    int32_t i = thread_index();
    if (i > from.capacity)
        return;
    int32_t key = i < *from.count ? from.labels[i].key : SPH_ESCAPED;
    marks[i] = key != SPH_ESCAPED && !sph_in_range(keys, key);
}

static __global__ void copy_marked(sph_list from, const int32_t *slots, sph_list to,
                                   int *late_status) {
    int32_t i = thread_index();
    if (i < from.capacity && slots[i + 1] > slots[i] && slots[i] < to.capacity)
        sph_copy_particle(&to, slots[i], &from, i);
    if (i == from.capacity) {
        *to.count = min(slots[i], to.capacity);
        if (slots[i] > to.capacity)
            *late_status = SPH_OVERFLOW;
    }
}

static int extract(const rigel_call *call) {
    const sph_list &from = *sph_list_at(call, 0);
    sph_arena arena = sph_arena_of(&call->data[2]);
    size_t count = (size_t)from.capacity + 1;
    int32_t *slots = take<int32_t>(&arena, count);
    if (!slots)
        return sph_fail_for_scratch();
    mark_outsiders<<<blocks_for(count), THREADS, 0, call->stream>>>(from, job_of(call).keys, slots);
    if (int error = sph_scan(slots, count, arena, call->stream))
        return error;
    copy_marked<<<blocks_for(count), THREADS, 0, call->stream>>>(from, slots, *sph_list_at(call, 1),
                                                                 call->late_status);
    return 0;
}
RIGEL_CUDA_BODY(sph_extract_cuda, extract, mark_outsiders, copy_marked);

/* Each place of each list gets a ticket, numbered from `first`. One that is empty or has a stranger
 * gets the key after the last, and so sorts to the end. */
static __global__ void issue_tickets(sph_list from, sph_range keys, int32_t first,
                                     uint32_t *ticket_keys, int32_t *tickets) {
    int32_t i = thread_index();
    if (i >= from.capacity)
        return;
    int32_t key = i < *from.count ? from.labels[i].key : SPH_ESCAPED;
    ticket_keys[first + i] = (uint32_t)((sph_in_range(keys, key) ? key : keys.end) - keys.first);
    tickets[first + i] = first + i;
}

/* Fetches the particles that this list has. The first launch also finds where the good keys end. */
static __global__ void redeem_tickets(sph_list from, int32_t first, const uint32_t *keys,
                                      const int32_t *tickets, int32_t total, uint32_t end_key,
                                      sph_list block, int *late_status) {
    int32_t i = thread_index();
    if (i > block.capacity)
        return;
    bool is_good = i < total && keys[i] != end_key;
    if (is_good && i == block.capacity)
        *late_status = SPH_OVERFLOW;
    else if (is_good && tickets[i] >= first && tickets[i] - first < from.capacity)
        sph_copy_particle(&block, i, &from, tickets[i] - first);
    if (first == 0 && (!is_good || i == block.capacity) &&
        (i == 0 || (i <= total && keys[i - 1] != end_key)))
        *block.count = i;
}

static int collect(const rigel_call *call) {
    const sph_list &block = *sph_list_at(call, 0);
    sph_range range = job_of(call).keys;
    sph_arena arena = sph_arena_of(&call->data[1]);
    size_t total = sph_capacity_from(call, SPH_COLLECT_LISTS);
    cub::DoubleBuffer<uint32_t> keys{take<uint32_t>(&arena, total), take<uint32_t>(&arena, total)};
    cub::DoubleBuffer<int32_t> tickets{take<int32_t>(&arena, total), take<int32_t>(&arena, total)};
    if (!arena.next)
        return sph_fail_for_scratch();

    int32_t first = 0;
    for (size_t i = SPH_COLLECT_LISTS; i < call->count; first += sph_list_at(call, i++)->capacity)
        issue_tickets<<<blocks_for(sph_list_at(call, i)->capacity), THREADS, 0, call->stream>>>(
            *sph_list_at(call, i), range, first, keys.Current(), tickets.Current());
    uint32_t end_key = (uint32_t)(range.end - range.first);
    if (int error = run_cub(arena, [&](void *space, size_t &bytes) {
            return cub::DeviceRadixSort::SortPairs(space, bytes, keys, tickets, (int)total, 0,
                                                   32 - __builtin_clz(end_key), call->stream);
        }))
        return error;
    first = 0;
    for (size_t i = SPH_COLLECT_LISTS; i < call->count; first += sph_list_at(call, i++)->capacity)
        redeem_tickets<<<blocks_for((size_t)block.capacity + 1), THREADS, 0, call->stream>>>(
            *sph_list_at(call, i), first, keys.Current(), tickets.Current(), (int32_t)total,
            end_key, block, call->late_status);
    return 0;
}
RIGEL_CUDA_BODY(sph_collect_cuda, collect, issue_tickets, redeem_tickets);
