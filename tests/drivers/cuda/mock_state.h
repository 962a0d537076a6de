/* What the mock's files share. All of it is under the lock that `begin` takes. */
#ifndef RIGEL_TESTS_DRIVERS_MOCK_STATE_H
#define RIGEL_TESTS_DRIVERS_MOCK_STATE_H

#include "mock.h"

#include <cuda.h>
#include <stdbool.h>

enum kind {
    STREAM,
    EVENT,
    POOL,
    GREEN_CONTEXT,
    GRAPH,
    EXECUTABLE,
    MODULE,
    DEVICE_MEMORY,
    HOST_MEMORY,
    REGISTRATION
};

enum {
    MOST_DEVICES = 4,
    MOST_NODES = 64
};

/* A captured call of mock_cuda.launch, or else a `described` kernel with its arguments. */
struct node {
    void (*kernel)(void *);
    void *arg;
    const struct mock_kernel *described;
    _Alignas(8) char values[MOCK_PARAMETERS][MOCK_PARAMETER_BYTES];
};

struct object {
    struct object *next;
    enum kind kind;
    int device;
    char *memory;
    size_t bytes;
    int recorded_at;        /* of an event */
    struct object *capture; /* these two: of a stream */
    bool is_green;
    bool is_copy;   /* of a module: see kernel_of */
    int node_count; /* these two: of a graph or an executable */
    struct node *nodes;
    const struct node *sources; /* of an executable: the graph's nodes, which name its own */
};

/* A function's first line. It returns the error that is due, or else holds the lock to the end. */
#define BEGIN(name)                                            \
    __attribute__((cleanup(end))) CUresult due = begin(#name); \
    if (due)                                                   \
    return due

CUresult begin(const char *function);
void end(const CUresult *due);
void restart(void);
void shut_down(void); /* every later call fails, as after the driver's exit handler */
int variable(const char *name, int otherwise);

#define require(condition) require_at(condition, #condition)
void require_at(bool holds, const char *condition);

struct object *make(enum kind kind, int device);
struct object *find(const void *handle, enum kind kind); /* which must be live */
struct object *find_or_null(const void *handle);
struct object *find_memory(CUdeviceptr address, enum kind kind); /* or NULL */
void destroy(struct object *object);

CUcontext context_of(int device);
int device_of(CUcontext context);
extern int references[MOST_DEVICES];
extern int resets;

extern _Thread_local struct stack {
    CUcontext at[8];
    int depth;
} stack;

int current_device(void); /* there must be one */

#endif
