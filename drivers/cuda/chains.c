/* Making a chain takes as long as about a hundred launches. So one is made only when going without
 * it has cost that much already, and a program never spends more on chains than it could save.
 *
 * A node that already holds the wanted launch is left alone. A loop that queues the same kernels
 * again and again thus ends up with a chain for each of its batches, and rewrites nothing. */
#include "cuda/chains.h"

#include <stdlib.h>

/* Costs, in rewritten nodes. */
enum {
    LAUNCH_COST = 4,
    MAKING_COST = 100 * LAUNCH_COST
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

static bool holds(const struct chain *chain, const struct saved_launch *launches, size_t length) {
    size_t same = 0;
    while (same < length && is_same(&launches[same], &chain->launches[same]))
        same++;
    return same == length;
}

/* A launch of the chain that is under way keeps its old nodes. */
static bool rewrite(struct chain *chain, const struct saved_launch *launches, size_t length,
                    unsigned *regret) {
    for (size_t i = 0; i < length; i++) {
        if (is_same(&launches[i], &chain->launches[i]))
            continue;
        void *arguments[MOST_SAVED_ARGUMENTS];
        CUDA_KERNEL_NODE_PARAMS node = saved_launch_node(&launches[i], arguments);
        chain->launches[i].function = NULL; /* unknown, if this fails */
        if (cu.cuGraphExecKernelNodeSetParams(chain->executable, chain->nodes[i], &node))
            return false;
        memcpy(&chain->launches[i], &launches[i], saved_launch_size(&launches[i]));
        *regret += *regret < MAKING_COST;
    }
    return true;
}

/* A chain that holds these launches: one that did already, a new one if that is due, or else the
 * one that has gone unused the longest. NULL if there is none. */
static struct chain *prepare(struct same_length *own, const struct saved_launch *launches,
                             size_t length) {
    size_t at = 0;
    while (at < CHAINS_OF_A_LENGTH && own->chains[at] && !holds(own->chains[at], launches, length))
        at++;
    if (at < CHAINS_OF_A_LENGTH && !own->chains[at] && own->regret >= MAKING_COST) {
        own->regret = 0;
        own->chains[at] = make(launches, length);
    }
    if (at == CHAINS_OF_A_LENGTH || !own->chains[at]) {
        if (at == 0 || !rewrite(own->chains[--at], launches, length, &own->regret))
            return NULL;
    }
    struct chain *chain = own->chains[at];
    memmove(own->chains + 1, own->chains, at * sizeof(struct chain *));
    return own->chains[0] = chain;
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
                       CUstream stream, size_t *chained) {
    CUresult result = CUDA_SUCCESS;
    for (size_t done = 0, length; !result && done < count; done += length) {
        length = count - done;
        result = launch_some(chains, launches + done, stream, &length);
        *chained += length > 1 ? length : 0;
        if (done > 0 && count >= SHORTEST_CHAIN && chains->by_length[count].regret < MAKING_COST)
            chains->by_length[count].regret += LAUNCH_COST;
    }
    return result;
}

void chains_clear(struct chains *chains) {
    for (size_t length = 0; length <= LONGEST_CHAIN; length++)
        for (size_t i = 0; i < CHAINS_OF_A_LENGTH && chains->by_length[length].chains[i]; i++)
            destroy(chains->by_length[length].chains[i]);
    memset(chains, 0, sizeof *chains);
}
