#include "replay/captured_graph.h"

#include "base/last_uses.h"
#include "data/view.h"
#include "device/kernels.h"
#include "policy/placement.h"

#include <stdlib.h>

enum {
    MOST_MEMBERS = 4096
};

/* The task of a graph is Rigel's own. A member is saved only when it runs outside a graph. */
static const rigel_packing never_saved = {.size = sizeof never_saved};

/* The one device that may run the step, if the step may be captured. */
static struct device *sole_device(const struct step *step) {
    const struct codelet *codelet = step->codelet;
    if (!codelet || !codelet->key.capturable || codelet->key.settled || codelet->timeout ||
        codelet->is_chosen || step->task.callback || tied_worker(step->task.on) >= 0 ||
        codelet->key.one_stream || step->task.more_count > MEMBER_OPERANDS)
        return NULL;
    struct device *found = NULL;
    for (int i = 0; i < devices.count; i++) {
        if (!placement_allows_device(codelet, step->task.on, devices.at[i]))
            continue;
        if (found)
            return NULL;
        found = devices.at[i];
    }
    return found;
}

/* Whether the handle and one of the graph's operands are pieces that overlap. One task cannot write
 * both. Graph lock. */
static bool may_overlap(const struct captured_graph *captured, struct handle *handle) {
    for (size_t i = 0; i < captured->operand_count; i++) {
        struct handle *other = handle_find(captured->accesses[i].handle);
        if (other && other != handle && pieces_overlap(other, handle))
            return true;
    }
    return false;
}

/* The bytes of the step's handles that are new to the captured graph, or SIZE_MAX if an access
 * cannot be captured. Sets each of `indices` to the handle's operand, or to `operand_count` if it
 * is new. A new handle that the step lists twice counts twice. */
static size_t bytes_added(const struct captured_graph *captured, const struct step *step,
                          unsigned short *indices) {
    size_t bytes = 0;
    GRAPH_LOCK_SCOPE;
    for (size_t i = 0; bytes != SIZE_MAX && i < step->task.more_count; i++) {
        const rigel_access *access = &step->task.more_data[i];
        struct handle *handle = handle_find(access->handle);
        indices[i] = 0;
        while (indices[i] < captured->operand_count &&
               captured->accesses[indices[i]].handle.index != access->handle.index)
            indices[i]++;
        if (!handle || !access_is_basic(access->mode) || handle_custom(handle) ||
            (indices[i] == captured->operand_count && may_overlap(captured, handle)))
            bytes = SIZE_MAX;
        else if (indices[i] == captured->operand_count)
            bytes += handle_bytes(handle);
    }
    return bytes;
}

/* Merges the step's accesses into the graph's. A later member adds only its writes to an operand's
 * mode, since what the graph writes before reading it need not be fetched. */
static void add_accesses(struct captured_graph *captured, struct member *member,
                         const struct step *step) {
    size_t known = captured->operand_count;
    for (size_t i = 0; i < member->count; i++) {
        const rigel_access *access = &step->task.more_data[i];
        size_t at = member->operands[i];
        while (at >= known && at < captured->operand_count &&
               captured->accesses[at].handle.index != access->handle.index)
            at++;
        if (at == captured->operand_count)
            captured->accesses[captured->operand_count++] = *access;
        captured->accesses[at].mode |= at < known ? access->mode & RIGEL_WRITE : access->mode;
        member->operands[i] = (unsigned short)at;
        member->writes[i] = access->mode & RIGEL_WRITE;
    }
}

static bool add_member(struct captured_graph *captured, const struct step *step) {
    struct member *member = &captured->members[captured->member_count];
    *member = (struct member){step->codelet,
                              step->context,
                              step->site,
                              argument_offset(captured->arg_size, step->task.arg.size),
                              step->task.arg.size,
                              step->task.more_count,
                              {0},
                              {0}};
    if (member->arg_at + member->arg_size > RIGEL_MAX_ARG_SIZE ||
        captured->operand_count + member->count > MOST_OPERANDS)
        return false;
    /* A graph may take half of the device, so that a replay does not drive out all other data. */
    size_t bytes = bytes_added(captured, step, member->operands);
    if (bytes > captured->device->memory_limit / 2 - captured->bytes)
        return false;
    add_accesses(captured, member, step);
    captured->bytes += bytes;
    captured->access_count += member->count;
    captured->is_chain |= step->codelet->cuda.kernel_count == 0;
    captured->needs_capture |= !kernels_are_described(&step->codelet->cuda);
    captured->needs_device |= !placement_allows_cpus(step->codelet, step->task.on);
    captured->arg_size = member->arg_at + member->arg_size;
    captured->priority = captured->member_count++ ? MAX(captured->priority, step->task.priority)
                                                  : step->task.priority;
    return true;
}

struct edges {
    unsigned *next;
    uint64_t member;
};

static void add_edge(void *arg, uint64_t earlier) {
    struct edges *edges = arg;
    if (earlier != edges->member) /* it may list an operand twice */
        *edges->next++ = (unsigned)earlier - 1;
}

/* Fills `first_after` and `after`; without memory, the graph is a chain. An access adds at most one
 * edge to the last writer, and one from the next. */
static void find_dependencies(struct captured_graph *captured) {
    size_t count = captured->member_count, accesses = captured->access_count;
    struct last_uses *uses =
        calloc(1, captured->operand_count * sizeof *uses + accesses * sizeof(uint64_t) + 1);
    captured->first_after = malloc((count + 1 + 2 * accesses) * sizeof(unsigned));
    captured->is_chain |= !uses || !captured->first_after;
    if (!captured->is_chain) {
        for (size_t m = 0; m < count; m++)
            for (size_t i = 0; i < captured->members[m].count; i++)
                uses[captured->members[m].operands[i]].reader_count++;
        uint64_t *room = (uint64_t *)(uses + captured->operand_count);
        for (size_t i = 0; i < captured->operand_count; i++) {
            room += uses[i].reader_count;
            uses[i] = (struct last_uses){.readers = room - uses[i].reader_count};
        }
        struct edges edges = {captured->after = captured->first_after + count + 1, 0};
        for (const struct member *member = captured->members; edges.member < count; member++) {
            captured->first_after[edges.member++] = (unsigned)(edges.next - captured->after);
            for (size_t i = 0; i < member->count; i++)
                last_uses_add(&uses[member->operands[i]], edges.member, member->writes[i], add_edge,
                              &edges);
        }
        captured->first_after[count] = (unsigned)(edges.next - captured->after);
    }
    free(uses);
}

struct captured_graph *captured_graph_new(const struct step *steps, size_t count) {
    struct device *device = settings.checks ? NULL : sole_device(steps);
    size_t room = 2;
    struct captured_graph *captured =
        device && count >= 2 && sole_device(&steps[1]) == device
            ? calloc(1, sizeof *captured + room * sizeof *captured->members)
            : NULL;
    if (!captured)
        return NULL;
    captured->references = 1;
    captured->device = device;
    captured->arg_size = sizeof(struct captured_graph *);
    for (size_t i = 0; i < MIN(count, MOST_MEMBERS) && sole_device(&steps[i]) == device; i++) {
        struct captured_graph *larger =
            i < room
                ? captured
                : realloc(captured, sizeof *captured + (room *= 2) * sizeof *captured->members);
        if (!larger || !add_member(captured = larger, &steps[i]))
            break;
    }
    /* Submit aligns an argument according to its size, so round that up. */
    captured->arg_size = argument_offset(captured->arg_size, CACHE_LINE);
    captured->staged_args = calloc(2, captured->arg_size);
    if (captured->member_count < 2 || !captured->staged_args) {
        captured_graph_drop(captured);
        return NULL;
    }
    find_dependencies(captured);
    captured->captured_args = captured->staged_args + captured->arg_size;
    /* The body and the finalizer find the captured graph through their argument. */
    memcpy(captured->staged_args, &captured, sizeof(struct captured_graph *));
    captured->name = phrase_of("graph of %.80s and %zu more", steps->codelet->key.name,
                               captured->member_count - 1);
    captured->codelet = (rigel_codelet){.name = captured->name.chars,
                                        .cpu = graph_body,
                                        .cuda = &graph_body_on_gpu,
                                        .packing = &never_saved};
    return captured;
}

void captured_graph_drop(struct captured_graph *captured) {
    if (!captured || atomic_fetch_sub(&captured->references, 1) != 1)
        return;
    if (captured->graph && !device_is_lost(captured->device))
        captured->device->driver->free_graph(captured->graph);
    free(captured->first_after);
    free(captured->staged_args);
    free(captured);
}

void captured_graph_finalize(const struct task *task) {
    captured_graph_drop(*(struct captured_graph *const *)task->arg);
}

/* The task always runs on the first stream, whose library handles the graph has built in. */
rigel_task captured_graph_task(struct captured_graph *captured, const struct step *steps) {
    for (size_t i = 0; i < captured->member_count; i++)
        if (captured->members[i].arg_size)
            memcpy(captured->staged_args + captured->members[i].arg_at, steps[i].task.arg.ptr,
                   captured->members[i].arg_size);
    atomic_fetch_add(&captured->references, 1);
    return (rigel_task){RIGEL_TASK_FIELDS(&captured->codelet),
                        .more_data = captured->accesses,
                        .more_count = captured->operand_count,
                        .arg = {captured->staged_args, captured->arg_size},
                        .priority = captured->priority,
                        .on = RIGEL_ON_WORKER(stream_worker(captured->device->streams))};
}
