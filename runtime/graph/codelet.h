/* Rigel's own record of a codelet, with its verdicts and timings. A record is found by contents,
 * not by address, since programs keep codelets on the stack and edit them. Any submitting thread
 * may make one; the table has a lock of its own. Records live until shutdown, though one whose code
 * is unloaded is never found again. */
#ifndef RIGEL_GRAPH_CODELET_H
#define RIGEL_GRAPH_CODELET_H

#include "base/loader.h"
#include "device/workers.h"

#include <rigel/ext.h>

#include <string.h>

enum {
    SIZE_CLASSES = 48, /* powers of two of a task's bytes */
    RECENT_CODELETS = 256
};

/* A running estimate; policy/timing.c writes it. Races between workers only lose a sample. */
struct timing {
    _Atomic nanos time;
    _Atomic nanos cost; /* `time` divided among the tasks that shared the device */
    _Atomic size_t bytes;
    _Atomic unsigned samples;
    /* Tasks sent to measure this time, now and in all; placement's lock. */
    unsigned short trials_running, trials_sent;
};

/* For RIGEL_STATS; each worker writes its own. */
struct usage {
    uint64_t tasks, bytes;
    nanos time;
};

/* A codelet has a fast path if it is not special, and from the start only CPU workers could run it.
 * RIGEL_STATS has a copy of that path, which notes when each child is submitted, so that the usual
 * one need not ask. */
enum fast_path {
    NO_FAST_PATH,
    FAST_PATH,
    TIMED_FAST_PATH
};

struct verdict {
    _Atomic(char *) refusal; /* why the codelet may not run there, or NULL */
    bool is_on_probation;    /* see rigel_cuda_body.host_function; the device's thread ends it */
};

struct codelet {
    rigel_codelet key; /* as given, with our copy of the name */
    rigel_cuda_body cuda;
    const char *literal_name; /* the program's own, if that cannot change; or our copy */
    nanos timeout;            /* 0 for none */
    _Atomic int device_count; /* how many devices accept it */
    /* The record stands for all contexts past the first few, and each task carries its own. */
    bool shares_contexts;
    /* Its tasks stay off the fast path: for shared contexts, a time limit, a thread of their own, a
     * check, RIGEL_GRAPH, or because it `is_chosen`. */
    bool is_special;
    bool is_chosen;    /* RIGEL_SAVE_TASK has its name, or RIGEL_RUN_TASK must see all submits */
    uint8_t fast_path; /* enum fast_path */
    atomic_bool is_unloaded;
    atomic_bool is_brief; /* its last timed CPU task was so short that only some are timed */
    atomic_bool warned_untyped, warned_managed, warned_of_after; /* each warning is given once */
    struct verdict *verdicts;                                    /* by device */
    struct timing (*timings)[SIZE_CLASSES];                      /* the CPUs, then each device */
    struct usage *usage;                                         /* by worker */
    uint64_t hash;
    struct codelet *next_alike; /* with the same hash */
    struct codelet *next;

    rigel_packing packing;                  /* a copy, or zero */
    _Atomic(struct parts *) first_argument; /* see taskfile/save.c */
    _Atomic uint64_t namesake;              /* 0 until identity_namesake has found it */
    /* Submitters write this, so it shares no cache line with what workers read. Graph lock. */
    struct {
        char gap_before[CACHE_LINE];
        _Atomic uint64_t numbered; /* see identity.h */
        char gap_after[CACHE_LINE];
    } tasks;
};

/* A cache by the address of the program's codelet, so that submit needs no lock to find a record.
 * api/submit.c stores a complete record with release order, loads it with acquire order, and checks
 * it with codelet_matches. */
extern _Atomic(struct codelet *) recent_codelets[RECENT_CODELETS];

void codelets_close(void);

struct codelet *codelets_first(void); /* the newest record; the others follow along `next` */
#define EACH_CODELET(codelet) \
    for (const struct codelet *(codelet) = codelets_first(); (codelet); (codelet) = (codelet)->next)

/* Finds or makes the record. The first time, that asks every device for its verdict. */
rigel_status codelet_intern(const rigel_codelet *given, struct codelet **codelet);

/* Keeps the records with code in that range, which is about to be unloaded, from being found. */
void codelets_forget(struct loaded_range range);
/* For RIGEL_STATS: the sum over that many workers, and over all codelets if `codelet` is NULL. */
struct usage codelet_usage(const struct codelet *codelet, int first_worker, int count);
bool codelet_lies_in(const struct codelet *codelet, struct loaded_range range);

/* Whether the record matches the given codelet in all but the context. */
static inline bool codelet_matches_but_for_context(const struct codelet *codelet,
                                                   const rigel_codelet *given) {
    const rigel_codelet *key = &codelet->key;
    return key->cpu == given->cpu && key->cuda == given->cuda && key->accepts == given->accepts &&
           key->min_capability == given->min_capability && key->settled == given->settled &&
           key->capturable == given->capturable && key->timeout == given->timeout &&
           key->data_count == given->data_count && key->arg_size == given->arg_size &&
           key->cores == given->cores && key->blocks == given->blocks &&
           key->no_children == given->no_children && key->one_stream == given->one_stream &&
           (!given->cuda || codelet->cuda.body == given->cuda->body) &&
           (likely(given->name == codelet->literal_name) ||
            strcmp(key->name, given->name ? given->name : "") == 0);
}

static inline bool codelet_matches(const struct codelet *codelet, const rigel_codelet *given) {
    return codelet->key.context == given->context &&
           codelet_matches_but_for_context(codelet, given);
}

static inline _Atomic(struct codelet *) *codelet_cache_for(const rigel_codelet *given) {
    return &recent_codelets[(uintptr_t)given / sizeof *given % RECENT_CODELETS];
}

static inline bool codelet_runs_on(const struct codelet *codelet, const struct device *device) {
    return !load_acquire(&codelet->verdicts[device->index].refusal) && !device_is_lost(device);
}

/* Bars the codelet from the device after a failed probation, given the CUDA error that ended that.
 * False without memory. */
bool codelet_exclude_device(struct codelet *codelet, const struct device *device, int error);

/* Adds a line for each device that cannot run the codelet, with the reason. */
void codelet_list_refusals(const struct codelet *codelet, struct text *text);

/* Rigel's own codelets have this address as their context. */
extern char context_of_rigel;

static inline bool codelet_is_rigels(const struct codelet *codelet) {
    return codelet->key.context == &context_of_rigel;
}

struct phrase codelet_label(const struct codelet *codelet);

static inline const char *codelet_name(const struct codelet *codelet) {
    return *codelet->key.name ? codelet->key.name : "(unnamed)";
}

#endif
