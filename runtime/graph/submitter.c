#include "graph/submitter.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct submitter *submitter_buckets[SUBMITTER_BUCKETS];
static struct submitter *all;
static void *names; /* a tree of strings */

static int compare_names(const void *a, const void *b) {
    return strcmp(a, b);
}

static const char *copy_of(const char *file) {
    const char *const *found = tfind(file, &names, compare_names);
    if (found)
        return *found;
    char *copy = strdup(file);
    if (copy && tsearch(copy, &names, compare_names))
        return copy;
    free(copy);
    return NULL;
}

static struct submitter *add(const char *file, uint64_t state) {
    const char *copy = file ? copy_of(file) : NULL;
    struct submitter *submitter = file && !copy ? NULL : malloc(sizeof *submitter);
    if (!submitter)
        return NULL;
    *submitter = (struct submitter){.given_file = file,
                                    .thread_state = state,
                                    .fp_mode = (uint32_t)state,
                                    .user = (uint16_t)(state >> 32),
                                    .is_nested = state >> 48,
                                    .file = copy,
                                    .next = all};
    loader_watch((uintptr_t)file);
    return all = submitter;
}

const struct submitter *submitter_find(const char *file, uint64_t state) {
    struct submitter **bucket = submitter_bucket(file), **link = bucket;
    while (*link && ((*link)->given_file != file || (*link)->thread_state != state))
        link = &(*link)->next_in_bucket;
    struct submitter *found = *link ? *link : add(file, state);
    if (*link)
        *link = found->next_in_bucket;
    if (found) { /* to the front, where submitter_here looks */
        found->next_in_bucket = *bucket;
        *bucket = found;
    }
    return found;
}

void submitters_forget(struct loaded_range unloaded) {
    for (size_t i = 0; i < SUBMITTER_BUCKETS; i++) {
        for (struct submitter **link = &submitter_buckets[i]; *link;) {
            if (range_holds(unloaded, (uintptr_t)(*link)->given_file))
                *link = (*link)->next_in_bucket;
            else
                link = &(*link)->next_in_bucket;
        }
    }
}

void submitters_close(void) {
    for (struct submitter *submitter; (submitter = all);) {
        all = submitter->next;
        free(submitter);
    }
    memset(submitter_buckets, 0, sizeof submitter_buckets);
    tdestroy(names, free);
    names = NULL;
}
