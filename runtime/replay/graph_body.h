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
    MOST_OPERANDS = 1024, /* distinct handles in one captured graph */
    MEMBER_OPERANDS = 16  /* accesses of one recorded task */
};

/* One recorded task. */
struct member {
    struct codelet *codelet;
    void *context;
    struct site site;
    size_t arg_at, arg_size;                  /* within the argument of the graph's task */
    size_t count;                             /* of its operands */
    unsigned short operands[MEMBER_OPERANDS]; /* indices into the graph's `accesses` */
    bool writes[MEMBER_OPERANDS];
};

struct captured_graph {
    _Atomic size_t references; /* the recording's, and one for each pending task */
    struct device *device;
    rigel_codelet codelet;
    struct phrase name;
    int priority;
    bool needs_device;  /* a member may not run on a CPU */
    bool needs_capture; /* a member launches on its stream, rather than describing its launches */
    size_t bytes;       /* of all its operands */
    size_t arg_size;    /* a pointer to this struct, then the members' arguments */
    size_t operand_count, member_count, access_count;
    unsigned *first_after, *after; /* the members' dependencies, as in struct capture */
    rigel_access accesses[MOST_OPERANDS];
    char *staged_args; /* where the replaying thread puts the task's argument together */

    /* From here on, for the body. On a device it always runs on one stream, so it needs no lock. */
    struct cuda_graph *graph;
    bool is_captured;
    bool is_tried;           /* see try_members */
    bool cannot_be_captured; /* so the members are launched one by one */
    bool is_chain; /* its members may share more than their data, so none runs beside another */
    char *captured_args; /* these two: what `graph` has built in */
    void *captured_buffers[MOST_OPERANDS];

    struct member members[];
};

int graph_body(const rigel_call *call);
extern const rigel_cuda_body graph_body_on_gpu;

#endif
