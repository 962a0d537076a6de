/* The body of the one task that stands for a run of recorded tasks. It launches them as a CUDA
 * graph where it can, and one by one otherwise. It runs on the device thread, or on a CPU worker if
 * the device is lost or full.
 *
 * A graph has its buffers and arguments built in. So each launch compares them with those of the
 * capture, and captures again if one has changed: a new argument, or a replica that has moved. */
#ifndef RIGEL_REPLAY_GRAPH_BODY_H
#define RIGEL_REPLAY_GRAPH_BODY_H

#include "graph/codelet.h"

enum {
    MOST_OPERANDS = 1024, /* distinct */
    MEMBER_OPERANDS = 16
};

/* One recorded task. */
struct member {
    struct codelet *codelet;
    void *context;
    struct site site;
    size_t arg_at, arg_size;
    size_t count;
    unsigned short operands[MEMBER_OPERANDS]; /* among the stretch's */
    bool writes[MEMBER_OPERANDS];
};

struct captured_graph {
    _Atomic size_t references;
    struct device *device;
    rigel_codelet codelet;
    struct phrase name;
    int priority;
    bool needs_device; /* a member may not run on a CPU */
    size_t bytes;
    size_t arg_size; /* a pointer to the stretch, then the members' arguments */
    size_t operand_count, member_count, access_count;
    unsigned *first_after, *after; /* the members' dependencies, as in struct capture */
    rigel_access accesses[MOST_OPERANDS];
    char *staged_args; /* the replaying thread's */

    /* The stream's. */
    struct cuda_graph *graph;
    bool is_captured;
    bool is_tried; /* see try_members */
    bool defies_capture;
    bool is_chain; /* its members may share more than their data, so none runs beside another */
    char *captured_args;
    void *captured_buffers[MOST_OPERANDS];

    struct member members[];
};

int graph_body(const rigel_call *call);
extern const rigel_cuda_body graph_body_on_gpu;

#endif
