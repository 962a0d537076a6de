#include "replay/branches.h"

#include <stdint.h>
#include <stdlib.h>

struct reading {
    void *node;
    const struct reading *earlier;
};

struct history {
    void *writer;
    const struct reading *readings; /* since then */
};

struct branches {
    struct history *operands;
    struct reading *readings, *next_reading;
    void **found;
};

struct branches *branches_new(size_t operands, size_t accesses) {
    struct branches *branches = calloc(1, sizeof *branches + operands * sizeof(struct history) +
                                              accesses * (sizeof(struct reading) + sizeof(void *)));
    if (!branches)
        return NULL;
    branches->operands = (struct history *)(branches + 1);
    branches->readings = branches->next_reading = (struct reading *)(branches->operands + operands);
    branches->found = (void **)(branches->readings + accesses);
    return branches;
}

void branches_free(struct branches *branches) {
    free(branches);
}

static int compare(const void *a, const void *b) {
    uintptr_t left = (uintptr_t) * (void *const *)a, right = (uintptr_t) * (void *const *)b;
    return (left > right) - (left < right);
}

static bool is_repeat(const unsigned short *operands, const bool *writes, size_t index) {
    for (size_t earlier = 0; earlier < index; earlier++)
        if (operands[earlier] == operands[index] && writes[earlier] >= writes[index])
            return true;
    return false;
}

size_t branches_before(struct branches *branches, const unsigned short *operands,
                       const bool *writes, size_t count, void *const **nodes) {
    void **found = branches->found;
    size_t total = 0, distinct = 0;
    for (size_t i = 0; i < count; i++) {
        const struct history *history = &branches->operands[operands[i]];
        if (is_repeat(operands, writes, i))
            continue;
        for (const struct reading *reading = history->readings; writes[i] && reading;
             reading = reading->earlier)
            found[total++] = reading->node;
        if (history->writer && !(writes[i] && history->readings))
            found[total++] = history->writer;
    }
    qsort(found, total, sizeof *found, compare);
    for (size_t i = 0; i < total; i++)
        if (distinct == 0 || found[i] != found[distinct - 1])
            found[distinct++] = found[i];
    *nodes = found;
    return distinct;
}

void branches_add(struct branches *branches, const unsigned short *operands, const bool *writes,
                  size_t count, void *node) {
    for (size_t i = 0; i < count; i++) {
        struct history *history = &branches->operands[operands[i]];
        if (writes[i]) {
            *history = (struct history){node, NULL};
        } else {
            *branches->next_reading = (struct reading){node, history->readings};
            history->readings = branches->next_reading++;
        }
    }
}
