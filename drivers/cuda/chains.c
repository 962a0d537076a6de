/* Making a chain takes as long as tens or hundreds of launches. So one is made only when going
 * without it has cost about that much already.
 *
 * A node that already holds the wanted launch is left alone. A loop that queues the same kernels
 * again and again thus ends up with a chain for each of its batches, and rewrites little. */
#include "cuda/chains.h"

#include "base/loader.h"

#include <limits.h>
#include <stdlib.h>

/* Rough costs, in units of 0.3 µs. */
enum {
    NEW_ARGUMENTS_COST = 1,
    NEW_KERNEL_COST = 4,
    LAUNCH_COST = 8,
    MAKING_COST = 50 * LAUNCH_COST
};

enum {
    SHORTEST_CHAIN = 2
};

struct chain {
    CUgraph graph; /* kept, since its nodes name those of the executable */
    CUgraphExec executable;
    CUgraphNode nodes[LONGEST_CHAIN];
    struct saved_launch launches[]; /* what the nodes hold */
};

static void destroy(struct chain *chain) {
    if (chain->executable)
        cu.cuGraphExecDestroy(chain->executable);
    if (chain->graph)
        cu.cuGraphDestroy(chain->graph);
    free(chain);
}

/* NULL if that fails. */
static struct chain *make(const struct saved_launch *launches, size_t length) {
    struct chain *chain = calloc(1, sizeof *chain + length * sizeof *launches);
    if (!chain)
        return NULL;
    CUgraph graph;
    CUgraphExec executable;
    CUresult result = cu.cuGraphCreate(&graph, 0);
    chain->graph = result ? NULL : graph;
    for (size_t i = 0; !result && i < length; i++) {
        void *arguments[MOST_SAVED_ARGUMENTS];
        CUDA_KERNEL_NODE_PARAMS node = saved_launch_node(&launches[i], arguments);
        result = cu.cuGraphAddKernelNode(&chain->nodes[i], graph, i ? &chain->nodes[i - 1] : NULL,
                                         i > 0, &node);
        memcpy(&chain->launches[i], &launches[i], saved_launch_size(&launches[i]));
    }
    if (!result && !cu.cuGraphInstantiateWithFlags(&executable, graph, 0)) {
        chain->executable = executable;
        return chain;
    }
    destroy(chain);
    return NULL;
}

static bool is_same(const struct saved_launch *a, const struct saved_launch *b) {
    return memcmp(a, b, saved_launch_size(a)) == 0;
}

static unsigned cost_of_rewriting(const struct chain *chain, const struct saved_launch *launches,
                                  size_t length) {
    unsigned cost = 0;
    for (size_t i = 0; i < length; i++)
        if (launches[i].function != chain->launches[i].function)
            cost += NEW_KERNEL_COST;
        else if (!is_same(&launches[i], &chain->launches[i]))
            cost += NEW_ARGUMENTS_COST;
    return cost;
}

/* A launch of the chain that is under way keeps its old nodes. */
static bool rewrite(struct chain *chain, const struct saved_launch *launches, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (is_same(&launches[i], &chain->launches[i]))
            continue;
        void *arguments[MOST_SAVED_ARGUMENTS];
        CUDA_KERNEL_NODE_PARAMS node = saved_launch_node(&launches[i], arguments);
        chain->launches[i].function = NULL; /* unknown, if this fails */
        if (cu.cuGraphExecKernelNodeSetParams(chain->executable, chain->nodes[i], &node))
            return false;
        memcpy(&chain->launches[i], &launches[i], saved_launch_size(&launches[i]));
    }
    return true;
}

static void add_regret(struct same_length *own, unsigned cost) {
    own->regret = MIN(own->regret + cost, MAKING_COST);
}

/* A chain that holds these launches: a new one if that is due, or else the one that is nearest to
 * them. NULL if there is none. */
static struct chain *prepare(struct same_length *own, const struct saved_launch *launches,
                             size_t length) {
    struct chain *nearest = NULL;
    unsigned least = UINT_MAX;
    size_t count = 0;
    for (; count < CHAINS_OF_A_LENGTH && own->chains[count]; count++) {
        unsigned cost = cost_of_rewriting(own->chains[count], launches, length);
        if (cost == 0)
            return own->chains[count];
        nearest = cost < least ? own->chains[count] : nearest;
        least = MIN(cost, least);
    }
    if (count < CHAINS_OF_A_LENGTH && own->regret == MAKING_COST) {
        own->regret = 0;
        if ((own->chains[count] = make(launches, length)))
            return own->chains[count];
    }
    if (!nearest || !rewrite(nearest, launches, length))
        return NULL;
    add_regret(own, least);
    return nearest;
}

/* Launches the longest chain that it can from the start of the launches, or else the first kernel
 * alone. Sets `*length` to how many that was. */
static CUresult launch_some(struct chains *chains, const struct saved_launch *launches,
                            CUstream stream, size_t *length) {
    for (; *length >= SHORTEST_CHAIN; --*length) {
        const struct chain *chain = prepare(&chains->by_length[*length], launches, *length);

        if (chain)
            return cu.cuGraphLaunch(chain->executable, stream);
    }
    *length = 1;

    void *arguments[MOST_SAVED_ARGUMENTS];
    CUDA_KERNEL_NODE_PARAMS node = saved_launch_node(launches, arguments);
    return kernel_node_launch(&node, stream);
}

CUresult chains_launch(struct chains *chains, const struct saved_launch *launches, size_t count,
                       CUstream stream) {
    unsigned unloads = loader_unload_count();
    if (unlikely(chains->unloads != unloads)) { /* they may hold kernels that are gone */
        chains_clear(chains);
        chains->unloads = unloads;
    }
    CUresult result = CUDA_SUCCESS;
    for (size_t done = 0, length; !result && done < count; done += length) {
        length = count - done;
        result = launch_some(chains, launches + done, stream, &length);
        if (done > 0)
            add_regret(&chains->by_length[count], LAUNCH_COST);
    }
    return result;
}

void chains_clear(struct chains *chains) {
    for (size_t length = 0; length <= LONGEST_CHAIN; length++)
        for (size_t i = 0; i < CHAINS_OF_A_LENGTH && chains->by_length[length].chains[i]; i++)
            destroy(chains->by_length[length].chains[i]);
    memset(chains, 0, sizeof *chains);
}
