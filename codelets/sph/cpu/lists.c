/* The CPU bodies that move particles between lists. */
#include "sph/bodies.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
};

static int fail_for_room(void) {
    return rigel_fail("more particles arrived than the block has room for");
}

int sph_extract_cpu(const rigel_call *call) {
    const struct sph_job *job = call->arg;
    const struct sph_list *from = sph_list_at(call, 0), *to = sph_list_at(call, 1);
    int32_t count = 0;
    for (int32_t i = 0; i < *from->count; i++) {
        int32_t key = from->labels[i].key;
        if (sph_in_range(job->keys, key) || key == SPH_ESCAPED)
            continue;
        if (count == to->capacity)
            return fail_for_room();
        sph_copy_particle(to, count++, from, i);
    }
    *to->count = count;
    return 0;
}

struct ticket {
    uint32_t key; /* from the block's first */
    int32_t list, index;
};

/* A stable radix sort. Returns whichever of the two arrays has the result. */
static struct ticket *sort(struct ticket *tickets, struct ticket *spare, int32_t count,
                           uint32_t key_count) {
    for (int shift = 0; shift < 32 && key_count >> shift; shift += DIGIT_BITS) {
        int32_t starts[DIGITS + 1] = {0};
        for (int32_t i = 0; i < count; i++)
            starts[(tickets[i].key >> shift) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (int32_t i = 0; i < count; i++)
            spare[starts[(tickets[i].key >> shift) % DIGITS]++] = tickets[i];
        struct ticket *sorted = spare;
        spare = tickets;
        tickets = sorted;
    }
    return tickets;
}

int sph_collect_cpu(const rigel_call *call) {
    struct sph_range keys = ((const struct sph_job *)call->arg)->keys;
    const struct sph_list *block = sph_list_at(call, 0);
    struct sph_arena arena = sph_arena_of(&call->data[1]);
    struct ticket *tickets = sph_take(&arena, (size_t)block->capacity * sizeof *tickets);
    struct ticket *spare = sph_take(&arena, (size_t)block->capacity * sizeof *spare);
    if (!spare)
        return sph_fail_for_scratch();

    int32_t count = 0;
    for (size_t list = SPH_COLLECT_LISTS; list < call->count; list++) {
        const struct sph_list *from = sph_list_at(call, list);
        for (int32_t i = 0; i < *from->count; i++) {
            if (!sph_in_range(keys, from->labels[i].key))
                continue;
            if (count == block->capacity)
                return fail_for_room();
            tickets[count++] =
                (struct ticket){(uint32_t)(from->labels[i].key - keys.first), (int32_t)list, i};
        }
    }
    tickets = sort(tickets, spare, count, (uint32_t)(keys.end - keys.first));
    for (int32_t i = 0; i < count; i++)
        sph_copy_particle(block, i, sph_list_at(call, (size_t)tickets[i].list), tickets[i].index);
    *block->count = count;
    return 0;
}
