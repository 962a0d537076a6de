/* The mock's objects, its failures and its log. */
#include "mock_state.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct object *objects;
static FILE *log_file;

static struct tally {
    const char *function;
    int calls;
} tallies[128];

static struct {
    char function[64];
    int turn, error;
    bool lasts, spreads, has_begun;
} failure;

int references[MOST_DEVICES];
int resets;
_Thread_local struct stack stack;

void require_at(bool holds, const char *condition) {
    if (holds)
        return;
    fprintf(stderr, "the mock CUDA driver requires %s\n", condition);
    abort();
}

int variable(const char *name, int otherwise) {
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : otherwise;
}

/* ---- Calls ----------------------------------------------------------------------------------- */

void restart(void) {
    memset(tallies, 0, sizeof tallies);
    memset(&failure, 0, sizeof failure);
    const char *plan = getenv("MOCK_CUDA_FAIL"), *span = getenv("MOCK_CUDA_FOR");
    if (plan)
        require(sscanf(plan, "%63[^:]:%d:%d", failure.function, &failure.turn, &failure.error) ==
                3);
    failure.lasts = span && strcmp(span, "ever") == 0;
    failure.spreads = span && strcmp(span, "all") == 0;
    const char *path = getenv("MOCK_CUDA_LOG");
    if (path && !log_file)
        log_file = fopen(path, "ae");
}

static atomic_bool is_shut_down;

void shut_down(void) {
    is_shut_down = true;
}

static struct tally *tally_of(const char *function) {
    struct tally *tally = tallies;
    while (tally->function && strcmp(tally->function, function) != 0)
        tally++;
    return tally;
}

CUresult begin(const char *function) {
    pthread_mutex_lock(&mutex);
    if (log_file) {
        char thread[16] = "";
        prctl(PR_GET_NAME, thread);
        fprintf(log_file, "%s %s\n", thread, function);
    }
    if (is_shut_down)
        return CUDA_ERROR_DEINITIALIZED;
    struct tally *tally = tally_of(function);
    *tally = (struct tally){function, tally->calls + 1};
    bool is_due = strcmp(function, failure.function) == 0 &&
                  (failure.lasts ? tally->calls >= failure.turn : tally->calls == failure.turn);
    failure.has_begun |= is_due;
    return is_due || (failure.spreads && failure.has_begun) ? (CUresult)failure.error
                                                            : CUDA_SUCCESS;
}

void end(const CUresult *due) {
    (void)due;
    pthread_mutex_unlock(&mutex);
}

/* ---- Objects --------------------------------------------------------------------------------- */

CUcontext context_of(int device) {
    return (CUcontext)&references[device];
}

int device_of(CUcontext context) {
    require(context && *(int *)context > 0);
    return (int)((int *)context - references);
}

int current_device(void) {
    require(stack.depth > 0);
    return device_of(stack.at[stack.depth - 1]);
}

struct object *make(enum kind kind, int device) {
    struct object *object = malloc(sizeof *object);
    if (!object)
        abort();
    *object = (struct object){.next = objects, .kind = kind, .device = device};
    if (kind == GRAPH || kind == EXECUTABLE)
        object->nodes = malloc(MOST_NODES * sizeof *object->nodes);
    return objects = object;
}

struct object *find_or_null(const void *handle) {
    struct object *object = objects;
    while (object && object != handle)
        object = object->next;
    return object;
}

struct object *find(const void *handle, enum kind kind) {
    struct object *object = find_or_null(handle);
    require(object && object->kind == kind);
    return object;
}

struct object *find_memory(CUdeviceptr address, enum kind kind) {
    struct object *object = objects;
    while (object &&
           (object->kind != kind || address - (CUdeviceptr)object->memory >= object->bytes))
        object = object->next;
    return object;
}

void destroy(struct object *object) {
    require(object != NULL);
    struct object **link = &objects;
    while (*link != object)
        link = &(*link)->next;
    *link = object->next;
    if (object->kind != REGISTRATION)
        free(object->memory);
    free(object->nodes);
    free(object);
}

/* ---- For the tests --------------------------------------------------------------------------- */

static const char *function_at(size_t index) {
    return tallies[index].function;
}

static int calls(const char *function) {
    pthread_mutex_lock(&mutex);
    int count = tally_of(function)->calls;
    pthread_mutex_unlock(&mutex);
    return count;
}

static int sweep_up(void) {
    int count = stack.depth;
    stack.depth = 0;
    for (int i = 0; i < MOST_DEVICES; i++) {
        count += references[i];
        references[i] = 0;
    }
    while (objects) {
        count += objects->kind != GREEN_CONTEXT && !objects->is_green;
        destroy(objects);
    }
    resets++;
    return count;
}

static void launch(CUstream stream, void (*kernel)(void *), void *arg) {
    pthread_mutex_lock(&mutex);
    struct object *own = find(stream, STREAM), *graph = own->capture;
    require(own->device == current_device());
    require(!graph || graph->node_count < MOST_NODES);
    if (graph)
        graph->nodes[graph->node_count++] = (struct node){.kernel = kernel, .arg = arg};
    else
        kernel(arg);
    pthread_mutex_unlock(&mutex);
}

__attribute__((visibility("default")))
const struct mock_cuda mock_cuda = {function_at, calls, sweep_up, launch};
